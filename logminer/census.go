package logminer

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"redotap/internal/change"
)

// settleTime is how long a commit is given to reach the disk after it is numbered.
const settleTime = 10 * time.Second

// census is the list of open transactions at one moment. A transaction that began
// before it is either on the list or has ended. So once redo has been read past
// that moment, and has had time to settle, the guard can move up to it, and an
// entry that is not on the list will never end.
type census struct {
	taken time.Time
	// before is an SCN on disk before the list was read, and after the current one afterwards.
	before, after change.SCN
	open          map[change.XID]change.SCN
}

// takeCensus also enters transactions whose START has not shown, because it is
// older than the pipeline or still in the server's memory.
func (m *Miner) takeCensus(before change.SCN) error {
	open, err := m.session.transactions()
	if err != nil {
		return err
	}
	st, err := m.session.status()
	if err != nil {
		return err
	}
	m.census = &census{taken: time.Now(), before: before, after: st.scn, open: open}
	for _, xid := range slices.SortedFunc(maps.Keys(open), func(a, b change.XID) int { return cmp.Compare(a.UndoSlot(), b.UndoSlot()) }) {
		if m.find(xid, 0) == nil {
			m.open(xid, open[xid]).From = cmp.Or(open[xid], m.cursor.Guard)
		}
	}
	return nil
}

func (c *census) ripe() bool { return c != nil && time.Since(c.taken) >= settleTime }

// absent returns the entries that had begun before the census but are not on it.
func (m *Miner) absent() []*entry {
	return slices.DeleteFunc(m.entries(), func(e *entry) bool {
		_, listed := m.census.open[e.XID]
		return listed || e.Start >= m.census.before
	})
}

// censusMatters reports whether acting on the census would change anything.
func (m *Miner) censusMatters() bool {
	return min(m.census.before, m.cursor.Through) >= m.cursor.Guard || len(m.absent()) > 0
}

// settle acts on the census after a complete pass. ripe says that it was so when the pass began.
func (m *Miner) settle(w *window, ripe bool) error {
	for _, e := range m.entries() {
		if e.Pending = e.Pending || e.followed && e.Started; !e.vanished || !e.followed {
			continue
		}
		if !e.Undoing && !m.harmless(e) {
			return unseenEnd(e)
		}
		m.drop(e)
	}
	c := m.census
	if c == nil || w.sealed < c.after && (!ripe || w.endScn < c.after) {
		return nil
	}
	for _, e := range m.absent() {
		if e.Started && !e.Undoing && !m.skipped(e.position()) {
			e.vanished, e.wanted = true, true // its rows will tell whether anything is lost
		} else {
			m.drop(e)
		}
	}
	m.cursor.Guard = max(m.cursor.Guard, min(c.before, m.cursor.Through)+1)
	m.census = nil
	return nil
}
