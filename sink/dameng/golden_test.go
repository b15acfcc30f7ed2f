package dameng_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redotap/internal/change"
	"redotap/internal/dmsim"
	"redotap/sink"
	"redotap/sink/dameng"
	"redotap/sink/event/eventtest"
	"redotap/test/conformance"
)

var rewrite = flag.Bool("update", false, "rewrite the golden files")

func (r *rig) golden(name, got string) {
	r.Helper()
	path := filepath.Join("testdata", name+".sql")
	if *rewrite {
		r.Must(os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	if r.Must(err); string(want) != got {
		r.Errorf("%s (-want +got; -update rewrites it):\n%s", path, cmp.Diff(string(want), got))
	}
}

// record compares the statements that op is the first to send, each with its arguments.
func (r *rig) record(seen map[string]bool, name string, op func()) {
	r.Helper()
	var script strings.Builder
	r.server.Intercept(func(c dmsim.Call) dmsim.Fault {
		shape := c.SQL
		if before, _, catalog := strings.Cut(shape, " IN ('"); catalog {
			shape = before
		}
		if seen[shape] {
			return dmsim.None
		}
		seen[shape] = true
		fmt.Fprintf(&script, "%s;\n", c.SQL)
		for _, arguments := range c.Rows {
			if len(arguments) > 0 {
				fmt.Fprintf(&script, "  -- %s\n", describe(arguments))
			}
		}
		return dmsim.None
	})
	op()
	r.server.Intercept(nil)
	r.golden(name, script.String())
}

func describe(arguments []any) string {
	shown := make([]string, len(arguments))
	for i, argument := range arguments {
		switch a := argument.(type) {
		case string:
			shown[i] = fmt.Sprintf("%.60q", a)
		case []byte:
			shown[i] = fmt.Sprintf("%d bytes", len(a))
		default:
			shown[i] = fmt.Sprint(a)
		}
	}
	return strings.Join(shown, ", ")
}

func TestGoldenSQL(t *testing.T) {
	on(t, dmsim.Settings{}, func(r *rig) {
		types, usual, _, nulls := eventtest.SampleTable()
		types = named("TYPES", types)
		for i := range types.Columns {
			types.Columns[i].Length = 30
		}
		T, log := images(), named("LOG", table(0, text("NAME", 9), change.Column{Name: "AT", Type: change.TimestampTZ}, blob("IMG")))
		log.Target.Owner = "OTHER"
		statements, err := dameng.Schema(r.Context(), r.server.URL(), []*change.Table{types, T, log})
		r.Must(err)
		r.golden("schema", strings.Join(statements, ";\n")+";\n")
		r.exec(statements...)

		seen := map[string]bool{}
		r.record(seen, "lead", r.Restart)
		r.record(seen, "rows", func() {
			const at = "2024-01-02T03:04:05+08:00"
			r.Apply(change.Change{Op: change.Put, Table: types, After: usual}, change.Change{Op: change.Put, Table: types, After: nulls})
			r.Apply(insert(T, "A", "1", "a", "x"), insert(T, "B", "2", "NULL", "y"), insert(T, "C", "3", "c", ""), insert(log, "L", "a", at, "x"))
			r.Apply(rename(T, "1", "b"), rename(T, "2", "c"), remove(T, "", "3", "?", "?"), update(log, "", row("a", at, "?"), row("NULL", at, "?")))
			r.Apply(remove(log, "L", "NULL", at, "?"))
		})
		r.record(seen, "stage", func() {
			swap := r.Commit(insert(T, "D", "4", "d", "z"),
				update(T, "A", row("1", "?", "?"), row("2", "?", "?")), update(T, "B", row("2", "?", "?"), row("1", "?", "?")))
			for i := range swap {
				r.Must(r.Send(&sink.Batch{Changes: swap[i : i+1], Split: swap[i].Commit, More: true}))
			}
			r.Apply()
		})
		r.record(seen, "ddl", func() {
			next := named("U", table(1, integer("ID"), change.Column{Name: "TITLE", Type: change.Varchar, Length: 30, NotNull: true},
				change.Column{ID: 4, Name: "AT", Type: change.Date}))
			r.Apply(conformance.Alter(T, next, map[change.ColumnID]change.Value{4: change.Of("2024-01-02T03:04:05")}))
			r.Apply(change.Change{Op: change.Truncate, Table: next})
		})
	})
}
