package redo

import (
	"slices"

	"redotap/internal/oraclesim/value"
)

// inRowLimit is the size in bytes of the largest LOB that is stored in its row.
const inRowLimit = 3964

// osonHeader makes JSON text look like Oracle's binary form. It is not that form.
const osonHeader = "\xff\x4a\x5a\x01"

// form is how a value appears in redo.
type form uint8

const (
	formPlain  form = iota // a scalar, or a string in the row
	formInRow              // a LOB that is NULL or small
	formEmpty              // an empty LOB
	formWrites             // a LOB out of the row
	formLong               // a 32k string out of the row
	formXML
)

func (c *Column) isLOB() bool { return c.Type.Kind.IsLOB() || c.Type.Kind == value.JSON }

// IsSupplementable reports whether the column can be in a WHERE list.
func (c *Column) IsSupplementable() bool {
	return c.Stored > 0 && (c.Type.Kind.IsScalar() && !c.Type.IsExtended() || c.Type.Kind == value.Object)
}

// content returns the column's value as its LOB segment holds it.
func (c *Column) content(row value.Row) value.Value {
	v := c.In(row)
	if v.Kind() == value.JSON {
		return value.LOB(value.Blob, osonHeader+v.Canonical())
	}
	return v
}

func (c *Column) form(row value.Row) form {
	switch {
	case c.Type.Kind == value.XML:
		return formXML
	case c.Type.IsExtended() && len(c.In(row).Data()) > inRowLimit:
		return formLong
	case !c.isLOB():
		return formPlain
	}
	switch v := c.content(row); {
	case v.IsNull():
		return formInRow
	case v.Len() == 0:
		return formEmpty
	case c.OutOfRow || len(v.Data()) > inRowLimit:
		return formWrites
	}
	return formInRow
}

func rowSize(row value.Row) (size int) {
	for _, v := range row {
		size += 8 + min(len(v.Data()), inRowLimit)
	}
	return size
}

// bulkDelete is a run of deleted rows that share an address.
type bulkDelete struct {
	detail *detail
	rows   int
}

// Log logs a row change.
func (s *Stream) Log(c *Change) {
	if c.Unlogged {
		return
	}
	op, columns := c.Op(), c.Assigned
	if op == OpInsert {
		columns = c.Layout.Columns
	}
	if op != OpDelete && slices.ContainsFunc(columns, func(col *Column) bool { return col.form(c.After) != formPlain }) {
		(&lobStatement{Stream: s, change: c}).log(columns)
	} else {
		s.logPlain(c, op)
	}
	if s.Chance(s.Noise) {
		s.add(c.Tx, &Record{op: OpInternal, change: c, flags: flagPlaceholder | flagAnonymous}, 0)
	}
}

func (s *Stream) logPlain(c *Change, op Op) {
	r, size := &Record{op: op, change: c}, rowSize(c.After)+rowSize(c.Before())
	switch {
	case s.Chance(s.ChainedRows):
		other := &Record{op: opSilent}
		r.detail = &detail{partner: other}
		first, last := other, r
		if s.ChainedRowFirstSCN {
			first, last = r, other
		}
		// LogMiner reports the cut at whichever half it can read.
		other.change, other.detail = c, &detail{partner: r}
		s.add(c.Tx, first, size/2)
		s.shareable = nil
		s.add(c.Tx, last, size/2)
	case op == OpDelete && s.RepeatedRSIDs:
		s.add(c.Tx, r, size)
		if b := &s.bulk; b.detail != nil && b.detail.anchor.change.Statement == c.Statement && b.detail.anchor.log == r.log && b.rows < 255 {
			r.detail, b.rows = b.detail, b.rows+1
		} else {
			s.bulk = bulkDelete{&detail{anchor: r}, 1}
		}
	default:
		s.add(c.Tx, r, size)
	}
}

// Undo logs the record that compensates for a change. The last of a partial rollback is marked.
func (s *Stream) Undo(c *Change, endsPartialRollback bool) {
	if c.Unlogged {
		return
	}
	r := &Record{op: OpUpdate, change: c, flags: flagUndo}
	switch c.Op() {
	case OpInsert:
		r.op = OpDelete
	case OpDelete:
		r.op = OpInsert
	}
	if endsPartialRollback {
		r.flags |= flagEndsUndo
	}
	s.add(c.Tx, r, rowSize(c.Before()))
}

// lobStatement logs one row change that involves LOBs, XML or 32k strings.
type lobStatement struct {
	*Stream
	change  *Change
	opening *Record // whose address the locator rows share
}

func (l *lobStatement) emit(op Op, f flags, d *detail, payload int) *Record {
	r := l.add(l.change.Tx, &Record{op: op, change: l.change, flags: f, detail: d}, payload)
	if l.opening == nil {
		l.opening = r
	}
	return r
}

func (l *lobStatement) log(columns []*Column) {
	c := l.change
	inserting := c.Op() == OpInsert
	var opening, closing, outside, documents []*Column
	for _, col := range columns {
		wasNull := inserting || col.In(c.Before()).IsNull()
		switch f := col.form(c.After); {
		case col.Stored == 0:
		case f == formPlain, f == formEmpty && wasNull:
			opening = append(opening, col)
		case f == formInRow, f == formEmpty:
			closing = append(closing, col)
		case f == formXML && inserting && col.In(c.After).IsNull():
			closing = append(closing, col)
		case f == formXML && col.AsCLOB && len(col.In(c.After).Data()) <= inRowLimit:
			closing = append(closing, col)
		case f == formXML:
			documents = append(documents, col)
		case f == formWrites && wasNull:
			opening, outside = append(opening, col), append(outside, col)
		default:
			outside = append(outside, col)
		}
	}
	if inserting || len(opening) > 0 {
		l.emit(c.Op(), flagPlaceholder, &detail{set: opening}, rowSize(c.After))
	}
	for _, col := range outside {
		if col.isLOB() {
			l.replace(col, inserting || col.In(c.Before()).IsNull())
		} else {
			l.document(col, OpLongBegin, OpLongWrite, OpLongEnd)
		}
	}
	for _, col := range documents {
		l.document(col, OpXMLBegin, OpXMLWrite, OpXMLEnd)
	}
	switch {
	case len(closing) > 0:
		l.emit(OpUpdate, 0, &detail{set: closing, closing: true}, rowSize(c.After))
	case len(outside) > 0 && len(documents) > 0:
		l.close(flagFirstInSequence)
	default:
		l.close(0)
	}
}

func (l *lobStatement) close(f flags) {
	if l.AnonymousClosers {
		f |= flagAnonymous
	}
	if !l.NoClosers {
		l.emit(OpInternal, f, nil, 0)
	}
}

func (l *lobStatement) locate(col *Column, f flags) *Record {
	if l.NoLocator && col.BasicFile && col.OutOfRow {
		return nil
	}
	return l.emit(OpLocator, f, &detail{column: col, anchor: l.opening}, 0)
}

// count returns a LOB's length in the unit of LogMiner's offsets.
func (s *Stream) count(v value.Value) int {
	if s.UTF16Offsets {
		return v.Len()
	}
	return v.Characters()
}

func (l *lobStatement) writes(col *Column, locator *Record, f flags, at int, data value.Value) {
	for from := 0; from < data.Len(); {
		chunk := data.Chunk(from, l.WriteSize)
		l.emit(OpWrite, f, &detail{column: col, partner: locator, at: at + 1, span: chunk.Characters(), data: chunk}, len(chunk.Data()))
		from, at = from+chunk.Len(), at+l.count(chunk)
	}
}

func (l *lobStatement) trim(col *Column, locator *Record, length int) {
	l.emit(OpTrim, flagPlaceholder, &detail{column: col, partner: locator, span: length}, 0)
}

// replace logs a whole new value. Only a LOB that had one before is trimmed.
func (l *lobStatement) replace(col *Column, fresh bool) {
	if col.NoLogging && !l.change.Forced {
		return
	}
	data, locator := col.content(l.change.After), l.locate(col, flagPlaceholder)
	trimFirst := col.BasicFile && l.TrimBeforeWrites
	if !fresh && trimFirst {
		l.trim(col, locator, 0)
	}
	l.writes(col, locator, flagPlaceholder, 0, data)
	if !fresh && !trimFirst {
		if col.BasicFile {
			locator = l.locate(col, flagPlaceholder)
		}
		l.trim(col, locator, l.count(data))
	}
}

// document logs XML or a 32k string, whose pieces have no offsets.
func (l *lobStatement) document(col *Column, begin, write, end Op) {
	const pieceSize = 3000
	first := &detail{column: col}
	if begin == OpLongBegin {
		first.anchor = l.opening
	}
	opened := l.emit(begin, flagPlaceholder, first, 0)
	data := col.In(l.change.After)
	if data.Kind().IsText() {
		data = value.Of(value.Clob, data.Data())
	}
	for from := 0; from == 0 || from < data.Len(); {
		chunk := data.Chunk(from, pieceSize)
		l.emit(write, flagPlaceholder, &detail{column: col, partner: opened, data: chunk}, len(chunk.Data()))
		from += max(chunk.Len(), 1)
	}
	l.emit(end, flagPlaceholder, &detail{column: col, partner: opened}, 0)
}

// Edit is a DBMS_LOB call: OpWrite puts Data after the first At units, OpErase
// blanks as many units as Data has there, and OpTrim keeps the first At.
type Edit struct {
	Op   Op
	At   int
	Data value.Value
}

// LogEdit logs a change that a DBMS_LOB call made to the statement's one assigned column.
func (s *Stream) LogEdit(c *Change, e Edit) {
	l, col := &lobStatement{Stream: s, change: c}, c.Assigned[0]
	if !col.NoLogging || c.Forced {
		old, locator := col.In(c.Before()), l.locate(col, 0)
		at := s.count(old.Slice(0, e.At)) + max(0, e.At-old.Len())
		switch e.Op {
		case OpWrite:
			l.writes(col, locator, 0, at, e.Data)
		case OpTrim:
			l.trim(col, locator, at)
		default:
			l.emit(OpErase, flagPlaceholder, &detail{column: col, partner: locator, at: at + 1, span: s.count(e.Data)}, 0)
		}
	}
	l.close(0)
}

// LogDDL logs the body of a DDL transaction.
func (s *Stream) LogDDL(tx *Tx, ddl DDL) {
	s.LogSystem(tx)
	s.add(tx, &Record{op: OpDDL, detail: &detail{ddl: &ddl}}, len(ddl.Text))
	s.add(tx, &Record{op: OpInternal}, 0)
}

// SystemTable is the dictionary table that DDL and background work change.
var SystemTable = &Layout{
	Owner: "SYS", Name: "SEG$", Version: 1, Segments: []*Segment{{ObjectID: 14, DataID: 8}},
	Columns: []*Column{{Name: "BLOCKS", Type: value.Type{Kind: value.Number}, Stored: 1}},
}

// LogSystem logs work on the dictionary.
func (s *Stream) LogSystem(tx *Tx) {
	statement := &Statement{Tx: tx, Layout: SystemTable, Assigned: SystemTable.Columns}
	s.add(tx, &Record{op: OpInternal}, 0)
	s.add(tx, &Record{op: OpUpdate, change: &Change{
		Statement: statement, Segment: SystemTable.Segments[0],
		Prev: &Change{After: value.Row{value.Int(8)}}, After: value.Row{value.Int(16)},
	}}, 32)
}

// LogOddMarker logs a transaction that changes nothing: a START with no XID or
// a replication marker, neither of which ends, or a COMMIT with no thread.
func (s *Stream) LogOddMarker(tx *Tx) {
	kind := s.rand.IntN(3)
	if kind == 0 {
		tx.XID = XID{}
	}
	tx.Start = s.add(tx, &Record{op: OpStart}, 0)
	switch kind {
	case 1:
		s.add(tx, &Record{op: OpMarker}, 0)
	case 2:
		s.add(tx, &Record{op: OpCommit, flags: flagNoThread}, 0)
	}
}
