package oraclesim_test

import (
	"strings"
	"testing"

	"redotap/internal/oraclesim"
)

// FuzzStatement checks that any text is parsed and run, or refused, without an internal error.
func FuzzStatement(f *testing.F) {
	for _, seed := range []string{
		"SELECT a.id, COUNT(*), MAX(NVL(name, 'x')) FROM t a LEFT JOIN dual d ON id IN (1, 2) WHERE d IS NULL GROUP BY a.id ORDER BY 2 DESC",
		"SELECT TO_CHAR(d + 1, 'SYYYY-MM-DD'), SUBSTR(c, -2, 1), DECODE(id, 1, 1.5e3, -id), RAWTOHEX(b2) FROM t WHERE name LIKE 'a%' ESCAPE '\\'",
		"SELECT CASE WHEN id BETWEEN 0 AND 2 THEN TO_DSINTERVAL('1 2:3:4') END FROM t UNION ALL SELECT NULL FROM dual FETCH FIRST 1 ROW ONLY",
		"UPDATE t SET id = MOD(id, 7) / 3, c = c || UNISTR('\\00e9'), d = TIMESTAMP '2020-01-01 00:00:00 +01:00' WHERE ROWID = 'AAAR0pAAHAAAACAAAA'",
		"INSERT /*+ APPEND */ INTO t (id, b2) SELECT id + 1, HEXTORAW('00') FROM (SELECT * FROM t) WHERE EXISTS (SELECT 1 FROM v$log)",
		"DECLARE l CLOB; n NUMBER := 1; BEGIN SELECT c INTO l FROM t FOR UPDATE; DBMS_LOB.ERASE(l, n, 2); EXCEPTION WHEN OTHERS THEN RAISE; END;",
		"CREATE TABLE u (a NUMBER(5,2) DEFAULT 1 NOT NULL, v AS (a * 2), c CLOB, UNIQUE (a)) LOB (c) STORE AS BASICFILE " +
			"PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (9))",
		"ALTER TABLE t ADD (x INTERVAL DAY(2) TO SECOND) MODIFY name CHAR(20) DROP COLUMN d", "ALTER SESSION SET TIME_ZONE = '+01:00'",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, statement string) {
		if upper := strings.ToUpper(statement); strings.Contains(upper, "LOOP") || strings.Contains(upper, "CONNECT") {
			return // these may rightly run for ever
		}
		s := session(t, start(t, oraclesim.Config{}), "CREATE TABLE t (id NUMBER PRIMARY KEY, name VARCHAR2(9), d DATE, c CLOB, b2 RAW(9))",
			"INSERT INTO t VALUES (1, 'a', SYSDATE, 'abc', '00')", "COMMIT")
		if _, err := s.Query(statement); code(err) == 600 {
			t.Fatal(err)
		}
	})
}
