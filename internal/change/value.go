package change

import (
	"encoding/binary"
	"io"
	"strings"
)

// State says how much is known of a value. The zero State is the harmless one.
type State uint8

// The states.
const (
	// Unavailable: the change left the value alone and redo does not hold it.
	Unavailable State = iota
	Null
	// Empty is a LOB of length zero. Oracle has no other empty value.
	Empty
	Known
	// Stale: the change altered the value, but redo does not say for certain to
	// what; Data may hold the likelier reading. The value is read from the source
	// before the change reaches a sink.
	Stale
)

// Value is one column of one row image.
type Value struct {
	State State
	// Data is a Known value in the canonical form of its Type, unless File holds it.
	Data string
	// File backs a value too large for memory. It needs no closing.
	File *io.SectionReader
}

// Of returns the Known value with this content, or Empty.
func Of(data string) Value {
	if data == "" {
		return Value{State: Empty}
	}
	return Value{State: Known, Data: data}
}

// Present reports whether v is the column's whole value, which may be NULL.
func (v Value) Present() bool { return v.State != Unavailable && v.State != Stale }

// Size returns the content's length in bytes.
func (v Value) Size() int64 {
	if v.File != nil {
		return v.File.Size()
	}
	return int64(len(v.Data))
}

// Reader returns a new reader of the content.
func (v Value) Reader() io.Reader {
	if v.File != nil {
		return io.NewSectionReader(v.File, 0, v.File.Size())
	}
	return strings.NewReader(v.Data)
}

// Load returns the whole content, from File if need be.
func (v Value) Load() (string, error) {
	if v.File == nil {
		return v.Data, nil
	}
	var all strings.Builder
	all.Grow(int(v.Size()))
	_, err := io.Copy(&all, v.Reader())
	return all.String(), err
}

// Row is a row image: one Value for each of its table's Columns.
type Row []Value

// Agrees reports whether two images can be of one row: they differ in no column that both have.
func (r Row) Agrees(other Row) bool {
	for i := range r {
		if r[i].Present() && other[i].Present() && (r[i].State != other[i].State || r[i].Data != other[i].Data) {
			return false
		}
	}
	return true
}

// Key is equal for two rows of a table exactly when their key columns are.
type Key string

// KeyOf returns the key of a row of t.
func (t *Table) KeyOf(row Row) Key {
	if len(t.Key) == 1 {
		return Key(row[t.Key[0]].Data)
	}
	var key []byte
	for _, i := range t.Key {
		key = append(binary.AppendUvarint(key, uint64(len(row[i].Data))), row[i].Data...)
	}
	return Key(key)
}
