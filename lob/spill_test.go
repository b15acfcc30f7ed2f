package lob

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"redotap/internal/change"
	"redotap/internal/fault"
)

func TestLargeValueMovesToAFileWithNoName(t *testing.T) {
	dir := t.TempDir()
	for _, size := range []int{0, InMemory, InMemory + 1} {
		b, want := Buffer{Dir: Dir(dir)}, strings.Repeat("x", size)
		if err := b.Append(want); err != nil {
			t.Fatal(err)
		}
		v, _ := b.Value()
		got, err := v.Load()
		if names, _ := os.ReadDir(dir); err != nil || got != want || (v.File != nil) != (size > InMemory) || len(names) > 0 {
			t.Errorf("%d bytes: read %d, %v, from file %v, leaving %v", size, len(got), err, v.File != nil, names)
		}
	}
}

func TestFailureToSpillNamesTheSetting(t *testing.T) {
	b := Buffer{Dir: Dir(filepath.Join(t.TempDir(), "missing"))}
	if err := b.Append(strings.Repeat("x", InMemory+1)); fault.KindOf(err) != fault.Stop || !strings.Contains(err.Error(), "state_dir") {
		t.Errorf("got %v", err)
	}
}

func TestShelfBoundsMemoryAndKeepsEveryValue(t *testing.T) {
	s := Shelf{Dir: Dir(t.TempDir())}
	content := func(i int) string { return strings.Repeat(string(rune('a'+i)), shelfMemory/4) }
	kept, inMemory := make([]change.Value, 7), 0
	for i := range kept {
		var err error
		if kept[i], err = s.Keep(change.Of(content(i))); err != nil {
			t.Fatal(err)
		}
		inMemory += len(kept[i].Data)
	}
	if s.Clear(); inMemory != shelfMemory {
		t.Errorf("%d bytes stayed in memory", inMemory)
	}
	for i, v := range kept {
		if got, err := v.Load(); err != nil || got != content(i) {
			t.Errorf("value %d changed: %v", i, err)
		}
	}
}
