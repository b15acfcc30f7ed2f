package dmsim

import (
	"encoding/hex"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/simplifiedchinese"
)

// What the driver does to a parameter before the server sees it.

const (
	inlineLOB = 2048
	// shortString is the size below which a parameter without a type is not a LOB.
	shortString = 8188
)

// clientZone is the zone of the driver's process. It is not UTC, so that a shift shows.
var clientZone = time.FixedZone("CST", 8*60*60)

// bind converts a row of arguments. A parameter whose type is nil takes that of
// its argument in first.
func (s *Settings) bind(types []*sqlType, row, first []any) []value {
	if len(row) != len(types) {
		fail(6008, "%d arguments for %d parameters", len(row), len(types))
	}
	values := make([]value, len(row))
	for i, argument := range row {
		t := types[i]
		if t == nil {
			if t = guess(first[i]); t == nil {
				continue // the type of NULL, for every row
			}
			if t.length > 0 && size(argument) >= t.length {
				fail(6092, "String too long")
			}
		}
		values[i] = s.convert(argument, t)
	}
	return values
}

func size(argument any) int {
	switch a := argument.(type) {
	case string:
		return len(a)
	case []byte:
		return len(a)
	default:
		return 0
	}
}

func guess(argument any) *sqlType {
	t := &sqlType{}
	switch argument.(type) {
	case nil:
		return nil
	case int64:
		t.kind = number
	case float64:
		t.kind = float
	case time.Time:
		t.kind, t.scale = moment, 6
	case []byte:
		t.kind = binary
	default:
		t.kind = text
	}
	if size(argument) < shortString {
		t.length = shortString
	}
	return t
}

func (s *Settings) convert(argument any, t *sqlType) value {
	switch a := argument.(type) {
	case nil:
		return value{}
	case int64:
		return value{number, strconv.FormatInt(a, 10)}.as(t.kind)
	case float64:
		if t.name == "REAL" {
			return value{float, strconv.FormatFloat(a, 'f', -1, 32)}
		}
		return value{float, strconv.FormatFloat(a, 'f', -1, 64)}.as(t.kind)
	case time.Time:
		if t.name == "" {
			a = a.Truncate(time.Microsecond)
		}
		return timeValue(a.In(clientZone), t.kind)
	case []byte:
		if a == nil {
			return value{}
		}
		if t.kind == text {
			return value{text, strings.ToUpper(hex.EncodeToString(a))}
		}
		return s.orNull(value{binary, string(a)})
	case string:
		return s.convertString(a, t)
	default:
		fail(6007, "Cannot convert %T", argument)
		return value{}
	}
}

func (s *Settings) convertString(a string, t *sqlType) value {
	switch {
	case t.kind == text:
		if s.GB18030 {
			transcode(a)
		}
		return s.orNull(value{text, a})
	case a == "" && t.kind != binary:
		return value{}
	case t.kind == number:
		f, _, err := big.ParseFloat(a, 10, 64, big.ToNearestEven)
		if err != nil {
			fail(6007, "Cannot convert %q", a)
		}
		return decimal(f.Text('f', -1))
	default:
		return value{text, a}.as(t.kind)
	}
}

// transcode panics where the driver does.
func transcode(text string) string {
	encoded, err := simplifiedchinese.GB18030.NewEncoder().String(text)
	if decoded, _ := simplifiedchinese.GB18030.NewDecoder().String(encoded); err != nil || decoded != text {
		panic("dm: a string cannot be transcoded")
	}
	return encoded
}

// sendingOrder puts the rows that have a long LOB, which are executed alone, after the others.
func sendingOrder(types []*sqlType, rows [][]any) [][]any {
	long := func(row []any) int {
		for i, t := range types[:min(len(types), len(row))] {
			if t != nil && t.large() && size(row[i]) > inlineLOB {
				return 1
			}
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(rows), func(a, b []any) int { return long(a) - long(b) })
}
