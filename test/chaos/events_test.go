package chaos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"redotap/internal/change"
	"redotap/internal/oraclesim"
	"redotap/sink/event/eventtest"
	"redotap/test/rig"
)

var lobColumns = []string{"IMG", "BODY"}

// without returns a row without the columns for which drop is true.
func without(row oraclesim.Row, drop func(column string) bool) oraclesim.Row {
	row = maps.Clone(row)
	maps.DeleteFunc(row, func(column string, _ oraclesim.Value) bool { return drop(column) })
	return row
}

func isLOB(column string) bool { return slices.Contains(lobColumns, column) }

// isExtra reports whether DDL added the column.
func isExtra(column string) bool { return column[0] == 'X' }

func xidOf(tx oraclesim.Transaction) change.XID {
	return change.XID{USN: tx.XID.USN, Slot: tx.XID.Slot, Seq: tx.XID.Sequence}
}

// checkEvents demands every transaction once, in commit order, with exactly its changes.
func (w *world) checkEvents(events []eventtest.Event) error {
	history, columns := w.history(), w.table("DOCS").Columns
	var reached oraclesim.SCN
	for len(events) > 0 {
		source := events[0].Source
		n := 1
		for n < len(events) && events[n].Source.XID == source.XID && events[n].Source.Index == int64(n+1) {
			n++
		}
		i := slices.IndexFunc(history, func(tx oraclesim.Transaction) bool {
			return xidOf(tx) == source.XID && change.SCN(tx.CommitSCN) == source.CommitSCN
		})
		if i < 0 {
			return fmt.Errorf("%s is repeated, or was never committed", events[0].Position())
		}
		// A commit that is written late can only be read late.
		tx := history[i]
		if tx.CommitSCN < reached && !tx.Late {
			return fmt.Errorf("%s comes after SCN %d", events[0].Position(), reached)
		}
		if err := w.checkTransaction(tx, events[:n], columns); err != nil {
			return fmt.Errorf("transaction %s at SCN %d: %w", source.XID, source.CommitSCN, err)
		}
		reached, history, events = max(reached, tx.CommitSCN), slices.Delete(history, i, i+1), events[n:]
	}
	if len(history) > 0 {
		return fmt.Errorf("transaction %s at SCN %d is lost, with %d others", xidOf(history[0]), history[0].CommitSCN, len(history)-1)
	}
	return nil
}

func (w *world) checkTransaction(tx oraclesim.Transaction, events []eventtest.Event, columns []oraclesim.Column) error {
	if tx.DDL != "" {
		if len(events) != 1 || events[0].Op != "t" || events[0].Table().String() != tx.DDLTable {
			return fmt.Errorf("want one truncate of %s", tx.DDLTable)
		}
		return nil
	}
	var got []oraclesim.Change
	for _, e := range events {
		op := map[string]oraclesim.Op{"c": oraclesim.Insert, "u": oraclesim.Update, "d": oraclesim.Delete}[e.Op]
		got = append(got, oraclesim.Change{
			Op: op, Table: e.Table().String(), RowID: string(e.Source.RowID), Before: rig.RowOf(e.Before, columns), After: rig.RowOf(e.After, columns),
		})
	}
	if want, got := outline(tx.Changes), outline(got); want != got || len(events) > len(tx.Changes) {
		return fmt.Errorf("got %d changes\n%s\nwant %d\n%s", len(events), got, len(tx.Changes), want)
	}
	for i, c := range got {
		if c.Table != "APP.DOCS" || c.After == nil {
			continue
		}
		// The last event of a row has its LOBs as committed, and an earlier one some version that the transaction gave them.
		versions := slices.DeleteFunc(slices.Clone(tx.Changes), func(v oraclesim.Change) bool { return v.RowID != c.RowID })
		last := !slices.ContainsFunc(got[i+1:], func(later oraclesim.Change) bool { return later.RowID == c.RowID })
		if events[i].Source.Later && (w.ddl || w.forgetful || w.config.Switches.FlashbackBlur > 0 || !last) {
			continue
		} else if last {
			versions = versions[len(versions)-1:]
		}
		for _, column := range lobColumns {
			value, present := c.After[column]
			if !present || !slices.ContainsFunc(versions, func(v oraclesim.Change) bool { return v.After != nil && v.After[column] == value }) {
				return fmt.Errorf("change %d has a wrong %s: got %s, want %s", i+1, column, rig.Describe(c.After), rig.Describe(versions[len(versions)-1].After))
			}
		}
	}
	return nil
}

// outline spells out changes without their LOBs. A LOB edit may be merged with the
// row's change before it, so such edits are left out.
func outline(changes []oraclesim.Change) string {
	var lines []string
	touched := map[string]bool{}
	for _, c := range changes {
		before, after := rig.Describe(without(c.Before, isLOB)), rig.Describe(without(c.After, isLOB))
		if c.Table != "APP.DOCS" || before != after || !touched[c.RowID] {
			lines = append(lines, fmt.Sprintf("  %s %s %s: %s -> %s", c.Op, c.Table, c.RowID, before, after))
		}
		touched[c.RowID] = true
	}
	return strings.Join(lines, "\n")
}

// rowSet is a table that changes are applied to. Rows are known by their first
// columns, because DDL adds others and changes ROWIDs, and keys can be in mid-shift.
type rowSet map[string][]oraclesim.Row

func identity(row oraclesim.Row) string {
	return rig.Describe(oraclesim.Row{"ID": row["ID"], "NAME": row["NAME"]})
}

func (s rowSet) apply(before, after oraclesim.Row) error {
	if id := identity(before); before != nil {
		if len(s[id]) == 0 {
			return errors.New("a change finds no row " + id)
		}
		s[id] = s[id][1:]
	}
	if id := identity(after); after != nil {
		s[id] = append(s[id], after)
	}
	return nil
}

func (s rowSet) rows() []oraclesim.Row { return slices.Concat(slices.Collect(maps.Values(s))...) }

// diff compares rows, leaving out some columns.
func diff(table string, want, got []oraclesim.Row, drop func(string) bool) error {
	project := func(rows []oraclesim.Row) (out []oraclesim.Row) {
		for _, row := range rows {
			out = append(out, without(row, drop))
		}
		return out
	}
	if d := rig.Diff(project(want), project(got)); d != "" {
		return fmt.Errorf("%s differs (+ only in the sink, - only in the source):\n%s", table, d)
	}
	return nil
}

// checkFolded demands that a consumer who applies the events ends with the source's rows.
func (w *world) checkFolded(events []eventtest.Event) error {
	for _, name := range captured {
		table, rows := w.table(name), rowSet{}
		for _, e := range events {
			if e.Source.Table != name {
				continue
			} else if e.Op == "t" {
				clear(rows)
			} else if err := rows.apply(rig.RowOf(e.Before, table.Columns), rig.RowOf(e.After, table.Columns)); err != nil {
				return fmt.Errorf("%s: %w", e.Position(), err)
			}
		}
		if err := diff(name, table.Rows, rows.rows(), isExtra); err != nil {
			return err
		}
	}
	return nil
}
