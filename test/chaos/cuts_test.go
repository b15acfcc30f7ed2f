//go:build servers

package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"redotap/internal/change"
	"redotap/internal/oraclesim"
	"redotap/logminer/ddl"
	"redotap/sink"
	"redotap/sink/mysql"
	"redotap/sink/sqlcore"
	"redotap/test/rig"
	"redotap/test/servers"
)

// The pipeline cuts small histories only between transactions, so here the
// simulator's truth goes straight to the sink, cut anywhere, even in mid-statement.
func TestCompactedBatchesLeaveMySQLEqualWhereverTheyAreCut(t *testing.T) {
	for seed := 1; seed <= 12; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			servers.Each(t, func(t *testing.T, db *servers.Database) {
				w := newWorld(t, seed, t.TempDir(), func(c *oraclesim.Config) { *c = oraclesim.Config{Switches: oraclesim.Switches{ReuseRowIDs: true}} })
				for w.ddl = false; w.serial < 400; {
					w.step()
				}
				w.quiesce()
				err := w.applyInPieces(db)
				for _, name := range captured {
					table := w.table(name)
					rows, readErr := rig.ReadMySQL(db, name, table.Columns)
					err = errors.Join(err, readErr, diff(name, table.Rows, rows, func(string) bool { return false }))
				}
				if err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func (w *world) applyInPieces(db *servers.Database) error {
	ctx := w.t.Context()
	to, err := mysql.Open(ctx, db.URL, sqlcore.Options{Pipeline: "cuts", Log: zap.NewNop()})
	if err != nil {
		return err
	}
	defer to.Close()
	if _, err := to.Lead(ctx); err != nil {
		return err
	}
	layouts := map[string]*change.Table{}
	for _, name := range captured {
		layouts["APP."+name] = w.layout(name)
		err = errors.Join(err, to.Prepare(ctx, []*change.Table{layouts["APP."+name]}))
	}
	batch, size := &sink.Batch{}, pick(w, 2, 10, 200)
	for _, tx := range w.history() {
		commit := &change.Commit{XID: xidOf(tx), SCN: change.SCN(tx.CommitSCN)}
		for i, c := range tx.Changes {
			t, op := layouts[c.Table], map[oraclesim.Op]change.Op{oraclesim.Insert: change.Insert, oraclesim.Update: change.Update, oraclesim.Delete: change.Delete}[c.Op]
			batch.Changes = append(batch.Changes, change.Change{
				Op: op, Table: t, Commit: commit, Index: int64(i + 1), RowID: change.RowID(c.RowID),
				Before: logged(t, c.Before, func(string) bool { return false }),
				After:  logged(t, c.After, func(lob string) bool { return op == change.Insert || slices.Contains(c.Assigned, lob) }),
			})
			if err == nil && w.oneIn(size) {
				if i < len(tx.Changes)-1 {
					batch.Split = commit
				}
				err, batch = to.Apply(ctx, batch), &sink.Batch{}
			}
		}
	}
	return errors.Join(err, to.Apply(ctx, batch))
}

func (w *world) layout(name string) *change.Table {
	table := w.table(name)
	t := &change.Table{Name: change.Name{Owner: "APP", Table: name}, Target: change.Name{Table: name}}
	for i, c := range table.Columns {
		column := ddl.Describe(c.Name, strings.Replace(c.Type, "VARCHAR2", "VARCHAR2(4000)", 1))
		column.ID = change.ColumnID(i + 1)
		if t.Columns = append(t.Columns, column); slices.Contains(table.Key, c.Name) {
			t.Key = append(t.Key, i)
		}
	}
	return t
}

// logged returns a row as redo gives it: with only the LOBs that were written.
func logged(t *change.Table, row oraclesim.Row, written func(lob string) bool) (image change.Row) {
	for i := 0; row != nil && i < len(t.Columns); i++ {
		switch c := &t.Columns[i]; {
		case !c.Logged() && !written(c.Name):
			image = append(image, change.Value{})
		case row[c.Name].Null:
			image = append(image, change.Value{State: change.Null})
		default:
			image = append(image, change.Of(row[c.Name].Text))
		}
	}
	return image
}
