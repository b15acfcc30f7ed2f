package sqlcore

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"redotap/internal/change"
)

// Misfit says why a column cannot hold a value, without quoting it.
type Misfit struct {
	Reason string
	// Cure is the settings that would let it in, the best first.
	Cure []change.Fit
	// Advice is the way out where no setting is.
	Advice string
}

func (m *Misfit) Error() string { return m.Reason }

func needsText(reason string) *Misfit {
	return &Misfit{Reason: reason, Cure: []change.Fit{change.AsText}}
}

func needsRounding(reason string) *Misfit {
	return &Misfit{Reason: reason, Cure: []change.Fit{change.AsText, change.Round}}
}

// accepts reports whether any value of a source type can go into c.
func (c *Column) accepts(source change.Type) bool {
	switch source {
	case change.Number, change.BinaryFloat, change.BinaryDouble, change.Boolean:
		return c.Kind == Text || c.Kind == Decimal || c.Kind == Float32 || c.Kind == Float64
	case change.Date, change.Timestamp, change.TimestampTZ, change.TimestampLTZ:
		return c.Kind == Text || c.Kind == Day || c.Kind == Time
	case change.IntervalYM:
		return c.Kind == Text || c.Kind == YearToMonth
	case change.IntervalDS:
		return c.Kind == Text || c.Kind == DayToSecond
	default:
		return c.Kind == Bytes || c.Kind == Text && !source.Binary()
	}
}

// Fit returns v as c will hold it, or a *Misfit if that would alter it more than
// source.Fit allows. Servers round and trim in silence even in their strict modes,
// so nothing is left to them. Numbers and times come back as text that is safe in
// SQL: plain digits, with an exponent for floats, and times with no zone unless c is Zoned.
func (c *Column) Fit(source *change.Column, v change.Value) (change.Value, error) {
	if v.State == change.Null && !c.NotNull {
		return v, nil
	}
	var misfit *Misfit
	switch {
	case v.State == change.Null:
		misfit = &Misfit{Reason: "is NULL", Advice: "let the target column be NULL"}
	case !v.Present():
		misfit = &Misfit{Reason: "is not in the redo", Advice: "copy the table again with `redotap snapshot`"}
	case c.Kind == Bytes || c.Kind == Text:
		return c.fitString(source, v)
	case c.Kind == Day || c.Kind == Time:
		v.Data, misfit = c.fitTime(v.Data, source.Fit == change.Round)
	case c.Kind == YearToMonth:
	case c.Kind == DayToSecond:
		v.Data, misfit = c.fitFraction(strings.TrimSuffix(v.Data, "S"), source.Fit == change.Round)
		v.Data += "S"
	default:
		v.Data, misfit = c.fitNumber(source, v.Data)
	}
	if misfit != nil {
		return v, misfit
	}
	return v, nil
}

func (c *Column) fitString(source *change.Column, v change.Value) (change.Value, error) {
	switch size := v.Size(); {
	case size > c.Size && c.Length == 0 && c.Measure == nil:
		return v, tooLong(size, "bytes")
	case size == 0 && c.EmptyIsNull:
		return v, &Misfit{Reason: "is empty, which the server takes for NULL", Advice: "make the target column a LOB"}
	case c.Kind == Bytes && c.Padded && size != c.Size:
		return v, &Misfit{Reason: "would be padded with zero bytes", Advice: "give the target column a varying length"}
	case c.Kind == Bytes:
		return v, nil
	}
	text, err := Load(v)
	if err != nil {
		return v, err
	}
	if c.Stripped && strings.HasSuffix(text, " ") {
		if source.Fit != change.Round {
			return v, needsRounding("ends in spaces")
		}
		text = strings.TrimRight(text, " ")
		v = change.Of(text)
	}
	switch {
	case !utf8.ValidString(text):
		return v, &Misfit{Reason: "is not valid UTF-8", Advice: "give the target column a binary type"}
	case c.Length > 0 && int64(len(text)) > c.Length && int64(utf8.RuneCountInString(text)) > c.Length:
		return v, tooLong(int64(utf8.RuneCountInString(text)), "characters")
	case c.Holds != nil && strings.ContainsFunc(text, func(r rune) bool { return !c.Holds(r) }):
		return v, needsText("has a character that " + c.Charset + " lacks")
	case c.Length == 0 && c.room(text) < 0:
		return v, tooLong(c.Size-c.room(text), "bytes")
	case c.Padded && source.Fit != change.Round && c.room(text) > 0:
		return v, needsRounding("would be padded with spaces")
	case c.inKey && c.PadsSpace && source.Type == change.Varchar && strings.HasSuffix(text, " "):
		// While no key ends in a space, the server's comparisons are exact.
		return v, &Misfit{Reason: "is a key that ends in a space, which the server ignores when it compares", Advice: c.Remedy}
	}
	return v, nil
}

// Load returns the content of v.
func Load(v change.Value) (string, error) {
	data, err := v.Load()
	if err != nil {
		return "", fmt.Errorf("read a spilled value: %w", err)
	}
	return data, nil
}

func tooLong(length int64, unit string) *Misfit {
	return &Misfit{Reason: fmt.Sprintf("has %d %s", length, unit), Advice: "widen the target column"}
}

// room is what text leaves of the column's length, in the column's own unit.
func (c *Column) room(text string) int64 {
	switch {
	case c.Length > 0:
		return c.Length - int64(utf8.RuneCountInString(text))
	case c.Measure != nil:
		return c.Size - c.Measure(text)
	default:
		return c.Size - int64(len(text))
	}
}

func (c *Column) fitNumber(source *change.Column, number string) (string, *Misfit) {
	if source.Type == change.Boolean {
		switch number {
		case "true":
			number = "1"
		case "false":
			number = "0"
		}
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	if whole == "" || !allDigits(whole) || !allDigits(fraction) {
		return "", needsText("is not a finite number")
	}
	if c.Kind != Decimal {
		return c.fitFloat(source, number)
	}
	scale := c.Scale
	if c.Floating {
		scale = max(c.Digits-len(strings.TrimPrefix(whole, "0")), 0)
	}
	if len(fraction) > scale {
		if source.Fit != change.Round {
			return "", needsRounding(fmt.Sprintf("has %d digits after the point", len(fraction)))
		}
		exact, _ := new(big.Rat).SetString(number)
		number = exact.FloatString(scale)
		whole, _, _ = strings.Cut(strings.TrimPrefix(number, "-"), ".")
	}
	if !c.inRange(number[0] == '-', whole) {
		return "", needsText("is out of range")
	}
	return number, nil
}

func (c *Column) inRange(negative bool, whole string) bool {
	limit := c.Max
	if negative {
		limit = strings.TrimPrefix(c.Min, "-")
	}
	if limit == "" {
		return len(whole) <= c.Digits || whole == "0"
	}
	return len(whole) < len(limit) || len(whole) == len(limit) && whole <= limit
}

// fitFloat takes a number as held if it reads back with the same digits.
func (c *Column) fitFloat(source *change.Column, number string) (string, *Misfit) {
	bits := 64
	if c.Kind == Float32 {
		bits = 32
	}
	f, _ := strconv.ParseFloat(number, bits)
	if math.IsInf(f, 0) {
		return "", needsText("is out of range")
	}
	var digits [32]byte
	if source.Fit != change.Round && string(strconv.AppendFloat(digits[:0], f, 'f', -1, bits)) != number {
		return "", needsRounding("has more digits than a binary float")
	}
	return strconv.FormatFloat(f, 'e', -1, 64), nil
}

const secondsLayout = "2006-01-02T15:04:05"

func (c *Column) fitTime(text string, round bool) (string, *Misfit) {
	const seconds = len(secondsLayout)
	if strings.HasPrefix(text, "-") {
		return "", needsText("is a date BC")
	}
	zone := ""
	if cut := len(text) - len("+00:00"); cut >= seconds && (text[cut] == '+' || text[cut] == '-') {
		text, zone = text[:cut], text[cut:]
	}
	if _, err := time.Parse(secondsLayout, text); err != nil || len(text) < seconds {
		return "", needsText("is not a date of the Gregorian calendar")
	}
	if c.Zoned {
		text, misfit := c.fitFraction(text, round)
		return text + cmp.Or(zone, "+00:00"), misfit
	}
	if zone != "" && zone != "+00:00" {
		instant, err := time.Parse(time.RFC3339, text+zone)
		if err != nil || !round {
			return "", needsRounding("has a time zone offset")
		}
		if year := instant.UTC().Year(); year < 1 || year > 9999 {
			return "", needsText("is out of range")
		}
		text = instant.UTC().Format(secondsLayout + ".999999999")
	}
	if c.Kind == Day {
		day, clock, _ := strings.Cut(text, "T")
		if clock != "00:00:00" && !round {
			return "", needsRounding("has a time of day")
		}
		return day, nil
	}
	if c.Max != "" && (text[:seconds] < c.Min || text[:seconds] > c.Max) {
		return "", needsText("is out of range")
	}
	return c.fitFraction(text, round)
}

// fitFraction takes text that ends in seconds. It cuts rather than rounds, which
// could carry into another day or year.
func (c *Column) fitFraction(text string, round bool) (string, *Misfit) {
	whole, fraction, _ := strings.Cut(text, ".")
	switch {
	case len(fraction) <= c.Scale:
		return text, nil
	case round:
		return strings.TrimSuffix(whole+"."+fraction[:c.Scale], "."), nil
	default:
		return "", needsRounding(fmt.Sprintf("has %d digits after the second", len(fraction)))
	}
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return true
}
