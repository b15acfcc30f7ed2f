package schema

import (
	"cmp"
	"reflect"
	"slices"

	"redotap/config"
	"redotap/internal/change"
	"redotap/internal/fault"
	"redotap/internal/oracle"
)

// RequestCopy marks the selected tables that match the patterns to be copied afresh.
func (h *History) RequestCopy(patterns []change.Pattern) error {
	entries, err := h.catalog.Catalog(patterns)
	if err != nil {
		return err
	}
	var names []change.Name
	for _, e := range entries {
		t, byID := h.find(e.Object, e.Name)
		if !byID && !h.selected.has(e.Name) {
			continue
		}
		if old := t; !byID {
			t, h.Added = &Table{Versions: []Version{{Layout: e.Layout}}}, true
			if old != nil { // it takes over the target of the table that had its name
				t.Versions = slices.Clone(old.Versions)
				t.latest().Object = e.Object
				h.remove(old)
			}
		}
		t.Status, names = Recopy, append(names, e.Name)
		h.put(t)
	}
	for _, p := range patterns {
		if !slices.ContainsFunc(names, p.Match) {
			return fault.Usage.Errorf("%s matches no table that the configuration selects", p)
		}
	}
	return nil
}

// Copy is a table to be copied.
type Copy struct {
	*Table
	// Alteration leads from the layout that its target was given last, if that is another one.
	Alteration *change.Alteration
}

// Was returns the layout that the target was given last.
func (c Copy) Was() *change.Table {
	if c.Alteration != nil {
		return c.Alteration.From
	}
	return c.Layout()
}

// PlanCopy returns the tables that are to be copied, and the SCN to copy them as of.
// Each one gets the layout that it has at that SCN, whatever DDL was not read yet.
func (h *History) PlanCopy() (copies []Copy, at change.SCN, err error) {
	tables := slices.DeleteFunc(h.Tables(), func(t *Table) bool { return !t.Copying() })
	if len(tables) == 0 {
		return nil, 0, nil
	}
	before, err := h.entries(tables)
	if err != nil {
		return nil, 0, err
	}
	if at, err = h.catalog.CurrentSCN(); err != nil {
		return nil, 0, err
	}
	entries, err := h.entries(tables)
	if err != nil {
		return nil, 0, err
	}
	if !reflect.DeepEqual(before, entries) {
		return nil, 0, fault.Transient.Errorf("a table was altered as its copy was about to begin")
	}
	for _, t := range tables {
		e := entries[t.latest().Object]
		if e == nil {
			t.Status, t.Since = Dropped, at
			h.put(t)
			continue
		}
		alteration, err := h.reread(t, e, at)
		if err = cmp.Or(err, fault.Stop.Wrap(unsupported(t, h.locale.Charset))); err != nil {
			return nil, 0, err
		}
		copies = append(copies, Copy{t, alteration})
	}
	return copies, at, nil
}

// entries reads tables from the catalog, under whatever names they have now.
func (h *History) entries(tables []*Table) (map[change.ObjectID]*oracle.Entry, error) {
	all, err := h.catalog.Catalog(h.Filter().Patterns)
	byObject := map[change.ObjectID]*oracle.Entry{}
	for _, e := range all {
		byObject[e.Object] = e
	}
	wanted := map[change.ObjectID]*oracle.Entry{}
	for _, t := range tables {
		id := t.latest().Object
		if wanted[id] = byObject[id]; err == nil && wanted[id] == nil {
			wanted[id], err = h.catalog.Locate(id)
		}
	}
	return wanted, err
}

// reread gives a table its layout in the catalog, and returns what that alters, if anything.
func (h *History) reread(t *Table, e *oracle.Entry, at change.SCN) (*change.Alteration, error) {
	old, was, o := *t.latest(), *t.Layout(), h.options(t)
	v := Version{From: at, Read: true, Layout: e.Layout}
	v.Version, v.LastID = old.Version, old.LastID
	v.Columns = slices.Clone(v.Columns)
	for i := range v.Columns { // a column keeps its id, and so its options
		c := &v.Columns[i]
		if same := old.Index(c.Name); same >= 0 && old.Columns[same].Type == c.Type {
			c.ID = old.Columns[same].ID
		} else {
			v.LastID++
			c.ID = v.LastID
		}
	}
	same := reflect.DeepEqual(v.Layout, old.Layout)
	if t.Segments = e.Segments; same && t.Joined == 0 { // the old one never served
		t.Versions, t.views = t.Versions[:len(t.Versions)-1], t.views[:len(t.views)-1]
	} else {
		v.Version++
	}
	t.Versions = append(t.Versions, v)
	if h.put(t); same {
		return nil, nil
	}
	fresh := slices.IndexFunc(t.Layout().Columns, func(c change.Column) bool { return c.ID > old.LastID })
	for _, id := range t.ids(o.ExcludeColumns...) {
		if i := old.IndexOf(id); i >= 0 && v.IndexOf(id) < 0 && fresh >= 0 {
			return nil, fault.Usage.Errorf("%s: the excluded column %s is gone, and may be the new column %s. In exclude_columns, "+
				"replace it with its new name, or take it out if it was dropped", t.Name(), old.Columns[i].Name, t.Layout().Columns[fresh].Name)
		}
	}
	now := t.Layout()
	sameKey := slices.EqualFunc(was.Key, now.Key, func(a, b int) bool { return was.Columns[a].ID == now.Columns[b].ID })
	retyped := slices.ContainsFunc(now.Columns, func(c change.Column) bool { return was.Index(c.Name) >= 0 && was.IndexOf(c.ID) < 0 })
	if o.OnDropColumn != config.Apply && t.Status != Uncopied {
		kept := slices.DeleteFunc(slices.Clone(was.Columns), func(c change.Column) bool { return v.Index(c.Name) < 0 })
		was.Columns, was.Key = kept, nil
	}
	return &change.Alteration{From: &was, Recreate: !sameKey || retyped}, nil
}

// Mark records how far a table's copy has come.
func (h *History) Mark(t *Table, status Status, since change.SCN) {
	if t.Status, t.Since, t.NeedsRepair, h.dirty[t] = status, since, false, true; status == Streaming {
		t.Joined = cmp.Or(t.Joined, since)
	}
}
