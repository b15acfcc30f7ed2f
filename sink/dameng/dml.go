package dameng

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"redotap/internal/change"
	"redotap/sink/sqlcore"
)

const (
	// inlineLOB is the longest LOB that the driver sends with its row. It takes
	// any other row out of an array, and so out of order.
	inlineLOB  = 2048
	arrayBytes = 8 << 20
	// maxBranches keeps a UNION ALL well below the server's limit of 200.
	maxBranches = 100
)

// array is rows that share a statement.
type array struct {
	sql   string
	rows  [][]any
	bytes int64
}

// Write implements sqlcore.Session. It sends each run of rows that share a
// statement as one array.
func (s *session) Write(ctx context.Context, w *sqlcore.Write) error {
	rows := slices.Values([][]change.Value{nil}) // any row of a table that has only LOBs
	if w.Width() > 0 {
		rows = slices.Chunk(w.Cells, w.Width())
	}
	var a array
	var last []change.Value
	for row := range rows {
		size, alone := weigh(w, row)
		reusable := a.sql != "" && sameStatement(w, last, row)
		if !reusable || alone || !s.arrays || a.bytes+size > arrayBytes {
			if err := s.send(ctx, w, &a); err != nil {
				return err
			}
		}
		if !reusable {
			a.sql = s.statement(w, row)
		}
		arguments, err := arguments(w, row)
		if err != nil {
			return err
		}
		a.rows, a.bytes, last = append(a.rows, arguments), a.bytes+size, row
		if alone {
			if err := s.send(ctx, w, &a); err != nil {
				return err
			}
		}
	}
	return s.send(ctx, w, &a)
}

// weigh returns a row's bytes, and whether it has to be sent by itself.
func weigh(w *sqlcore.Write, row []change.Value) (size int64, alone bool) {
	for i, v := range row {
		size += v.Size()
		alone = alone || v.Size() > inlineLOB && i >= len(w.Match) && w.Set[i-len(w.Match)].Large
	}
	return size, alone || byImage(w)
}

func sameStatement(w *sqlcore.Write, a, b []change.Value) bool {
	for i := range w.Match {
		if (a[i].State == change.Null) != (b[i].State == change.Null) {
			return false
		}
	}
	for i, c := range w.Set {
		if i += len(w.Match); emptyLOB(c, a[i]) != emptyLOB(c, b[i]) {
			return false
		}
	}
	return true
}

// send executes and empties a.
func (s *session) send(ctx context.Context, w *sqlcore.Write, a *array) error {
	rows, bytes := a.rows, a.bytes
	if a.rows, a.bytes = nil, 0; len(rows) == 0 {
		return nil
	}
	arguments := []any{rows}
	if len(rows) == 1 { // the driver fails on an array of one
		arguments = rows[0]
	}
	var found int64
	run := func(ctx context.Context) (err error) {
		found, err = s.exec(ctx, a.sql, arguments...)
		return err
	}
	var err error
	if w.Verb == sqlcore.Update && len(w.Match) == 0 { // every row, however long that takes
		err = run(ctx)
	} else {
		err = s.impatiently(ctx, bytes, run)
	}
	if err == nil && w.MustFind && found < int64(len(rows)) {
		return sqlcore.ErrNotFound
	}
	return err
}

// statement has the parameters of Set first, and then those of Match.
func (s *syntax) statement(w *sqlcore.Write, row []change.Value) string {
	table, where := s.table(w.Table), s.where(w, row)
	values := make([]string, len(w.Set))
	for i, c := range w.Set {
		values[i] = placeholder(c, row[len(w.Match)+i])
	}
	switch w.Verb {
	case sqlcore.Insert:
		return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, s.names(w.Set), strings.Join(values, ", "))
	case sqlcore.Copy:
		return fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %s, %[3]s FROM %[5]s%s",
			s.table(w.Into), s.names(w.Set), s.names(w.Carry), strings.Join(values, ", "), table, where)
	case sqlcore.Delete, sqlcore.DeleteOne:
		return "DELETE FROM " + table + where
	default:
		for i, c := range w.Set {
			values[i] = s.Quote(c.Name) + " = " + values[i]
		}
		return "UPDATE " + table + " SET " + strings.Join(values, ", ") + where
	}
}

// byImage reports whether w picks out rows by their values rather than by a key.
// Then values that the server takes for equal can stand side by side.
func byImage(w *sqlcore.Write) bool {
	return w.Verb == sqlcore.UpdateOne || w.Verb == sqlcore.DeleteOne
}

// strictly returns a condition, and its argument, that tells apart what = does not.
func strictly(c *sqlcore.Column, name string, v change.Value) (condition, argument string) {
	switch {
	case c.PadsSpace && !c.Padded:
		return name + " || '.' = ?", v.Data + "."
	case c.Zoned:
		return "TO_CHAR(" + name + ", 'TZH:TZM') = ?", v.Data[len(v.Data)-zoneLength:]
	default:
		return "", ""
	}
}

func (s *syntax) where(w *sqlcore.Write, row []change.Value) string {
	var conditions []string
	for i, c := range w.Match {
		name := s.Quote(c.Name)
		if row[i].State == change.Null {
			conditions = append(conditions, name+" IS NULL")
			continue
		}
		conditions = append(conditions, name+" = "+placeholder(c, row[i]))
		if condition, _ := strictly(c, name, row[i]); condition != "" && byImage(w) {
			conditions = append(conditions, condition)
		}
	}
	if byImage(w) && w.MustFind {
		conditions = append(conditions, "ROWNUM = 1")
	}
	if len(conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}

func arguments(w *sqlcore.Write, row []change.Value) (arguments []any, err error) {
	arguments = make([]any, 0, len(row))
	for i, c := range w.Set {
		if arguments, err = bind(arguments, c, row[len(w.Match)+i]); err != nil {
			return nil, err
		}
	}
	return appendMatch(arguments, w, row)
}

func appendMatch(arguments []any, w *sqlcore.Write, row []change.Value) (_ []any, err error) {
	for i, c := range w.Match {
		if row[i].State == change.Null {
			continue
		}
		if arguments, err = bind(arguments, c, row[i]); err != nil {
			return nil, err
		}
		if !byImage(w) {
			continue
		}
		if condition, argument := strictly(c, "", row[i]); condition != "" {
			arguments = append(arguments, argument)
		}
	}
	return arguments, nil
}

// Find implements sqlcore.Session.
func (s *session) Find(ctx context.Context, w *sqlcore.Write) (found []int, err error) {
	first := 0
	for cells := range slices.Chunk(w.Cells, maxBranches*w.Width()) {
		var branches []string
		var arguments []any
		for row := range slices.Chunk(cells, w.Width()) {
			branches = append(branches, fmt.Sprintf("SELECT %d FROM %s%s", len(branches), s.table(w.Table), s.where(w, row)))
			if arguments, err = appendMatch(arguments, w, row); err != nil {
				return nil, err
			}
		}
		err = s.query(ctx, strings.Join(branches, " UNION ALL "), arguments, func(row sqlcore.Row) error {
			var branch int
			err := row.Scan(&branch)
			found = append(found, first+branch)
			return err
		})
		if err != nil {
			return nil, err
		}
		first += len(branches)
	}
	return found, nil
}

var errEnough = errors.New("the rest of the rows do not matter")

// Variants implements sqlcore.Session, counting no further than two. The server
// cannot compare LOBs, so they are read.
func (s *session) Variants(ctx context.Context, w *sqlcore.Write) (int, error) {
	image := &sqlcore.Write{Verb: sqlcore.DeleteOne, Match: w.Match} // without MustFind, it matches every such row
	arguments, err := appendMatch(nil, image, w.Cells)
	if err != nil {
		return 0, err
	}
	seen := map[[sha256.Size]byte]bool{}
	values, fields := make([]Value, len(w.Set)), make([]any, len(w.Set))
	for i := range fields {
		fields[i] = &values[i]
	}
	err = s.query(ctx, "SELECT "+s.names(w.Set)+" FROM "+s.table(w.Table)+s.where(image, w.Cells), arguments, func(row sqlcore.Row) error {
		if err := row.Scan(fields...); err != nil {
			return err
		}
		sum := sha256.New()
		for _, v := range values {
			fmt.Fprint(sum, v.Valid, len(v.String), ":", v.String)
		}
		if seen[[sha256.Size]byte(sum.Sum(nil))] = true; len(seen) > 1 {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return len(seen), err
}
