package ddl

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"redotap/internal/casefile/casetest"
	"redotap/internal/change"
)

// checkLayout asserts what decoding relies on: names and ids are unique, each
// stored position is taken once, and the key is made of columns that are never NULL.
func checkLayout(t *testing.T, l Layout) {
	positions := slices.Clone(l.Unused)
	for i, c := range l.Columns {
		if l.Index(c.Name) != i || l.IndexOf(c.ID) != i || c.ID > l.LastID || slices.Contains(l.Omitted, c.Name) || c.Type == "" {
			t.Fatalf("column %d of %+v", i, l)
		}
		positions = append(positions, c.Stored)
	}
	slices.Sort(positions)
	for i, position := range positions {
		if position != i+1 || len(positions) != l.Width {
			t.Fatalf("positions of %+v", l)
		}
	}
	for k, i := range l.Key {
		if !l.Columns[i].NotNull || slices.Index(l.Key, i) != k {
			t.Fatalf("key of %+v", l)
		}
	}
}

func keyIDs(l Layout) (ids []change.ColumnID) {
	for _, i := range l.Key {
		ids = append(ids, l.Columns[i].ID)
	}
	return ids
}

func FuzzStatement(f *testing.F) {
	for _, c := range casetest.All(f) {
		for _, r := range c.Rows {
			if r.Code == 5 {
				f.Add(orders, r.SQL)
			}
		}
	}
	for _, c := range kinds {
		f.Add(orders, c.sql)
	}
	for _, rest := range slices.Sorted(maps.Keys(creations)) {
		f.Add("create table t "+rest, "alter table t add (z int) drop column b")
	}
	for _, clause := range slices.Concat(harmless, slices.Sorted(maps.Keys(alterations)), slices.Sorted(maps.Keys(refusals))) {
		f.Add(orders, "alter table t "+clause)
	}
	for _, definition := range slices.Concat(slices.Sorted(maps.Keys(defaults)), slices.Sorted(maps.Keys(declarations))) {
		f.Add(orders, "alter table t add a "+definition)
	}
	f.Fuzz(func(t *testing.T, create, alter string) {
		if c := Describe("C", alter); c.Type == "" || c.Name != "C" {
			t.Fatalf("described as %+v", c)
		}
		first, second := Parse(create), Parse(alter)
		before, err := first.Created()
		if err != nil {
			return
		}
		checkLayout(t, before)
		after, fills, err := second.Altered(before)
		if again, _ := first.Created(); !reflect.DeepEqual(before, again) {
			t.Fatalf("the old layout became %+v", before)
		}
		if err != nil {
			return
		}
		if checkLayout(t, after); !slices.Equal(keyIDs(before), keyIDs(after)) {
			t.Fatalf("the key changed: %+v", after)
		}
		for _, c := range after.Columns {
			if i := before.IndexOf(c.ID); i >= 0 && before.Columns[i].Type != c.Type {
				t.Fatalf("the type of %s changed", c.Name)
			}
		}
		for id, fill := range fills {
			if id <= before.LastID || !fill.Present() {
				t.Fatalf("column %d is filled with %+v", id, fill)
			}
		}
	})
}
