package sqlcore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"redotap/internal/change"
)

// Catalog reads some tables of one schema into shapes.
type Catalog struct {
	syntax  Syntax
	session Session
	schema  string
	list    string
	shapes  map[change.Name]*Shape
}

// ReadCatalog is the frame of Dialect.Describe. It calls read once for each schema,
// and again for each further thousand of its tables.
func ReadCatalog(syntax Syntax, s Session, tables []change.Name, read func(*Catalog) error) ([]*Shape, error) {
	bySchema := map[string][]string{}
	for _, t := range tables {
		bySchema[t.Owner] = append(bySchema[t.Owner], syntax.Literal(t.Table))
	}
	shapes := make([]*Shape, len(tables))
	for schema, all := range bySchema {
		for names := range slices.Chunk(all, rowsPerWrite) {
			c := &Catalog{syntax, s, schema, strings.Join(names, ","), map[change.Name]*Shape{}}
			if err := read(c); err != nil {
				return nil, fmt.Errorf("read the catalog: %w", err)
			}
			for i, t := range tables {
				if shape := c.shapes[t]; shape != nil {
					shapes[i] = shape
				}
			}
		}
	}
	return shapes, nil
}

// Read takes the steps in order. The first finds the tables, and if there are none it is the last.
func (c *Catalog) Read(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil || len(c.shapes) == 0 {
			return err
		}
	}
	return nil
}

// ReadTables runs a query whose %s is a condition on the columns schema and table,
// which it selects first. It scans the rest into fields, and starts a shape for each row.
func (c *Catalog) ReadTables(ctx context.Context, schema, table, query string, fields []any, each func(*Shape)) error {
	return c.read(ctx, schema, table, query, fields, func(name change.Name) {
		c.shapes[name] = &Shape{Name: name}
		each(c.shapes[name])
	})
}

// ReadParts is ReadTables for a view with rows that belong to tables already read.
func (c *Catalog) ReadParts(ctx context.Context, schema, table, query string, fields []any, each func(*Shape)) error {
	return c.read(ctx, schema, table, query, fields, func(name change.Name) {
		if shape := c.shapes[name]; shape != nil {
			each(shape)
		}
	})
}

func (c *Catalog) read(ctx context.Context, schema, table, query string, fields []any, each func(change.Name)) error {
	condition := fmt.Sprintf("%s = %s AND %s IN (%s)", schema, c.syntax.Literal(c.schema), table, c.list)
	var name change.Name
	fields = append([]any{&name.Owner, &name.Table}, fields...)
	return c.session.Query(ctx, fmt.Sprintf("SELECT %s, %s, "+query, schema, table, condition), func(row Row) error {
		err := row.Scan(fields...)
		if err == nil {
			each(c.syntax.Resolve(name))
		}
		return err
	})
}
