package schema

import (
	"reflect"
	"slices"

	"redotap/internal/change"
	"redotap/internal/fault"
	"redotap/internal/oracle"
)

// RequestCopy marks the selected tables that match the patterns to be copied afresh.
// It reports whether any of them was not captured so far.
func (h *History) RequestCopy(patterns []change.Pattern) (added bool, _ error) {
	entries, err := h.catalog.Catalog(patterns)
	if err != nil {
		return false, err
	}
	var names []change.Name
	for _, e := range entries {
		t, byID := h.find(e.Object, e.Name)
		if !byID && !h.selected.has(e.Name) {
			continue
		}
		if old := h.byName[e.Name]; old != nil && old.latest().Object != e.Object {
			old.Status = Removed
			h.put(old)
		}
		if !byID {
			t, added = &Table{Versions: []Version{{Layout: e.Layout}}}, true
		}
		t.Status, names = Recopy, append(names, e.Name)
		h.put(t)
	}
	for _, p := range patterns {
		if !slices.ContainsFunc(names, p.Match) {
			return false, fault.Usage.Errorf("%s matches no table that the configuration selects", p)
		}
	}
	return added, nil
}

// PlanCopy returns the tables that are to be copied, and the SCN to copy them as of.
// Each one's history starts again, with the layout that it has at that SCN.
func (h *History) PlanCopy() (tables []*Table, at change.SCN, err error) {
	tables = slices.DeleteFunc(h.Tables(), func(t *Table) bool { return !t.Copying() })
	if len(tables) == 0 {
		return nil, 0, nil
	}
	patterns := h.Filter().Patterns
	before, err := h.catalog.Catalog(patterns)
	if err != nil {
		return nil, 0, err
	}
	if at, err = h.catalog.CurrentSCN(); err != nil {
		return nil, 0, err
	}
	entries, err := h.catalog.Catalog(patterns)
	if err != nil {
		return nil, 0, err
	}
	if !reflect.DeepEqual(before, entries) {
		return nil, 0, fault.Transient.Errorf("a table was altered as its copy was about to begin")
	}
	byObject := map[change.ObjectID]*oracle.Entry{}
	for _, e := range entries {
		byObject[e.Object] = e
	}
	for _, t := range tables {
		e := byObject[t.latest().Object]
		if e == nil {
			if e, err = h.catalog.Locate(t.latest().Object); err != nil {
				return nil, 0, err
			}
		}
		if e == nil {
			t.Status, t.Since = Dropped, at
			h.put(t)
			continue
		}
		t.restart(Version{at, e.Layout})
		t.Segments = e.Segments
		h.put(t)
		if err := unsupported(t, h.locale.Charset); err != nil {
			return nil, 0, fault.Stop.Wrap(err)
		}
	}
	return slices.DeleteFunc(tables, func(t *Table) bool { return !t.Copying() }), at, fault.Stop.Wrap(h.misspelt())
}

// restart replaces the table's history, but keeps its old names so that it stays selected after a rename.
func (t *Table) restart(v Version) {
	v.Version = t.latest().Version + 1
	t.Aliases = slices.DeleteFunc(t.names(), func(n change.Name) bool { return n == v.Name })
	t.Versions, t.views = []Version{v}, nil
}

// Mark records how far a table's copy has come.
func (h *History) Mark(t *Table, status Status, since change.SCN) {
	t.Status, t.Since, t.NeedsRepair, h.dirty[t] = status, since, false, true
}
