package datum

import (
	"strings"
	"unicode/utf8"

	"github.com/sijms/go-ora/v2/converters"
	"golang.org/x/text/encoding/simplifiedchinese"
)

// Charset is a database character set. The zero Charset is UTF-8.
type Charset struct{ codec codec }

type codec interface {
	Decode([]byte) string
	Encode(string) []byte
}

// charsetIDs lists the sets for which the driver carries Oracle's own tables.
var charsetIDs = map[string]int{"US7ASCII": 1, "WE8ISO8859P1": 31, "WE8ISO8859P15": 46, "WE8MSWIN1252": 178, "ZHS16GBK": 852}

// CharsetNamed returns the set with this NLS_CHARACTERSET name, if it is supported.
func CharsetNamed(name string) (Charset, bool) {
	switch name {
	case "AL32UTF8", "UTF8":
		return Charset{}, true
	case "ZHS32GB18030":
		return Charset{gb18030{}}, true
	}
	id, ok := charsetIDs[name]
	if !ok {
		return Charset{}, false
	}
	return Charset{converters.NewStringConverter(id)}, true
}

// Decode converts whole characters to UTF-8. Text that is UTF-8 already passes
// unchecked, so that FromText can blame the column that holds a bad byte.
func (c Charset) Decode(raw string) (string, error) {
	if c.codec == nil || ASCII(raw) {
		return raw, nil
	}
	text := c.codec.Decode([]byte(raw))
	// Converters put one of these for what they do not know; a true one converts back.
	if !utf8.ValidString(text) || strings.ContainsAny(text, "?\uFFFD？") && c.Encode(text) != raw {
		return "", errNotText
	}
	return text, nil
}

// Encode converts UTF-8 to the set.
func (c Charset) Encode(text string) string {
	if c.codec == nil || ASCII(text) {
		return text
	}
	return string(c.codec.Encode(text))
}

// ASCII reports whether s reads the same in every supported set.
func ASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// gb18030 covers all of Unicode, so neither direction can fail.
type gb18030 struct{}

func (gb18030) Decode(raw []byte) string {
	text, _ := simplifiedchinese.GB18030.NewDecoder().Bytes(raw)
	return string(text)
}

func (gb18030) Encode(text string) []byte {
	raw, _ := simplifiedchinese.GB18030.NewEncoder().Bytes([]byte(text))
	return raw
}
