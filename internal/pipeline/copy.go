package pipeline

import (
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"redotap/internal/change"
	"redotap/internal/fault"
	"redotap/internal/oracle"
	"redotap/internal/schema"
	"redotap/lob"
	"redotap/sink"
)

// copyTables copies the rows of the tables that need it, all as of one SCN. Mining
// waits meanwhile, and afterwards passes over their commits up to that SCN.
func (t *term) copyTables() error {
	copies, at, err := t.history.PlanCopy()
	if err != nil || len(copies) == 0 {
		return err
	}
	commit := &change.Commit{SCN: at, Time: time.Now()}
	t.broken = true // until the targets have the new layouts, these must not be stored
	if err := t.claimTargets(copies); err != nil {
		return err
	}
	if err := t.clearTargets(copies, commit); err != nil {
		return err
	}
	if err := t.flush(false); err != nil {
		return err
	}
	for _, c := range copies {
		if err := t.copyTable(c.Table, commit); err != nil {
			t.broken = true // the batch may end in the middle of the table
			return fmt.Errorf("copy %s: %w", c.Name(), err)
		}
	}
	return t.flush(false)
}

// claimTargets makes sure that no table is emptied or altered unasked: a replica's
// table that was never copied to must have no rows. From then on it is ours.
func (t *term) claimTargets(copies []schema.Copy) error {
	var layouts []*change.Table
	for _, c := range copies {
		if c.Status == schema.Uncopied && t.replica != nil {
			layouts = append(layouts, c.Was())
		}
	}
	if err := t.writer.prepare(layouts); err != nil {
		return err
	}
	var faults []error
	for _, layout := range layouts {
		var filled bool
		err := t.writer.do(func() (err error) {
			filled, err = t.replica.HasRows(t.writer.ctx, layout)
			return err
		})
		if err != nil {
			return err
		}
		if filled {
			faults = append(faults, fmt.Errorf("the target of %s already has rows. To replace them: redotap snapshot %s. "+
				"If they were loaded as of some SCN, start with --start-scn instead", layout.Name, layout.Name.Argument()))
		}
	}
	return fault.Stop.Wrap(errors.Join(faults...))
}

// clearTargets leaves each target empty and of the right layout.
func (t *term) clearTargets(copies []schema.Copy, commit *change.Commit) error {
	var layouts []*change.Table
	for _, c := range copies {
		var ddl []change.Change
		if c.Status == schema.Recopy {
			ddl = append(ddl, change.Change{Op: change.Truncate, Table: c.Was(), Commit: commit})
		}
		if c.Alteration != nil {
			ddl = append(ddl, change.Change{Op: change.Alter, Table: c.Layout(), Commit: commit, Alteration: c.Alteration})
		}
		for i := range ddl {
			if err := t.applyAside(&sink.Batch{Changes: ddl[i : i+1]}); err != nil {
				return err
			}
		}
		if layouts = append(layouts, c.Layout()); t.replica != nil {
			t.history.Mark(c.Table, schema.Recopy, 0)
		}
	}
	return t.writer.prepare(layouts)
}

func (t *term) copyTable(table *schema.Table, commit *change.Commit) error {
	layout, began, shelf := table.Layout(), time.Now(), &lob.Shelf{Dir: t.dir}
	c := change.Change{Op: change.Put, Table: layout, Commit: commit}
	t.copying = true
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
	if t.copying = false; errors.Is(err, oracle.ErrTooOld) && c.Index > 0 && t.setbacks >= 2 {
		return fault.Stop.Errorf("the copy keeps outlasting Oracle's undo, this time after %s: %w. Raise UNDO_RETENTION and the undo tablespace, "+
			"or load the target by other means and use --start-scn", time.Since(began).Round(time.Second), err)
	} else if err != nil {
		return err
	}
	t.history.Mark(table, schema.Streaming, commit.SCN)
	if t.state.Altering == layout.Object { // that DDL is behind the copy now
		t.state.Altering = 0
	}
	t.Log.Info("Copied a table", zap.Stringer("table", layout.Name), zap.Int64("rows", c.Index), zap.Duration("took", time.Since(began)))
	return nil
}
