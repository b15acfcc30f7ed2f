package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"redotap/internal/change"
	"redotap/internal/oraclesim"
	"redotap/offsets"
	"redotap/test/rig"
)

// target is a sink under test.
type target interface {
	url() string
	// state returns what the sink has stored.
	state() (offsets.Records, error)
	// afterCrash checks what can be checked while the pipeline is down, and atEnd the rest.
	afterCrash() error
	atEnd() error
}

type fileTarget struct{ *world }

func (f fileTarget) url() string { return "file://" + filepath.Join(f.dir, "out.jsonl") }

func (f fileTarget) state() (offsets.Records, error) {
	data, err := os.ReadFile(filepath.Join(f.dir, "chaos", "checkpoint.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var stored struct {
		Data map[offsets.Record]json.RawMessage
	}
	err = errors.Join(err, json.Unmarshal(data, &stored))
	records := offsets.Records{}
	for name, value := range stored.Data {
		records[name] = value
	}
	return records, err
}

func (fileTarget) afterCrash() error { return nil }

func (f fileTarget) atEnd() error {
	events, err := rig.ReadEvents(filepath.Join(f.dir, "out.jsonl"))
	// Otherwise the events lack the early history or ROWIDs, or have net effects in place of changes.
	if s := f.config.Switches; err == nil && !f.copies && !s.NoClosers && !s.NoLocator {
		err = f.checkEvents(events)
	}
	if err != nil {
		return err
	}
	return f.checkFolded(events)
}

// replicaTarget is a SQL sink.
type replicaTarget struct {
	*world
	address string
	// read returns the state and, if there is any, the tables, as of one moment.
	// Unless caughtUp is set, the columns that DDL adds may be missing.
	read func(caughtUp bool) (offsets.Records, map[string][]oraclesim.Row, error)
}

func (r replicaTarget) url() string { return r.address }

func (r replicaTarget) state() (offsets.Records, error) {
	records, _, err := r.read(false)
	return records, err
}

// afterCrash demands that the tables hold exactly the transactions that the stored
// checkpoint claims. Comparing only at the end would let upserts hide a repeat.
func (r replicaTarget) afterCrash() error {
	records, tables, err := r.read(false)
	var checkpoint offsets.Checkpoint
	var pipeline struct {
		Altering  change.ObjectID
		Unsettled map[change.ObjectID]change.SCN
	}
	found, checkpointErr := offsets.Get(records, offsets.CheckpointRecord, &checkpoint)
	_, pipelineErr := offsets.Get(records, "pipeline", &pipeline)
	if err = errors.Join(err, checkpointErr, pipelineErr); err != nil || !found || r.copies {
		return err
	}
	cursor, want, truncating := checkpoint.Cursor, map[string]rowSet{}, ""
	for _, name := range captured {
		want["APP."+name] = rowSet{}
	}
	for _, tx := range r.history() {
		scn := change.SCN(tx.CommitSCN)
		extra := slices.ContainsFunc(cursor.Extra, func(c offsets.Commit) bool { return c.SCN == scn && c.Slot == xidOf(tx).UndoSlot() })
		claimed := extra || scn <= cursor.Through
		if claimed && tx.Late && !extra && scn >= cursor.Guard && tx.DDL == "" {
			// Its address decides, which the truth does not have, so the ledger is asked.
			entry := tx.Changes[len(tx.Changes)-1].After["ID"]
			claimed = slices.ContainsFunc(tables["LEDGER"], func(row oraclesim.Row) bool { return row["ID"] == entry })
		}
		switch {
		case !claimed && tx.DDL != "" && truncating == "" && pipeline.Altering != 0:
			truncating = tx.DDLTable // it commits by itself, ahead of its checkpoint
		case claimed && tx.DDL != "":
			clear(want[tx.DDLTable])
		case claimed:
			for _, c := range tx.Changes {
				if err := want[c.Table].apply(c.Before, c.After); err != nil {
					return fmt.Errorf("the checkpoint claims %s but not a transaction that it builds on: %w", xidOf(tx), err)
				}
			}
		}
	}
	for _, name := range captured {
		if "APP."+name == truncating && len(tables[name]) == 0 {
			continue
		}
		// LOBs can be ahead of the checkpoint, once Oracle has lost the versions in between.
		ahead := len(pipeline.Unsettled) > 0
		err := diff(name, want["APP."+name].rows(), tables[name], func(column string) bool { return isExtra(column) || ahead && isLOB(column) })
		if err != nil {
			return fmt.Errorf("at the checkpoint %s: %w", strings.TrimSpace(string(records[offsets.CheckpointRecord])), err)
		}
	}
	return nil
}

func (r replicaTarget) atEnd() error {
	_, tables, err := r.read(true)
	for _, name := range captured {
		err = errors.Join(err, diff(name, r.table(name).Rows, tables[name], func(string) bool { return false }))
	}
	return err
}

// oldestNeeded returns the SCN from which the stored checkpoint says that a restart needs redo.
func oldestNeeded(to target) (oraclesim.SCN, error) {
	records, err := to.state()
	var checkpoint offsets.Checkpoint
	if err == nil {
		_, err = offsets.Get(records, offsets.CheckpointRecord, &checkpoint)
	}
	return oraclesim.SCN(checkpoint.OldestNeeded()), err
}

// recordsOf reads the rows of a SQL sink's checkpoint table.
func recordsOf(rows []oraclesim.Row) offsets.Records {
	records := offsets.Records{}
	for _, row := range rows {
		records[offsets.Record(row["record"].Text)] = []byte(row["value"].Text)
	}
	return records
}
