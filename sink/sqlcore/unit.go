package sqlcore

import (
	"context"
	"errors"

	"redotap/internal/fault"
)

// A unit is a run of batches with More, and the batch that ends it. They share one
// SQL transaction, in which each later batch starts at a savepoint, so that it can
// be tried again without the batches before it, which are no longer at hand.

const savepoint = "redotap_batch"

var errInUnit = errors.New("DDL would commit part of a source transaction")

// transact commits what op writes, or undoes it. Inside a unit the commit is the unit's.
func (r *Replica) transact(ctx context.Context, op func() error) error {
	return r.advance(ctx, r.inUnit, op)
}

// advance is transact that leaves a unit open exactly if more is set.
func (r *Replica) advance(ctx context.Context, more bool, op func() error) (err error) {
	if !r.inUnit {
		r.session.Begin()
	} else if err := r.session.Exec(ctx, "SAVEPOINT "+savepoint); err != nil {
		return fault.Transient.Errorf("set a savepoint: %s", err.Error())
	}
	if err = op(); err == nil {
		if err = r.session.Flush(ctx); err == nil && !more {
			err = r.session.Commit(ctx)
		}
	}
	if err != nil {
		return r.undo(ctx, err)
	}
	r.inUnit = more
	return nil
}

// undo takes back the writes that ended in cause. A lock timeout undoes only its
// own statement, so this matters.
func (r *Replica) undo(ctx context.Context, cause error) error {
	var failed error
	switch {
	case !r.inUnit:
		failed = r.session.Rollback(ctx)
	case refused(cause, Busy): // a deadlock may have taken the savepoint with it
	default:
		if err := r.session.RollbackTo(ctx, savepoint); err != nil {
			// Not wrapped, since a refusal would be tried again, outside the lost transaction.
			failed = fault.Transient.Errorf("return to a savepoint: %s", err.Error())
		}
	}
	if failed != nil && fault.KindOf(cause) == fault.Failure {
		return failed
	}
	return cause
}

// abandonUnit ends the term too, or the rest of the unit could commit by itself.
func (r *Replica) abandonUnit(ctx context.Context) {
	_ = r.session.Rollback(ctx) // a lost connection has rolled back already
	r.inUnit = false
	r.lose(errors.New("a source transaction was rolled back"))
}

// define runs DDL on a table that the open unit, if any, has not touched.
func (r *Replica) define(ctx context.Context, statement string) error {
	if r.inUnit {
		return r.dialect.Aside(ctx, statement)
	}
	return r.session.Exec(ctx, statement)
}
