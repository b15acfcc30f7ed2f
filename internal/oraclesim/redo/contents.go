package redo

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math"
	"time"

	"redotap/internal/oraclesim/value"
)

// ContentsColumn is a column of V$LOGMNR_CONTENTS.
type ContentsColumn struct {
	Name string
	Kind value.Kind
	get  func(*Scan) value.Value
}

func number(name string, get func(*Scan) int64) ContentsColumn {
	return ContentsColumn{name, value.Number, func(s *Scan) value.Value { return value.Int(get(s)) }}
}

func text(name string, get func(*Scan) string) ContentsColumn {
	return ContentsColumn{name, value.Varchar, func(s *Scan) value.Value { return value.Text(get(s)) }}
}

func fixed(v value.Value, kind value.Kind, names ...string) (columns []ContentsColumn) {
	for _, name := range names {
		columns = append(columns, ContentsColumn{name, kind, func(*Scan) value.Value { return v }})
	}
	return columns
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// ContentsColumns returns the columns of V$LOGMNR_CONTENTS in a release.
func ContentsColumns(release int) []ContentsColumn {
	columns := []ContentsColumn{
		number("SCN", func(s *Scan) int64 { return int64(s.SCN) }),
		{"TIMESTAMP", value.Date, (*Scan).timestamp},
		number("THREAD#", func(s *Scan) int64 { return int64(s.log.Thread) * flag(s.flags&flagNoThread == 0) }),
		text("OPERATION", (*Scan).operation),
		number("OPERATION_CODE", func(s *Scan) int64 { return int64(s.code) }),
		number("ROLLBACK", func(s *Scan) int64 { return flag(s.isUndo()) }),
		text("SEG_OWNER", func(s *Scan) string { return s.object().Owner }),
		text("SEG_NAME", (*Scan).segmentName),
		text("TABLE_NAME", func(s *Scan) string { return s.object().Name }),
		text("ROW_ID", (*Scan).rowID),
		text("USERNAME", (*Scan).username),
		number("SEQUENCE#", (*Scan).sequenceNumber),
		number("RBASQN", func(s *Scan) int64 { return int64(s.address().sequence) }),
		number("RBABLK", func(s *Scan) int64 { return int64(s.address().offset / BlockSize) }),
		number("RBABYTE", func(s *Scan) int64 { return int64(s.address().offset % BlockSize) }),
		number("DATA_OBJ#", func(s *Scan) int64 { return s.object().ObjectID }),
		number("DATA_OBJV#", func(s *Scan) int64 { return int64(s.object().Version) }),
		number("DATA_OBJD#", func(s *Scan) int64 { return s.object().DataID }),
		{"SQL_REDO", value.Encoded, func(s *Scan) value.Value { s.render(); return value.Of(value.Encoded, s.piece) }},
		text("RS_ID", (*Scan).recordSet),
		number("SSN", func(s *Scan) int64 { return flag(s.switches.HugeSSN && s.change != nil) * (math.MaxUint32 - 1) }),
		number("CSF", func(s *Scan) int64 { s.render(); return flag(s.rest != "" || s.nullPiece) }),
		text("INFO", func(s *Scan) string { _, info := s.status(); return info }),
		number("STATUS", func(s *Scan) int64 { status, _ := s.status(); return status }),
	}
	for _, prefix := range []string{"", "P"} {
		columns = append(columns,
			number(prefix+"XIDUSN", func(s *Scan) int64 { return int64(s.xid().USN) }),
			number(prefix+"XIDSLT", func(s *Scan) int64 { return int64(s.xid().Slot) }),
			number(prefix+"XIDSQN", func(s *Scan) int64 { return int64(s.xid().Sequence) }),
			ContentsColumn{prefix + "XID", value.Raw, func(s *Scan) value.Value { return s.xid().Raw() }})
	}
	var null value.Value
	columns = append(columns, fixed(null, value.Number, "START_SCN", "COMMIT_SCN", "CSCN", "SAFE_RESUME_SCN")...)
	columns = append(columns, fixed(null, value.Date, "START_TIMESTAMP", "COMMIT_TIMESTAMP")...)
	columns = append(columns, fixed(null, value.Raw, "OBJECT_ID")...)
	columns = append(columns, fixed(null, value.Varchar, "SQL_UNDO", "TX_NAME", "SEG_TYPE_NAME", "TABLE_SPACE",
		"OS_USERNAME", "MACHINE_NAME", "SESSION_INFO", "EDITION_NAME", "CLIENT_ID")...)
	columns = append(columns, fixed(value.Int(0), value.Number, "SEG_TYPE", "SESSION#", "SERIAL#", "AUDIT_SESSIONID",
		"UBAFIL", "UBABLK", "UBAREC", "UBASQN", "ABS_FILE#", "REL_FILE#", "DATA_BLK#", "REDO_VALUE", "UNDO_VALUE")...)
	if release < 12 {
		return columns
	}
	columns = append(columns, fixed(null, value.Raw, "SRC_CON_GUID")...)
	return append(columns,
		number("SRC_CON_ID", func(s *Scan) int64 { return int64(s.container().ID) }),
		text("SRC_CON_NAME", func(s *Scan) string { return s.container().Name }),
		number("SRC_CON_UID", func(s *Scan) int64 { return s.container().UID() }),
		number("SRC_CON_DBID", func(s *Scan) int64 { return s.container().UID() }),
		number("CON_ID", func(s *Scan) int64 { return int64(min(s.container().ID, 1)) }))
}

// UID returns the container's CON_UID.
func (c Container) UID() int64 { return int64(c.ID) * 700_000_001 }

// Raw returns the XID as an x86 server lays it out.
func (x XID) Raw() value.Value {
	le := binary.LittleEndian
	return value.Of(value.Raw, string(le.AppendUint32(le.AppendUint16(le.AppendUint16(nil, x.USN), x.Slot), x.Sequence)))
}

func (s *Scan) xid() XID {
	if s.tx == nil {
		return XID{}
	}
	xid := s.tx.XID
	if s.partial {
		xid.Sequence = math.MaxUint32
	}
	return xid
}

func (s *Scan) container() Container {
	if s.tx == nil {
		return Container{}
	}
	return *s.tx.Container
}

func (s *Scan) timestamp() value.Value {
	if s.clock.seconds != s.time {
		s.clock.seconds, s.clock.date = s.time, value.Time(value.Date, time.Unix(s.time, 0).In(s.Zone))
	}
	return s.clock.date
}

func (s *Scan) operation() string {
	switch {
	case s.code == OpLocator && s.blockShape():
		return opNames[OpInternal]
	case s.code == OpInsert && s.change.Direct:
		return "DIRECT INSERT"
	}
	return opNames[s.code]
}

// object describes what the row is about; for a transaction marker, nothing.
func (s *Scan) object() DDL {
	switch {
	case s.ddl != nil:
		return *s.ddl
	case s.change == nil || s.invented:
		return DDL{}
	}
	object := DDL{ObjectID: s.change.Segment.ObjectID, DataID: s.change.Segment.DataID, Version: s.change.Layout.Version}
	if s.flags&flagAnonymous == 0 {
		object.Owner, object.Name = s.table.owner, s.table.name
	}
	return object
}

func (s *Scan) segmentName() string {
	name := s.object().Name
	if name != "" && s.change != nil && s.change.Segment.Partition != "" {
		return name + "," + s.change.Segment.Partition
	}
	return name
}

func (s *Scan) username() string {
	if s.tx == nil || !s.reads(s.tx.Start) {
		return "UNKNOWN"
	}
	return s.tx.User
}

func (s *Scan) sequenceNumber() int64 {
	if s.change == nil || s.flags&flagFirstInSequence != 0 {
		return 1
	}
	return int64(s.sequence)
}

type address struct{ sequence, offset uint32 }

func (s *Scan) address() address {
	if s.invented {
		return address{}
	}
	r := cmp.Or(s.anchor, s.Record)
	return address{uint32(r.log.Sequence), r.offset.Load()}
}

func (s *Scan) recordSet() string {
	a, be := s.address(), binary.BigEndian
	var raw [10]byte
	be.PutUint32(raw[:], a.sequence)
	be.PutUint32(raw[4:], a.offset/BlockSize)
	be.PutUint16(raw[8:], uint16(a.offset%BlockSize))
	id := []byte(" 0x000000.00000000.0000 ")
	hex.Encode(id[3:], raw[1:4])
	hex.Encode(id[10:], raw[4:8])
	hex.Encode(id[19:], raw[8:])
	return string(id)
}

func (s *Scan) status() (int64, string) {
	switch code := s.code; {
	case code == OpMissing:
		return 1291, "Missing log file(s)"
	case code == OpUnsupported:
		return 2, ""
	case code == OpDDL:
		return 0, "USER DDL (PlSql=0 RecDep=0)"
	case s.change == nil || s.invented || code == OpInternal || code == OpLocator && s.blockShape():
		return 0, ""
	case s.table.raw:
		return 2, "Dictionary Mismatch"
	case code == OpLocator || code == OpWrite || code == OpTrim || code == OpErase:
		return 2, "LOB sql_redo not re-executable"
	case code == OpXMLEnd:
		return 5 * flag(s.column.AsCLOB), ""
	case (code == OpXMLBegin || code == OpXMLWrite) && s.column.AsCLOB:
		return 5, "XML sql_redo needs assembly"
	case code == OpXMLBegin || code == OpXMLWrite:
		return 2, "XML sql_redo not re-executable"
	case s.change.Unsupplemented:
		return 3, "no supplemental log data found"
	}
	return 2 * flag(s.code == OpUpdate && s.table.hasLong), ""
}
