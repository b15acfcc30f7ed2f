package lob

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"

	"redotap/internal/change"
)

// unit is one way of counting a LOB's places.
type unit struct {
	text   bool
	pad    rune
	encode func(string) []rune
	decode func([]rune) string
}

func convert[To, From byte | uint16 | rune](from []From) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = To(from[i])
	}
	return to
}

var units = map[string]unit{
	"bytes": {
		false, 0,
		func(s string) []rune { return convert[rune]([]byte(s)) },
		func(places []rune) string { return string(convert[byte](places)) },
	},
	"code points": {true, ' ', func(s string) []rune { return []rune(s) }, func(places []rune) string { return string(places) }},
	"UTF-16": {
		true, ' ',
		func(s string) []rune { return convert[rune](utf16.Encode([]rune(s))) },
		func(places []rune) string { return string(utf16.Decode(convert[uint16](places))) },
	},
}

// model is Oracle's value, less a head of skip places that no edit but a rewrite touches.
type model struct {
	unit
	*rapid.T
	builder *Builder
	head    string
	skip    int
	places  []rune
	pieces  *rapid.Generator[string]
}

func (m *model) must(err error) {
	if err != nil {
		m.Fatal(err)
	}
}

// write makes one statement's run of writes.
func (m *model) write(at int) {
	for _, piece := range rapid.SliceOfN(m.pieces, 1, 3).Draw(m.T, "pieces") {
		m.must(m.builder.Write(int64(m.skip+at+1), piece))
		data := m.encode(piece)
		for len(m.places) < at+len(data) {
			m.places = append(m.places, m.pad)
		}
		at += copy(m.places[at:], data)
	}
}

func (m *model) trim(length int) {
	m.builder.Trim(int64(m.skip + length))
	m.places = m.places[:length]
}

// statement makes one edit, and reports whether that alone gives the whole value.
func (m *model) statement() (rewrite bool) {
	place := func(beyond int) int { return rapid.IntRange(0, len(m.places)+beyond).Draw(m.T, "place") }
	switch verb := rapid.SampledFrom([]string{"write", "append", "trim", "erase", "securefile", "basicfile"}).Draw(m.T, "verb"); verb {
	case "write":
		m.write(place(3))
	case "append":
		m.write(len(m.places))
	case "trim":
		m.trim(place(0))
	case "erase":
		at, length := place(0), 1+place(3)
		m.must(m.builder.Erase(int64(m.skip+at+1), int64(length)))
		copy(m.places[at:], slices.Repeat([]rune{m.pad}, length))
	default:
		if m.head, m.skip, m.places = "", 0, nil; verb == "basicfile" {
			m.trim(0)
		}
		if m.write(0); verb == "securefile" {
			m.trim(len(m.places))
		}
		return true
	}
	return false
}

func TestBuilderIsStaleOrExactlyRight(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1")
	}
	dir := Dir(t.TempDir())
	// The long heads end just short of the size at which a value moves to a file.
	long := []string{strings.Repeat("x", InMemory-10), strings.Repeat("阀", InMemory/3-3)}
	for name, u := range units {
		history := func(t *rapid.T, head string) {
			alphabet := rapid.SampledFrom([]string{"abc", "aé阀", "ab阀🔩"}).Draw(t, "alphabet")
			m := model{unit: u, T: t, head: head, skip: len(head), pieces: rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 1, 5, -1)}
			if u.text {
				m.skip = utf8.RuneCountInString(head)
			}
			start, base := m.pieces.Draw(t, "start"), change.Value{}
			known := head != "" || rapid.Bool().Draw(t, "known")
			if m.places = u.encode(start); known {
				base = change.Of(head + start)
			}
			var err error
			m.builder, err = NewBuilder(dir, u.text, base)
			m.must(err)
			// Only text outside the BMP, or beyond ASCII in a file, may need the source.
			simple := !u.text || head == "" && alphabet != "ab阀🔩" || alphabet == "abc" && head == long[0]
			for range rapid.IntRange(1, 6).Draw(t, "statements") {
				known = m.statement() || known && simple
				m.builder.Resume()
			}
			v, err := m.builder.Value()
			m.must(err)
			got, err := v.Load()
			m.must(err)
			if want := u.decode(m.places); v.State == change.Stale && known || v.State != change.Stale && got != m.head+want {
				t.Fatalf("state %d, ending in %q; want %q", v.State, got[max(0, len(got)-60):], want)
			}
		}
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			for range 30 {
				history(t, "")
			}
		}))
		t.Run(name+" across the spill threshold", rapid.MakeCheck(func(t *rapid.T) {
			if i := rapid.IntRange(0, 9).Draw(t, "head"); i < len(long) {
				history(t, long[i])
			}
		}))
	}
}

func TestEditAfterAnEmojiInAnInlineValueIsNotCertain(t *testing.T) {
	b, err := NewBuilder("", true, change.Of("a🔩b"))
	if err == nil {
		err = b.Write(4, "X") // replaces the b in UTF-16 units, but follows it in code points
	}
	if v, _ := b.Value(); err != nil || v.State != change.Stale {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestHugeGapIsLeftToTheSource(t *testing.T) {
	b, err := NewBuilder("", false, change.Of(""))
	if err == nil {
		err = b.Write(1<<40, "x")
	}
	if v, _ := b.Value(); err != nil || v.State != change.Stale {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestLongTextIsRewrittenInPlace(t *testing.T) {
	const writes, size = 1000, 1024
	b, err := NewBuilder(Dir(t.TempDir()), true, change.Of(strings.Repeat("阀", writes*size)))
	for i := int64(0); i < writes && err == nil; i++ {
		err = b.Write(i*size+1, strings.Repeat("门", size))
	}
	if v, _ := b.Value(); err != nil || v != change.Of(strings.Repeat("门", writes*size)) {
		t.Errorf("got state %d, %v", v.State, err)
	}
}
