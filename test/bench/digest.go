package main

import (
	"encoding/json"
	"fmt"
	"hash/maphash"

	"redotap/internal/change"
	"redotap/internal/oraclesim"
	"redotap/sink/event/eventtest"
	"redotap/test/rig"
)

// digest stands for a table's rows, in any order. It means something only in this process.
type digest struct {
	rows int
	sum  uint64
}

func (d *digest) add(row uint64) { d.rows, d.sum = d.rows+1, d.sum+row }

func (d digest) String() string { return fmt.Sprintf("%d rows with the hash %x", d.rows, d.sum) }

var hashSeed = maphash.MakeSeed()

func hashRow(row oraclesim.Row) uint64 {
	type cell struct {
		column string
		value  oraclesim.Value
	}
	var sum uint64
	for column, value := range row {
		sum += maphash.Comparable(hashSeed, cell{column, value})
	}
	return maphash.Comparable(hashSeed, sum) // or two rows could swap a value unnoticed
}

func digestRows(rows []oraclesim.Row) (d digest) {
	for _, row := range rows {
		d.add(hashRow(row))
	}
	return d
}

// digestEvents returns the digest of the rows that events leave. There must be one event for each change.
func digestEvents(s *source, scan func(visit func(event []byte) error) error) (d digest, _ error) {
	rows, count := map[change.RowID]uint64{}, 0
	err := scan(func(event []byte) error {
		var e struct { // decoding the rest would take longer than the run
			After  eventtest.Image
			Source struct {
				RowID change.RowID `json:"row_id"`
			}
		}
		err := json.Unmarshal(event, &e)
		if count++; e.After == nil {
			delete(rows, e.Source.RowID)
		} else {
			rows[e.Source.RowID] = hashRow(rig.RowOf(e.After, s.columns))
		}
		return err
	})
	if err == nil && count != s.changes {
		err = fmt.Errorf("the sink has %d events for %d changes", count, s.changes)
	}
	for _, row := range rows {
		d.add(row)
	}
	return d, err
}
