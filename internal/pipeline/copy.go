package pipeline

import (
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"redotap/internal/change"
	"redotap/internal/fault"
	"redotap/internal/schema"
	"redotap/lob"
)

// copyTables copies the rows of the tables that need it, all as of one SCN. Mining
// waits meanwhile, and afterwards passes over their commits up to that SCN.
func (t *term) copyTables() error {
	tables, at, err := t.history.PlanCopy()
	if err != nil || len(tables) == 0 {
		return err
	}
	var layouts []*change.Table
	for _, table := range tables {
		layouts = append(layouts, table.Layout())
	}
	if err := t.writer.prepare(layouts); err != nil {
		return err
	}
	if err := t.refuseFilled(tables); err != nil {
		return err
	}
	commit := &change.Commit{SCN: at, Time: time.Now()}
	for _, table := range tables {
		if err := t.copyTable(table, commit); err != nil {
			t.broken = true // the batch may end in the middle of the table
			return fmt.Errorf("copy %s: %w", table.Name(), err)
		}
	}
	return t.flush(false)
}

// refuseFilled makes sure that no target is emptied unasked.
func (t *term) refuseFilled(tables []*schema.Table) error {
	var faults []error
	for _, table := range tables {
		if t.replica == nil || table.Status != schema.Uncopied {
			continue
		}
		var filled bool
		err := t.writer.do(func() (err error) {
			filled, err = t.replica.HasRows(t.writer.ctx, table.Layout())
			return err
		})
		if err != nil {
			return err
		}
		if filled {
			faults = append(faults, fmt.Errorf("the target of %s already has rows. To replace them: redotap snapshot %s. "+
				"If they were loaded as of some SCN, start with --start-scn instead", table.Name(), table.Name().Argument()))
		}
	}
	return fault.Stop.Wrap(errors.Join(faults...))
}

func (t *term) copyTable(table *schema.Table, commit *change.Commit) error {
	layout, began, shelf := table.Layout(), time.Now(), &lob.Shelf{Dir: t.dir}
	if table.Status == schema.Recopy {
		if err := t.flush(false); err != nil {
			return err
		}
		t.add(&change.Change{Op: change.Truncate, Table: layout, Commit: commit})
		if err := t.flush(false); err != nil {
			return err
		}
	}
	c := change.Change{Op: change.Put, Table: layout, Commit: commit}
	err := t.db.Scan(layout, commit.SCN, shelf, func(row lob.Found) error {
		if c.Index == 0 { // stored with the first rows, so that a restart clears them away
			t.history.Mark(table, schema.Recopy, 0)
		}
		c.Index, c.RowID, c.After = c.Index+1, row.RowID, row.Row
		if t.add(&c); !t.full() {
			return nil
		}
		shelf.Clear()
		return t.flush(false)
	})
	if err != nil {
		return err
	}
	t.history.Mark(table, schema.Streaming, commit.SCN)
	if t.state.Altering == layout.Object { // that DDL is behind the copy now
		t.state.Altering = 0
	}
	t.Log.Info("Copied a table", zap.Stringer("table", layout.Name), zap.Int64("rows", c.Index), zap.Duration("took", time.Since(began)))
	return nil
}
