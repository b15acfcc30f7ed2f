package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"redotap/internal/change"
	"redotap/sink/sqlcore"
)

// Describe implements sqlcore.Dialect, with four queries for each database.
func (d *dialect) Describe(ctx context.Context, s sqlcore.Session, tables []change.Name) ([]*sqlcore.Shape, error) {
	byDatabase := map[string][]string{}
	for _, t := range tables {
		byDatabase[t.Owner] = append(byDatabase[t.Owner], d.Literal(t.Table))
	}
	found := map[change.Name]*sqlcore.Shape{}
	for database, names := range byDatabase {
		c := catalog{&d.syntax, s, database, strings.Join(names, ","), found}
		for _, read := range []func(context.Context) error{c.readTables, c.readColumns, c.readIndexes, c.readTriggers} {
			if err := read(ctx); err != nil {
				return nil, fmt.Errorf("read the catalog: %w", err)
			}
		}
	}
	shapes := make([]*sqlcore.Shape, len(tables))
	for i, t := range tables {
		shapes[i] = found[t]
	}
	return shapes, nil
}

// catalog reads some tables of one database into shapes.
type catalog struct {
	*syntax
	session sqlcore.Session
	schema  string
	list    string
	shapes  map[change.Name]*sqlcore.Shape
}

// read runs a query whose %s is a condition on these two columns, and which
// selects them first. It scans the rest into fields, and calls each.
func (c *catalog) read(ctx context.Context, schema, table, query string, fields []any, each func(change.Name)) error {
	condition := fmt.Sprintf("%s = %s AND %s IN (%s)", schema, c.Literal(c.schema), table, c.list)
	var name change.Name
	fields = append([]any{&name.Owner, &name.Table}, fields...)
	return c.session.Query(ctx, fmt.Sprintf("SELECT %s, %s, "+query, schema, table, condition), func(rows *sql.Rows) error {
		err := rows.Scan(fields...)
		if err == nil {
			each(c.Resolve(name))
		}
		return err
	})
}

// readParts is read for a view with rows that belong to tables already read.
func (c *catalog) readParts(ctx context.Context, schema, table, query string, fields []any, each func(*sqlcore.Shape)) error {
	return c.read(ctx, schema, table, query, fields, func(name change.Name) {
		if shape := c.shapes[name]; shape != nil {
			each(shape)
		}
	})
}

func (c *catalog) readTables(ctx context.Context) error {
	var kind, engine string
	const query = "table_type, COALESCE(engine, '') FROM information_schema.tables WHERE %s"
	return c.read(ctx, "table_schema", "table_name", query, []any{&kind, &engine}, func(name change.Name) {
		shape := &sqlcore.Shape{Name: name}
		if kind == "VIEW" {
			shape.Faults = []string{"it is a view; give the table another `target`"}
		} else if !strings.EqualFold(engine, "InnoDB") {
			shape.Faults = []string{fmt.Sprintf("its engine %s cannot commit with the checkpoint; run: ALTER TABLE %s ENGINE=InnoDB", engine, c.table(name))}
		}
		c.shapes[name] = shape
	})
}

func (c *catalog) readColumns(ctx context.Context) error {
	var name, sqlType, charset, collation, extra, comment string
	var notNull, hasDefault bool
	const query = `column_name, column_type, COALESCE(character_set_name, ''), COALESCE(collation_name, ''),
		LOWER(COALESCE(extra, '')), column_comment, is_nullable = 'NO', column_default IS NOT NULL
		FROM information_schema.columns WHERE %s ORDER BY ordinal_position`
	fields := []any{&name, &sqlType, &charset, &collation, &extra, &comment, &notNull, &hasDefault}
	return c.readParts(ctx, "table_schema", "table_name", query, fields, func(shape *sqlcore.Shape) {
		column := parseType(sqlType, charset, collation)
		column.Name, column.NotNull = name, notNull
		column.Defaulted = hasDefault || strings.Contains(extra, "auto_increment")
		column.Generated = strings.Contains(extra, " generated")
		column.Stamped = strings.Contains(extra, "on update")
		column.Hidden = strings.Contains(extra, "invisible")
		column.Converting = comment == convertingMark
		shape.Columns = append(shape.Columns, column)
	})
}

func (c *catalog) readIndexes(ctx context.Context) error {
	var name, columnName string
	var unique, prefix bool
	const query = `index_name, non_unique = 0, COALESCE(column_name, ''), sub_part IS NOT NULL
		FROM information_schema.statistics WHERE %s ORDER BY index_name, seq_in_index`
	fields := []any{&name, &unique, &columnName, &prefix}
	return c.readParts(ctx, "table_schema", "table_name", query, fields, func(shape *sqlcore.Shape) {
		if n := len(shape.Indexes); n == 0 || shape.Indexes[n-1].Name != name {
			shape.Indexes = append(shape.Indexes, &sqlcore.Index{Name: name, Unique: unique})
		}
		index, column := shape.Indexes[len(shape.Indexes)-1], shape.Column(columnName)
		index.Partial = index.Partial || prefix || column == nil
		if column != nil {
			index.Columns = append(index.Columns, column)
		}
	})
}

func (c *catalog) readTriggers(ctx context.Context) error {
	var name string
	const query = "trigger_name FROM information_schema.triggers WHERE %s"
	return c.readParts(ctx, "event_object_schema", "event_object_table", query, []any{&name}, func(shape *sqlcore.Shape) {
		trigger := c.table(change.Name{Owner: shape.Name.Owner, Table: name})
		shape.Faults = append(shape.Faults, fmt.Sprintf("trigger %s could alter rows; run: DROP TRIGGER %s", name, trigger))
	})
}
