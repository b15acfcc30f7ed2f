package casefile

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"redotap/internal/fault"
	"redotap/lob"
)

func cases(t testing.TB) map[string][]byte {
	paths, _ := filepath.Glob("testdata/*.json")
	all := map[string][]byte{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[strings.TrimSuffix(filepath.Base(path), ".json")] = data
	}
	if len(all) == 0 {
		t.Fatal("no cases")
	}
	return all
}

func TestCasesGiveTheirExpectedChanges(t *testing.T) {
	for name, data := range cases(t) {
		t.Run(name, func(t *testing.T) {
			var want struct {
				Expect []any
				Error  string `json:"expect_error"`
			}
			if err := json.Unmarshal(data, &want); err != nil {
				t.Fatal(err)
			}
			var out bytes.Buffer
			err := Replay(data, lob.Dir(t.TempDir()), &out)
			if refused := fault.KindOf(err) == fault.Stop; refused != (want.Error != "") || err != nil && !refused {
				t.Fatalf("got error %v, want %q", err, want.Error)
			}
			var got []any
			for lines := json.NewDecoder(&out); lines.More(); {
				got = append(got, nil)
				if err := lines.Decode(&got[len(got)-1]); err != nil {
					t.Fatal(err)
				}
			}
			if diff := cmp.Diff(want.Expect, got, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		})
	}
}
