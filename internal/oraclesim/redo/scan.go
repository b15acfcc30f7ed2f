package redo

import (
	"slices"
	"time"

	"redotap/internal/oraclesim/value"
)

const pieceSize = 4000

// Reader is what a query of V$LOGMNR_CONTENTS depends on beside its session's redo.
type Reader struct {
	Locale     *value.Locale
	Dictionary map[int64]*Layout // today's, by Layout.ID
	Zone       *time.Location    // of the server
	Columns    []ContentsColumn
	Scanned    func(bytes int64)
}

// Scan is one pass over V$LOGMNR_CONTENTS.
type Scan struct {
	*Miner
	Reader
	cursors []threadCursor
	row
	table  *table // cached for the last change
	tables map[tableKey]*table
	buffer []byte
	clock  struct {
		seconds int64
		date    value.Value
	}
}

// row is the current row, as far as it has been worked out.
type row struct {
	*Record
	code      Op // unlike the record's op, depends on the session
	partial   bool
	invented  bool // a false ROLLBACK
	lied      bool // a false ROLLBACK follows
	rendered  bool
	piece     string
	rest      string
	nullPiece bool // follows the last piece
}

type tableKey struct {
	layout  *Layout
	segment *Segment
}

// table is a segment as today's dictionary lets LogMiner see it.
type table struct {
	tableKey
	owner, name string
	raw         bool // the dictionary does not match the redo
	unsupported bool
	aliased     bool
	hasLong     bool
}

// Scan starts reading the session's files.
func (m *Miner) Scan(reader Reader) *Scan {
	s := &Scan{Miner: m, Reader: reader, tables: map[tableKey]*table{}}
	for _, chain := range m.threads {
		s.cursors = append(s.cursors, threadCursor{rest: chain})
	}
	return s
}

// Next moves to the next row. A statement is rendered only if a column needs
// its text, so the pieces of one that the query has no use for are passed over.
func (s *Scan) Next() bool {
	switch {
	case s.rest != "":
		s.cut()
		return true
	case s.nullPiece:
		s.piece, s.nullPiece = "", false
		return true
	case s.lied:
		s.row = row{Record: s.Record, code: OpRollback, partial: true, invented: true}
		return true
	}
	for {
		var from *threadCursor
		var first *Record
		for i := range s.cursors {
			if r := s.cursors[i].peek(s.Scanned); r != nil && (first == nil || r.SCN < first.SCN) {
				from, first = &s.cursors[i], r
			}
		}
		if first == nil {
			return false
		}
		from.records = from.records[1:]
		from.extent.checkNotReused()
		if s.decode(first, from.extent) {
			return true
		}
	}
}

// decode makes a record the current row, and reports whether this session gets a row for it.
func (s *Scan) decode(r *Record, in *extent) bool {
	s.row = row{Record: r, code: r.op}
	if r.tx == nil {
		return r.op == OpMissing
	} else if s.Only != nil && r.tx.Container != s.Only {
		return false
	}
	switches := &s.switches
	switch {
	case r.op == OpCommit:
		started := s.reads(r.tx.Start)
		s.partial = !started && switches.PartialCommitXID
		return started || !switches.WithholdCommit
	case r.op == OpRollback || r.flags&flagUndo != 0:
		provisional := switches.FalseRollbacks && in.current && s.Live[r.tx]
		s.lied = provisional && r.flags&flagEndsUndo != 0
		s.partial = provisional || !s.reads(r.tx.Start) || s.chance(switches.PartialUndoXID, r, 1)
	case r.partner != nil && !s.reads(r.partner):
		if r.column != nil {
			if switches.DropOrphanWrites {
				return false
			}
			break
		}
		if s.code = OpUnsupported; switches.SilentCuts {
			return false
		}
	case r.op == opSilent:
		return false
	}
	if r.change == nil {
		return true
	}
	if s.lookUp(tableKey{r.change.Layout, r.change.Segment}); s.table.unsupported && r.op != OpInternal {
		s.code = OpUnsupported
		return r.column == nil || r.op == OpLocator || r.op == OpXMLBegin || r.op == OpLongBegin
	}
	return true
}

func (s *Scan) lookUp(key tableKey) {
	if s.table != nil && s.table.tableKey == key {
		return
	}
	if s.table = s.tables[key]; s.table != nil {
		return
	}
	t := &table{tableKey: key, owner: "UNKNOWN", name: "OBJ# " + value.Int(key.segment.ObjectID).Canonical(), raw: true}
	s.table, s.tables[key] = t, t
	today := s.Dictionary[key.layout.ID]
	if today == nil || s.Options&DictFromOnlineCatalog == 0 ||
		!slices.ContainsFunc(today.Segments, func(other *Segment) bool { return other.ObjectID == key.segment.ObjectID }) {
		return
	}
	t.owner, t.name, t.raw = today.Owner, today.Name, today.Version != key.layout.Version
	t.unsupported = len(key.layout.Name) > 30
	for _, c := range key.layout.Columns {
		kind := c.Type.Kind
		t.unsupported = t.unsupported || len(c.Name) > 30 || kind == value.Boolean || kind == value.BFile ||
			kind == value.JSON && !s.switches.BinaryJSON
		t.aliased = t.aliased || kind == value.XML || kind == value.Object || c.Type.IsExtended()
		t.hasLong = t.hasLong || kind.IsLong()
	}
}

// render works out the text of the current record, and its first piece.
func (s *Scan) render() {
	if s.rendered {
		return
	}
	s.buffer = s.buffer[:0]
	s.statement()
	s.rendered, s.rest = true, s.Locale.Charset.Encode(string(s.buffer))
	s.nullPiece = s.rest != "" && OpInsert <= s.code && s.code <= OpUpdate && s.chance(s.switches.NullPieces, s.Record, 2)
	s.cut()
}

// cut takes the next piece, of at most 4000 bytes in the database character set.
func (s *Scan) cut() {
	n := len(s.rest)
	if n > pieceSize {
		if n = pieceSize; !s.switches.CutCharacters {
			n = s.Locale.Charset.Boundary(s.rest, n)
		}
	}
	s.piece, s.rest = s.rest[:n], s.rest[n:]
}

// Get returns a column of the current row, by its position in Reader.Columns.
func (s *Scan) Get(column int) value.Value { return s.Columns[column].get(s) }
