//go:build servers

package mysql

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"redotap/internal/change"
	"redotap/internal/fault"
)

func TestCreatedTablesHoldEveryType(t *testing.T) {
	digits := strings.Repeat("1234567890", 4)
	cases := []struct {
		column      change.Column
		value, want string
	}{
		{change.Column{Type: change.Number}, "-" + digits[:38], "-" + digits[:38] + "." + strings.Repeat("0", 27)},
		{change.Column{Type: change.Number, Precision: 38, Scale: -84}, digits[:38] + strings.Repeat("0", 84), ""},
		{change.Column{Type: change.Number, Precision: 38, Scale: 35}, "123." + digits[:35], ""},
		{change.Column{Type: change.Number, Precision: 18}, digits[:18], ""},
		{change.Column{Type: change.BinaryFloat}, "1.2345679", ""},
		{change.Column{Type: change.BinaryDouble}, "0.30000000000000004", ""},
		{change.Column{Type: change.BinaryDouble}, "17976931348623157" + strings.Repeat("0", 292), "1.7976931348623157e+308"},
		{change.Column{Type: change.Char, Length: 5}, "a    ", ""},
		{change.Column{Type: change.Varchar, Length: 32767, Extended: true}, strings.Repeat("😀", 32767), ""},
		{change.Column{Type: change.Varchar, Length: 9}, "\x00'\\\x1a\n?;\"", ""},
		{change.Column{Type: change.Raw, Length: 9}, "\x00\xff\xe4'\xe4\\", ""},
		{change.Column{Type: change.Date}, "0001-01-01T00:00:00", "0001-01-01 00:00:00"},
		{change.Column{Type: change.Timestamp, Scale: 6}, "9999-12-31T23:59:59.999999", "9999-12-31 23:59:59.999999"},
		{change.Column{Type: change.Timestamp, Scale: 9}, "2024-12-31T23:59:59.999999999", ""},
		{change.Column{Type: change.TimestampTZ, Scale: 9}, "-4712-01-02T03:04:05.123456789-05:30", ""},
		{change.Column{Type: change.TimestampLTZ, Scale: 3}, "2024-01-02T03:04:05.5+00:00", "2024-01-02 03:04:05.500"},
		{change.Column{Type: change.IntervalYM}, "-P999999999Y11M", ""},
		{change.Column{Type: change.IntervalDS}, "-P999999999DT23H59M59.999999999S", ""},
		{change.Column{Type: change.RowIDType, Length: 10}, "AAAR3sAAEAAAACXAAA", ""},
		{change.Column{Type: change.Boolean}, "true", "1"},
		{change.Column{Type: change.Clob}, "中文😀 ", ""},
		{change.Column{Type: change.Blob}, "__debezium_unavailable_value", ""},
		{change.Column{Type: change.Long}, "long", ""},
		{change.Column{Type: change.LongRaw}, "\xff", ""},
		{change.Column{Type: change.XML}, "<a> </a>", ""},
		{change.Column{Type: change.JSON}, `{"b": 1.0,  "a": 1e400}`, ""},
	}
	columns, values, nulls, want := []change.Column{integer("ID")}, []string{"1"}, []string{"2"}, []string{"1"}
	for i, c := range cases {
		c.column.Name = "C" + strconv.Itoa(i)
		if c.want == "" {
			c.want = c.value
		}
		columns, values, nulls, want = append(columns, c.column), append(values, c.value), append(nulls, "NULL"), append(want, c.want)
	}
	onBoth(t, func(r *rig) {
		T := table(1, append(columns, blob("UNTOUCHED"))...)
		image := func(id string, from []string) change.Row {
			return append(append(row(id), row(from[1:]...)...), change.Value{})
		}
		r.apply(insert(T, "", append(values, "x")...), insert(T, "", append(nulls, "x")...))
		r.expect("SELECT * FROM T WHERE ID = 1", strings.Join(want, "|")+"|x")
		// Again through a derived table whose first row is all NULL, and through the stage.
		r.apply(update(T, "A", image("1", values), image("2", nulls)), update(T, "B", image("2", nulls), image("1", values)))
		r.expect("SELECT * FROM T", strings.Join(want, "|")+"|x", strings.Join(nulls, "|")+"|x")

		keyless := table(0, columns...)
		keyless.Target.Table = "KEYLESS"
		r.apply(insert(keyless, "A", values...), insert(keyless, "B", nulls...))
		r.apply(remove(keyless, "A", values...), remove(keyless, "B", nulls...))
		r.expect("SELECT ID FROM KEYLESS")
	})
}

func TestEveryKindOfKeyFindsItsRow(t *testing.T) {
	onBoth(t, func(r *rig) {
		for i, c := range []struct {
			column change.Column
			a, b   string
		}{
			{change.Column{Type: change.Timestamp, Scale: 6}, "2024-01-02T03:04:05", "2024-01-02T03:04:05.000001"},
			{change.Column{Type: change.Raw, Length: 16}, "\xff", "\xff\x00"},
			{change.Column{Type: change.BinaryDouble}, "0.3", "0.30000000000000004"},
			{change.Column{Type: change.Number}, strings.Repeat("9", 38), "0." + strings.Repeat("1", 27)},
			{text("", 4000), strings.Repeat("k", 3999), strings.Repeat("k", 3999) + " "},
		} {
			c.column.Name = "K"
			T := table(1, c.column, text("NAME", 1), blob("IMG"))
			T.Target.Table = "T" + strconv.Itoa(i)
			r.apply(insert(T, "", c.a, "a", "1"), insert(T, "", c.b, "b", "2"))
			r.apply(update(T, "", row(c.a, "a", "?"), row(c.b, "c", "?")), update(T, "", row(c.b, "b", "?"), row(c.a, "d", "?")))
			r.apply(remove(T, "", c.a, "d", "?"))
			r.expect("SELECT NAME, IMG FROM "+T.Target.Table, "c|1")
		}
	})
}

func TestWideRowsAndNamesThatDifferOnlyInCase(t *testing.T) {
	onBoth(t, func(r *rig) {
		columns, values := []change.Column{integer("ID"), integer("id")}, []string{"1", "2"}
		for i := range 110 {
			length := 60
			if i < 10 {
				length = 4000
			}
			columns, values = append(columns, text("C"+strconv.Itoa(i), length)), append(values, strings.Repeat("😀", length))
		}
		r.apply(insert(table(1, columns...), "", values...))
		r.expect("SELECT * FROM T WHERE id_2 = 2", strings.Join(values, "|"))
	})
}

func TestValueThatDoesNotFitStopsUntilAsTextCuresIt(t *testing.T) {
	onBoth(t, func(r *rig) {
		for i, c := range []struct {
			source   change.Type
			existing string
			good     []string
			bad      string
		}{
			{change.Number, "DECIMAL(65,27)", []string{"100", "-0.5", "0"}, "0." + strings.Repeat("3", 40)},
			{change.BinaryDouble, "DOUBLE", []string{"100", "-0.00000000000000000000012", "1" + strings.Repeat("0", 300), "1234567890123456.8"}, "NaN"},
			{change.Date, "DATETIME", []string{"2020-10-10T00:00:00"}, "-0044-03-15T00:00:00"},
			{change.Date, "DATE", []string{"2020-10-10T00:00:00"}, "1500-02-29T00:00:00"},
			{change.Timestamp, "DATETIME(6)", []string{"2020-10-10T00:00:10", "2020-10-10T00:00:10.5"}, "2020-10-10T00:00:10.000000001"},
			{change.TimestampTZ, "DATETIME(6)", []string{"2020-10-10T00:00:10+00:00"}, "2020-10-10T00:00:10+08:00"},
			{change.Varchar, "CHAR(9)", []string{"a"}, "secret "},
			{change.Varchar, "VARCHAR(9) CHARSET latin1", []string{"é€"}, "secret中"},
			{change.Clob, "LONGTEXT CHARSET utf8mb3", []string{"中"}, "secret😀"},
		} {
			name := "T" + strconv.Itoa(i)
			r.exec("CREATE TABLE " + name + " (ID INT PRIMARY KEY, V " + c.existing + ")")
			T := table(1, integer("ID"), change.Column{Name: "V", Type: c.source, Length: 9})
			T.Target.Table = name
			for id, good := range append(c.good, "NULL") {
				r.apply(insert(T, "", strconv.Itoa(id), good))
			}
			r.fails(r.try(insert(T, "", "9", c.bad)), fault.Stop, "APP.T", "column V", "`as_text: [V]`", fmt.Sprintf("`redotap skip %d:1.2.3:1`", r.scn))

			T = table(1, T.Columns...)
			T.Target.Table, T.Columns[1].Fit = name, change.AsText
			r.must(r.prepare(T))
			r.apply(insert(T, "", "9", c.bad))
			r.expect("SELECT V FROM "+name, append(c.good, "NULL", c.bad)...)
		}
	})
}

func TestConversionToTextIsFinishedAfterACrash(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec("CREATE TABLE T (ID VARCHAR(176) PRIMARY KEY COMMENT '"+convertingMark+"')", "INSERT INTO T VALUES ('10.000'), ('20')")
		r.must(r.prepare(table(1, change.Column{Name: "ID", Type: change.Number, Fit: change.AsText})))
		r.expect("SELECT * FROM T", "10", "20")
	})
}

func TestStopNamesTheChangeThatBroughtTheValue(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := table(1, integer("ID"), integer("N"), integer("M"))
		changes := []change.Change{
			insert(T, "A", "1", "1", "1"),
			update(T, "A", row("1", "1", "1"), row("1", "1.5", "1")),
			update(T, "A", row("1", "1.5", "1"), row("1", "1.5", "2")),
		}
		r.fails(r.try(changes...), fault.Stop, "column N", "`round: [N]`", "skip 101:1.2.3:2")
		r.apply(append(changes, update(T, "A", row("1", "1.5", "2"), row("1", "3", "2")))...)
		r.expect("SELECT * FROM T", "1|3|2")
	})
}

func TestPrepareReportsEveryFaultWithItsFix(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec(
			`CREATE TABLE T (K VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, NARROW VARCHAR(3), GEN INT AS (1) STORED, WRONG INT,
				STAMP DATETIME ON UPDATE CURRENT_TIMESTAMP, EXTRA INT NOT NULL, FINE INT NOT NULL DEFAULT 1, UNIQUE KEY short (NARROW(2)))`,
			"CREATE TRIGGER meddle BEFORE UPDATE ON T FOR EACH ROW SET NEW.FINE = 2",
			"CREATE TABLE U (ID INT) ENGINE=MyISAM")
		T := table(1, text("K", 9), text("NARROW", 9), integer("GEN"), text("WRONG", 9), change.Column{Name: "STAMP", Type: change.Date}, integer("ABSENT"))
		U := table(1, integer("ID"))
		U.Target.Table = "U"
		r.fails(r.prepare(T, U), fault.Stop, "utf8mb4_general_ci", "MODIFY `NARROW` varchar(9)", "GEN is generated", "WRONG is int",
			"STAMP is overwritten", "ABSENT is missing", "EXTRA is NOT NULL", "short covers a prefix", "DROP TRIGGER", "ENGINE=InnoDB", "make (`ID`) the primary key")
	})
}

func TestPrepareIsQuickForManyTables(t *testing.T) {
	onBoth(t, func(r *rig) {
		tables := make([]*change.Table, 200)
		for i := range tables {
			tables[i] = images()
			tables[i].Target.Table = "T" + strconv.Itoa(i)
		}
		r.must(r.prepare(tables...))
		r.restart()
		start := time.Now()
		r.must(r.prepare(tables...))
		if r.Log(time.Since(start)); time.Since(start) > 5*time.Second {
			r.Fatal("too slow")
		}
	})
}
