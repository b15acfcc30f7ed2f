package sink

import (
	"slices"

	"redotap/internal/change"
)

// Run is the row changes that a batch has for one table, in order.
type Run struct {
	Table   *change.Table
	Changes []*change.Change
	// Open says that the changes' transaction goes on, so rows may end up sharing a key.
	Open bool
	// Parked has the rows that the transaction ParkedBy left waiting for any key
	// that the changes mention, oldest first.
	Parked   []Parked
	ParkedBy *change.Commit
	// Stored answers the Doubts of an earlier try: does the target have this key?
	Stored map[change.Key]bool
}

// Parked is a row kept outside its table because another row had its key.
type Parked struct {
	Slot  int64
	RowID change.RowID
	Image change.Row // as much as is known, the key at least
}

// Effect is what a Run comes to.
type Effect struct {
	// Rows of a keyed table all start from the target as it was before the run,
	// and one that arrives at a key replaces any row left there, unless the run
	// is Open. Rows of a keyless table apply one after the other.
	Rows []*Net
	// Crowded says that two Rows end with the same key.
	Crowded bool
	// Doubts has an image for each key where it matters whether the target has a
	// row. If there are any, Rows is a guess: fill Run.Stored and try again.
	Doubts []change.Row
}

// Compact merges the changes to each row.
func (r *Run) Compact() Effect {
	if len(r.Table.Key) == 0 {
		return Effect{Rows: r.compactKeyless()}
	}
	size := len(r.Changes) + len(r.Parked)
	c := compactor{Run: r, commit: r.ParkedBy, places: make(map[change.Key]*place, size)}
	c.Rows, c.nets, c.spare = make([]*Net, 0, size), make([]Net, 0, size), make([]place, 0, size)
	for _, p := range r.Parked {
		n := c.add(Net{Origin: p.Image, Slot: p.Slot, RowID: p.RowID, Row: keyOnly(r.Table, p.Image)})
		c.arrive(n, c.place(p.Image))
	}
	for _, next := range r.Changes {
		if next.Op != change.Put && !SameCommit(next.Commit, c.commit) {
			c.settle()
			c.commit = next.Commit
		}
		c.apply(next)
	}
	if !r.Open {
		c.settle()
	}
	c.Crowded = slices.ContainsFunc(c.crowds, func(p *place) bool { return len(p.rows) > 1 })
	c.Rows = slices.DeleteFunc(c.Rows, func(n *Net) bool { return n.Origin == nil && n.Row == nil })
	return c.Effect
}

// place is what is known of one key.
type place struct {
	rows    []*Net // the rows touched so far that have the key, oldest first
	one     [1]*Net
	claimed bool // the stored row with this key, if any, is accounted for
}

type compactor struct {
	*Run
	Effect
	places     map[change.Key]*place
	crowds     []*place
	commit     *change.Commit
	clock, txn int
	// Allocated in bulk, since most changes need one of each.
	nets  []Net
	spare []place
}

func (c *compactor) add(n Net) *Net {
	c.nets = append(c.nets, n)
	added := &c.nets[len(c.nets)-1]
	c.Rows = append(c.Rows, added)
	return added
}

func (c *compactor) place(row change.Row) *place {
	key := c.Table.KeyOf(row)
	p := c.places[key]
	if p == nil {
		c.spare = append(c.spare, place{})
		p = &c.spare[len(c.spare)-1]
		p.rows = p.one[:0]
		c.places[key] = p
	}
	return p
}

func (c *compactor) apply(next *change.Change) {
	var n *Net
	if next.Before == nil {
		p := c.place(next.After)
		n = c.add(Net{})
		if next.Op == change.Put {
			for _, replaced := range p.rows {
				replaced.Row = nil
			}
			p.rows = p.rows[:0]
		}
		c.arrive(n, p)
		if next.Op == change.Put {
			n.arrivedIn = -1
			if c.Open {
				c.evict(p, next.After, next)
			}
		}
	} else {
		p := c.place(next.Before)
		leaves := next.Op == change.Delete || !sameKey(c.Table, next.Before, next.After)
		n = c.subject(p, next, leaves)
		if leaves {
			if c.settled(p) {
				c.evict(p, next.Before, next)
			}
			p.rows = slices.DeleteFunc(p.rows, func(other *Net) bool { return other == n })
			if next.Op != change.Delete {
				c.arrive(n, c.place(next.After))
			}
		}
	}
	if n.touchedIn != c.txn {
		n.RowID = "" // rows can move between transactions
	}
	n.merge(next)
	c.clock++
	n.touched, n.touchedIn = c.clock, c.txn
}

func (c *compactor) arrive(n *Net, p *place) {
	c.clock++
	n.Arrival, n.arrivedIn, n.touched = c.clock, c.txn, c.clock
	c.join(n, p, len(p.rows))
}

func (c *compactor) join(n *Net, p *place, at int) {
	if p.rows = slices.Insert(p.rows, at, n); len(p.rows) == 2 {
		c.crowds = append(c.crowds, p)
	}
}

// evict removes the stored row, which another row has replaced.
func (c *compactor) evict(p *place, key change.Row, cause *change.Change) {
	if !p.claimed {
		p.claimed = true
		c.add(Net{Origin: key, Last: cause})
	}
}

// settled reports whether a row has held the key across a commit. Keys are
// unique then, so the stored row cannot be there too.
func (c *compactor) settled(p *place) bool {
	return slices.ContainsFunc(p.rows, func(n *Net) bool { return n.arrivedIn != c.txn })
}

// settle ends a transaction. Where rows still share a key the target had drifted,
// and the row last heard of replaces the others.
func (c *compactor) settle() {
	for _, p := range c.crowds {
		if len(p.rows) < 2 {
			continue
		}
		winner := slices.MaxFunc(p.rows, func(a, b *Net) int { return a.touched - b.touched })
		for _, n := range p.rows {
			if n != winner {
				n.Row = nil
			}
		}
		p.rows = append(p.rows[:0], winner)
	}
	c.crowds = c.crowds[:0]
	c.txn++
}

// subject returns the row that an update or delete acts on: one touched already,
// or the stored row with that key.
func (c *compactor) subject(p *place, next *change.Change, leaves bool) *Net {
	var likely *Net
	for _, n := range p.rows {
		if n.RowID != "" && next.RowID != "" && n.touchedIn == c.txn {
			if n.RowID == next.RowID {
				return n
			}
		} else if likely == nil && n.agrees(c.Table, next.Before) {
			likely = n
		}
	}
	mayBeStored := !p.claimed && !c.settled(p)
	switch {
	// Two rows share a key only in mid-statement, and a statement changes a row
	// once. So if there are two, the one that leaves is the one that was there first.
	case mayBeStored && (likely == nil || leaves && c.stored(next.Before)):
		p.claimed = true
		likely = c.add(Net{Origin: next.Before, arrivedIn: -1})
		c.join(likely, p, 0)
	case likely != nil:
	case len(p.rows) > 0:
		likely = p.rows[0]
	default:
		likely = c.add(Net{})
		c.arrive(likely, p)
	}
	return likely
}

func (c *compactor) stored(row change.Row) bool {
	stored, known := c.Stored[c.Table.KeyOf(row)]
	if !known {
		c.Doubts = append(c.Doubts, row)
	}
	return stored || !known
}

func sameKey(t *change.Table, a, b change.Row) bool {
	return !slices.ContainsFunc(t.Key, func(i int) bool { return a[i].Data != b[i].Data })
}

func keyOnly(t *change.Table, row change.Row) change.Row {
	key := make(change.Row, len(row))
	for _, i := range t.Key {
		key[i] = row[i]
	}
	return key
}
