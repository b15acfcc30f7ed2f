package sqlcore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"redotap/internal/change"
	"redotap/internal/fault"
)

// target is a table of the database, matched with a source layout.
type target struct {
	*Shape
	layout  *change.Table
	columns []*Column // one for each of layout.Columns
	key     []*Column
	rowID   *Column // set for a keyless table that has one
	// enforced says that a unique index spans the key.
	enforced bool
	// rivals are the other unique indexes.
	rivals []*Index
	// extras says that the table has columns of its own, which a row must keep.
	extras  bool
	upserts bool
}

// upsertable reports whether an upsert can only hit the row with the same key.
// With another unique key it would silently rewrite some other row.
func (t *target) upsertable() bool { return t.upserts && t.enforced && len(t.rivals) == 0 }

func (t *target) String() string { return fmt.Sprintf("%s (target %s)", t.layout.Name, t.Name) }

// newTarget finds out how the unique indexes of shape relate to key.
func newTarget(shape *Shape, key []*Column) *target {
	t := &target{Shape: shape, key: key}
	for _, index := range shape.Indexes {
		switch {
		case !index.Unique:
		case index.spans(key):
			t.enforced = true
		default:
			t.rivals = append(t.rivals, index)
		}
	}
	return t
}

func (r *Replica) prepare(ctx context.Context, tables []*change.Table) error {
	if r.inUnit {
		return errInUnit
	}
	names := make([]change.Name, len(tables))
	owners := map[change.Name]change.Name{}
	var faults []string
	for i, t := range tables {
		names[i] = r.dialect.Resolve(t.Target)
		if other, taken := owners[names[i]]; taken && other != t.Name {
			faults = append(faults, fmt.Sprintf("%s and %s would share the table %s; give one of them a `target`", other, t.Name, names[i]))
		}
		owners[names[i]] = t.Name
	}
	shapes, err := r.dialect.Describe(ctx, r.session, names)
	if err != nil {
		return err
	}
	changed := false
	for i, t := range tables {
		var did bool
		if shapes[i] == nil && t.Established {
			faults = append(faults, fmt.Sprintf("%s is gone, with the rows that it was given; to make it again: redotap snapshot %s", names[i], t.Name.Argument()))
		} else if shapes[i] == nil {
			did, err = true, r.create(ctx, t)
		} else if did, err = r.convertToText(ctx, t, shapes[i]); err == nil && shapes[i].Column(rowIDColumn) != nil {
			// A table of the sink's own making, whose indexes DDL or a crash may have cost it.
			err = r.execAll(ctx, r.dialect.CreateIndexes(shapes[i], Define(r.dialect, t)))
		}
		if refused(err, Rejected) {
			faults = append(faults, fmt.Sprintf("%s: %v; correct that, or create or alter the table yourself", names[i], err))
		} else if err != nil {
			return err
		}
		changed = changed || did
	}
	if changed {
		if shapes, err = r.dialect.Describe(ctx, r.session, names); err != nil {
			return err
		}
	}
	for i, t := range tables {
		if shapes[i] == nil {
			continue // not created, which is a fault already
		}
		bound, found := r.bind(t, shapes[i])
		for _, f := range found {
			faults = append(faults, names[i].String()+": "+f)
		}
		if len(found) == 0 {
			r.targets[names[i]] = bound
		}
	}
	if len(faults) > 0 {
		return fault.Stop.Errorf("the target would lose or alter rows:\n  - %s", strings.Join(faults, "\n  - "))
	}
	return nil
}

func (r *Replica) create(ctx context.Context, t *change.Table) error {
	d := Define(r.dialect, t)
	if err := r.createSchema(ctx, d.Name.Owner); err != nil {
		return err
	}
	if err := r.execAll(ctx, creation(r.dialect, d)); err != nil {
		return fmt.Errorf("create it: %w", err)
	}
	r.Log.Info("created a target table", zap.Stringer("table", d.Name))
	return nil
}

// createSchema takes a refusal to mean that the schema exists and this user may
// not make schemas. If it does not exist, the next statement says so.
func (r *Replica) createSchema(ctx context.Context, name string) error {
	statement := r.dialect.CreateSchema(name)
	if name == r.checkpoint.Name.Owner || statement == "" {
		return nil
	}
	if err := r.session.Exec(ctx, statement); !refused(err, Rejected) {
		return err
	}
	return nil
}

// bind matches a layout with a table, and lists the faults, each with its fix.
func (r *Replica) bind(layout *change.Table, shape *Shape) (*target, []string) {
	faults := slices.Clone(shape.Faults)
	wanted := r.dialect.Columns(layout)
	columns := make([]*Column, len(wanted))
	for i, want := range wanted {
		if columns[i] = shape.Column(want.Name); columns[i] == nil || slices.Contains(columns[:i], columns[i]) {
			faults = append(faults, fmt.Sprintf("column %s is missing; add it as %s, or list it in `exclude_columns`", want.Name, want.Type))
		} else if f := r.columnFault(shape.Name, layout, i, columns[i], want); f != "" {
			faults = append(faults, "column "+want.Name+" "+f)
		}
	}
	var key []*Column
	for _, i := range layout.Key {
		if key = append(key, columns[i]); columns[i] != nil {
			columns[i].inKey = true
		}
	}
	t := newTarget(shape, key)
	t.layout, t.columns, t.upserts = layout, columns, r.dialect.Traits().Upserts
	for _, c := range shape.Columns {
		switch {
		case slices.Contains(columns, c) || c.Generated:
		case c.Name == rowIDColumn:
			t.rowID = c
		case c.NotNull && !c.Defaulted:
			faults = append(faults, fmt.Sprintf("column %s is NOT NULL and has no source; give it a default, or let it be NULL", c.Name))
		default:
			t.extras = true
		}
	}
	if !slices.Contains(key, nil) {
		faults = append(faults, r.keyFaults(t)...)
	}
	return t, faults
}

func (r *Replica) columnFault(table change.Name, layout *change.Table, i int, have, want *Column) string {
	source, inKey := &layout.Columns[i], slices.Contains(layout.Key, i)
	fix := "; run: " + r.dialect.ModifyColumn(table, want)
	room := have.Size
	if have.Length > 0 {
		room = have.Length
	}
	switch {
	case have.Generated:
		return "is generated; make it an ordinary column, or list it in `exclude_columns`"
	case have.Stamped:
		return "is overwritten by the server at each update" + fix
	case !have.accepts(source.Type):
		return fmt.Sprintf("is %s, which cannot hold %s values exactly%s", have.Type, source.Type, fix)
	case (have.Kind == Text || have.Kind == Bytes) && !source.Type.Large() && source.Type != change.RowIDType && room < int64(source.Length):
		return fmt.Sprintf("is %s, and the source allows a length of %d%s", have.Type, source.Length, fix)
	case have.FoldsCase && have.Remedy != "" && (inKey || len(layout.Key) == 0 && source.Logged()):
		return "picks out rows, and the server takes upper and lower case for equal; " + have.Remedy
	case !inKey:
		return ""
	case source.Fit == change.Round:
		return "is in the key, where rounding would merge rows; use `as_text` in place of `round`"
	case have.FoldsCase || have.PadsSpace && have.Remedy == "" && source.Type == change.Varchar:
		return fmt.Sprintf("is in the key, and its collation %s takes different keys for equal%s", have.Collation, fix)
	default:
		return ""
	}
}

func (r *Replica) keyFaults(t *target) (faults []string) {
	if len(t.key) > 0 && !t.enforced && r.dialect.Indexable(t.key) {
		faults = append(faults, fmt.Sprintf("no unique key spans exactly the source's key; make (%s) the primary key", r.list("", t.key...)))
	}
	for _, index := range t.rivals {
		switch {
		case index.Partial || slices.ContainsFunc(index.Columns, func(c *Column) bool { return c.Generated }):
			faults = append(faults, fmt.Sprintf("unique key %s covers a prefix or an expression, so different rows can collide; drop it, or index whole columns", index.Name))
		case len(t.key) == 0 && slices.ContainsFunc(index.Columns, func(c *Column) bool { return slices.Contains(t.columns, c) }):
			faults = append(faults, fmt.Sprintf("it has the unique key %s and the source has none; drop it, or name its columns in `key`", index.Name))
		}
	}
	return faults
}
