// Package eventtest is for tests of event sinks: it reads the readable encoding
// back, and has sample rows.
package eventtest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"redotap/internal/change"
)

// Event is a decoded envelope.
type Event struct {
	Before, After Image
	Op            string
	Source        struct {
		Name, DB, Schema, Table, Snapshot string
		CommitSCN                         change.SCN   `json:"commit_scn,string"`
		XID                               change.XID   `json:"txId"`
		Index                             int64        `json:"txSeq"`
		RowID                             change.RowID `json:"row_id"`
		Later                             bool
	}
}

// Decode reads one line of JSON Lines, or the value of one Kafka record.
func Decode(data []byte) (e Event, err error) {
	err = json.Unmarshal(data, &e)
	return e, err
}

// Table returns the name of the source table.
func (e *Event) Table() change.Name {
	return change.Name{Owner: e.Source.Schema, Table: e.Source.Table}
}

// Position returns the position of the change.
func (e *Event) Position() change.Position {
	return change.Position{SCN: e.Source.CommitSCN, XID: e.Source.XID, Index: e.Source.Index}
}

// Image is a row image by column name, or nil.
type Image map[string]json.RawMessage

// Value returns a column in the canonical form of its type. One that is left out is Unavailable.
func (i Image) Value(column string, t change.Type) (change.Value, error) {
	raw, ok := i[column]
	text := string(raw)
	switch {
	case !ok:
		return change.Value{}, nil
	case text == "null":
		return change.Value{State: change.Null}, nil
	case raw[0] != '"':
		return change.Of(text), nil
	}
	err := json.Unmarshal(raw, &text)
	switch {
	case err == nil && t.Binary():
		var data []byte
		data, err = base64.StdEncoding.DecodeString(text)
		text = string(data)
	case t == change.BinaryFloat || t == change.BinaryDouble:
		text = strings.Replace(text, "Infinity", "Inf", 1)
	case t == change.TimestampLTZ:
		text = strings.Replace(text, "Z", "+00:00", 1)
	}
	return change.Of(text), err
}

// Row returns every column of t, or nil for a nil image.
func (i Image) Row(t *change.Table) (row change.Row, err error) {
	if i == nil {
		return nil, nil
	}
	row = make(change.Row, len(t.Columns))
	for n, c := range t.Columns {
		if row[n], err = i.Value(c.Name, c.Type); err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return row, nil
}
