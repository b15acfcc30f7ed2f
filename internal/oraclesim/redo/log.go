package redo

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"redotap/internal/oraclesim/ora"
)

// Incarnation is a database's history since a RESETLOGS.
type Incarnation struct {
	DBID int64
	SCN  SCN
	Time time.Time
}

// Log is one sequence of a thread. It covers the SCNs from First up to but not including Next.
type Log struct {
	Incarnation         *Incarnation
	Thread, Sequence    int
	Group               int
	First, Next         SCN
	FirstTime, NextTime time.Time
	Archived            bool

	records   []*Record // in SCN order, which is not the order on disk
	reserved  int64     // bytes, once all the records are written
	size      uint32    // bytes on disk
	archiveAt time.Time
	reused    atomic.Bool // its online group holds a later log
}

// Blocks returns the size of the log on disk.
func (l *Log) Blocks() int64 { return int64(l.size+BlockSize-1) / BlockSize }

// Archive is an archived copy of a log: a row of V$ARCHIVED_LOG.
type Archive struct {
	*Log
	Destination int
	Name        string
	Time        time.Time
	Purged      bool // deleted as RMAN does it, so that the row says so
	Removed     bool // deleted behind Oracle's back
	Unlisted    bool // the row is missing
}

// StandbyDestination is the DEST_ID of the remote destination.
const StandbyDestination = 3

// Members returns the names of the mirrors of an online group.
func Members(group int) []string {
	return []string{
		fmt.Sprintf("/u01/oradata/ORCL/redo%02da.log", group),
		fmt.Sprintf("/u02/oradata/ORCL/redo%02db.log", group),
	}
}

// GroupNumber returns the GROUP# of a thread's i-th group.
func (t *Thread) GroupNumber(i int) int { return (t.Number-1)*len(t.Groups) + i + 1 }

// open starts a thread's next log, in its next group.
func (s *Stream) open(t *Thread) {
	i := len(t.Logs) % len(t.Groups)
	if old := t.Groups[i]; old != nil {
		s.archive(old) // Oracle would wait for the archiver
		old.reused.Store(true)
	}
	t.Current = &Log{
		Incarnation: s.Incarnation, Thread: t.Number, Sequence: len(t.Logs) + 1, Group: t.GroupNumber(i),
		First: s.SCN(), Next: Infinity, FirstTime: s.Now, reserved: logHeader, size: logHeader,
	}
	t.Groups[i], t.Logs, t.written = t.Current, append(t.Logs, t.Current), s.scn
}

// Close writes all of a thread's redo and seals its log.
func (s *Stream) Close(t *Thread) {
	if log := t.Current; log != nil {
		s.Flush(t)
		log.Next, log.NextTime, log.archiveAt = s.Advance(1), s.Now, s.within(s.ArchiveDelay)
		t.Current, s.unarchived = nil, append(s.unarchived, log)
		if s.ArchiveDelay == 0 {
			s.archive(log)
		}
	}
}

// Open gives a closed thread a new log. Its first SCN is above the last log's next, with nothing between.
func (s *Stream) Open(t *Thread) {
	if t.Current == nil {
		s.Advance(20_000)
		s.open(t)
	}
}

// Switch seals the current log of an open thread and starts the next.
func (s *Stream) Switch(t *Thread) {
	if t.Current != nil {
		s.Close(t)
		s.open(t)
	}
}

// ArchiveAll archives every sealed log now.
func (s *Stream) ArchiveAll() {
	for len(s.unarchived) > 0 {
		s.archive(s.unarchived[0])
	}
}

func (s *Stream) archive(log *Log) {
	if log.Archived {
		return
	}
	log.Archived = true
	s.unarchived = slices.DeleteFunc(s.unarchived, func(other *Log) bool { return other == log })
	if s.NoArchiveLog {
		return
	}
	if s.RemoteDestination {
		s.Archives = append(s.Archives, &Archive{Log: log, Destination: StandbyDestination, Name: "standby", Time: s.Now})
	}
	s.copyTo(log, 1)
	if s.DuplicateDestination {
		s.copyTo(log, 2)
	}
}

func (s *Stream) copyTo(log *Log, destination int) {
	name := fmt.Sprintf("/u0%d/arch/%d_%d_%d.dbf", destination, log.Thread, log.Sequence, log.Incarnation.SCN)
	s.Archives = append(s.Archives, &Archive{Log: log, Destination: destination, Name: name, Time: s.Now})
}

// Restore brings back every archived log that was deleted or unlisted. As with RMAN, a purged one gets a new row.
func (s *Stream) Restore() {
	for _, a := range s.Archives {
		if a.Purged && !slices.ContainsFunc(s.Archives, func(b *Archive) bool { return b.Name == a.Name && !b.Purged }) {
			s.copyTo(a.Log, a.Destination)
		}
		a.Removed, a.Unlisted = false, false
	}
}

// ResetLogs starts a new incarnation, whose sequences begin again at 1. The threads must be closed.
func (s *Stream) ResetLogs(dbid int64) {
	s.ArchiveAll()
	s.Incarnation = &Incarnation{DBID: dbid, SCN: s.Advance(1), Time: s.Now}
	for _, t := range s.Threads {
		for _, log := range t.Groups {
			if log != nil {
				log.reused.Store(true)
			}
		}
		clear(t.Groups)
		t.Logs, t.Enabled = nil, s.scn
		s.open(t)
	}
}

// inventOldIncarnation lists logs whose sequences and SCNs collide with those to come.
func (s *Stream) inventOldIncarnation() {
	old := &Incarnation{DBID: s.Incarnation.DBID, SCN: 1, Time: s.Now.Add(-48 * time.Hour)}
	for i := range 4 {
		first := s.scn - 1 + SCN(50*i)
		s.copyTo(&Log{
			Incarnation: old, Thread: 1, Sequence: i + 1, First: first, Next: first + 50,
			FirstTime: old.Time, NextTime: old.Time, Archived: true, size: logHeader,
		}, 1)
	}
}

// File is a log as opened under one of its names.
type File struct {
	*Log
	Name    string
	archive *Archive // nil for an online member
}

// OpenFile returns the log that a file holds now.
func (s *Stream) OpenFile(name string) File {
	for _, a := range slices.Backward(s.Archives) {
		if a.Name == name && a.readable() {
			return File{a.Log, name, a}
		}
	}
	for _, t := range s.Threads {
		for i, log := range t.Groups {
			if log != nil && slices.Contains(Members(t.GroupNumber(i)), name) {
				return File{Log: log, Name: name}
			}
		}
	}
	panic(cannotOpen(name))
}

func cannotOpen(name string) *ora.Error {
	return ora.New(1284, "file %s cannot be opened\nORA-00308: cannot open archived log '%[1]s'\nORA-27037: unable to obtain file status", name)
}

func (a *Archive) readable() bool {
	return !a.Purged && !a.Removed && a.Destination != StandbyDestination
}

// FilesFor returns the files that Oracle picks by itself for a range of SCNs.
func (s *Stream) FilesFor(start, end SCN) (files []File) {
	for _, t := range s.Threads {
		for _, log := range t.Logs {
			if log.Next <= start || end != 0 && log.First > end {
				continue
			}
			if i := slices.IndexFunc(s.Archives, func(a *Archive) bool { return a.Log == log && a.readable() && !a.Unlisted }); i >= 0 {
				files = append(files, File{log, s.Archives[i].Name, s.Archives[i]})
			} else if !log.reused.Load() {
				files = append(files, File{Log: log, Name: Members(log.Group)[0]})
			}
		}
	}
	return files
}

// IsOnline reports whether the file is a member of an online group.
func (f File) IsOnline() bool { return f.archive == nil }
