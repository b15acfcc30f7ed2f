package oraclesim_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"redotap/internal/oraclesim"
)

const (
	createParts = "CREATE TABLE parts (id NUMBER PRIMARY KEY, name VARCHAR2(4000), qty NUMBER)"
	changesOnly = "table_name = 'PARTS' AND operation_code IN (1, 2, 3)"
)

func TestStatementsAndTheirUndo(t *testing.T) {
	sim := start(t, oraclesim.Config{})
	s := session(t, sim, createParts)
	from := sim.SCN() + 1
	s.run("INSERT INTO parts VALUES (1, 'it''s', NULL)", "SAVEPOINT p", "UPDATE parts SET qty = -0.5", "DELETE FROM parts",
		"ROLLBACK TO p", "COMMIT", "INSERT INTO parts (id) VALUES (2)", "ROLLBACK")
	equal(t, capture(t, sim).mine(from, 0, usual, "operation_code, rollback, sql_redo", "1 = 1"), []string{
		`6|0|set transaction read write;`,
		`1|0|insert into "APP"."PARTS"("ID","NAME","QTY") values ('1','it''s',NULL);`,
		`3|0|update "APP"."PARTS" set "QTY" = '-.5' where "ID" = '1' and "NAME" = 'it''s' and "QTY" IS NULL;`,
		`2|0|delete from "APP"."PARTS" where "ID" = '1' and "NAME" = 'it''s' and "QTY" = '-.5';`,
		`1|1|insert into "APP"."PARTS"("ID","NAME","QTY") values ('1','it''s','-.5');`,
		`3|1|update "APP"."PARTS" set "QTY" = NULL;`,
		`7|0|commit;`,
		`6|0|set transaction read write;`,
		`1|0|insert into "APP"."PARTS"("ID","NAME","QTY") values ('2',NULL,NULL);`,
		`2|1|delete from "APP"."PARTS" where ROWID = 'AAAR0pAAHAAAACAAAB';`,
		`36|0|rollback;`,
	})
	equal(t, sim.History(from)[0].Changes, []oraclesim.Change{{
		Op: oraclesim.Insert, Table: "APP.PARTS", RowID: "AAAR0pAAHAAAACAAAA",
		After: oraclesim.Row{"ID": {Text: "1"}, "NAME": {Text: "it's"}, "QTY": {Null: true}},
	}})
}

func TestKeysAreCheckedAtTheEndOfTheStatement(t *testing.T) {
	sim := start(t, oraclesim.Config{})
	s := session(t, sim, createParts, "INSERT INTO parts (id) SELECT LEVEL FROM dual CONNECT BY LEVEL <= 2", "COMMIT")
	from := sim.SCN() + 1
	s.run("UPDATE parts SET id = id + 1", "UPDATE parts SET id = CASE id WHEN 2 THEN 3 ELSE 2 END")
	_, err := s.Exec("UPDATE parts SET id = 7")
	equal(t, code(err), 1)
	s.run("COMMIT")
	c := capture(t, sim)
	equal(t, c.mine(from, 0, usual, "rollback || SUBSTR(row_id, -1) || SUBSTR(sql_redo, 32, 22)", changesOnly), []string{
		`0A '2' where "ID" = '1' `, `0B '3' where "ID" = '2' `, `0A '3' where "ID" = '2' `, `0B '2' where "ID" = '3' `,
		`0A '7' where "ID" = '3' `, `0B '7' where "ID" = '2' `, `1B '2';`, `1A '3';`,
	})
	equal(t, c.one("SELECT id FROM app.parts"), "3;2")
}

func TestSupplementalLoggingDecidesTheWhereList(t *testing.T) {
	sim := start(t, oraclesim.Config{})
	s := session(t, sim, createParts, "INSERT INTO parts VALUES (1, 'a', 0)", "COMMIT")
	c := capture(t, sim)
	for _, step := range [][2]string{
		{"ALTER DATABASE DROP SUPPLEMENTAL LOG DATA (ALL) COLUMNS", `0|where "QTY" = '0';`},
		{"ALTER TABLE parts ADD SUPPLEMENTAL LOG DATA (PRIMARY KEY) COLUMNS", `0|where "ID" = '1' and "QTY" = '0';`},
		{"ALTER TABLE parts ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS", `0|where "ID" = '1' and "NAME" = 'a' and "QTY" = '0';`},
		{"ALTER DATABASE DROP SUPPLEMENTAL LOG DATA", `3|where "QTY" = '0';`},
	} {
		s.run(step[0])
		from := sim.SCN() + 1
		s.run("UPDATE parts SET qty = 0", "COMMIT")
		equal(t, c.mine(from, 0, usual, "status, SUBSTR(sql_redo, INSTR(sql_redo, 'where'))", changesOnly), []string{step[1]})
	}
	equal(t, c.one("SELECT supplemental_log_data_min FROM v$database"), "NO")
	equal(t, c.one("SELECT log_group_type FROM all_log_groups ORDER BY 1"), "ALL COLUMN LOGGING;PRIMARY KEY LOGGING")
}

func editLOB(call string) string {
	return "DECLARE l CLOB; n NUMBER := 2; BEGIN SELECT c INTO l FROM docs FOR UPDATE; DBMS_LOB." + call + "; END;"
}

func TestLOBRowPatterns(t *testing.T) {
	const small, large, empty = "'x'", "RPAD('x', 2000, 'y')", "EMPTY_CLOB()"
	insert := func(c string) string { return "INSERT INTO docs (id, c, b) VALUES (1, " + c + ", EMPTY_BLOB())" }
	set := func(list string) string { return "UPDATE docs SET " + list }
	for _, tc := range []struct{ old, statement, want string }{
		{"", insert(small), "INSERT(P) UPDATE(R)"},
		{"", insert("NULL"), "INSERT(P) UPDATE(R)"},
		{"", insert(empty), "INSERT(P) INT(R)"},
		{"", insert(large), "INSERT(P) SEL(P) W(P) W(P) INT(R)"},
		{"", "INSERT INTO docs VALUES (1, " + large + ", HEXTORAW('00'))", "INSERT(P) SEL(P) W(P) W(P) UPDATE(R)"},
		{large, set("id = 2"), "UPDATE(R)"},
		{large, set("c = " + small), "UPDATE(R)"},
		{large, set("c = NULL"), "UPDATE(R)"},
		{small, set("c = " + large), "SEL(P) W(P) W(P) TRIM(P) INT(R)"},
		{"NULL", set("c = " + large), "UPDATE(P) SEL(P) W(P) W(P) INT(R)"},
		{large, set("c = " + empty), "UPDATE(R)"},
		{"NULL", set("c = " + empty), "UPDATE(P) INT(R)"},
		{small, set("id = 2, c = " + small), "UPDATE(P) UPDATE(R)"},
		{small, set("id = 2, c = " + large), "UPDATE(P) SEL(P) W(P) W(P) TRIM(P) INT(R)"},
		{large, editLOB("WRITE(l, 2, 5, 'ab')"), "SEL(R) W(R) INT(R)"},
		{large, editLOB("WRITEAPPEND(l, 2, 'ab')"), "SEL(R) W(R) INT(R)"},
		{large, editLOB("TRIM(l, 5)"), "SEL(R) TRIM(P) INT(R)"},
		{large, editLOB("ERASE(l, n, 5)"), "SEL(R) ERASE(P) INT(R)"},
		{large, "DELETE FROM docs", "DELETE(R)"},
	} {
		sim := start(t, oraclesim.Config{})
		s := session(t, sim, "CREATE TABLE docs (id NUMBER PRIMARY KEY, c CLOB, b BLOB)")
		if tc.old != "" {
			s.run(insert(tc.old), "COMMIT")
		}
		from := sim.SCN() + 1
		s.run(tc.statement, "COMMIT")
		if got := capture(t, sim).shapes(from, 0); got != "START "+tc.want+" COMMIT" {
			t.Errorf("from %s, %s:\n got %s\nwant %s", tc.old, tc.statement, got, tc.want)
		}
	}
}

func TestLOBRowShapes(t *testing.T) {
	sim := start(t, oraclesim.Config{})
	s := session(t, sim, "CREATE TABLE docs (id NUMBER, c CLOB)", "INSERT INTO docs VALUES (1, '🔩')", "COMMIT")
	from := sim.SCN() + 1
	s.run(editLOB("WRITEAPPEND(l, 4, 'it''s')"), "COMMIT")
	const (
		declare = "DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6174); \n loc_b BLOB; \n buf_b RAW(6174); \n loc_nc NCLOB; \n buf_nc NVARCHAR2(6174); \n"
		locate  = "BEGIN\n select \"C\" into loc_c from \"APP\".\"DOCS\" where \"ID\" = '1' for update;\n"
		write   = "\n buf_c := 'it''s'; \n  dbms_lob.write(loc_c, 4, 2, buf_c);\n"
	)
	c := capture(t, sim)
	equal(t, c.mine(from, 0, usual, "operation, status, sql_redo", "operation_code IN (9, 10)"),
		[]string{"SEL_LOB_LOCATOR|2|" + declare + locate, "LOB_WRITE|2|" + write})
	equal(t, c.mine(from, 0, usual+" + DBMS_LOGMNR.NO_SQL_DELIMITER", "operation, status, sql_redo", "operation_code IN (9, 10)"),
		[]string{"INTERNAL|0|", "LOB_WRITE|2|" + declare + " e_len NUMBER; \n" + locate + write + "END;\n\n"})
}

func TestPLSQLEditsLOBs(t *testing.T) {
	c := app(t, start(t, oraclesim.Config{}))
	c.exec("CREATE TABLE docs (id NUMBER PRIMARY KEY, c CLOB, b BLOB)")
	c.exec(`DECLARE l BLOB; n INTEGER := 2; BEGIN
		INSERT INTO docs VALUES (:id, 'abc', EMPTY_BLOB()) RETURNING b INTO l;
		FOR i IN 1..3 LOOP DBMS_LOB.WRITEAPPEND(l, 2, :data); END LOOP;
		DBMS_LOB.ERASE(l, n, 2); DBMS_LOB.WRITE(l, 1, 9, HEXTORAW('ee')); DBMS_LOB.APPEND(l, TO_BLOB(HEXTORAW('0102')));
		IF DBMS_LOB.GETLENGTH(l) = 11 THEN DBMS_LOB.TRIM(l, 10); END IF;
	END;`, 1, []byte{0xca, 0xfe})
	equal(t, c.one("SELECT RAWTOHEX(DBMS_LOB.SUBSTR(b, 100, 1)) FROM docs"), "CA0000FECAFE0000EE01")
	c.fails(22920, "DECLARE l CLOB; BEGIN SELECT c INTO l FROM docs; DBMS_LOB.TRIM(l, 1); END;")
	c.fails(20001, `DECLARE n NUMBER; BEGIN DELETE FROM docs; SELECT id INTO n FROM docs;
		EXCEPTION WHEN NO_DATA_FOUND THEN RAISE_APPLICATION_ERROR(-20001, 'gone'); END;`)
	equal(t, c.one("SELECT COUNT(*) FROM docs"), "1")
}

func TestMiningSessionErrors(t *testing.T) {
	sim := start(t, oraclesim.Config{})
	c, first := capture(t, sim), uint64(sim.SCN())
	sim.SwitchLogs()
	archived, current := c.one("SELECT name FROM v$archived_log"), c.one("SELECT MIN(member) FROM v$logfile WHERE group# = 2")
	c.fails(1307, "BEGIN DBMS_LOGMNR.END_LOGMNR; END;")
	c.fails(1292, startMining(usual), 0, 0)
	c.fails(1284, addFile, "/nowhere", 1)
	c.exec(addFile, current, 1)
	c.fails(1306, "SELECT scn FROM v$logmnr_contents")
	c.fails(1291, startMining(usual), first, 0)
	c.exec("BEGIN DBMS_LOGMNR.ADD_LOGFILE(:1); SYS.DBMS_LOGMNR.START_LOGMNR(:2, OPTIONS => 16); END;", archived, first)
	equal(t, c.one("SELECT thread_sqn, type FROM v$logmnr_logs"), "1|ARCHIVED;2|ONLINE")
	c.fails(1289, addFile, c.one("SELECT MAX(member) FROM v$logfile WHERE group# = 1"), 3)
	c.fails(1290, addFile, "/nowhere", 2)
	c.fails(1281, startMining(usual), first+1, first)
	c.fails(44609, startMining("DBMS_LOGMNR.CONTINUOUS_MINE"), 0, 0)
	c.fails(1298, startMining(online+" + DBMS_LOGMNR.DICT_FROM_REDO_LOGS"), 0, 0)
	c.fails(6550, "BEGIN DBMS_LOGMNR.START_LOGMNR(FIRSTSCN => 1); END;")
}

func TestLogsSwitchBySizeAndSessionsSeeOnlyOlderRedo(t *testing.T) {
	sim := start(t, oraclesim.Config{LogSize: 8 << 10})
	s := session(t, sim, createParts, "INSERT INTO parts (id) SELECT LEVEL FROM dual CONNECT BY LEVEL <= 300", "COMMIT")
	c := capture(t, sim)
	equal(t, c.mine(0, 0, usual, "COUNT(*), COUNT(DISTINCT rs_id), MAX(rbasqn)", changesOnly), []string{"300|300|7"})
	equal(t, sim.Meters().RedoScanned/(8<<10), 6)
	s.run("DELETE FROM parts WHERE id = 1", "COMMIT")
	equal(t, c.one("SELECT COUNT(*) FROM v$logmnr_contents WHERE "+changesOnly), "300")
	equal(t, c.one("SELECT sequence#, status FROM v$log ORDER BY group#"), "7|CURRENT;5|INACTIVE;6|INACTIVE")
}

func TestLongStatementsComeInPieces(t *testing.T) {
	name := strings.Repeat("水", 1333)
	for cut, want := range map[bool]string{false: "1|3998", true: "1|4000"} {
		sim := start(t, oraclesim.Config{Switches: oraclesim.Switches{CutCharacters: cut}})
		session(t, sim, createParts, "INSERT INTO parts VALUES (10, '"+name+"', 0)", "COMMIT")
		c := capture(t, sim)
		equal(t, c.mine(0, 0, usual, "csf, LENGTHB(sql_redo)", changesOnly)[0], want)
		equal(t, strings.Join(c.mine(0, 0, usual, "sql_redo", changesOnly), ""),
			fmt.Sprintf(`insert into "APP"."PARTS"("ID","NAME","QTY") values ('10','%s','0');`, name))
	}
}

func TestLOBWritesAddUpToTheValue(t *testing.T) {
	text, image := strings.Repeat("a🔩'水", 1500), noise(10_000)
	sim := start(t, oraclesim.Config{})
	s := session(t, sim, "CREATE TABLE docs (c CLOB, b BLOB)")
	s.exec("INSERT INTO docs VALUES (:1, :2)", text, image)
	write := regexp.MustCompile(`(?s)buf_(.) := (?:HEXTORAW\()?'(.*)'\)?; \n  dbms_lob.write\(loc_., (\d+), (\d+),`)
	built := map[string]string{}
	for _, row := range capture(t, sim).mine(0, 0, usual, "sql_redo", "operation_code = 10") {
		m := write.FindStringSubmatch(row)
		data, perUnit := strings.ReplaceAll(m[2], "''", "'"), map[string]int{"c": 1, "b": 2}[m[1]]
		amount, offset := utf8.RuneCountInString(data)/perUnit, utf8.RuneCountInString(built[m[1]])/perUnit+1
		equal(t, m[3:], []string{fmt.Sprint(amount), fmt.Sprint(offset)})
		built[m[1]] += data
	}
	equal(t, built, map[string]string{"c": text, "b": fmt.Sprintf("%x", image)})
}
