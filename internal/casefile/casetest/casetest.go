// Package casetest gives tests the case files in internal/casefile/testdata.
package casetest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Case is a case file. docs/replay.md gives the format.
type Case struct {
	Name        string            `json:"-"`
	About       string            `json:"about"`
	Source      string            `json:"source"`
	Tables      []Table           `json:"tables"`
	Rows        []Row             `json:"rows"`
	Expect      []json.RawMessage `json:"expect"`
	ExpectError string            `json:"expect_error"`
}

// Table is a captured table.
type Table struct {
	Owner, Name string
	Key         []string
	Columns     []Column
}

// Column is a name and a declaration such as NUMBER(10,2).
type Column struct{ Name, Type string }

// Row is a row of V$LOGMNR_CONTENTS.
type Row struct {
	SCN      uint64
	Code     int `json:"OPERATION_CODE"`
	XID      string
	Owner    string `json:"SEG_OWNER"`
	Table    string `json:"TABLE_NAME"`
	RowID    string `json:"ROW_ID"`
	Rollback int
	CSF      int
	Status   int
	Info     string
	SQL      string `json:"SQL_REDO"`
}

// All returns every case, in name order.
func All(t testing.TB) (all []Case) {
	t.Helper()
	_, self, _, _ := runtime.Caller(0)
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(self), "..", "testdata", "*.json"))
	if len(paths) == 0 {
		t.Fatal("no case files")
	}
	for _, path := range paths {
		c := Case{Name: strings.TrimSuffix(filepath.Base(path), ".json")}
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &c)
		}
		if err != nil {
			t.Fatal(path, err)
		}
		all = append(all, c)
	}
	return all
}

// Joined returns the rows with each continued statement in one.
func (c Case) Joined() (rows []Row) {
	for _, r := range c.Rows {
		if last := len(rows) - 1; last >= 0 && rows[last].CSF == 1 && rows[last].Code == r.Code {
			rows[last].SQL, rows[last].CSF = rows[last].SQL+r.SQL, r.CSF
		} else {
			rows = append(rows, r)
		}
	}
	return rows
}
