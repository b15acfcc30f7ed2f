// Package offsets defines the checkpoint: its meaning, its versioned encoding,
// and the file that holds it for sinks with no storage of their own.
package offsets

import (
	"encoding/json"

	"redotap/internal/fault"
)

// Version is the format of every record that this release writes.
const Version = 1

// Record names one part of a pipeline's stored state.
type Record string

// Records is a pipeline's stored state, or the part of it that a batch replaces.
// Each value is a JSON document, which sinks store without reading it.
type Records map[Record][]byte

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Put encodes value as the named record.
func Put[T any](records Records, name Record, value T) (err error) {
	records[name], err = json.Marshal(envelope[T]{Version, value})
	return err
}

// Get decodes the named record into value, and reports whether there is one.
func Get[T any](records Records, name Record, value *T) (bool, error) {
	data, ok := records[name]
	if !ok {
		return false, nil
	}
	return true, decode(string(name), data, value)
}

func decode[T any](name string, data []byte, value *T) error {
	var e envelope[json.RawMessage]
	err := json.Unmarshal(data, &e)
	if err == nil && e.Version > Version {
		return fault.Stop.Errorf("the stored state %q has format %d, which a newer redotap wrote; run that release or a later one", name, e.Version)
	}
	if err == nil {
		err = json.Unmarshal(e.Data, value)
	}
	if err != nil {
		return fault.Stop.Errorf("the stored state %q is damaged: %w. Restore it from a backup, or start a pipeline with a new name", name, err)
	}
	return nil
}
