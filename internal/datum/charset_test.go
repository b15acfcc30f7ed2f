package datum

import (
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"redotap/internal/change"
)

func charset(t testing.TB, name string) Charset {
	c, ok := CharsetNamed(name)
	if !ok {
		t.Fatal("no character set", name)
	}
	return c
}

func TestKnownCharactersConvertBothWays(t *testing.T) {
	for _, c := range []struct{ set, raw, text string }{
		{"AL32UTF8", "阀🔩", "阀🔩"},
		{"UTF8", "é\xed\xa0\xbd\xed\xb4\xa9한", "é🔩한"},
		{"WE8MSWIN1252", "\x80 \xe9?\xbf", "€ é?¿"},
		{"WE8ISO8859P15", "\xa4", "€"},
		{"WE8ISO8859P1", "\xa4\xc3\xa9", "¤Ã©"},
		{"ZHS16GBK", "\x80\xd6\xd0?\xa3\xbf", "€中?？"},
		{"ZHS16GBK", "\x81\x5c'\x81\x7c", "乗'亅"},
		{"ZHS16GBK", "\xaa\xa1", "\ue000"},
		{"ZHS32GB18030", "\xa2\xe3\xd6\xd0\x95\x32\x82\x36", "€中𠀀"},
		{"ZHS32GB18030", "\x84\x31\xa4\x37?", "\ufffd?"},
		{"ZHS32GB18030", "a\xaa\xa1\x95\x32\x82\x36\xa3\xa0\xa1\xa1", "a\ue000𠀀\ue5e5\u3000"},
	} {
		set := charset(t, c.set)
		if text, err := set.Decode(c.raw); err != nil || text != c.text {
			t.Errorf("%s: %x reads as %+q, %v", c.set, c.raw, text, err)
		}
		if raw := set.Encode(c.text); raw != c.raw {
			t.Errorf("%s: %+q is written as %x", c.set, c.text, raw)
		}
	}
}

func TestUndecodableBytesAreErrors(t *testing.T) {
	for set, raws := range map[string][]string{
		"AL32UTF8":     {"\xff", "a\xe4\xb8", "\xed\xa0\xbd\xed\xb4\xa9"},
		"UTF8":         {"\xed\xa0\xbd", "\xed\xb4\xa9\xed\xa0\xbd"},
		"US7ASCII":     {"caf\xe9", "中"},
		"ZHS16GBK":     {"\xd6", "中", "\x81\x20", "\xff\xff", "\x95\x32\x82\x36", "\xd6'"},
		"ZHS32GB18030": {"\xd6", "\x80", "\x95\x32\x82", "\x81\x20", "\xff\xff", "\xfe\x39\xfe\x39"},
	} {
		for _, raw := range raws {
			if text, err := (Locale{Charset: charset(t, set)}).FromStorage(&change.Column{Type: change.Varchar}, []byte(raw)); err == nil {
				t.Errorf("%s: %x reads as %+q", set, raw, text)
			}
		}
	}
}

func TestEveryTwoByteCharacterSurvives(t *testing.T) {
	for _, name := range []string{"ZHS16GBK", "ZHS32GB18030"} {
		set := charset(t, name)
		for code := 0x8100; code <= 0xffff; code++ {
			lead, trail := byte(code>>8), byte(code)
			raw := string([]byte{lead, trail})
			text, err := set.Decode(raw)
			if valid := lead != 0xff && trail >= 0x40 && trail != 0x7f && trail != 0xff; valid != (err == nil) ||
				valid && (utf8.RuneCountInString(text) != 1 || set.Encode(text) != raw) {
				t.Fatalf("%s: %x reads as %+q, %v", name, raw, text, err)
			}
		}
	}
}

func TestUnicodeSetsHoldEveryCharacter(t *testing.T) {
	var all []rune
	for r := rune(0); r <= utf8.MaxRune; r += 1 + r>>16*7 {
		if utf8.ValidRune(r) {
			all = append(all, r)
		}
	}
	for _, name := range []string{"UTF8", "ZHS32GB18030"} {
		set := charset(t, name)
		if text, err := set.Decode(set.Encode(string(all))); err != nil || text != string(all) {
			t.Errorf("%s loses characters: %v", name, err)
		}
	}
}

func TestEveryWindows1252ByteSurvives(t *testing.T) {
	set := charset(t, "WE8MSWIN1252")
	for b := range 256 {
		raw, want := string([]byte{byte(b)}), charmap.Windows1252.DecodeByte(byte(b))
		if want == utf8.RuneError { // Oracle, like Windows, reads the five unassigned bytes as controls
			want = rune(b)
		}
		if text, err := set.Decode(raw); err != nil || text != string(want) || set.Encode(text) != raw {
			t.Errorf("%x reads as %+q, %v", raw, text, err)
		}
	}
}

func TestMissingCharacterDoesNotSwallowTheNext(t *testing.T) {
	if raw := charset(t, "ZHS16GBK").Encode("ก'🔩中"); raw != "?'?\xd6\xd0" {
		t.Errorf("got %q", raw)
	}
	if _, ok := CharsetNamed("JA16SJIS"); ok {
		t.Error("an unsupported set was accepted")
	}
}
