package mysql

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	driver "github.com/go-sql-driver/mysql"

	"redotap/internal/change"
	"redotap/sink/sqlcore"
	"redotap/test/conformance"
)

var integer, text = conformance.Integer, conformance.Text

func TestCreatedTypes(t *testing.T) {
	for want, column := range map[string]change.Column{
		"int":            integer("N"),
		"bigint":         {Type: change.Number, Precision: 10, Scale: -3},
		"decimal(65,27)": {Type: change.Number},
		"decimal(5,5)":   {Type: change.Number, Precision: 2, Scale: 5},
		"varchar(176)":   {Type: change.Number, Precision: 38, Scale: 35},
		"decimal(33,30)": {Type: change.Number, Precision: 38, Scale: 35, Fit: change.Round},
		"varchar(40)":    {Type: change.Timestamp, Scale: 9},
		"datetime(6)":    {Type: change.Timestamp, Scale: 9, Fit: change.Round},
		"varchar(330)":   {Type: change.BinaryDouble, Fit: change.AsText},
		"mediumtext":     text("S", 32767),
	} {
		if got := new(syntax).typeFor(&column); got != want {
			t.Errorf("%+v becomes %s, want %s", column, got, want)
		}
	}
}

func TestValuesAreCheckedAgainstTheColumn(t *testing.T) {
	const misfit = "misfit"
	for _, c := range []struct {
		target                string
		source                change.Type
		value, exact, rounded string
	}{
		{"tinyint", change.Number, "-128", "-128", "-128"},
		{"tinyint", change.Number, "128", misfit, misfit},
		{"tinyint", change.Number, "127.5", misfit, misfit},
		{"int unsigned", change.Number, "-1", misfit, misfit},
		{"bigint(20) unsigned", change.Number, "18446744073709551615", "18446744073709551615", "18446744073709551615"},
		{"int", change.Number, "1.5", misfit, "2"},
		{"int", change.Number, "1; DROP", misfit, misfit},
		{"decimal(3,3)", change.Number, "-0.123", "-0.123", "-0.123"},
		{"decimal(4,2)", change.Number, "99.995", misfit, misfit},
		{"decimal(4,2)", change.Number, "-1.005", misfit, "-1.01"},
		{"double", change.BinaryDouble, "NaN", misfit, misfit},
		{"double", change.BinaryDouble, "-Inf", misfit, misfit},
		{"double", change.Number, "9007199254740993", misfit, "9.007199254740992e+15"},
		{"float", change.BinaryFloat, "0.1", "1.0000000149011612e-01", "1.0000000149011612e-01"},
		{"tinyint(1)", change.Boolean, "true", "1", "1"},
		{"datetime", change.Date, "-0044-03-15T00:00:00", misfit, misfit},
		{"datetime", change.Date, "1500-02-29T00:00:00", misfit, misfit},
		{"datetime(6)", change.Timestamp, "9999-12-31T23:59:59.999999999", misfit, "9999-12-31T23:59:59.999999"},
		{"datetime", change.Timestamp, "2024-01-02T03:04:05.5", misfit, "2024-01-02T03:04:05"},
		{"datetime", change.TimestampTZ, "2024-01-02T03:04:05+08:00", misfit, "2024-01-01T19:04:05"},
		{"timestamp", change.Date, "2039-01-01T00:00:00", misfit, misfit},
		{"date", change.Date, "2024-01-02T03:04:05", misfit, "2024-01-02"},
		{"char(3)", change.Varchar, "a ", misfit, "a"},
		{"varchar(2)", change.Varchar, "中文", "中文", "中文"},
		{"varchar(2)", change.Varchar, "ab ", misfit, misfit},
		{"text", change.Clob, "\xff", misfit, misfit},
		{"binary(3)", change.Raw, "ab", misfit, misfit},
		{"tinyblob", change.Blob, strings.Repeat("x", 256), misfit, misfit},
	} {
		for fit, want := range map[change.Fit]string{change.Exact: c.exact, change.Round: c.rounded} {
			got, err := parseType(c.target, "utf8mb4", "utf8mb4_bin").Fit(&change.Column{Type: c.source, Fit: fit}, change.Of(c.value))
			if _, refused := errors.AsType[*sqlcore.Misfit](err); refused {
				got.Data = misfit
			}
			if got.Data != want {
				t.Errorf("%q into %s with fit %d gives %q, want %q", c.value, c.target, fit, got.Data, want)
			}
		}
	}
}

func TestBadURLsAreRefusedWithoutQuotingThePassword(t *testing.T) {
	for _, bad := range []string{
		"mysql://u:secret@127.0.0.1", "mysql://127.0.0.1/db", "mysql://u:secret@127.0.0.1/a/b", "mysql://u:secret@127.0.0.1:99999/db",
		"mysql://u:secret@127.0.0.1/db?charset=gbk", "mysql://u:secret@127.0.0.1/db?tls=skip-verify", "mysql://u:1/secret@127.0.0.1/db",
	} {
		u, err := url.Parse(bad)
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := parseURL(u); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestServerErrorsLoseTheirValues(t *testing.T) {
	for number, message := range map[uint16]string{
		1062: "Duplicate entry 'secret' for key 'T.U'",
		1064: "You have an error in your SQL syntax near 'secret' at line 1",
		1292: "Incorrect datetime value: 'for column 'secret' at row 1' for column 'D' at row 1",
		1366: "Incorrect string value: 'secret' for column `db`.`T`.`D` at row 2",
		1526: "Table has no partition for value secret",
	} {
		err := classify(&driver.MySQLError{Number: number, Message: message})
		if strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "column D") != strings.Contains(message, "at row") {
			t.Errorf("%s becomes: %v", message, err)
		}
	}
}
