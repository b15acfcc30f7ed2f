package change

import (
	"strings"
	"time"
	"unsafe"
)

// Op is the kind of a change.
type Op uint8

// The operations. Those from Truncate on are DDL.
const (
	Insert Op = iota + 1
	Update
	Delete
	// Put is a whole row read from the source. It replaces any row with its key.
	Put
	Truncate
	// Alter takes a table from the layout Alteration.From to the layout Change.Table.
	Alter
)

func (o Op) String() string {
	return [...]string{"none", "insert", "update", "delete", "put", "truncate", "alter"}[o]
}

// DDL reports whether o acts on a table rather than a row.
func (o Op) DDL() bool { return o >= Truncate }

// RowID is a row's physical address, or "" where redo gives none. Oracle gives
// the address of a deleted row to a later one.
type RowID string

// ParseRowID reads a ROW_ID column. LOB statements carry a placeholder whose
// file, block and row are all zero.
func ParseRowID(s string) RowID {
	if strings.HasSuffix(s, "AAAAAAAAAAAA") {
		return ""
	}
	return RowID(s)
}

// Commit identifies a committed source transaction.
type Commit struct {
	XID  XID
	SCN  SCN
	Time time.Time
}

// Change is what one statement did to one row, or one DDL statement to one table.
//
// Oracle checks keys at the end of a statement, so between two changes of a
// transaction two rows can share a key: SET id = id + 1 logs 1->2 and then 2->3,
// for different rows. RowID tells them apart; where it is "", Before does.
type Change struct {
	Op Op
	// Later marks a value taken from a later version of the row, because Oracle
	// no longer had the right one.
	Later  bool
	Table  *Table
	Commit *Commit
	Index  int64 // see Position
	RowID  RowID
	// Before is set for Update and Delete; After for Insert, Update and Put. By
	// the time a sink sees them their key columns are Present, nothing is Stale,
	// and the After of an Insert or Put is Present throughout.
	Before, After Row
	Alteration    *Alteration
}

// Alteration is the detail of an Alter. Columns are matched by ColumnID: one
// only in From was dropped, and one only in the new layout was added.
type Alteration struct {
	From *Table // nil for a table that is new to the pipeline
	// Recreate says that the table is empty, and differs in its key or types, so a sink makes it anew.
	Recreate bool
	// Fill has the value that existing rows gain in each added column, if not NULL.
	Fill map[ColumnID]Value
}

// Position returns the change's position.
func (c *Change) Position() Position { return Position{c.Commit.SCN, c.Commit.XID, c.Index} }

// Size estimates the bytes that holding c keeps in use, in memory or on disk.
func (c *Change) Size() int64 {
	size := int64(unsafe.Sizeof(*c))
	for _, row := range [...]Row{c.Before, c.After} {
		for i := range row {
			size += int64(unsafe.Sizeof(row[i])) + row[i].Size()
		}
	}
	return size
}

// MovesKey reports whether c is an update of its row's key.
func (c *Change) MovesKey() bool {
	return c.Op == Update && c.Table.KeyOf(c.Before) != c.Table.KeyOf(c.After)
}
