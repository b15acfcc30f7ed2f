package lob

import (
	"io"
	"os"

	"redotap/internal/change"
)

// shelfMemory is how many bytes of values a Shelf leaves in memory.
const shelfMemory = 8 << 20

// Shelf bounds the memory of many values that are each too small to spill alone.
type Shelf struct {
	Dir      Dir
	inMemory int64
	file     *os.File
	size     int64
}

// Buffer returns an empty Buffer.
func (s *Shelf) Buffer() *Buffer { return &Buffer{Dir: s.Dir} }

// Keep returns v, moved to a shared file if the shelf is full.
func (s *Shelf) Keep(v change.Value) (_ change.Value, err error) {
	if s.inMemory += int64(len(v.Data)); s.inMemory <= shelfMemory || v.Data == "" {
		return v, nil
	}
	if s.file == nil {
		if s.file, err = s.Dir.Scratch(); err != nil {
			return v, err
		}
	}
	n, err := s.file.WriteString(v.Data)
	v.Data, v.File = "", io.NewSectionReader(s.file, s.size, int64(n))
	s.size += int64(n)
	return v, s.Dir.Explain(err)
}

// Clear starts afresh. Values that were kept stay readable.
func (s *Shelf) Clear() { *s = Shelf{Dir: s.Dir} }
