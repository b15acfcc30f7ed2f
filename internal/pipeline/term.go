package pipeline

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"redotap/internal/change"
	"redotap/internal/fault"
	"redotap/internal/oracle"
	"redotap/internal/schema"
	"redotap/lob"
	"redotap/logminer"
	"redotap/offsets"
	"redotap/sink"
)

const (
	// At the tail a pause follows each pass, as long as the pass took, so that
	// mining keeps no source CPU busy. It lies between these bounds.
	shortestPause = 50 * time.Millisecond
	longestPause  = 3 * time.Second
	idlePause     = 100 * time.Millisecond
	// idleCheckpoint is how often a checkpoint is stored when no change carries it.
	idleCheckpoint = time.Second
	auditInterval  = time.Minute
)

// term is one spell of leadership: it ends at the first error, and keeps nothing for the next.
type term struct {
	*Pipeline
	// setbacks counts the terms in a row before this one that got nowhere.
	setbacks int

	ctx     context.Context
	db      *oracle.Database
	sink    sink.Sink
	replica sink.Replica // nil for a sink of events
	stored  offsets.Records
	dir     lob.Dir

	state    state
	history  *schema.History
	miner    *logminer.Miner
	resolver *lob.Resolver
	writer   *writer
	batcher

	// mayCopy says that a table may have come to need a copy.
	mayCopy bool
	// connected says that both servers answered, and advanced that mining got somewhere.
	connected bool
	advanced  atomic.Bool
}

func (p *Pipeline) openSource(ctx context.Context) (*oracle.Database, error) {
	source := p.Config.Source
	return oracle.Open(ctx, oracle.Config{URL: &source.URL.URL, PDB: source.PDB, StallTimeout: source.StallTimeout, Dial: p.Dial})
}

// stateDir returns the pipeline's own directory, and the one for spill files in it.
func (p *Pipeline) stateDir() (string, lob.Dir, error) {
	own := filepath.Join(p.Config.StateDir, p.Config.Name)
	spill := filepath.Join(own, "spill")
	if err := os.MkdirAll(spill, 0o700); err != nil {
		return "", "", fault.Usage.Errorf("state_dir: %w", err)
	}
	return own, lob.Dir(spill), nil
}

func (t *term) run(parent context.Context, work func(*term) error) (err error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(errTermOver)
	t.ctx = ctx
	own, spill, err := t.stateDir()
	if t.dir = spill; err != nil {
		return err
	}
	if t.db, err = t.openSource(ctx); err != nil {
		return err
	}
	defer t.db.Close()
	if t.sink, err = t.openSink(ctx, own, t.db.Name, mender{t.db, t.dir}); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, t.sink.Close()) }()
	t.replica, _ = t.sink.(sink.Replica)
	t.connected = true
	if t.stored, err = t.sink.Lead(ctx); err != nil {
		return err
	}
	t.Metrics.leading.Store(true)
	defer t.Metrics.leading.Store(false)

	t.writer = startWriter(parent, t.sink, t.Metrics, cancel)
	err = work(t)
	if fault.KindOf(err) == fault.Stop {
		t.salvage()
	}
	// The writer's error is the earlier in the stream, and often the cause of the other.
	err = cmp.Or(t.writer.close(), err)
	if t.miner != nil {
		t.miner.Close()
	}
	return err
}

// follow mines until the term ends or, if goal is not 0, until the redo has been read that far.
func (t *term) follow(goal change.SCN) error {
	t.mayCopy = true
	for audited := time.Now(); ; {
		if t.mayCopy {
			if err := t.copyTables(); err != nil {
				return err
			}
		}
		began, blocked := time.Now(), t.writer.blocked
		progress, err := t.miner.Mine(t.ctx, t)
		if err != nil {
			return err
		}
		took := time.Since(began) - (t.writer.blocked - blocked)
		if progress.EndScn != 0 && len(t.changes) == 0 {
			t.advanced.Store(true)
		}
		// Without online logs, the goal may not be archived for a long time.
		done := goal != 0 && (progress.EndScn >= goal || progress.CaughtUp && t.Config.Source.ArchivedOnly)
		if done || len(t.changes) > 0 || !progress.CaughtUp || time.Since(t.flushed) >= idleCheckpoint {
			if err := t.flush(false); err != nil || done {
				return err
			}
		}
		if time.Since(audited) >= auditInterval {
			if err := t.audit(); err != nil {
				return err
			}
			audited = time.Now()
		}
		pause := min(max(took, shortestPause), longestPause)
		switch {
		case t.Config.Source.ArchivedOnly:
			pause = longestPause // V$ARCHIVED_LOG is slow to read
		case progress.Idle:
			pause = idlePause
		}
		if progress.CaughtUp {
			if err := sleep(t.ctx, pause); err != nil {
				return err
			}
		}
	}
}

func (t *term) audit() error {
	return t.db.Audit(t.history.Filter().Patterns, t.history.Audit(t.replica == nil))
}

func scnField(name string, scn change.SCN) zap.Field { return zap.Uint64(name, uint64(scn)) }
