package oraclesim_test

import (
	"testing"

	"redotap/internal/oraclesim"
	"redotap/internal/oraclesim/engine"
)

const (
	benchRows = 200_000
	load      = "INSERT INTO parts SELECT LEVEL, 'part number ' || LEVEL, MOD(LEVEL, 100) FROM dual CONNECT BY LEVEL <= :1"
	// typical has the shape of a CDC client's query.
	typical = `SELECT scn, operation_code, xidusn, xidslt, xidsqn, thread#, rs_id, rollback, csf, status, seg_owner, table_name,
		data_obj#, row_id, timestamp, sql_redo FROM v$logmnr_contents
		WHERE (operation_code IN (5, 6, 7, 34, 36)
			OR (operation_code <> 0 OR rollback = 0 AND row_id NOT LIKE '%AAAAAAAAAAAA')
			AND (seg_owner = 'APP' AND (table_name IN ('DOCS', 'PARTS') OR table_name LIKE 'DOC\_%' ESCAPE '\') OR data_obj# IN (1, 2)))
		AND NOT (xidusn * 65536 + xidslt IN (9, 8, 7) AND thread# = 1 AND (rbasqn * 4294967296 + rbablk) * 512 + rbabyte <= 99)`
)

func loaded(b *testing.B) *oraclesim.Sim {
	sim := start(b, oraclesim.Config{NoHistory: true})
	s := session(b, sim, createParts)
	s.exec(load, benchRows)
	s.run("COMMIT")
	return sim
}

func reportRows(b *testing.B) { b.ReportMetric(float64(b.N)*benchRows/b.Elapsed().Seconds(), "rows/s") }

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		loaded(b)
	}
	reportRows(b)
}

// BenchmarkDeriveRows measures the server's side of mining, short of encoding the rows.
func BenchmarkDeriveRows(b *testing.B) {
	s, err := loaded(b).Connect(engine.Logon{User: "CDC"})
	check(b, err)
	execute := func(sql string) *engine.Cursor {
		parsed, err := s.Parse(sql)
		check(b, err)
		result, err := s.Execute(b.Context(), parsed, nil)
		check(b, err)
		return result.Cursor
	}
	execute("BEGIN DBMS_LOGMNR.ADD_LOGFILE('/u01/oradata/ORCL/redo01a.log'); DBMS_LOGMNR.START_LOGMNR(OPTIONS => " + usual + "); END;")
	for b.Loop() {
		for cursor := execute(typical); ; {
			if row, err := cursor.Next(); row == nil {
				check(b, err)
				break
			}
		}
	}
	reportRows(b)
}

func BenchmarkMineThroughDriver(b *testing.B) {
	c := capture(b, loaded(b))
	c.addLogs()
	c.exec(startMining(usual), 0, 0)
	for b.Loop() {
		rows, err := c.QueryContext(b.Context(), typical)
		check(b, err)
		for more := true; more; {
			more = rows.Next()
		}
		check(b, rows.Err())
	}
	reportRows(b)
}

func BenchmarkStartAndLogOn(b *testing.B) {
	for b.Loop() {
		sim := start(b, oraclesim.Config{})
		db := pool(b, sim, sim.CaptureURL(address))
		check(b, db.Ping())
		check(b, db.Close())
		sim.Close()
	}
}
