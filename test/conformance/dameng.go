package conformance

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"redotap/internal/change"
	"redotap/sink"
	"redotap/sink/dameng"
	"redotap/sink/sqlcore"
)

// Dameng returns a target in a new schema of the server at u, which db also reaches.
// The schema is dropped when the test ends.
func Dameng(t testing.TB, u url.URL, db *sql.DB) *Target {
	schema := "REDOTAP_TEST_" + rand.Text()[:10]
	u.Path = "/" + schema
	exec := func(statement string) error {
		_, err := db.Exec(strings.ReplaceAll(statement, "$", schema))
		return err
	}
	if err := exec("CREATE SCHEMA $"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := exec("DROP SCHEMA $ CASCADE"); err != nil {
			t.Errorf("drop schema %s: %v", schema, err)
		}
	})
	return &Target{
		Open: func(ctx context.Context, source sink.Source) (sink.Sink, error) {
			return dameng.Open(ctx, &u, sqlcore.Options{Pipeline: "p", Source: source})
		},
		Rows: func(t *change.Table) ([]change.Row, error) { return readDameng(db, schema, t) },
		Exec: exec, Histories: 100,
	}
}

// readDameng has the server spell out numbers and times, so that the driver cannot
// undo on the way out what it did on the way in.
func readDameng(db *sql.DB, schema string, t *change.Table) (all []change.Row, err error) {
	types := map[string]string{}
	err = scanAll(db, 2, func(values []dameng.Value) { types[values[0].String] = values[1].String },
		"SELECT COLUMN_NAME, DATA_TYPE FROM ALL_TAB_COLUMNS WHERE OWNER = ? AND TABLE_NAME = ?", schema, t.Target.Table)
	if err != nil {
		return nil, err
	}
	expressions, readers := make([]string, len(t.Columns)), make([]func(string) string, len(t.Columns))
	for i, c := range t.Columns {
		expressions[i], readers[i] = reading(`"`+c.Name+`"`, types[c.Name], c.Type)
	}
	err = scanAll(db, len(t.Columns), func(values []dameng.Value) {
		row := make(change.Row, len(values))
		for i, v := range values {
			if row[i] = null; v.Valid {
				row[i] = change.Of(readers[i](v.String))
			}
		}
		all = append(all, row)
	}, fmt.Sprintf(`SELECT %s FROM %s."%s"`, strings.Join(expressions, ", "), schema, t.Target.Table))
	return all, err
}

func scanAll(db *sql.DB, width int, each func([]dameng.Value), query string, arguments ...any) error {
	rows, err := db.Query(query, arguments...)
	if err != nil {
		return err
	}
	defer rows.Close()
	values, fields := make([]dameng.Value, width), make([]any, width)
	for i := range fields {
		fields[i] = &values[i]
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(fields...); err == nil {
			each(values)
		}
	}
	return errors.Join(err, rows.Err())
}

// reading returns how to select a column, and how to make what comes back canonical.
func reading(column, targetType string, source change.Type) (expression string, canonical func(string) string) {
	const format = "YYYY-MM-DD HH24:MI:SS.FF9"
	moment := func(text string) string {
		day, rest, _ := strings.Cut(text, " ")
		clock, zone, _ := strings.Cut(rest, " ")
		if source == change.TimestampLTZ {
			zone = "+00:00"
		}
		return day + "T" + strings.TrimSuffix(strings.TrimRight(clock, "0"), ".") + zone
	}
	switch {
	case strings.Contains(targetType, "CHAR") || strings.Contains(targetType, "LOB") || targetType == "TEXT" || source.Binary():
		return column, strings.Clone
	case source == change.Number:
		return "TO_CHAR(" + column + ")", plainNumber
	case source == change.BinaryFloat || source == change.BinaryDouble:
		return column, plainNumber
	case source == change.Boolean:
		return column, func(text string) string { return strconv.FormatBool(text == "1") }
	case source == change.IntervalYM || source == change.IntervalDS:
		return "TO_CHAR(" + column + ")", plainInterval
	case source == change.TimestampLTZ:
		return "TO_CHAR(SYS_EXTRACT_UTC(" + column + "), '" + format + "')", moment
	case source == change.TimestampTZ:
		return "TO_CHAR(" + column + ", '" + format + " TZH:TZM')", moment
	default:
		return "TO_CHAR(" + column + ", '" + format + "')", moment
	}
}

func plainNumber(text string) string {
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return text
	}
	scale, _ := number.FloatPrec()
	return number.FloatString(scale)
}

var intervalFields = regexp.MustCompile(`(-?)'?(\d+)[- ](\d+)(?::(\d+):([\d.]+))?`)

func plainInterval(text string) string {
	f := intervalFields.FindStringSubmatch(text)
	switch {
	case f == nil:
		return text
	case f[4] == "":
		return f[1] + "P" + plainNumber(f[2]) + "Y" + plainNumber(f[3]) + "M"
	default:
		return f[1] + "P" + plainNumber(f[2]) + "DT" + plainNumber(f[3]) + "H" + plainNumber(f[4]) + "M" + plainNumber(f[5]) + "S"
	}
}
