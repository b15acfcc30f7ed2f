// Package lob builds large values from the edits in redo, keeps them out of memory
// when they are big, and finds the values that redo does not hold.
package lob

import (
	"io"
	"os"
	"slices"
	"unicode/utf8"
	"unsafe"

	"redotap/internal/change"
	"redotap/internal/fault"
)

// InMemory is the size above which a value moves to a file.
const InMemory = 4 << 20

// Dir is the directory for spill files.
type Dir string

// Create makes a private file in d.
func (d Dir) Create(prefix string) (*os.File, error) {
	f, err := os.CreateTemp(string(d), prefix)
	return f, d.Explain(err)
}

// Scratch makes a file with no name. Its space is freed once nothing refers to
// it, even after a crash.
func (d Dir) Scratch() (*os.File, error) {
	f, err := d.Create("scratch-")
	if err != nil {
		return nil, err
	}
	return f, d.Explain(os.Remove(f.Name()))
}

// Explain turns a failure to use a spill file into a stop. It returns nil for nil.
func (d Dir) Explain(err error) error {
	if err == nil {
		return nil
	}
	return fault.Stop.Errorf("cannot spill to %s: %w. Nothing is lost: free space there, or set state_dir to a larger disk, and start again", d, err)
}

// Buffer holds one value, in memory while it is small.
type Buffer struct {
	Dir Dir
	// The content is the first flushed bytes of file, followed by tail.
	file    *os.File
	flushed int64
	tail    []byte
}

// Len returns the content's length.
func (b *Buffer) Len() int64 { return b.flushed + int64(len(b.tail)) }

// Append adds data at the end.
func (b *Buffer) Append(data string) error {
	if len(b.tail)+len(data) > cap(b.tail) { // doubling copies less than append's own growth
		b.tail = append(make([]byte, 0, max(len(b.tail)+len(data), min(2*cap(b.tail), InMemory+1<<16))), b.tail...)
	}
	if b.tail = append(b.tail, data...); len(b.tail) > InMemory {
		return b.flush()
	}
	return nil
}

// Write implements io.Writer.
func (b *Buffer) Write(p []byte) (int, error) { return len(p), b.Append(string(p)) }

func (b *Buffer) flush() (err error) {
	if b.file == nil {
		if b.file, err = b.Dir.Scratch(); err != nil {
			return err
		}
	}
	_, err = b.file.WriteAt(b.tail, b.flushed)
	b.flushed, b.tail = b.Len(), b.tail[:0]
	return b.Dir.Explain(err)
}

// overwrite replaces bytes that exist.
func (b *Buffer) overwrite(at int64, data string) error {
	if n := min(int64(len(data)), b.flushed-at); n > 0 {
		if _, err := b.file.WriteAt([]byte(data[:n]), at); err != nil {
			return b.Dir.Explain(err)
		}
		at, data = at+n, data[n:]
	}
	if data != "" {
		copy(b.tail[at-b.flushed:], data)
	}
	return nil
}

// splice replaces a range of a Buffer that is wholly in memory.
func (b *Buffer) splice(from, to int64, data string) error {
	b.tail = slices.Replace(b.tail, int(from), int(to), []byte(data)...)
	return b.Append("") // which spills it, if it has grown too large
}

// advance returns the offset that lies n characters after from, in a Buffer that is wholly in memory.
func (b *Buffer) advance(from, n int64) int64 {
	for ; n > 0; n-- {
		_, size := utf8.DecodeRune(b.tail[from:])
		from += int64(size)
	}
	return from
}

func (b *Buffer) truncate(size int64) {
	b.flushed = min(b.flushed, size)
	b.tail = b.tail[:size-b.flushed]
}

// Value returns the content. The Buffer must not be used afterwards.
func (b *Buffer) Value() (change.Value, error) {
	if b.flushed == 0 {
		return change.Of(unsafe.String(unsafe.SliceData(b.tail), len(b.tail))), nil
	}
	err := b.flush()
	return change.Value{State: change.Known, File: io.NewSectionReader(b.file, 0, b.flushed)}, err
}
