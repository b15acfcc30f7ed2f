package main

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"redotap/test/rig"
)

// The floor's transactions are as large as the daemon's batches.
const (
	statementRows, statementBytes     = 1000, 1 << 20
	transactionRows, transactionBytes = 10_000, 8 << 20
)

// upsert measures MySQL's floor: ready-made multi-row upserts on one connection, a
// row for each change, into the table that the daemon would create.
func (b *bench) upsert(s *source) (c cost, err error) {
	db, err := rig.NewScratchMySQL()
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, db.Drop()) }()
	db.SetMaxOpenConns(1)
	config, err := rig.WriteConfig(b.dir, "floor", s.url, qualifiedTable, db.URL)
	if err != nil {
		return c, err
	}
	create, err := exec.CommandContext(b.ctx, b.binary, "schema", "-c", config).Output()
	if err != nil {
		return c, fmt.Errorf("redotap schema: %w", err)
	}
	if _, err := db.Exec(string(create)); err != nil {
		return c, err
	}
	statements := upserts(s)
	runtime.GC()
	began := time.Now()
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			return c, err
		}
	}
	return cost{Wall: time.Since(began)}, nil
}

func upserts(s *source) []string {
	var assignments []string
	for _, c := range s.columns[1:] {
		assignments = append(assignments, fmt.Sprintf("%s=VALUES(%[1]s)", c.Name))
	}
	statements := []string{"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN"}
	var tuples []string
	var size, rows, bytes int
	for i, image := range s.images {
		text := tuple(image)
		if tuples, size = append(tuples, text), size+len(text); len(tuples) < statementRows && size < statementBytes && i < len(s.images)-1 {
			continue
		}
		statements = append(statements, "INSERT INTO "+table+" VALUES "+strings.Join(tuples, ",")+" ON DUPLICATE KEY UPDATE "+strings.Join(assignments, ","))
		if rows, bytes = rows+len(tuples), bytes+size; rows >= transactionRows || bytes >= transactionBytes {
			statements, rows, bytes = append(statements, "COMMIT", "BEGIN"), 0, 0
		}
		tuples, size = nil, 0
	}
	return append(statements, "COMMIT")
}

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

func tuple(image []any) string {
	literals := make([]string, len(image))
	for i, value := range image {
		switch v := value.(type) {
		case string:
			literals[i] = "'" + escaper.Replace(v) + "'"
		case []byte:
			literals[i] = "_binary'" + escaper.Replace(string(v)) + "'"
		case time.Time:
			literals[i] = v.Format("'2006-01-02 15:04:05.999999'")
		default:
			literals[i] = fmt.Sprint(v)
		}
	}
	return "(" + strings.Join(literals, ",") + ")"
}
