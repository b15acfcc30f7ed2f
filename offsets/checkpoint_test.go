package offsets

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"redotap/internal/change"
	"redotap/internal/fault"
)

// Commits reach two threads' logs out of SCN order and share SCNs, and passes end anywhere.
func TestCursorHandlesEachCommitOnce(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		cursor, handled := StartAt(10), map[Commit]int{}
		var disk []Commit
		now := change.SCN(10)
		pass := func(end change.SCN, budget int) {
			rows := slices.DeleteFunc(slices.Clone(disk), func(c Commit) bool { return c.SCN > end })
			slices.SortStableFunc(rows, func(a, b Commit) int { return cmp.Compare(a.SCN, b.SCN) })
			for _, c := range rows {
				if cursor.Covers(c) {
					continue
				} else if budget--; budget < 0 {
					return
				}
				handled[c]++
				cursor.Add(c)
			}
			cursor.Advance(end)
		}
		for i := range 60 {
			now += change.SCN(r.IntN(2))
			late := change.SCN(r.IntN(2) * r.IntN(6))
			disk = append(disk, Commit{max(10, now-late), change.UndoSlot(i), Address{Thread: 1 + r.Uint32N(2), Sequence: 1, Block: uint32(i)}})
			if r.IntN(4) == 0 {
				pass(max(cursor.Latest(), now-change.SCN(r.IntN(3))), r.IntN(6))
			}
		}
		pass(now, len(disk))
		for _, c := range disk {
			if handled[c] != 1 {
				t.Fatalf("seed %d: %+v was handled %d times", seed, c, handled[c])
			}
		}
	}
}

// Users' sinks hold this text, so it must open in every later release.
const format1 = `{"version":1,"data":{"database":{"dbid":7,"resetlogs":1,"pdb":"PDB1"},"cursor":{"floor":10,"through":18446744073709551000,` +
	`"marks":[{"thread":1,"sequence":2,"block":3,"byte":4}],"extra":[{"scn":99,"slot":65537,"address":{"thread":2,"sequence":5,"block":6,"byte":7}}],"guard":90},` +
	`"open":[{"xid":"10.19.648","start":20,"started":true,"pending":true,"from":40,"next":41,"saved":[{"file":"tx1-1","size":5,"crc":6}],"undoing":true,"done":10000}]}}`

func TestFormat1OpensWhole(t *testing.T) {
	records := Records{CheckpointRecord: []byte(format1)}
	var c Checkpoint
	if found, err := Get(records, CheckpointRecord, &c); !found || err != nil {
		t.Fatal(found, err)
	}
	if err := Put(records, CheckpointRecord, c); err != nil || string(records[CheckpointRecord]) != format1 || c.OldestNeeded() != 40 {
		t.Errorf("got %s, %v", records[CheckpointRecord], err)
	}
}

func TestNewerOrDamagedStateIsAStop(t *testing.T) {
	for text, want := range map[string]string{`{"version":2,"data":{}}`: "newer redotap", `{"version":1,"da`: "damaged", `{}`: "damaged"} {
		_, err := Get(Records{"r": json.RawMessage(text)}, "r", new(Checkpoint))
		if fault.KindOf(err) != fault.Stop || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
