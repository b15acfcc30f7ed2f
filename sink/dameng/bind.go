package dameng

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"redotap/internal/change"
	"redotap/sink/sqlcore"
)

// The driver converts a parameter to its column's type by itself, and on the way
// cuts decimals to about 19 digits and moves times into the process's zone. So such
// values travel as text, inside an expression that has the server convert them.

const (
	// nullText stands for NULL in such a parameter. The parameter may have no type of
	// its own, and a real NULL in an array's first row would then decide every row.
	nullText      = "NULL"
	textParameter = "NULLIF(CAST(? AS VARCHAR(200)), '" + nullText + "')"
	timeFormat    = "YYYY-MM-DD HH24:MI:SS.FF9"
	zoneLength    = len("+00:00")
)

func isInteger(c *sqlcore.Column) bool { return c.Kind == sqlcore.Decimal && c.Max != "" }

func hasZone(c *sqlcore.Column) bool { return strings.HasSuffix(c.Type, "TIME ZONE") }

// converted reports whether values for c travel as text.
func converted(c *sqlcore.Column) bool {
	switch c.Kind {
	case sqlcore.Text, sqlcore.Bytes, sqlcore.Float32, sqlcore.Float64:
		return false
	default:
		return !isInteger(c)
	}
}

// conversion is the expression that gives text, as serverText spells it, the type of c.
func conversion(c *sqlcore.Column, text string) string {
	switch {
	case c.Kind == sqlcore.Decimal:
		return "CAST(" + text + " AS " + c.Type + ")"
	case c.Kind == sqlcore.YearToMonth:
		return "TO_YMINTERVAL(" + text + ")"
	case c.Kind == sqlcore.DayToSecond:
		return "TO_DSINTERVAL(" + text + ")"
	case hasZone(c):
		return "TO_TIMESTAMP_TZ(" + text + ", '" + timeFormat + " TZH:TZM')"
	default:
		return "TO_TIMESTAMP(" + text + ", '" + timeFormat + "')"
	}
}

// serverText respells a value as Column.Fit returned it.
func serverText(c *sqlcore.Column, data string) string {
	if c.Kind == sqlcore.Decimal {
		return data
	}
	if c.Kind == sqlcore.YearToMonth || c.Kind == sqlcore.DayToSecond {
		return intervalText(c.Kind, data)
	}
	zone := ""
	if cut := len(data) - zoneLength; c.Zoned {
		data, zone = data[:cut], " "+data[cut:]
	} else if hasZone(c) {
		zone = " +00:00"
	}
	day, clock, _ := strings.Cut(data, "T")
	clock, fraction, _ := strings.Cut(cmp.Or(clock, "00:00:00"), ".")
	return day + " " + clock + "." + (fraction + "000000000")[:9] + zone
}

// intervalText turns "P1Y2M" into "1-2", and "-P3DT4H5M6.5S" into "-3 4:5:6.5".
func intervalText(kind sqlcore.Kind, data string) string {
	if kind == sqlcore.YearToMonth {
		return yearToMonth.Replace(data)
	}
	return dayToSecond.Replace(data)
}

var (
	yearToMonth = strings.NewReplacer("P", "", "Y", "-", "M", "")
	dayToSecond = strings.NewReplacer("P", "", "DT", " ", "H", ":", "M", ":", "S", "")
)

// constant is a value as it is written in DDL, which takes no parameters.
func (s *syntax) constant(c *sqlcore.Column, data string) string {
	switch {
	case c.Kind == sqlcore.Text:
		return s.Literal(data)
	case c.Kind == sqlcore.Bytes:
		return fmt.Sprintf("HEXTORAW('%X')", data)
	case converted(c):
		return conversion(c, s.Literal(serverText(c, data)))
	default:
		return data
	}
}

// emptyLOB reports whether v needs a function rather than a parameter, which an
// instance in Oracle's mode would take for NULL.
func emptyLOB(c *sqlcore.Column, v change.Value) bool {
	return c.Large && v.State != change.Null && v.Size() == 0
}

// placeholder is the expression for v in a statement.
func placeholder(c *sqlcore.Column, v change.Value) string {
	switch {
	case emptyLOB(c, v) && c.Kind == sqlcore.Bytes:
		return "EMPTY_BLOB()"
	case emptyLOB(c, v):
		return "EMPTY_CLOB()"
	case converted(c):
		return conversion(c, textParameter)
	default:
		return "?"
	}
}

// bind appends the argument of v's placeholder, if that has one. Arrays take only plain types.
func bind(arguments []any, c *sqlcore.Column, v change.Value) ([]any, error) {
	data, err := sqlcore.Load(v)
	var argument any
	switch {
	case err != nil || emptyLOB(c, v):
		return arguments, err
	case v.State == change.Null && converted(c):
		argument = nullText
	case v.State == change.Null:
	case converted(c):
		argument = serverText(c, data)
	case c.Kind == sqlcore.Text:
		argument = data
	case c.Kind == sqlcore.Bytes: // a string would be read as hexadecimal
		argument = []byte(data)
	case isInteger(c):
		argument, _ = strconv.ParseInt(data, 10, 64) // Fit has checked it
	default:
		argument, _ = strconv.ParseFloat(data, 64)
	}
	return append(arguments, argument), nil
}
