package eventtest

import (
	"strings"

	"redotap/internal/change"
)

// Sample is a column with two canonical values: one that every encoding holds,
// and one at the edge of what Oracle does.
type Sample struct {
	change.Column
	Usual, Extreme string
}

// Samples returns one or more columns of every type. The first is a key.
func Samples() []Sample {
	column := func(name string, t change.Type, precision, scale int) change.Column {
		return change.Column{Name: name, Type: t, Precision: precision, Scale: scale, NotNull: name == "ID"}
	}
	const text, binary = "\x00\x1f\"\\/\n\r\t\u007f\u2028é中😀\uFFFD", "\x00\xff\xfe\x80"
	return []Sample{
		{column("ID", change.Number, 9, 0), "1", "-999999999"},
		{column("TINY", change.Number, 2, 0), "-99", "99"},
		{column("SMALL", change.Number, 4, 0), "9999", "0"},
		{column("BIG", change.Number, 18, 0), "999999999999999999", "-999999999999999999"},
		{column("WHOLE", change.Number, 38, 0), strings.Repeat("9", 38), "-" + strings.Repeat("9", 38)},
		{column("HUNDREDS", change.Number, 20, -2), "1200", "-100"},
		{column("PRICE", change.Number, 10, 2), "-123.4", "0.01"},
		{column("FLOATING", change.Number, 0, 0), "3.1415926535", "-0." + strings.Repeat("0", 129) + "1"},
		{column("SINGLE", change.BinaryFloat, 0, 0), "1.5", "NaN"},
		{column("WIDE", change.BinaryDouble, 0, 0), "0.1", "-Inf"},
		{column("CODE", change.Char, 0, 0), "ab  ", " "},
		{column("NAME", change.Varchar, 0, 0), "a \"b\"\\\n中😀", text},
		{column("BYTES", change.Raw, 0, 0), binary, "\x00"},
		{column("BORN", change.Date, 0, 0), "1969-12-31T23:59:59", "-4712-01-01T00:00:00"},
		{column("MILLIS", change.Timestamp, 0, 3), "2024-01-02T03:04:05.12", "1500-02-29T00:00:00"},
		{column("MICROS", change.Timestamp, 0, 6), "2024-01-02T03:04:05.123456", "9999-12-31T23:59:59.999999"},
		{column("NANOS", change.Timestamp, 0, 9), "2024-01-02T03:04:05.123456789", "9999-12-31T23:59:59.999999999"},
		{column("ZONED", change.TimestampTZ, 0, 6), "2025-03-04T05:06:07.12+08:00", "-0001-01-01T00:00:00-12:30"},
		{column("INSTANT", change.TimestampLTZ, 0, 6), "2025-03-04T05:06:07.000001+00:00", "0001-01-01T00:00:00+00:00"},
		{column("AGE", change.IntervalYM, 0, 0), "P1Y2M", "-P999999999Y11M"},
		{column("SPAN", change.IntervalDS, 0, 9), "-P3DT4H5M6.5S", "P0DT0H0M0.000000001S"},
		{column("ADDRESS", change.RowIDType, 0, 0), "AAASgjAAMAAAACnAAA", "*BAMAAJgCwQL+"},
		{column("FLAG", change.Boolean, 0, 0), "true", "false"},
		{column("STORY", change.Clob, 0, 0), strings.Repeat("文字 ", 1000), ""},
		{column("PICTURE", change.Blob, 0, 0), strings.Repeat(binary, 10_000), ""},
		{column("OLD_TEXT", change.Long, 0, 0), "long", text},
		{column("OLD_BYTES", change.LongRaw, 0, 0), binary, "__debezium_unavailable_value"},
		{column("MARKUP", change.XML, 0, 0), `<a b="c">&amp;</a>`, "<a/>"},
		{column("DOCUMENT", change.JSON, 0, 0), `{"a": 1}`, "null"},
	}
}

// SampleTable returns the table APP.TYPES of the Samples, and three of its rows.
// The key of nulls is 2.
func SampleTable() (t *change.Table, usual, extreme, nulls change.Row) {
	t = &change.Table{Name: change.Name{Owner: "APP", Table: "TYPES"}, Key: []int{0}}
	for _, s := range Samples() {
		t.Columns = append(t.Columns, s.Column)
		usual, extreme = append(usual, change.Of(s.Usual)), append(extreme, change.Of(s.Extreme))
		nulls = append(nulls, change.Value{State: change.Null})
	}
	nulls[0] = change.Of("2")
	return t, usual, extreme, nulls
}
