package redo

import (
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"redotap/internal/change"
	"redotap/internal/datum"
)

// form keeps a literal's kind apart from its text: the string 'NULL' is not NULL.
type form uint8

const (
	null form = iota
	text
	binary
	emptyLOB
	unsupported
)

type literal struct {
	form form
	// data is still in hexadecimal if the form is binary.
	data, mask string
}

func (s *scanner) literal() literal {
	switch c := s.peek(); {
	case c == '\'':
		return literal{form: text, data: s.quoted()}
	case c-'0' < 10 || c == '-' || c == '+' || c == '.':
		return literal{form: text, data: s.span(func(c byte) bool { return inWord(c) || c == '-' || c == '+' || c == '.' })}
	}
	l := literal{form: text}
	switch function := strings.ToUpper(s.word()); function {
	case "NULL":
		return literal{form: null}
	case "TRUE", "FALSE":
		return literal{form: text, data: function}
	case "UNSUPPORTED":
		s.take("Type")
		return literal{form: unsupported}
	case "UNISTR":
		return literal{form: text, data: s.unistr()}
	case "EMPTY_CLOB", "EMPTY_BLOB":
		s.expect("(")
		l.form = emptyLOB
	case "HEXTORAW":
		s.expect("(")
		l.form, l.data = binary, s.quoted()
	case "TO_DATE", "TO_TIMESTAMP", "TO_TIMESTAMP_TZ", "TO_TIMESTAMP_ITZ", "TO_YMINTERVAL", "TO_DSINTERVAL", "XMLTYPE":
		s.expect("(")
		if l.data = s.quoted(); s.take(",") {
			l.mask = s.quoted()
		}
	default:
		s.expected("a value")
	}
	s.expect(")")
	return l
}

// unhex is given LOB content, so it copies nothing on the way in or out.
func unhex(digits string) (data string, ok bool) {
	b := make([]byte, len(digits)/2)
	if _, err := hex.Decode(b, unsafe.Slice(unsafe.StringData(digits), len(digits))); err != nil {
		return "", false
	}
	return unsafe.String(unsafe.SliceData(b), len(b)), true
}

// unistr reads what follows the word UNISTR. A surrogate pair can span two
// concatenated calls, so the units are joined before they are decoded.
func (s *scanner) unistr() string {
	var units []uint16
	for more := true; more; {
		s.expect("(")
		rest := s.quoted()
		if !utf8.ValidString(rest) {
			s.expected("whole characters")
		}
		for rest != "" {
			plain, escape, found := strings.Cut(rest, `\`)
			units, rest = append(units, utf16.Encode([]rune(plain))...), escape
			if strings.HasPrefix(escape, `\`) {
				units, rest = append(units, '\\'), escape[1:]
			} else if found {
				unit, err := strconv.ParseUint(escape[:min(4, len(escape))], 16, 16)
				if err != nil || len(escape) < 4 {
					s.expected("a UNISTR escape")
					return ""
				}
				units, rest = append(units, uint16(unit)), escape[4:]
			}
		}
		s.expect(")")
		if more = s.take("||"); more {
			s.expect("UNISTR")
		}
	}
	decoded, err := datum.FromUTF16(units)
	if err != nil {
		s.fail(err)
	}
	return decoded
}

// value converts l for its column. In the raw form, l holds Oracle's storage bytes.
func (l literal) value(c *change.Column, raw bool, locale datum.Locale) (change.Value, error) {
	switch {
	case l.form == null:
		return change.Value{State: change.Null}, nil
	case l.form == unsupported, raw && !c.Logged():
		return change.Value{State: change.Stale}, nil
	case c.Extended && (l.form == emptyLOB || l.data == "LM_EMPTY_STRING"): // a stand-in until the 32k rows follow
		return change.Value{State: change.Stale}, nil
	case l.form == emptyLOB && c.Logged():
		return change.Value{}, errors.New("an empty LOB for a column that is no LOB")
	case l.form == emptyLOB:
		return change.Of(""), nil
	case l.data == "": // in a LOB too: only EMPTY_CLOB() and EMPTY_BLOB() are empty
		return change.Value{State: change.Null}, nil
	case l.form == binary:
		return bytesValue(c, l.data, raw, locale)
	case c.Extended && strings.Contains(l.data, "'") && utf8.ValidString(l.data):
		// Oracle does not always double quotes here, so two in a row are ambiguous.
		return change.Value{State: change.Stale, Data: l.data}, nil
	}
	data, err := datum.FromText(c.Type, l.data, l.mask)
	return change.Of(data), err
}

func bytesValue(c *change.Column, digits string, raw bool, locale datum.Locale) (change.Value, error) {
	data, ok := unhex(digits)
	switch {
	case !ok:
		return change.Value{}, errors.New("the value is not hexadecimal")
	case raw:
		data, err := locale.FromStorage(c, []byte(data))
		if errors.Is(err, datum.ErrOpaque) {
			return change.Value{State: change.Stale}, nil
		}
		return change.Of(data), err
	case c.Type.Binary() || c.Type == change.JSON:
		return change.Of(data), nil
	case !c.Logged(): // text in an encoding that Oracle does not name
		return change.Value{State: change.Stale}, nil
	}
	return change.Value{}, errors.New("bytes for a column that is not binary")
}
