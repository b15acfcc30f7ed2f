// Package datum turns Oracle's spellings of a value into its canonical form (see
// change.Type). Redo, re-selection and copying all convert through it, so a row
// reads the same however it arrived. Its errors never quote the value.
package datum

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"redotap/internal/change"
)

// The masks that every session is set to. The signed year keeps BC dates.
const (
	DateMask        = "SYYYY-MM-DD HH24:MI:SS"
	TimestampMask   = DateMask + ".FF9"
	TimestampTZMask = TimestampMask + " TZH:TZM"
)

var errNotText = errors.New("the bytes are not valid in the database's character set")

// FromText converts what TO_CHAR or SQL_REDO prints. A time is read by mask or,
// if that is "", by the session's masks.
func FromText(t change.Type, text, mask string) (string, error) {
	var ok bool
	switch t {
	case change.Number:
		text, ok = number(text)
	case change.BinaryFloat:
		text, ok = binaryFloat(text, 32)
	case change.BinaryDouble:
		text, ok = binaryFloat(text, 64)
	case change.Date, change.Timestamp, change.TimestampTZ, change.TimestampLTZ:
		text, ok = timeText(t, text, mask)
	case change.IntervalYM, change.IntervalDS:
		text, ok = interval(t, text)
	case change.Boolean:
		truth, err := strconv.ParseBool(text)
		text, ok = strconv.FormatBool(truth), err == nil
	default:
		if ok = !t.Binary(); ok && !utf8.ValidString(text) {
			return "", errNotText
		}
	}
	if !ok {
		return "", malformed(t)
	}
	return text, nil
}

func malformed(t change.Type) error { return fmt.Errorf("the value is not a well-formed %s", t) }
