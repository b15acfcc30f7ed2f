// Package redo models the redo stream, and LogMiner's reading of it.
//
// A [Stream] numbers [Record]s and writes them to logs. A [Miner] derives the
// rows of V$LOGMNR_CONTENTS from the records that one session can read. The
// caller serializes all use of a Stream; records and all that they point to are
// immutable once numbered, so a Miner needs no lock.
package redo

import (
	"sync/atomic"

	"redotap/internal/oraclesim/value"
)

// SCN is a system change number.
type SCN uint64

// Op is an OPERATION_CODE.
type Op uint8

// The operations.
const (
	OpInternal    Op = 0
	OpInsert      Op = 1
	OpDelete      Op = 2
	OpUpdate      Op = 3
	OpDDL         Op = 5
	OpStart       Op = 6
	OpCommit      Op = 7
	OpLocator     Op = 9
	OpWrite       Op = 10
	OpTrim        Op = 11
	OpMarker      Op = 27
	OpErase       Op = 29
	OpMissing     Op = 34
	OpRollback    Op = 36
	OpXMLBegin    Op = 68
	OpXMLWrite    Op = 70
	OpXMLEnd      Op = 71
	OpLongBegin   Op = 91
	OpLongWrite   Op = 92
	OpLongEnd     Op = 93
	OpUnsupported Op = 255

	// opSilent is a record that gives no row: a heartbeat, or the other part of a chained row.
	opSilent Op = 254
)

var opNames = [256]string{
	OpInternal: "INTERNAL", OpInsert: "INSERT", OpDelete: "DELETE", OpUpdate: "UPDATE", OpDDL: "DDL",
	OpStart: "START", OpCommit: "COMMIT", OpRollback: "ROLLBACK", OpMarker: "REPLICATION MARKER",
	OpLocator: "SEL_LOB_LOCATOR", OpWrite: "LOB_WRITE", OpTrim: "LOB_TRIM", OpErase: "LOB_ERASE",
	OpXMLBegin: "XML DOC BEGIN", OpXMLWrite: "XML DOC WRITE", OpXMLEnd: "XML DOC END",
	OpLongBegin: "32K_BEGIN", OpLongWrite: "32K_WRITE", OpLongEnd: "32K_END",
	OpMissing: "MISSING_SCN", OpUnsupported: "UNSUPPORTED",
}

// XID identifies a transaction within a container.
type XID struct {
	USN, Slot uint16
	Sequence  uint32
}

// Container is a database, or one container of a CDB.
type Container struct {
	ID   int // 0 outside a CDB
	Name string
}

// Tx is a transaction as redo knows it.
type Tx struct {
	XID       XID
	Container *Container
	Thread    *Thread
	User      string
	Start     *Record
	// Committed is the commit SCN, or 0. Unlike the fields above it changes, so a Miner never reads it.
	Committed SCN

	last    *Record
	private bool      // new records wait in strand
	strand  []*Record // numbered, but in no log buffer
}

// Column is a column of a Layout.
type Column struct {
	Name   string
	Type   value.Type
	Slot   int // position in a row, for as long as the column exists
	Stored int // SEGMENT_COLUMN_ID; 0 for a virtual column
	// Backfill is the value in rows that are older than the column.
	Backfill            value.Value
	BasicFile, OutOfRow bool
	NoLogging           bool
	AsCLOB              bool // an XMLTYPE stored as a CLOB
}

// In returns the column's value in a row.
func (c *Column) In(row value.Row) value.Value {
	if c.Slot < len(row) {
		return row[c.Slot]
	}
	return c.Backfill
}

// Segment is where the rows of a table or a partition live.
type Segment struct {
	ObjectID, DataID int64
	Partition        string
}

// Layout is a table's definition between two DDL statements.
type Layout struct {
	ID          int64 // the same for all layouts of a table, and unique across containers
	Owner, Name string
	Version     int
	Columns     []*Column
	Segments    []*Segment
	Organized   bool // index-organized
}

// Statement holds what the row changes of one statement share.
type Statement struct {
	Tx       *Tx
	Number   int // within the session
	Layout   *Layout
	Assigned []*Column // by an UPDATE
	// Logged are the columns that supplemental logging adds; Unsupplemented is set if it is off.
	Logged         []*Column
	Unsupplemented bool
	Direct         bool // a direct-path insert
	Forced         bool // FORCE LOGGING is on
	Unlogged       bool // the rows never reach redo
}

// Change is one version of a row. Following Prev gives the earlier ones.
type Change struct {
	*Statement
	Prev    *Change
	After   value.Row // nil once deleted
	Segment *Segment
	Slot    uint32 // of the row in its table
}

// Before returns the row as it was, or nil for an insert.
func (c *Change) Before() value.Row {
	if c.Prev == nil {
		return nil
	}
	return c.Prev.After
}

// Op tells an insert, an update and a delete apart.
func (c *Change) Op() Op {
	switch {
	case c.After == nil:
		return OpDelete
	case c.Before() == nil:
		return OpInsert
	}
	return OpUpdate
}

const (
	firstBlock = 128
	// RowsPerBlock is the number of slots that share a block number in their ROWIDs.
	RowsPerBlock = 64
)

// RowID returns the address of a slot in a segment.
func (s *Segment) RowID(slot uint32) string {
	return value.Address{
		Object: s.DataID, File: 7, Block: firstBlock + int64(slot/RowsPerBlock), Row: int64(slot % RowsPerBlock),
	}.String()
}

// SlotOf returns the slot that a ROWID would have.
func SlotOf(rowID string) int64 {
	a := value.ParseAddress(rowID)
	return (a.Block-firstBlock)*RowsPerBlock + a.Row
}

type flags uint8

const (
	flagUndo        flags = 1 << iota
	flagEndsUndo          // the last undo record of a partial rollback
	flagPlaceholder       // the ROWID is not known yet
	flagAnonymous         // has no table name
	flagNoThread
	flagFirstInSequence
)

// Record is one redo record.
type Record struct {
	SCN    SCN
	tx     *Tx
	change *Change
	*detail
	log      *Log
	time     int64         // Unix seconds
	offset   atomic.Uint32 // in the log; 0 until the record is on disk
	size     uint32
	sequence uint32 // within the transaction
	op       Op
	flags    flags
}

// detail holds what few records need. The others share one empty detail.
type detail struct {
	anchor   *Record   // whose address the row shows, if not its own
	partner  *Record   // without which the record cannot be decoded
	set      []*Column // the SET list, if not the statement's
	closing  bool      // an UPDATE that ends a LOB statement, and so has the new values in WHERE
	column   *Column
	at, span int // offset and amount of a LOB operation
	data     value.Value
	ddl      *DDL
}

// DDL is a definition statement.
type DDL struct {
	Text, Owner, Name string
	ObjectID, DataID  int64
	Version           int
}

// OnDisk reports whether the record has been written.
func (r *Record) OnDisk() bool { return r.offset.Load() != 0 }
