package datum

import (
	"strings"
	"testing"

	"redotap/internal/change"
)

func TestTextTakesItsCanonicalForm(t *testing.T) {
	for _, c := range []struct {
		change.Type
		text, mask, want string
	}{
		{change.Number, "-.50", "", "-0.5"},
		{change.Number, " +0012. ", "", "12"},
		{change.Number, "-0.00", "", "0"},
		{change.Number, "1.25E+3", "", "1250"},
		{change.Number, "1e-130", "", "0." + strings.Repeat("0", 129) + "1"},
		{change.BinaryFloat, "2.70000005E+000", "", "2.7"},
		{change.BinaryFloat, "3.40282347E+038", "", "34028235" + strings.Repeat("0", 31)},
		{change.BinaryDouble, "1.0000000000000001E-001", "", "0.1"},
		{change.BinaryDouble, "INF", "", "Inf"},
		{change.BinaryDouble, "Nan", "", "NaN"},
		{change.Date, "0000-01-01 00:00:00", "YYYY-MM-DD HH24:MI:SS", "0000-01-01T00:00:00"},
		{change.Date, " 1500-02-29 01:02:03", DateMask, "1500-02-29T01:02:03"},
		{change.Date, "-4712-01-01 00:00:00", "", "-4712-01-01T00:00:00"},
		{change.Date, "0044-03-15 12:00:00 BC", "YYYY-MM-DD HH24:MI:SS AD", "-0044-03-15T12:00:00"},
		{change.Date, "15-May-21", "DD-MON-RR", "2021-05-15T00:00:00"},
		{change.Date, "15-MAY-50", "dd-mon-rrrr", "1950-05-15T00:00:00"},
		{change.Date, "20200102", "yyyymmdd", "2020-01-02T00:00:00"},
		{change.Date, "01/02/2020 12:05:00 AM", "MM/DD/YYYY HH:MI:SS AM", "2020-01-02T00:05:00"},
		{change.Timestamp, "2022-09-30 18:00:10.", "", "2022-09-30T18:00:10"},
		{change.Timestamp, "0001-02-03 04:05:06.000000007 BC", "", "-0001-02-03T04:05:06.000000007"},
		{change.Timestamp, "02-FEB-20 12.30.00.500000 PM", "", "2020-02-02T12:30:00.5"},
		{change.TimestampTZ, "2024-07-09 08:15:00.25 -00:30", "", "2024-07-09T08:15:00.25-00:30"},
		{change.TimestampTZ, "2024-07-09 08:15:00. +14:00 AD", "", "2024-07-09T08:15:00+14:00"},
		{change.TimestampLTZ, "2025-03-30 01:45:00.75 ", "", "2025-03-30T01:45:00.75+00:00"},
		{change.TimestampLTZ, "2024-03-01 01:00:00.0 +08:00", "", "2024-02-29T17:00:00+00:00"},
		{change.IntervalYM, "-0000-03", "", "-P0Y3M"},
		{change.IntervalYM, "-00-00", "", "P0Y0M"},
		{change.IntervalDS, "-000 00:00:00.56", "", "-P0DT0H0M0.56S"},
		{change.IntervalDS, "+999999999 23:59:59.", "", "P999999999DT23H59M59S"},
		{change.Boolean, "TRUE", "", "true"},
		{change.Boolean, "0", "", "false"},
		{change.Char, " a  ", "", " a  "},
	} {
		if got, err := FromText(c.Type, c.text, c.mask); err != nil || got != c.want {
			t.Errorf("%s %q: got %q, %v; want %q", c.Type, c.text, got, err, c.want)
		}
	}
}

func TestMalformedTextIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, c := range []struct {
		change.Type
		text, mask string
	}{
		{change.Number, "1,5", ""},
		{change.Number, "~", ""},
		{change.Number, "1e999999999", ""},
		{change.BinaryFloat, "1e39", ""},
		{change.Date, "2020-13-01 00:00:00", ""},
		{change.Date, "01-02", "MM-DD"},
		{change.Date, "2020-01-02", "IYYY-MM-DD"},
		{change.Date, "2020-01-02 00:00:00 XY", "YYYY-MM-DD HH24:MI:SS AD"},
		{change.TimestampTZ, "2020-01-02 00:00:00.0 ASIA/SHANGHAI", ""},
		{change.TimestampLTZ, "9999-12-31 23:00:00.0 -08:00", ""},
		{change.IntervalYM, "+01-12", ""},
		{change.IntervalDS, "+1 24:00:00", ""},
		{change.Boolean, "perhaps", ""},
		{change.Raw, "secret", ""},
		{change.Varchar, "secret\xff", ""},
	} {
		if got, err := FromText(c.Type, c.text, c.mask); err == nil || strings.Contains(err.Error(), c.text) {
			t.Errorf("%s %q: got %q, %v", c.Type, c.text, got, err)
		}
	}
}
