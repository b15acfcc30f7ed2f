package sink

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redotap/internal/change"
)

// script reads changes to a table (ID, NAME, IMG), separated by ";". Each is a
// ROWID, a before image and an after image, with "-" for none; "?" is an
// Unavailable value, the ROWID "put" makes a Put, and "commit" ends a transaction.
func script(keyed bool, text string) *Run {
	table := &change.Table{Columns: []change.Column{{Type: change.Number}, {Type: change.Varchar}, {Type: change.Blob}}}
	if keyed {
		table.Key = []int{0}
	}
	run, commit := &Run{Table: table}, &change.Commit{SCN: 1}
	for i, line := range strings.Split(text, ";") {
		words := strings.Fields(line)
		if words[0] == "commit" {
			commit = &change.Commit{SCN: commit.SCN + 1}
			continue
		}
		c := &change.Change{Op: change.Update, Table: table, Commit: commit, Index: int64(i + 1), Before: image(words[1]), After: image(words[2])}
		switch c.RowID = change.RowID(strings.Trim(words[0], "-")); {
		case c.RowID == "put":
			c.Op = change.Put
		case c.Before == nil:
			c.Op = change.Insert
		case c.After == nil:
			c.Op = change.Delete
		}
		run.Changes = append(run.Changes, c)
	}
	return run
}

func image(text string) (row change.Row) {
	for _, letter := range strings.Trim(text, "-") {
		if row = append(row, change.Value{}); letter != '?' {
			row[len(row)-1] = change.Of(string(letter))
		}
	}
	return row
}

func show(rows []*Net) string {
	text := func(row change.Row) (text string) {
		if row == nil {
			return "-"
		}
		for _, v := range row {
			text += (v.Data + "?")[:1]
		}
		return text
	}
	var all []string
	for _, n := range rows {
		all = append(all, text(n.Origin)+">"+text(n.Row))
	}
	return strings.Join(all, " ")
}

func TestCompactionGivesTheNetEffect(t *testing.T) {
	for name, c := range map[string]struct{ changes, want string }{
		"insert and update":            {"A - 1ax; A 1a? 1b?", "->1bx"},
		"columns merge":                {"A 1?? 1?y; A 1a? 1b?", "1??>1by"},
		"insert and delete":            {"A - 1ax; A 1a? -", ""},
		"delete and insert":            {"A 1a? -; A - 1by", "1a?>- ->1by"},
		"key chain":                    {"A 1a? 2a?; A 2a? 3a?", "1a?>3a?"},
		"shift, by ROWID":              {"A 1a? 2a?; B 2a? 3a?", "1a?>2a? 2a?>3a?"},
		"shift, by before image":       {"- 1a? 2a?; - 2b? 3b?", "1a?>2a? 2b?>3b?"},
		"swap":                         {"A 1a? 2a?; B 2a? 1a?", "1a?>2a? 2a?>1a?"},
		"row moved between commits":    {"A 1a? 2a?; commit; B 2a? 2b?", "1a?>2b?"},
		"committed insert replaces":    {"A - 1ax; commit; A 1a? 2a?", "->2ax 1a?>-"},
		"put replaces":                 {"A 1a? 2a?; put - 2by", "1a?>- ->2by"},
		"repeated insert":              {"A - 1ax; commit; B - 1by", "->1by"},
		"update of a deleted row":      {"A 1a? -; A 1a? 1b?", "1a?>- ->1b?"},
		"keyless, same ROWID":          {"A - 1ax; B - 1ay; A 1a? -", "->1ay"},
		"keyless, uncertain, in order": {"A - 1ax; - 1a? 1b?; A 1a? 1c?", "->1ax 1a?>1b? 1a?>1c?"},
	} {
		t.Run(name, func(t *testing.T) {
			keyed := !strings.HasPrefix(name, "keyless")
			run := script(keyed, c.changes)
			effect := run.Compact()
			if got := show(effect.Rows); got != c.want || effect.Crowded || effect.Doubts != nil {
				t.Errorf("got %q (%+v), want %q", got, effect, c.want)
			}
			if diff := cmp.Diff(script(keyed, c.changes).Changes, run.Changes); diff != "" {
				t.Errorf("the batch was modified:\n%s", diff)
			}
		})
	}
}

func TestOnlyTheTargetCanTellAChainFromAShiftWithoutRowIDs(t *testing.T) {
	run := script(true, "- 1?? 2??; - 2?? 3??")
	if doubts := run.Compact().Doubts; len(doubts) != 1 || doubts[0][0].Data != "2" {
		t.Fatalf("doubts are %v", doubts)
	}
	for stored, want := range map[bool]string{true: "1??>2?? 2??>3??", false: "1??>3??"} {
		run.Stored = map[change.Key]bool{"2": stored}
		if effect := run.Compact(); show(effect.Rows) != want || effect.Doubts != nil {
			t.Errorf("with key 2 stored %v: got %q, want %q", stored, show(effect.Rows), want)
		}
	}
}

func TestOpenRunLeavesRowsSharingAKey(t *testing.T) {
	run := script(true, "B 2b? 2c?; A 1a? 2a?")
	run.Open = true
	if effect := run.Compact(); !effect.Crowded || show(effect.Rows) != "2b?>2c? 1a?>2a?" {
		t.Errorf("got %q, crowded %v", show(effect.Rows), effect.Crowded)
	}
}

func TestParkedRowIsToldFromTheOccupant(t *testing.T) {
	run := script(true, "B 2a? 3a?; A 2a? 2b?")
	run.Parked, run.ParkedBy = []Parked{{Slot: 7, RowID: "A", Image: image("2a?")}}, run.Changes[0].Commit
	if rows := run.Compact().Rows; show(rows) != "2a?>2b? 2a?>3a?" || rows[0].Slot != 7 || rows[1].Slot != 0 {
		t.Errorf("got %q", show(rows))
	}
}

func TestBringerIsTheChangeThatFirstHadTheValue(t *testing.T) {
	n := script(true, "A - 1ax; A 1a? 1b?; A 1b? 1?y; A 1b? 1b?").Compact().Rows[0]
	if got := fmt.Sprint(n.Bringer(0).Index, n.Bringer(1).Index, n.Bringer(2).Index); got != "1 2 3" {
		t.Errorf("got %s", got)
	}
}
