package redo

import (
	"cmp"
	"slices"
	"sort"

	"redotap/internal/oraclesim/ora"
)

// Options are those of DBMS_LOGMNR.START_LOGMNR.
type Options int

// The options.
const (
	CommittedDataOnly     Options = 2
	SkipCorruption        Options = 4
	DDLDictTracking       Options = 8
	DictFromOnlineCatalog Options = 16
	DictFromRedoLogs      Options = 32
	NoSQLDelimiter        Options = 64
	PrintPrettySQL        Options = 512
	ContinuousMine        Options = 1024
	NoRowIDInStmt         Options = 2048
)

// Request is what a session asks to mine.
type Request struct {
	Files      []File
	Start, End SCN // inclusive; 0 is the edge of the files
	Options    Options
	Only       *Container   // for mining inside a PDB
	Live       map[*Tx]bool // the transactions that have not ended
}

// Miner is a started LogMiner session. It sees the files as they were at its start.
type Miner struct {
	Request
	switches Switches
	seed     uint64
	threads  [][]*extent
	extents  map[*Log]*extent
}

// extent is what a session reads of one file.
type extent struct {
	File
	records []*Record // those in the range of SCNs, on disk or not
	size    uint32    // on disk at the start
	scanned int64
	current bool
}

func missingLog() *ora.Error { return ora.New(1291, "missing log file") }

// Mine starts a session.
func (s *Stream) Mine(request Request) *Miner {
	m := &Miner{Request: request, switches: s.Switches, seed: s.Seed, extents: map[*Log]*extent{}}
	m.Files = slices.SortedFunc(slices.Values(m.Files), func(a, b File) int { return cmp.Compare(a.Sequence, b.Sequence) })
	first, next := Infinity, SCN(0)
	for _, f := range m.Files {
		f.check(s.Incarnation)
		first, next = min(first, f.First), max(next, f.Next)
	}
	if m.End != 0 && m.End < m.Start {
		ora.Raise(1281, "SCN range specified is invalid")
	}
	m.Start, m.End = cmp.Or(m.Start, first), min(cmp.Or(m.End, Infinity), next-1, s.SCN())
	if m.Start < first || m.Start >= next {
		panic(missingLog())
	}
	for _, f := range m.Files {
		m.extents[f.Log] = m.extentOf(f)
	}
	for _, t := range s.Threads {
		m.threads = append(m.threads, m.chain(t))
	}
	return m
}

func (f File) check(current *Incarnation) {
	switch {
	case f.Incarnation.DBID != current.DBID:
		ora.Raise(1295, "DB_ID mismatch between dictionary USE_ONLINE_CATALOG and logfiles")
	case f.Incarnation != current:
		ora.Raise(1287, "file %s is from a different database incarnation", f.Name)
	case f.archive != nil && !f.archive.readable():
		panic(cannotOpen(f.Name))
	}
	f.checkNotReused()
}

func (f File) checkNotReused() {
	if f.archive == nil && f.reused.Load() {
		ora.Raise(310, "archived log contains a later sequence; sequence %d required\nORA-00334: archived log: '%s'", f.Sequence, f.Name)
	}
}

func (m *Miner) extentOf(f File) *extent {
	all := f.records
	from := sort.Search(len(all), func(i int) bool { return all[i].SCN >= m.Start })
	to := max(from, sort.Search(len(all), func(i int) bool { return all[i].SCN > m.End }))
	e := &extent{File: f, records: all[from:to], size: f.size, current: f.Next == Infinity}
	// A file is read from its top, however late the session starts in it.
	if f.First <= m.End && f.Next > m.Start {
		e.scanned = int64(f.size)
		if to < len(all) && all[to].OnDisk() {
			e.scanned = int64(all[to].offset.Load())
		}
	}
	return e
}

// chain returns a thread's extents in order, and deals with the logs that should be among them.
func (m *Miner) chain(t *Thread) (chain []*extent) {
	from := sort.Search(len(t.Logs), func(i int) bool { return t.Logs[i].Next > m.Start })
	for _, log := range t.Logs[from:] {
		if log.First > m.End {
			break
		}
		if e := m.extents[log]; e != nil {
			chain = append(chain, e)
			continue
		}
		between := len(chain) > 0 && slices.ContainsFunc(m.Files, func(f File) bool {
			return f.Thread == log.Thread && f.Sequence > log.Sequence
		})
		switch {
		case m.switches.SilentGaps || !between && len(m.extentOf(File{Log: log}).records) == 0:
		case m.switches.MissingSCNRows:
			hole := &Record{SCN: max(log.First, m.Start), op: OpMissing, log: log, time: log.FirstTime.Unix(), detail: &detail{}}
			hole.offset.Store(logHeader)
			chain = append(chain, &extent{File: File{Log: log, archive: &Archive{}}, records: []*Record{hole}, size: logHeader + 1})
		default:
			panic(missingLog())
		}
	}
	return chain
}

// Covers reports whether a container has redo in the session's range.
func (m *Miner) Covers(c *Container) bool {
	for _, e := range m.extents {
		if slices.ContainsFunc(e.records, func(r *Record) bool { return r.tx != nil && r.tx.Container == c }) {
			return true
		}
	}
	return false
}

func (e *extent) holds(r *Record) bool {
	offset := r.offset.Load()
	return offset != 0 && offset < e.size
}

// reads reports whether the session comes across a record.
func (m *Miner) reads(r *Record) bool {
	if r.SCN < m.Start || r.SCN > m.End {
		return false
	}
	e := m.extents[r.log]
	return e != nil && e.holds(r)
}

// chance is a draw that is the same for a record in every session, and leaves the workload's sequence alone.
func (m *Miner) chance(p float64, r *Record, salt uint64) bool {
	if p == 0 {
		return false
	}
	x := (m.seed + uint64(r.SCN)<<20 + uint64(r.sequence)<<4 + salt) * 0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	return float64((x^x>>29)>>11)/(1<<53) < p
}

// threadCursor walks the records of one thread.
type threadCursor struct {
	rest    []*extent
	extent  *extent
	records []*Record
}

// peek returns the thread's next record, or nil. It reports the bytes of each file it enters.
func (c *threadCursor) peek(scanned func(int64)) *Record {
	for {
		for ; len(c.records) > 0; c.records = c.records[1:] {
			if c.extent.holds(c.records[0]) {
				return c.records[0]
			}
		}
		if len(c.rest) == 0 {
			return nil
		}
		c.extent, c.rest = c.rest[0], c.rest[1:]
		c.records = c.extent.records
		scanned(c.extent.scanned)
	}
}
