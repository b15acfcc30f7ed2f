package dameng

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redotap/internal/change"
	"redotap/sink/sqlcore"
)

// syntax implements sqlcore.Syntax for one instance.
type syntax struct{ instance }

const (
	// ownIndex begins the names of the indexes that the sink creates.
	ownIndex        = "_redotap_index_"
	maxIndexColumns = 16
)

// Traits has no upserts, since the parameters of a MERGE have no type and long
// values are not known to pass through them. The head's name is not empty, which
// an instance in Oracle's mode takes for NULL.
func (s *syntax) Traits() sqlcore.Traits { return sqlcore.Traits{HeadRecord: "-"} }

func (s *syntax) fold(name string) string {
	if s.foldsCase {
		return strings.ToUpper(name)
	}
	return name
}

func (s *syntax) Resolve(target change.Name) change.Name {
	return change.Name{Owner: s.fold(cmp.Or(target.Owner, s.schema)), Table: s.fold(target.Table)}
}

func (s *syntax) Quote(identifier string) string {
	return `"` + strings.ReplaceAll(identifier, `"`, `""`) + `"`
}

func (s *syntax) Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (s *syntax) table(name change.Name) string { return sqlcore.Qualify(s, name) }

func (s *syntax) names(columns []*sqlcore.Column) string { return sqlcore.List(s, "", columns...) }

// Indexable is always true. Dameng has no index on a prefix to fall back on, and
// the size of a key is limited by its values, not by its declaration.
func (s *syntax) Indexable([]*sqlcore.Column) bool { return true }

func (s *syntax) MaxValue() (int64, string) {
	return maxLOB, "list the column in `exclude_columns`, since a Dameng LOB holds at most 2 GiB"
}

func (s *syntax) CreateSchema(name string) string {
	if slices.ContainsFunc(s.schemas, func(known string) bool { return s.fold(known) == name }) {
		return ""
	}
	return "CREATE SCHEMA " + s.Quote(name)
}

// CreateTable avoids a clustered key, which is refused beside a LOB, and lets rows
// be longer than half a page.
func (s *syntax) CreateTable(d *sqlcore.Definition) string {
	var parts []string
	for _, c := range d.Columns {
		parts = append(parts, s.Quote(c.Name)+" "+c.Type+nullability(c))
	}
	if len(d.Key) > 0 {
		parts = append(parts, "NOT CLUSTER PRIMARY KEY ("+s.names(d.Key)+")")
	}
	return fmt.Sprintf("CREATE TABLE %s (\n  %s\n) STORAGE(USING LONG ROW)", s.table(d.Name), strings.Join(parts, ",\n  "))
}

func nullability(c *sqlcore.Column) string {
	if c.NotNull {
		return " NOT NULL"
	}
	return " NULL"
}

func (s *syntax) CreateIndexes(have *sqlcore.Shape, d *sqlcore.Definition) (statements []string) {
	wanted := [][]*sqlcore.Column{s.lookup(d)}
	for _, c := range d.Indexed {
		wanted = append(wanted, []*sqlcore.Column{c})
	}
	for i, columns := range wanted {
		// An index's name is unique in its schema.
		name := fmt.Sprintf("%s%s_%d", ownIndex, sqlcore.Digest(d.Name.Table), i)
		if len(columns) > 0 && !slices.ContainsFunc(have.Indexes, func(x *sqlcore.Index) bool { return strings.EqualFold(x.Name, name) }) {
			statements = append(statements, fmt.Sprintf("CREATE INDEX %s ON %s (%s)", s.Quote(name), s.table(d.Name), s.names(columns)))
		}
	}
	return statements
}

// lookup returns the Lookup columns that fit an index entry whatever their values.
func (s *syntax) lookup(d *sqlcore.Definition) (columns []*sqlcore.Column) {
	const widestNumber = 24
	room := s.maxEntry()
	for _, c := range d.Lookup {
		if size := max(c.Size, widestNumber); size <= room && len(columns) < maxIndexColumns {
			columns, room = append(columns, c), room-size
		}
	}
	return columns
}

// dropIndexes drops those of the sink's own indexes that are in the way. CreateIndexes brings them back.
func (s *syntax) dropIndexes(have *sqlcore.Shape, inTheWay func(*sqlcore.Column) bool) (statements []string) {
	for _, x := range have.Indexes {
		if strings.HasPrefix(strings.ToLower(x.Name), ownIndex) && slices.ContainsFunc(x.Columns, inTheWay) {
			statements = append(statements, "DROP INDEX "+s.table(change.Name{Owner: have.Name.Owner, Table: x.Name}))
		}
	}
	return statements
}

// AlterTable drops, then changes, then adds, so that a name is free before it is taken.
func (s *syntax) AlterTable(have *sqlcore.Shape, _ *sqlcore.Definition, edits []sqlcore.Edit) []string {
	var drops, changes, additions []string
	alter := "ALTER TABLE " + s.table(have.Name)
	reshaped := map[*sqlcore.Column]bool{}
	for _, edit := range edits {
		old, next := edit.Old, edit.New
		if next == nil {
			drops, reshaped[old] = append(drops, alter+" DROP COLUMN "+s.Quote(old.Name)), true
			continue
		}
		name := s.Quote(next.Name)
		if old == nil {
			definition := name + " " + next.Type
			if edit.Default.State == change.Known {
				definition += " DEFAULT " + s.constant(next, edit.Default.Data)
			}
			additions = append(additions, alter+" ADD COLUMN "+definition+nullability(next))
			continue
		}
		if old.Name != next.Name {
			changes = append(changes, alter+" RENAME COLUMN "+s.Quote(old.Name)+" TO "+name)
		}
		if old.Type != next.Type {
			changes, reshaped[old] = append(changes, s.ModifyColumn(have.Name, next)), true
		}
		if old.NotNull != next.NotNull {
			changes = append(changes, alter+" ALTER COLUMN "+name+" SET"+nullability(next))
		}
	}
	return slices.Concat(s.dropIndexes(have, func(c *sqlcore.Column) bool { return reshaped[c] }), drops, changes, additions)
}

func (s *syntax) ModifyColumn(table change.Name, c *sqlcore.Column) string {
	return "ALTER TABLE " + s.table(table) + " MODIFY " + s.Quote(c.Name) + " " + c.Type
}

// RenameTable frees the names of the indexes too, for a table that takes the old name.
func (s *syntax) RenameTable(have *sqlcore.Shape, to change.Name) []string {
	name := s.Quote(to.Table)
	if to.Owner != have.Name.Owner {
		name = s.table(to) // for the server to refuse, rather than rename within the old schema
	}
	return append(s.dropIndexes(have, func(*sqlcore.Column) bool { return true }), "ALTER TABLE "+s.table(have.Name)+" RENAME TO "+name)
}

func (s *syntax) DeleteMatching(table, other change.Name, key []*sqlcore.Column) string {
	return fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (SELECT %[2]s FROM %s)", s.table(table), s.names(key), s.table(other))
}
