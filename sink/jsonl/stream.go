package jsonl

import (
	"fmt"
	"io"

	"redotap/offsets"
)

// stream is standard output. Lines cannot be taken back, so a crash repeats some.
type stream struct {
	to    io.Writer
	state *offsets.File
}

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.to.Write(p)
	if err != nil {
		err = fmt.Errorf("write to standard output: %w", err)
	}
	return n, err
}

func (s *stream) resume(state *offsets.File, stored offsets.Records) error {
	s.state = state
	delete(stored, markRecord)
	return nil
}

func (s *stream) commit(state offsets.Records) error {
	if len(state) == 0 {
		return nil
	}
	return s.state.Save(state)
}

func (s *stream) begin() error { return nil }
func (s *stream) close() error { return nil }
