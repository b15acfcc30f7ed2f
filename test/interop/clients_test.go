//go:build servers

package interop

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"redotap/internal/change"
	"redotap/sink"
	"redotap/sink/event/eventtest"
	"redotap/sink/kafka"
	"redotap/test/servers"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestClients(t *testing.T) {
	broker := servers.Kafka(t)
	t.Run("DebeziumJDBCSink", func(t *testing.T) { jdbcSink(t, broker) })
	t.Run("Flink", func(t *testing.T) { flink(t, broker) })
}

// publish commits the changes as one transaction, and returns their topic.
func publish(t *testing.T, broker servers.Broker, parameters string, changes ...change.Change) string {
	pipeline := "p" + rand.Text()[:8]
	s, err := kafka.Open(t.Context(), broker.URL(parameters), kafka.Options{Pipeline: pipeline, Database: "ORCL", Version: "test"})
	must(t, err)
	defer s.Close()
	_, err = s.Lead(t.Context())
	must(t, err)
	must(t, s.Prepare(t.Context(), []*change.Table{changes[0].Table}))
	commit := &change.Commit{SCN: 1}
	for i := range changes {
		changes[i].Commit, changes[i].Index = commit, int64(i+1)
	}
	must(t, s.Apply(t.Context(), &sink.Batch{Changes: changes}))
	return pipeline + "." + changes[0].Table.Name.String()
}

func runClient(t *testing.T, args ...string) string {
	cmd, stderr := servers.Java(t.Context(), t, "CLIENTS", append([]string{"clients/Clients.java"}, args...)...), new(bytes.Buffer)
	cmd.Stderr = stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%.6000s", err, stderr)
	}
	return string(out)
}

// with returns a copy of a row in which one column has another value.
func with(table *change.Table, row change.Row, column, value string) change.Row {
	row = slices.Clone(row)
	row[table.Index(column)] = change.Of(value)
	return row
}

// logged returns a row as a before image has it.
func logged(table *change.Table, row change.Row) change.Row {
	row = slices.Clone(row)
	for i := range row {
		if !table.Columns[i].Logged() {
			row[i] = change.Value{}
		}
	}
	return row
}

// expectRow compares the values that a client shows, nil for NULL. spelling has the client's own way to show some.
func expectRow(t *testing.T, table *change.Table, got []*string, want change.Row, spelling map[string]string) {
	t.Helper()
	for i, v := range want {
		text := cmp.Or(spelling[table.Columns[i].Name+"="+v.Data], v.Data)
		if null := v.State == change.Null || !v.Present(); null != (got[i] == nil) {
			t.Errorf("row %s, column %s: NULL is %t", want[0].Data, table.Columns[i].Name, !null)
		} else if !null && *got[i] != text {
			t.Errorf("row %s, column %s: got %.80q, want %.80q", want[0].Data, table.Columns[i].Name, *got[i], text)
		}
	}
}

func jdbcSink(t *testing.T, broker servers.Broker) {
	table, usual, _, nulls := eventtest.SampleTable()
	// The JDBC sink gives these MySQL types that would round them, or lose their offset.
	for _, name := range []string{"FLOATING", "NANOS", "ZONED"} {
		table.Columns[table.Index(name)].Fit = change.AsText
	}
	image := make([]byte, 2<<20)
	rand.Read(image)
	first := with(table, usual, "PICTURE", string(image))
	renamed := with(table, first, "NAME", "renamed")
	shifted, shiftedNulls, gone := with(table, renamed, "ID", "2"), with(table, nulls, "ID", "3"), with(table, usual, "ID", "9")
	topic := publish(t, broker, "encoding=connect",
		change.Change{Op: change.Insert, Table: table, After: with(table, usual, "ID", "8")},
		change.Change{Op: change.Truncate, Table: table},
		change.Change{Op: change.Put, Table: table, After: nulls},
		change.Change{Op: change.Insert, Table: table, After: first},
		change.Change{Op: change.Update, Table: table, Before: logged(table, first), After: renamed},
		change.Change{Op: change.Update, Table: table, Before: logged(table, renamed), After: shifted},
		change.Change{Op: change.Update, Table: table, Before: logged(table, nulls), After: shiftedNulls},
		change.Change{Op: change.Insert, Table: table, After: gone},
		change.Change{Op: change.Delete, Table: table, Before: logged(table, gone)},
	)
	db := servers.MySQL(t).NewDatabase(t)
	password, _ := db.URL.User.Password()
	runClient(t, "jdbc", broker.Address, topic,
		"jdbc:mysql://"+db.URL.Host+db.URL.Path+"?connectionTimeZone=UTC&forceConnectionTimeZoneToSession=true", db.URL.User.Username(), password)

	db.SetMaxOpenConns(1)
	db.MustExec(t, "SET time_zone = '+00:00'")
	rows, err := db.Query("SELECT * FROM replica ORDER BY ID")
	must(t, err)
	defer rows.Close()
	for _, want := range []change.Row{shifted, shiftedNulls} {
		expectRow(t, table, nextRow(t, rows, table), want, map[string]string{
			"PRICE=-123.4": "-123.40", "FLAG=true": "1", "AGE=P1Y2M": "36817200000000", "SPAN=-P3DT4H5M6.5S": "-273906500000",
			"BORN=1969-12-31T23:59:59":                 "1969-12-31 23:59:59.000000",
			"MILLIS=2024-01-02T03:04:05.12":            "2024-01-02 03:04:05.120000",
			"MICROS=2024-01-02T03:04:05.123456":        "2024-01-02 03:04:05.123456",
			"INSTANT=2025-03-04T05:06:07.000001+00:00": "2025-03-04 05:06:07.000001",
		})
	}
	if rows.Next() {
		t.Error("the table has more rows than the source")
	}
	must(t, rows.Err())
}

func nextRow(t *testing.T, rows *sql.Rows, table *change.Table) []*string {
	names, err := rows.Columns()
	must(t, err)
	values, into := make([]*string, len(table.Columns)), make([]any, len(names))
	for i, name := range names {
		into[i] = &values[table.Index(name)]
	}
	rows.Next()
	must(t, rows.Scan(into...))
	return values
}

func flinkType(c change.Column) string {
	switch {
	case c.Type.Binary():
		return "BYTES"
	case c.Type == change.Number && c.Precision > 0:
		integers := map[int]string{2: "TINYINT", 4: "SMALLINT", 9: "INT", 18: "BIGINT"}
		return cmp.Or(integers[c.Precision], fmt.Sprintf("DECIMAL(%d, %d)", c.Precision-min(c.Scale, 0), max(c.Scale, 0)))
	}
	return cmp.Or(map[change.Type]string{
		change.BinaryFloat: "FLOAT", change.BinaryDouble: "DOUBLE", change.Boolean: "BOOLEAN",
		change.Date: "TIMESTAMP(0)", change.Timestamp: "TIMESTAMP(9)", change.TimestampLTZ: "TIMESTAMP_LTZ(9)",
	}[c.Type], "STRING")
}

func flink(t *testing.T, broker servers.Broker) {
	table, usual, extreme, nulls := eventtest.SampleTable()
	extreme = with(table, extreme, "MILLIS", "1500-03-01T00:00:01") // Java has no 29 February 1500
	renamed := with(table, usual, "NAME", "renamed")
	topic := publish(t, broker, "",
		change.Change{Op: change.Put, Table: table, After: usual},
		change.Change{Op: change.Insert, Table: table, After: extreme},
		change.Change{Op: change.Insert, Table: table, After: nulls},
		change.Change{Op: change.Update, Table: table, Before: logged(table, usual), After: renamed},
		change.Change{Op: change.Delete, Table: table, Before: logged(table, renamed)},
	)
	var fields []string
	for _, c := range table.Columns {
		fields = append(fields, "`"+c.Name+"` "+flinkType(c))
	}
	lines := strings.Fields(runClient(t, "flink", broker.Address, topic, "ROW<"+strings.Join(fields, ", ")+">"))
	kinds := []string{"+I", "+I", "+I", "-U", "+U", "-D"}
	if len(lines) != len(kinds) {
		t.Fatalf("Flink read %d rows, want %d", len(lines), len(kinds))
	}
	for i, want := range []change.Row{usual, extreme, nulls, logged(table, usual), renamed, logged(table, renamed)} {
		parts := strings.Split(lines[i], ",")
		if parts[0] != kinds[i] {
			t.Errorf("row %d is %s, want %s", i, parts[0], kinds[i])
		}
		got := make([]*string, len(want))
		for n, part := range parts[1:] {
			if data, err := hex.DecodeString(part); err == nil {
				got[n] = new(string(data))
			}
		}
		expectRow(t, table, got, want, map[string]string{
			"PRICE=-123.4": "-123.40", "WIDE=-Inf": "-Infinity", "BORN=-4712-01-01T00:00:00": "-4712-01-01T00:00",
			"MILLIS=2024-01-02T03:04:05.12":            "2024-01-02T03:04:05.120",
			"INSTANT=2025-03-04T05:06:07.000001+00:00": "2025-03-04T05:06:07.000001",
			"INSTANT=0001-01-01T00:00:00+00:00":        "0001-01-01T00:00",
		})
	}
}
