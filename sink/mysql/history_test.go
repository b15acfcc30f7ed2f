//go:build servers

package mysql

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"redotap/internal/change"
	"redotap/sink"
)

// oracle models a source table T(ID, PART, U, V, DOC) and the redo it writes.
// (ID, PART) is the key, if there is one, and U is unique.
type oracle struct {
	*rapid.T
	table *change.Table
	rows  []*modelRow
	// rowIDs is the percentage of changes that have one; with sparse, images have only
	// the key and the changed columns.
	rowIDs int
	sparse bool

	commit *change.Commit
	redo   []change.Change
	// truth has the table's rows after each commit, by the length of redo then.
	truth map[int][]string
	docs  int
}

type modelRow struct {
	id     change.RowID
	values []string
}

const (
	colID = iota
	colPart
	colU
	colV
	colDoc
)

func (o *oracle) pick(label string, n int) int { return rapid.IntRange(0, n-1).Draw(o.T, label) }

func (o *oracle) keyed() bool { return len(o.table.Key) > 0 }

func (o *oracle) doc() string {
	o.docs++
	docs := []string{"doc" + strconv.Itoa(o.docs), "doc'\\" + strconv.Itoa(o.docs), "NULL"}
	if o.table.Columns[colDoc].Type.Large() {
		docs = append(docs, "")
	}
	return docs[o.pick("doc", len(docs))]
}

// freeRowID reuses the address of a deleted row.
func (o *oracle) freeRowID() change.RowID {
	for i := 0; ; i++ {
		id := change.RowID("R" + strconv.Itoa(i))
		if !slices.ContainsFunc(o.rows, func(r *modelRow) bool { return r.id == id }) {
			return id
		}
	}
}

func (o *oracle) log(id change.RowID, before, after []string) {
	c := change.Change{Op: change.Update, Table: o.table, Commit: o.commit, Index: int64(len(o.redo) + 1)}
	if o.pick("rowid", 100) < o.rowIDs {
		c.RowID = id
	}
	if before == nil {
		c.Op, c.After = change.Insert, row(after...)
		o.redo = append(o.redo, c)
		return
	}
	if c.Before = row(before...); after == nil {
		c.Op = change.Delete
	} else {
		c.After = row(after...)
	}
	for i := colU; i <= colDoc; i++ {
		logged, same := o.table.Columns[i].Logged(), after == nil || before[i] == after[i]
		if !logged || same && o.sparse {
			c.Before[i] = change.Value{}
		}
		if after != nil && same && (!logged || o.sparse) {
			c.After[i] = change.Value{}
		}
	}
	o.redo = append(o.redo, c)
}

// statement changes several rows in any order. Like Oracle, it checks the
// constraints only at its end, and is undone if they fail.
func (o *oracle) statement() {
	saved, logged := slices.Clone(o.rows), len(o.redo)
	some := rapid.Permutation(o.rows).Draw(o.T, "order")
	some = some[:len(some)-o.pick("spared", len(some)+1)]
	kind, step := o.pick("kind", 8), o.pick("step", 5)-2
	add := func() {
		u := []string{"NULL", strconv.Itoa(o.pick("u", 12))}[min(o.pick("unique", 4), 1)]
		r := &modelRow{o.freeRowID(), []string{strconv.Itoa(o.pick("id", 8)), []string{"a", "A", "a "}[o.pick("part", 9)/4], u, "0", o.doc()}}
		if !o.keyed() {
			r.values[colID], r.values[colPart], r.values[colU] = strconv.Itoa(o.pick("id", 2)), "a", "NULL"
		}
		o.rows = append(o.rows, r)
		o.log(r.id, nil, r.values)
	}
	if kind == 0 || len(o.rows) < 3 {
		add()
		some = nil
	}
	for i, r := range some {
		after, neighbour := slices.Clone(r.values), some[(i+1)%len(some)].values
		id, _ := strconv.Atoi(after[colID])
		switch kind {
		case 1:
			after = nil
		case 2:
			after[colID] = strconv.Itoa(id + step)
		case 3:
			after[colID], after[colPart] = neighbour[colID], neighbour[colPart]
		case 4:
			after[colU] = neighbour[colU]
		case 5:
			after[colV] = strconv.Itoa(o.pick("v", 2))
		case 6:
			after[colDoc] = o.doc()
		case 7: // a MERGE, whose insert may take a key that is about to be given up
			if i == 0 {
				add()
			}
			after[colID], after[colU] = strconv.Itoa(id+10), "NULL"
		}
		if after != nil && o.pick("doc too", 5) == 4 {
			after[colDoc] = o.doc()
		}
		o.log(r.id, r.values, after)
		if at := slices.Index(o.rows, r); after == nil {
			o.rows = slices.Delete(o.rows, at, at+1)
			break
		} else {
			o.rows[at] = &modelRow{r.id, after}
		}
	}
	seen := map[string]bool{}
	for _, r := range o.rows {
		key, u := r.values[colID]+"|"+r.values[colPart], r.values[colU]
		if o.keyed() && (seen[key] || u != "NULL" && seen[u]) {
			o.rows, o.redo = saved, o.redo[:logged]
			return
		}
		seen[key], seen[u] = true, true
	}
}

func (o *oracle) transaction(scn change.SCN) {
	o.commit = &change.Commit{SCN: scn, XID: change.XID{Seq: uint32(scn)}}
	for range 1 + o.pick("statements", 6) {
		o.statement()
	}
	lines := []string{}
	for _, r := range o.rows {
		lines = append(lines, strings.Join(r.values, "|"))
	}
	o.truth[len(o.redo)] = lines
	// Nothing could tell keyless twins apart once they have moved.
	if len(o.rows) > 1 && (o.keyed() || sink.Interchangeable(o.table)) && o.pick("move", 3) == 2 {
		o.rows[0].id, o.rows[1].id = o.rows[1].id, o.rows[0].id
	}
}

func TestAnyHistoryCutAnywhereLeavesTheTargetEqual(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			t.Fatal(err)
		}
	}
	columns := func(part int, doc change.Column) []change.Column {
		return []change.Column{integer("ID"), text("PART", part), integer("U"), integer("V"), doc}
	}
	for name, target := range map[string]struct {
		table *change.Table
		alter string
	}{
		"created":         {table: table(2, columns(5, blob("DOC"))...)},
		"no LOB":          {table: table(2, columns(5, text("DOC", 20))...)},
		"unique":          {table(2, columns(5, blob("DOC"))...), "ADD UNIQUE (U), ADD OWN BIGINT NOT NULL AUTO_INCREMENT UNIQUE"},
		"long key":        {table: table(2, columns(4000, blob("DOC"))...)},
		"keyless":         {table: table(0, columns(5, text("DOC", 20))...)},
		"keyless and LOB": {table: table(0, columns(5, blob("DOC"))...)},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(r *rig) {
				r.must(r.prepare(target.table))
				if target.alter != "" {
					r.exec("ALTER TABLE T " + target.alter)
				}
				rapid.Check(r.TB, func(t *rapid.T) { checkHistory(t, r, target.table) })
			})
		})
	}
}

func checkHistory(t *rapid.T, r *rig, layout *change.Table) {
	r.restart()
	if r.exec("DELETE FROM T"); r.query("SELECT MAX(split_scn) FROM _redotap_checkpoint")[0] != "NULL" {
		r.apply(change.Change{Op: change.Truncate, Table: layout}) // a failed case may have left rows parked
	}
	o := &oracle{T: t, table: layout, truth: map[int][]string{}, rowIDs: 100}
	o.sparse = o.keyed() && o.pick("sparse", 2) == 1
	if o.keyed() || sink.Interchangeable(layout) {
		o.rowIDs = []int{100, 60, 0}[o.pick("rowids", 3)]
	}
	for range 2 + o.pick("transactions", 8) {
		r.scn++
		o.transaction(r.scn)
	}
	longest := []int{30, 6, 2}[o.pick("batch size", 3)]
	var shown []string
	for done, durable := 0, 0; done < len(o.redo); {
		end := min(done+1+o.pick("cut", longest), len(o.redo))
		batch := &sink.Batch{Changes: o.redo[done:end]}
		want, committed := o.truth[end]
		if !committed {
			batch.Split, batch.More = o.redo[end-1].Commit, o.pick("more", 3) > 0
		}
		for _, c := range batch.Changes {
			t.Log(c.Commit.SCN, c.Op, c.RowID, show(c.Before), show(c.After))
		}
		t.Log("cut; more:", batch.More)
		if err := r.Apply(r.Context(), batch); err != nil {
			t.Fatal(err)
		}
		got := r.query("SELECT ID, PART, U, V, DOC FROM T")
		if batch.More {
			want = shown
		} else {
			durable, shown = end, got
		}
		if diff := differ(want, got); diff != "" && (committed || batch.More) {
			t.Fatalf("(-want +got):\n%s", diff)
		}
		if done = end; o.pick("restart", 20) == 7 {
			t.Log("restart")
			r.restart()
			done = durable
		}
	}
}

func show(image change.Row) string {
	var values []string
	for _, v := range image {
		values = append(values, []string{"?", "NULL", "''", v.Data}[v.State])
	}
	return fmt.Sprintf("%q", values)
}
