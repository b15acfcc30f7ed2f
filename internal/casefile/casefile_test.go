package casefile

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redotap/internal/casefile/casetest"
	"redotap/internal/fault"
	"redotap/lob"
)

// entry is a line of output. A value is a string, null, or an object with hex or partial.
type entry struct {
	Op, Table     string
	Before, After map[string]any
}

func decode(t *testing.T, lines []byte) (all []entry) {
	for d := json.NewDecoder(bytes.NewReader(lines)); d.More(); {
		all = append(all, entry{})
		if err := d.Decode(&all[len(all)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func replay(t *testing.T, c casetest.Case) ([]entry, error) {
	c.Expect = nil
	data, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	err = Replay(data, lob.Dir(os.TempDir()), &out)
	return decode(t, out.Bytes()), err
}

func compare(t *testing.T, c casetest.Case, got []entry, err error) {
	t.Helper()
	if refused := fault.KindOf(err) == fault.Stop; refused != (c.ExpectError != "") || err != nil && !refused {
		t.Errorf("%s: got error %v, want %q", c.Name, err, c.ExpectError)
		return
	}
	var want []entry
	for _, line := range c.Expect {
		want = append(want, decode(t, line)...)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s: %s", c.Name, diff)
	}
}

func TestCasesGiveTheirExpectedChanges(t *testing.T) {
	for _, c := range casetest.All(t) {
		data, err := os.ReadFile("testdata/" + c.Name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		var out bytes.Buffer
		err = Replay(data, lob.Dir(os.TempDir()), &out)
		if compare(t, c, decode(t, out.Bytes()), err); c.About == "" || c.Source == "" {
			t.Errorf("%s does not say what it shows and where its shape was published", c.Name)
		}
	}
}

func TestBrokenFileIsAUsageFault(t *testing.T) {
	const table = `{"owner": "A", "name": "T", "key": ["ID"], "columns": [{"name": "ID", "type": "NUMBER"}]}`
	for text, want := range map[string]string{
		`{"tables": [{"owner": "A"}], "rows": []}`: "table 1 needs",
		``:                  "not a case file",
		`{"rows": []}`:      `"tables"`,
		"{\n\"rows\": [,]}": "line 2",
		`{"tables": [` + table + `], "rows": [{"XID": "1.2.3", "OPERATION_CODE": 7}]}`: "XID of row 1",
		`{"tables": [` + table + `], "rows": [{"XID": "0100020003000000"}]}`:           "row 1 has no OPERATION_CODE",
		`{"tables": [{"owner": "A", "name": "T", "key": ["NO"]}], "rows": []}`:         "names NO",
		`{"tables": [` + table + `], "rows": [], "about": "` + "caf\xe9" + `"}`:        "UTF-8",
	} {
		if err := Replay([]byte(text), "", new(bytes.Buffer)); fault.KindOf(err) != fault.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
