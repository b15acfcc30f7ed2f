//go:build servers

package mysql

import (
	"strconv"
	"testing"

	"redotap/internal/change"
	"redotap/sink"
)

// alter applies DDL twice, each time in a new term, as after a crash before the checkpoint.
func (r *rig) alter(from, to *change.Table, fill map[change.ColumnID]change.Value) {
	r.Helper()
	for range 2 {
		r.restart()
		r.apply(change.Change{Op: change.Alter, Table: to, Alteration: &change.Alteration{From: from, Fill: fill}})
	}
}

func withID(id change.ColumnID, c change.Column) change.Column {
	c.ID = id
	return c
}

func required(c change.Column) change.Column {
	c.NotNull = true
	return c
}

func TestDDLReachesTheTargetAndMayBeRepeated(t *testing.T) {
	for _, keys := range []int{1, 0} {
		t.Run(strconv.Itoa(keys)+" key columns", func(t *testing.T) {
			onBoth(t, func(r *rig) {
				r.user(ordinaryPrivileges)
				var now *change.Table
				step := func(fill map[change.ColumnID]change.Value, columns ...change.Column) {
					r.Helper()
					next := table(keys, columns...)
					r.alter(now, next, fill)
					now = next
				}
				id, name := integer("ID"), text("NAME", 5)
				step(nil, id, name)
				r.apply(insert(now, "", "1", "a"))

				at := withID(3, required(change.Column{Name: "AT", Type: change.Timestamp, Scale: 6}))
				doc := withID(4, required(change.Column{Name: "DOC", Type: change.Clob}))
				step(map[change.ColumnID]change.Value{3: change.Of("2024-01-02T03:04:05.5"), 4: change.Of("it's")}, id, name, at, doc)
				r.expect("SELECT * FROM T", "1|a|2024-01-02 03:04:05.500000|it's")

				id.Precision, name.Length, at.Scale, at.NotNull = 20, 4000, 9, false
				step(nil, id, name, at, doc)
				r.apply(insert(now, "", "12345678901234567890", "longer", "NULL", "x"))
				r.expect("SELECT * FROM T", "1|a|2024-01-02T03:04:05.5|it's", "12345678901234567890|longer|NULL|x")

				name.Name = "TITLE"
				step(nil, id, name, at, doc)
				step(nil, id, name, doc, withID(5, integer("title")))
				r.apply(update(now, "", row("1", "a", "?", "NULL"), row("1", "a", "?", "7")))
				step(nil, id, doc, withID(5, integer("title")))
				r.expect("SELECT DOC, title FROM T", "it's|7", "x|NULL")

				renamed := table(keys, now.Columns...)
				renamed.Target.Table = "U"
				r.alter(now, renamed, nil)
				r.expect("SELECT COUNT(*) FROM U", "2")
				r.restart()
				r.apply(change.Change{Op: change.Truncate, Table: renamed})
				r.expect("SELECT COUNT(*) FROM U", "0")
				r.expect("SHOW TABLES", "U", "_redotap_checkpoint")
			})
		})
	}
}

func TestTableMayOutgrowItsRowAndItsKey(t *testing.T) {
	onBoth(t, func(r *rig) {
		columns := []change.Column{text("K", 100), text("A", 4000), text("B", 4000), text("C", 4000)}
		from := table(1, columns...)
		r.apply(insert(from, "", "k", "a", "b", "c"))
		columns[0].Length = 2000
		to := table(1, append(columns, text("D", 4000))...)
		r.alter(from, to, map[change.ColumnID]change.Value{5: change.Of("d")})
		r.apply(insert(to, "", "l", "a", "b", "c", "e"))
		r.expect("SELECT * FROM T", "k|a|b|c|d", "l|a|b|c|e")
	})
}

func TestSchemaGivesTablesThatPrepareAccepts(t *testing.T) {
	onBoth(t, func(r *rig) {
		statements, err := Schema(r.Context(), r.url, []*change.Table{images()})
		r.must(err)
		r.expect("SHOW TABLES", "_redotap_checkpoint")
		r.exec(statements...)
		r.must(r.prepare(images()))
		if r.logs.Len() > 0 {
			r.Fatal(r.logs.All())
		}
	})
}

func TestParkedRowsLandBeforeTheirTableIsAltered(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := images()
		r.apply(insert(T, "A", "1", "a", "x"), insert(T, "B", "2", "b", "y"))
		r.exec("ALTER TABLE T ADD UNIQUE (NAME)")
		r.restart()
		swap := r.batch(update(T, "A", row("1", "a", "?"), row("1", "b", "?")), update(T, "B", row("2", "b", "?"), row("2", "a", "?")))
		for i := range swap.Changes {
			r.must(r.Apply(r.Context(), &sink.Batch{Changes: swap.Changes[i : i+1], Split: swap.Changes[i].Commit}))
		}
		r.alter(T, table(1, integer("ID"), text("TITLE", 20), blob("IMG")), nil)
		r.expect("SELECT ID, TITLE, IMG FROM T", "1|b|x", "2|a|y")
	})
}
