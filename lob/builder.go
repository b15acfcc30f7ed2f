package lob

import (
	"io"
	"strings"
	"unicode/utf8"

	"redotap/internal/change"
)

// maxFill bounds the padding that one edit may ask for; a longer one is read from the source.
const maxFill = 16 << 20

// Builder applies a transaction's edits to one large value. It knows the value's
// beginning, and may or may not know that nothing follows it.
//
// Text is edited by character. Releases differ on whether a character outside the
// Basic Multilingual Plane counts as one or two, so such text is only appended to.
type Builder struct {
	known Buffer
	text  bool
	// whole says that known is the entire value.
	whole bool
	// chars and astral count the known text's characters, and those outside the BMP.
	chars, astral int64
	// resumed is set until a statement's first edit. Later ones continue where the last ended.
	resumed bool
	// doubt says that an edit was placed by the likelier of two readings.
	doubt bool
	// mark is where the last edit began, so that a run of edits scans the text once.
	mark struct{ chars, bytes int64 }
}

// NewBuilder starts from base, of which nothing need be known.
func NewBuilder(dir Dir, text bool, base change.Value) (*Builder, error) {
	b := &Builder{known: Buffer{Dir: dir}, text: text, whole: base.Present(), resumed: true}
	if base.State != change.Known {
		return b, nil
	}
	_, err := io.Copy(appender{b}, base.Reader())
	return b, err
}

type appender struct{ *Builder }

func (a appender) Write(p []byte) (int, error) { return len(p), a.Append(string(p)) }

// Resume marks the start of another statement.
func (b *Builder) Resume() { b.resumed = true }

// Forget gives up what is known, after an edit that could not be followed.
func (b *Builder) Forget() { *b = Builder{known: Buffer{Dir: b.known.Dir}, text: b.text} }

// Append adds data to what is known.
func (b *Builder) Append(data string) error {
	if !b.text {
		b.chars += int64(len(data))
		return b.known.Append(data)
	}
	for i := range len(data) { // by lead bytes, because data may end inside a character
		if utf8.RuneStart(data[i]) {
			b.chars++
		}
		if data[i] >= 0xf0 {
			b.astral++
		}
	}
	return b.known.Append(data)
}

// atEnd reports whether n is the known length in either way of counting.
func (b *Builder) atEnd(n int64) bool {
	end := n == b.chars || n == b.chars+b.astral
	b.doubt = b.doubt || end && b.resumed && b.astral > 0
	b.resumed = false
	return end
}

// Write puts data at offset, from 1. A write past the end pads the gap.
func (b *Builder) Write(offset int64, data string) error {
	at := offset - 1
	switch {
	case b.atEnd(at):
		return b.Append(data)
	case at < 0 || b.astral > 0 || at-b.chars > maxFill && b.whole:
	case at < b.chars:
		if start, ok := b.place(at); ok {
			return b.replace(at, start, data)
		}
	case b.whole:
		return b.Append(b.fill(at-b.chars) + data)
	default:
		return nil // it falls in the part that is unknown anyway
	}
	if b.Forget(); at == 0 {
		return b.Append(data)
	}
	return nil
}

// replace writes data over known content, from the character at, which is at the byte start.
func (b *Builder) replace(at, start int64, data string) error {
	n := int64(len(data))
	if b.text {
		n = int64(utf8.RuneCountInString(data))
	}
	switch {
	case at+n >= b.chars:
	case n == int64(len(data)) && b.chars == b.known.Len():
		return b.known.overwrite(start, data)
	case b.known.flushed == 0 && !strings.ContainsFunc(data, func(r rune) bool { return r > 0xffff }):
		return b.known.splice(start, b.known.advance(start, n), data)
	default: // what follows is lost, but a rewrite trims it away
		b.whole = false
	}
	b.known.truncate(start)
	b.chars = at
	return b.Append(data)
}

// place returns the byte offset after n characters, if it can be found without reading a file.
func (b *Builder) place(n int64) (offset int64, ok bool) {
	switch {
	case b.chars == b.known.Len():
		offset = n
	case b.astral > 0 || b.known.flushed > 0:
		return 0, false
	case n < b.mark.chars:
		offset = b.known.advance(0, n)
	default:
		offset = b.known.advance(b.mark.bytes, n-b.mark.chars)
	}
	b.mark.chars, b.mark.bytes = n, offset
	return offset, true
}

// Trim sets the length.
func (b *Builder) Trim(length int64) {
	switch {
	case length == 0:
		b.Forget()
	case b.atEnd(length):
	case length > b.chars && b.astral == 0 && !b.whole:
		return
	default:
		size, ok := b.place(min(length, b.chars))
		if !ok || length > b.chars {
			b.Forget()
			return
		}
		b.known.truncate(size)
		b.chars = length
	}
	b.whole = true
}

// Erase fills length places from offset, and keeps the value's length.
func (b *Builder) Erase(offset, length int64) error {
	length = min(length, b.chars-(offset-1))
	if b.astral > 0 || length > maxFill {
		b.Forget()
	} else if length > 0 {
		return b.Write(offset, b.fill(length))
	}
	return nil
}

func (b *Builder) fill(n int64) string {
	if b.text {
		return strings.Repeat(" ", int(n))
	}
	return strings.Repeat("\x00", int(n))
}

// Len returns the number of bytes known.
func (b *Builder) Len() int64 { return b.known.Len() }

// Value returns the result, which is Stale unless it is certain. The Builder must not be used afterwards.
func (b *Builder) Value() (change.Value, error) {
	if !b.whole {
		return change.Value{State: change.Stale}, nil
	}
	v, err := b.known.Value()
	if b.doubt {
		v.State = change.Stale
	}
	return v, err
}
