package sink

import (
	"slices"

	"redotap/internal/change"
)

// Net is the net effect of a run of changes on one row.
type Net struct {
	// Origin is the image of the stored row that the changes began with, or nil.
	Origin change.Row
	// OriginID is the row's address at that time.
	OriginID change.RowID
	// Slot, if not 0, says that the stored row is this Parked one.
	Slot int64
	// Row has the columns to write, or is nil if the row is gone. With no Origin,
	// a Row that is not Whole was updated though it did not exist.
	Row   change.Row
	RowID change.RowID
	// Arrival orders the rows that came to their key, by an insert or a key
	// change. It is 0 for a row that never left its key.
	Arrival int
	// Last is the latest change merged, or nil for a Parked row that had none.
	Last *change.Change

	earlier []*change.Change
	// The clock at Last, and the transactions of Last and of the arrival.
	touched, touchedIn, arrivedIn int
}

// Whole reports whether Row has every column.
func (n *Net) Whole() bool {
	for i := range n.Row {
		if !n.Row[i].Present() {
			return false
		}
	}
	return true
}

// Image returns all that is known of a column: its new value, else its old one.
func (n *Net) Image(column int) change.Value {
	if n.Row[column].Present() || n.Origin == nil {
		return n.Row[column]
	}
	return n.Origin[column]
}

// Bringer returns the change that gave a column of Row its value.
func (n *Net) Bringer(column int) *change.Change {
	bringer := n.Last
	for _, c := range slices.Backward(append(slices.Clip(n.earlier), n.Last)) {
		if c == nil || !c.After[column].Present() {
			continue
		}
		if c.After[column] != n.Row[column] {
			break
		}
		bringer = c
	}
	return bringer
}

// merge lays c over the changes so far, column by column.
func (n *Net) merge(c *change.Change) {
	switch {
	case n.Row == nil || c.Op == change.Delete:
		n.Row = c.After
	default:
		if len(n.earlier) == 0 {
			n.Row = slices.Clone(n.Row) // until now it was the batch's own
		}
		for i, v := range c.After {
			if v.Present() {
				n.Row[i] = v
			}
		}
	}
	if n.Last != nil {
		n.earlier = append(n.earlier, n.Last)
	}
	n.Last = c
	if c.RowID != "" {
		n.RowID = c.RowID
	}
}

// agrees reports whether a before image could be this row's.
func (n *Net) agrees(t *change.Table, before change.Row) bool {
	for i, v := range before {
		if !v.Present() || !t.Columns[i].Logged() {
			continue
		}
		if known := n.Image(i); known.Present() && known.Data != v.Data {
			return false
		}
	}
	return true
}

// SameCommit reports whether a and b are one transaction, or both nil.
// After a restart a split transaction has no SCN until its commit is read again.
func SameCommit(a, b *change.Commit) bool {
	return a == b || a != nil && b != nil && a.XID == b.XID && (a.SCN == b.SCN || a.SCN == 0 || b.SCN == 0)
}
