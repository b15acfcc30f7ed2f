package redo

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"
	"time"
)

const (
	// BlockSize is the size of a redo block.
	BlockSize = 512
	// Infinity is the NEXT_CHANGE# of a current log.
	Infinity = ^SCN(0)

	logHeader      = 2*BlockSize + 16
	recordOverhead = 120
)

// Config describes a stream.
type Config struct {
	Switches
	Seed            uint64
	Threads, Groups int
	LogSize         int64
	FirstSCN        SCN
	WriteSize       int // of a LOB write, in bytes or characters
	NoArchiveLog    bool
}

// Stream is a database's redo: its SCN, its threads and its logs.
type Stream struct {
	Config
	Threads     []*Thread
	Incarnation *Incarnation
	Archives    []*Archive
	// Now is the time of the call in progress; see Tick.
	Now time.Time

	rand       *rand.Rand
	scn        SCN
	shareable  *Thread // whose next record may have the current SCN
	clock      []moment
	unarchived []*Log
	plain      detail
	bulk       bulkDelete
}

// moment says that SCNs from scn on were given out at or after a time.
type moment struct {
	scn  SCN
	time time.Time
}

// Thread is the redo of one instance.
type Thread struct {
	Number  int
	Groups  []*Log // nil for a group never used
	Logs    []*Log // of this incarnation, by sequence
	Current *Log   // nil while the thread is closed
	Enabled SCN
	// BytesWritten and BlocksWritten count what has reached disk; BytesNumbered counts the rest too.
	BytesNumbered, BytesWritten, BlocksWritten int64

	written  SCN // the highest on disk
	buffer   []*Record
	flushAt  time.Time
	beatAt   time.Time
	privates []*Tx
	late     []lateCommit
}

type lateCommit struct {
	tx  *Tx
	due time.Time
}

// NewStream returns a stream with an empty current log in each thread.
func NewStream(config Config) *Stream {
	s := &Stream{Config: config, scn: config.FirstSCN, rand: rand.New(rand.NewPCG(config.Seed, 1)), Now: time.Now()}
	s.clock = []moment{{s.scn, s.Now}}
	s.Incarnation = &Incarnation{DBID: 1_500_000_000 + int64(config.Seed%100_000_000), SCN: s.scn, Time: s.Now.Add(-time.Hour)}
	for i := range config.Threads {
		t := &Thread{Number: i + 1, Groups: make([]*Log, config.Groups), Enabled: s.scn}
		s.Threads = append(s.Threads, t)
		s.open(t)
	}
	if s.OldIncarnation {
		s.inventOldIncarnation()
	}
	return s
}

// Chance draws from the workload's random sequence.
func (s *Stream) Chance(p float64) bool { return p > 0 && s.rand.Float64() < p }

func (s *Stream) within(longest time.Duration) time.Time {
	if longest <= 0 {
		return s.Now
	}
	return s.Now.Add(1 + time.Duration(s.rand.Int64N(int64(longest))))
}

// Tick does what has fallen due by now. The stream has no goroutine, so every call into the database starts here.
func (s *Stream) Tick() {
	s.Now = time.Now()
	if s.Now.Unix() != s.clock[len(s.clock)-1].time.Unix() {
		s.clock = append(s.clock, moment{s.scn + 1, s.Now})
	}
	for _, t := range s.Threads {
		for _, late := range slices.Clone(t.late) {
			if !late.due.After(s.Now) {
				s.Release(late.tx)
			}
		}
		if s.Heartbeat > 0 && t.Current != nil && !t.beatAt.After(s.Now) {
			t.beatAt, s.shareable = s.Now.Add(s.Heartbeat), nil
			s.place(t, &Record{op: opSilent, detail: &s.plain}, 0)
			s.flush(t, len(t.buffer))
		}
		if !t.flushAt.After(s.Now) {
			s.flush(t, len(t.buffer))
		}
	}
	for len(s.unarchived) > 0 && !s.unarchived[0].archiveAt.After(s.Now) {
		s.archive(s.unarchived[0])
	}
}

// SCN returns the current SCN. No later record will have it, so a read as of it is repeatable.
func (s *Stream) SCN() SCN {
	s.shareable = nil
	return s.scn
}

// Advance moves the SCN on without any redo.
func (s *Stream) Advance(by SCN) SCN {
	s.scn += by
	return s.SCN()
}

// SCNAt returns the first SCN of the given second, or false if that is before the database began.
func (s *Stream) SCNAt(t time.Time) (SCN, bool) {
	i := sort.Search(len(s.clock), func(i int) bool { return s.clock[i].time.Unix() >= t.Unix() })
	if i == len(s.clock) {
		return s.SCN(), true
	}
	return max(s.clock[i].scn-1, s.FirstSCN), t.Unix() >= s.clock[0].time.Unix()
}

// TimeOf returns the time of an SCN, to the second.
func (s *Stream) TimeOf(scn SCN) time.Time {
	i := sort.Search(len(s.clock), func(i int) bool { return s.clock[i].scn > scn })
	return s.clock[max(i-1, 0)].time.Truncate(time.Second)
}

// place numbers a record and gives it to the thread's current log.
func (s *Stream) place(t *Thread, r *Record, payload int) {
	r.size = uint32(recordOverhead+payload) &^ 3
	if log := t.Current; len(log.records) > 0 && (log.reserved+int64(r.size) > s.LogSize || r.tx != nil && s.Chance(s.RandomSwitches)) {
		s.Switch(t)
	}
	// A commit is above its own changes, so two that touched the same row never share an SCN.
	mayShare := s.shareable == t && (r.op != OpCommit || r.tx.last.SCN < s.scn)
	if !mayShare || !s.Chance(s.SharedSCNs) {
		s.scn++
	}
	if r.tx != nil && s.Chance(s.SCNJumps) {
		s.scn += SCN(1_000_000 + s.rand.IntN(9_000_000))
	}
	r.SCN, r.log, r.time, s.shareable = s.scn, t.Current, s.Now.Unix(), t
	r.log.records = append(r.log.records, r)
	r.log.reserved += int64(r.size)
	t.BytesNumbered += int64(r.size)
	if r.tx != nil && r.tx.private {
		if len(r.tx.strand) == 0 {
			t.privates = append(t.privates, r.tx)
		}
		r.tx.strand = append(r.tx.strand, r)
		return
	}
	if len(t.buffer) == 0 && r.tx != nil {
		t.flushAt = s.within(s.FlushDelay)
	}
	if t.buffer = append(t.buffer, r); s.FlushDelay == 0 {
		s.flush(t, len(t.buffer))
	} else if r.tx != nil && s.Chance(0.1) {
		s.flush(t, s.rand.IntN(len(t.buffer)+1))
	}
}

// add logs a record of a transaction.
func (s *Stream) add(tx *Tx, r *Record, payload int) *Record {
	r.tx, r.detail = tx, cmp.Or(r.detail, &s.plain)
	if tx.last != nil {
		r.sequence = tx.last.sequence + 1
	}
	s.place(tx.Thread, r, payload)
	tx.last = r
	return r
}

func (s *Stream) write(t *Thread, records []*Record) {
	for _, r := range records {
		r.offset.Store(r.log.size)
		r.log.size += r.size
		t.written = max(t.written, r.SCN)
		t.BytesWritten += int64(r.size)
		t.BlocksWritten += int64(r.size+BlockSize-1) / BlockSize
	}
}

// flush writes the first n records of the log buffer.
func (s *Stream) flush(t *Thread, n int) {
	s.write(t, t.buffer[:n])
	t.buffer = slices.Delete(t.buffer, 0, n)
}

// Release writes the log buffer, and then everything that a transaction has held back.
func (s *Stream) Release(tx *Tx) {
	t := tx.Thread
	s.flush(t, len(t.buffer))
	s.write(t, tx.strand)
	tx.strand = nil
	t.privates = slices.DeleteFunc(t.privates, func(other *Tx) bool { return other == tx })
	t.late = slices.DeleteFunc(t.late, func(late lateCommit) bool { return late.tx == tx })
}

// Flush writes all of a thread's redo.
func (s *Stream) Flush(t *Thread) {
	s.flush(t, len(t.buffer))
	for len(t.privates) > 0 {
		s.Release(t.privates[0])
	}
}

// LastRedo returns the thread's LAST_REDO_CHANGE#.
func (s *Stream) LastRedo(t *Thread) SCN {
	last := t.written
	for _, late := range t.late {
		if !s.LastRedoPassesCommit {
			last = min(last, late.tx.Committed-1)
		}
	}
	return last
}

// Begin logs the START of a transaction.
func (s *Stream) Begin(tx *Tx) {
	tx.private = s.Chance(s.LateRows)
	tx.Start = s.add(tx, &Record{op: OpStart}, 0)
}

// Commit logs a COMMIT. If it is late, Commit returns when it will be written at the latest.
func (s *Stream) Commit(tx *Tx, mayBeLate bool) (commit *Record, due time.Time) {
	late := mayBeLate && s.Chance(s.LateCommits)
	tx.private = tx.private || late
	commit = s.add(tx, &Record{op: OpCommit}, 0)
	if tx.Committed = commit.SCN; !late {
		s.Release(tx)
		return commit, due
	}
	due = s.within(cmp.Or(s.LateCommitDelay, 3*time.Second))
	tx.Thread.late = append(tx.Thread.late, lateCommit{tx, due})
	return commit, due
}

// Rollback logs the end of a transaction whose changes have been undone.
func (s *Stream) Rollback(tx *Tx) {
	s.add(tx, &Record{op: OpRollback}, 0)
	s.Release(tx)
}
