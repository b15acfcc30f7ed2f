package engine

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"redotap/internal/oraclesim/syntax"
)

// index is a sorted set of entries, kept in leaves. It has an entry for every
// key that any version of a row has had, so that flashback reads can use it;
// a reader checks that the version it sees has the entry's key.
type index struct {
	syntax.Key // Columns is unused, since they can be renamed
	objectID   int64
	slots      []int // of the columns
	constraint bool
	leaves     [][]entry
}

type entry struct {
	key  string
	slot uint32
}

const leafSize = 256

func (e entry) compare(other entry) int {
	return cmp.Or(strings.Compare(e.key, other.key), cmp.Compare(e.slot, other.slot))
}

// seek returns the position of the first entry not below e, or the end of the last leaf.
func (ix *index) seek(e entry) (leaf, at int) {
	leaf = len(ix.leaves) - 1
	if last := ix.leaves[leaf]; last[len(last)-1].compare(e) < 0 {
		return leaf, len(last)
	}
	leaf = sort.Search(leaf, func(i int) bool { return ix.leaves[i][len(ix.leaves[i])-1].compare(e) >= 0 })
	at, _ = slices.BinarySearchFunc(ix.leaves[leaf], e, entry.compare)
	return leaf, at
}

// add adds an entry, and reports whether another row has or has had its key.
func (ix *index) add(e entry) (shared bool) {
	if len(ix.leaves) == 0 {
		ix.leaves = [][]entry{{e}}
		return false
	}
	leaf, at := ix.seek(e)
	entries := ix.leaves[leaf]
	if at < len(entries) && entries[at] == e {
		return true
	}
	shared = at == 0 || entries[at-1].key == e.key || at < len(entries) && entries[at].key == e.key
	switch {
	case len(entries) < leafSize:
		ix.leaves[leaf] = slices.Insert(entries, at, e)
	case at == len(entries):
		ix.leaves = append(ix.leaves, append(make([]entry, 0, leafSize), e))
	default:
		entries = slices.Insert(entries, at, e)
		ix.leaves = slices.Replace(ix.leaves, leaf, leaf+1, slices.Clone(entries[:leafSize/2]), slices.Clone(entries[leafSize/2:]))
	}
	return shared
}

// from returns a copy of some entries, starting with the first not below e, and none with a key above limit.
func (ix *index) from(e entry, limit string) []entry {
	if len(ix.leaves) == 0 {
		return nil
	}
	leaf, at := ix.seek(e)
	entries := ix.leaves[leaf][at:]
	return slices.Clone(entries[:sort.Search(len(entries), func(i int) bool { return entries[i].key > limit })])
}

// between returns a function that steps through the entries with keys from low to high. The index may change meanwhile.
func (ix *index) between(low, high string) func() (entry, bool) {
	var batch []entry
	resume := entry{key: low}
	return func() (e entry, ok bool) {
		if len(batch) == 0 {
			if batch = ix.from(resume, high); len(batch) == 0 {
				return e, false
			}
		}
		e, batch = batch[0], batch[1:]
		resume = entry{e.key, e.slot + 1}
		return e, true
	}
}
