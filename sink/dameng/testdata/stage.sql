SAVEPOINT redotap_batch;
UPDATE "REDOTAP"."T" SET "ID" = ? WHERE "ID" = ?;
  -- 2, 1
ROLLBACK TO SAVEPOINT redotap_batch;
DROP TABLE IF EXISTS "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf";
CREATE TABLE "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" (
  "_redotap_slot" BIGINT NOT NULL,
  "_redotap_key" VARCHAR(32 CHAR) NULL,
  "_redotap_position" CLOB NULL,
  "_redotap_fresh" TINYINT NULL,
  "_redotap_parked" BLOB NULL,
  "ID" INT NULL,
  "NAME" VARCHAR(20 CHAR) NULL,
  "IMG" BLOB NULL,
  NOT CLUSTER PRIMARY KEY ("_redotap_slot")
) STORAGE(USING LONG ROW);
CREATE INDEX "_redotap_index_52d1a42edf43d89f093b56294de2688c_1" ON "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" ("_redotap_key");
SELECT COALESCE(MAX("_redotap_slot"), 0) FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf";
INSERT INTO "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" ("_redotap_slot", "ID", "NAME", "IMG") SELECT ?, "ID", "NAME", "IMG" FROM "REDOTAP"."T" WHERE "ID" = ?;
  -- 1, 1
UPDATE "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" SET "_redotap_slot" = ?, "_redotap_key" = ?, "_redotap_position" = ?, "ID" = ? WHERE "_redotap_slot" = ?;
  -- 1, "d4735e3a265e16eee03f59718b9b5d03", "105:1.2.3:2", 2, 1
SELECT s."_redotap_slot" AS slot FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" s JOIN "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" o ON o."_redotap_key" = s."_redotap_key" AND s."_redotap_slot" > o."_redotap_slot" WHERE s."_redotap_slot" > 0 UNION SELECT s."_redotap_slot" AS slot FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" s JOIN "REDOTAP"."T" t ON t."ID" = s."ID" WHERE s."_redotap_slot" > 0;
UPDATE "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" SET "_redotap_parked" = NULL WHERE "_redotap_slot" > 0;
UPDATE "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" SET "_redotap_parked" = ? WHERE "_redotap_slot" = ?;
  -- 112 bytes, 1
INSERT INTO "REDOTAP"."T" ("ID", "NAME", "IMG") SELECT "ID", "NAME", "IMG" FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE "_redotap_slot" > 0 AND "_redotap_parked" IS NULL AND "_redotap_fresh" IS NULL;
INSERT INTO "REDOTAP"."T" ("ID", "NAME", "IMG") SELECT "ID", "NAME", "IMG" FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE "_redotap_slot" > 0 AND "_redotap_parked" IS NULL AND "_redotap_fresh" IS NOT NULL;
DELETE FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE "_redotap_slot" > 0 AND "_redotap_parked" IS NULL;
SELECT "_redotap_parked" FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE "_redotap_key" IN ('6b86b273ff34fce19d6b804eff5a3f57','d4735e3a265e16eee03f59718b9b5d03');
UPDATE "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" SET "_redotap_slot" = ?, "_redotap_key" = ?, "_redotap_position" = EMPTY_CLOB(), "ID" = ? WHERE "_redotap_slot" = ?;
  -- 2, "d4735e3a265e16eee03f59718b9b5d03", 2, 1
SELECT s."_redotap_slot" AS slot FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" s JOIN "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" o ON o."_redotap_key" = s."_redotap_key" AND s."_redotap_slot" > o."_redotap_slot" WHERE s."_redotap_slot" > 1 UNION SELECT s."_redotap_slot" AS slot FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" s JOIN "REDOTAP"."T" t ON t."ID" = s."ID" WHERE s."_redotap_slot" > 1;
UPDATE "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" SET "_redotap_parked" = NULL WHERE "_redotap_slot" > 1;
INSERT INTO "REDOTAP"."T" ("ID", "NAME", "IMG") SELECT "ID", "NAME", "IMG" FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE "_redotap_slot" > 1 AND "_redotap_parked" IS NULL AND "_redotap_fresh" IS NULL;
INSERT INTO "REDOTAP"."T" ("ID", "NAME", "IMG") SELECT "ID", "NAME", "IMG" FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE "_redotap_slot" > 1 AND "_redotap_parked" IS NULL AND "_redotap_fresh" IS NOT NULL;
DELETE FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE "_redotap_slot" > 1 AND "_redotap_parked" IS NULL;
SELECT s."_redotap_slot" AS slot FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" s JOIN "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" o ON o."_redotap_key" = s."_redotap_key" AND s."_redotap_slot" < o."_redotap_slot" WHERE s."_redotap_slot" > 0;
DELETE FROM "REDOTAP"."T" WHERE ("ID") IN (SELECT "ID" FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf");
INSERT INTO "REDOTAP"."T" ("ID", "NAME", "IMG") SELECT "ID", "NAME", "IMG" FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE 1 = 1 AND "_redotap_fresh" IS NULL;
INSERT INTO "REDOTAP"."T" ("ID", "NAME", "IMG") SELECT "ID", "NAME", "IMG" FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE 1 = 1 AND "_redotap_fresh" IS NOT NULL;
DELETE FROM "REDOTAP"."_redotap_stage_7b5c233d36e3efc8c29c086f2b0b59bf" WHERE 1 = 1;
