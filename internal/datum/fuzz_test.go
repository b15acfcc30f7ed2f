package datum

import (
	"encoding/hex"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"redotap/internal/casefile/casetest"
	"redotap/internal/change"
)

const (
	decimalForm = `-?(0|[1-9]\d*)(\.\d*[1-9])?`
	dateForm    = `-?\d{4}-(0[1-9]|1[0-2])-[0-3]\dT[0-2]\d:[0-5]\d:[0-5]\d(\.\d{0,8}[1-9])?`
)

var forms = []struct {
	change.Column
	pattern string
}{
	{change.Column{Type: change.Number}, decimalForm},
	{change.Column{Type: change.BinaryFloat}, decimalForm + `|-?Inf|NaN`},
	{change.Column{Type: change.BinaryDouble}, decimalForm + `|-?Inf|NaN`},
	{change.Column{Type: change.Date}, dateForm},
	{change.Column{Type: change.Timestamp}, dateForm},
	{change.Column{Type: change.TimestampTZ}, dateForm + `[-+][01]\d:[0-5]\d`},
	{change.Column{Type: change.TimestampLTZ}, dateForm + `\+00:00`},
	{change.Column{Type: change.IntervalYM}, `-?P\d{1,9}Y(\d|1[01])M`},
	{change.Column{Type: change.IntervalDS}, `-?P\d{1,9}DT[12]?\dH[1-5]?\dM[1-5]?\d(\.\d{0,8}[1-9])?S`},
	{change.Column{Type: change.Boolean}, `true|false`},
	{change.Column{Type: change.Varchar}, `(?s).*`},
	{change.Column{Type: change.Char, National: true}, `(?s).*`},
}

// respell turns a canonical form into a text that Oracle might print for it.
func respell(t change.Type, canonical string) string {
	switch t {
	case change.Date, change.Timestamp, change.TimestampTZ, change.TimestampLTZ:
		return strings.Replace(canonical, "T", " ", 1)
	case change.IntervalYM, change.IntervalDS:
		return strings.NewReplacer("P", "", "Y", "-", "DT", " ", "H", ":", "M", ":").Replace(canonical[:len(canonical)-1])
	default:
		return canonical
	}
}

func FuzzValues(f *testing.F) {
	literal := regexp.MustCompile(`(HEXTORAW\()?'([^']{1,64})'(?:, '([^']*)')?`)
	seen := map[string]bool{}
	for _, c := range casetest.All(f) {
		for _, r := range c.Joined() {
			for _, m := range literal.FindAllStringSubmatch(r.SQL, -1) {
				data := []byte(m[2])
				if m[1] != "" {
					data, _ = hex.DecodeString(m[2])
				}
				if !seen[m[0]] && (strings.HasPrefix(c.Name, "type-") || strings.HasPrefix(c.Name, "stale-")) {
					f.Add(data, m[3], "+08:00")
				}
				seen[m[0]] = true
			}
		}
	}
	for _, s := range storedValues {
		data, _ := hex.DecodeString(s.hex)
		f.Add(data, "", "-03:30")
	}
	var charsets []Charset
	for _, name := range []string{"AL32UTF8", "UTF8", "ZHS16GBK", "ZHS32GB18030", "WE8MSWIN1252", "US7ASCII"} {
		charsets = append(charsets, charset(f, name))
	}
	patterns := make([]*regexp.Regexp, len(forms))
	for i, form := range forms {
		patterns[i] = regexp.MustCompile(`^(?:` + form.pattern + `)$`)
	}
	f.Fuzz(func(t *testing.T, data []byte, mask, zone string) {
		for i, form := range forms {
			check := func(canonical string, err error) {
				if err != nil {
					return
				}
				again, err := FromText(form.Type, respell(form.Type, canonical), "")
				if err != nil || again != canonical || !utf8.ValidString(canonical) || !patterns[i].MatchString(canonical) {
					t.Fatalf("%s %q reads back as %q, %v", form.Type, canonical, again, err)
				}
			}
			check(FromText(form.Type, string(data), mask))
			check(Locale{Zone: zone, NationalUTF8: mask != ""}.FromStorage(&form.Column, data))
		}
		for i, c := range charsets {
			text, err := Locale{Charset: c}.FromStorage(&change.Column{Type: change.Varchar}, data)
			if err == nil && c.Encode(text) != string(data) && (c.codec != cesu8{}) { // which also takes plain UTF-8
				t.Fatalf("character set %d reads %x as %+q", i, data, text)
			}
		}
	})
}
