package mysql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redotap/internal/change"
	"redotap/sink/sqlcore"
)

// syntax implements sqlcore.Syntax for one server.
type syntax struct {
	database  string
	mariaDB   bool
	lowerCase bool // the server ignores case in the names of tables
	maxPacket int64
}

const (
	// lookupIndex serves a table that cannot have a primary key.
	lookupIndex = "_redotap_lookup"
	// convertingMark is the comment of a sqlcore.Column that is Converting.
	convertingMark = "redotap: becoming text"
)

// collation tells all different strings apart, trailing spaces included.
func (s *syntax) collation() string {
	if s.mariaDB {
		return "utf8mb4_nopad_bin"
	}
	return "utf8mb4_0900_bin"
}

func (s *syntax) fold(name string) string {
	if s.lowerCase {
		return strings.ToLower(name)
	}
	return name
}

func (s *syntax) Traits() sqlcore.Traits { return sqlcore.Traits{Upserts: true} }

func (s *syntax) Resolve(target change.Name) change.Name {
	return change.Name{Owner: s.fold(cmp.Or(target.Owner, s.database)), Table: s.fold(target.Table)}
}

func (s *syntax) Quote(identifier string) string {
	return "`" + strings.ReplaceAll(identifier, "`", "``") + "`"
}

func (s *syntax) Literal(text string) string { return string(appendQuoted(nil, text)) }

func (s *syntax) table(name change.Name) string { return sqlcore.Qualify(s, name) }

func (s *syntax) names(prefix string, columns []*sqlcore.Column) string {
	return sqlcore.List(s, prefix, columns...)
}

func (s *syntax) MaxValue() (int64, string) {
	const header = 64
	return s.maxPacket - header, "raise the server's max_allowed_packet above that size (it can be at most 1 GiB)"
}

func (s *syntax) CreateSchema(name string) string {
	return "CREATE DATABASE IF NOT EXISTS " + s.Quote(name) + " CHARACTER SET utf8mb4 COLLATE " + s.collation()
}

func (s *syntax) CreateTable(d *sqlcore.Definition) string {
	var parts []string
	for _, c := range d.Columns {
		parts = append(parts, s.define(c))
	}
	if index := s.mainIndex(d); index != "" {
		parts = append(parts, index)
	}
	for _, c := range d.Indexed {
		parts = append(parts, "KEY ("+s.Quote(c.Name)+")")
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (\n  %s\n) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=%s",
		s.table(d.Name), strings.Join(parts, ",\n  "), s.collation())
}

func (s *syntax) CreateIndexes(*sqlcore.Shape, *sqlcore.Definition) []string { return nil }

func (s *syntax) define(c *sqlcore.Column) string {
	definition := s.Quote(c.Name) + " " + c.Type
	if c.Collation != "" {
		definition += " COLLATE " + c.Collation
	}
	if c.NotNull {
		definition += " NOT"
	}
	definition += " NULL"
	if c.Hidden {
		definition += " INVISIBLE"
	}
	if c.Converting {
		definition += " COMMENT " + s.Literal(convertingMark)
	}
	return definition
}

// mainIndex is the primary key if there can be one, else an index on as much of
// the columns as fits.
func (s *syntax) mainIndex(d *sqlcore.Definition) string {
	if len(d.Key) > 0 && s.Indexable(d.Key) {
		return "PRIMARY KEY (" + s.names("", d.Key) + ")"
	}
	columns := slices.Concat(d.Key, d.Lookup)
	if len(columns) == 0 {
		return ""
	}
	parts := make([]string, min(len(columns), maxIndexColumns))
	share := int64(maxIndexBytes / len(parts))
	for i := range parts {
		c := columns[i]
		if parts[i] = s.Quote(c.Name); c.Large || storedBytes(c) > share {
			parts[i] += fmt.Sprintf("(%d)", share/bytesPerChar)
		}
	}
	return "KEY " + lookupIndex + " (" + strings.Join(parts, ", ") + ")"
}

func (s *syntax) AlterTable(have *sqlcore.Shape, d *sqlcore.Definition, edits []sqlcore.Edit) []string {
	var clauses []string
	reindex := false
	for _, edit := range edits {
		switch {
		case edit.Old == nil:
			clause := "ADD COLUMN " + s.define(edit.New)
			if edit.Default.State == change.Known {
				clause += " DEFAULT " + string(appendLiteral(nil, edit.New, edit.Default))
			}
			clauses = append(clauses, clause)
		case edit.New == nil:
			clauses, reindex = append(clauses, "DROP COLUMN "+s.Quote(edit.Old.Name)), true
		case edit.Old.Type == edit.New.Type && edit.Old.NotNull == edit.New.NotNull && !edit.New.Converting:
			clauses = append(clauses, "RENAME COLUMN "+s.Quote(edit.Old.Name)+" TO "+s.Quote(edit.New.Name))
		default:
			clauses, reindex = append(clauses, "CHANGE COLUMN "+s.Quote(edit.Old.Name)+" "+s.define(edit.New)), true
		}
	}
	// Wider columns may no longer fit the index that they are in.
	for _, index := range have.Indexes {
		outgrown := index.Name == "PRIMARY" && have.Name == d.Name && len(d.Key) > 0 && !s.Indexable(d.Key)
		if reindex && (outgrown || index.Name == lookupIndex) {
			clauses = append(clauses, "DROP INDEX "+s.Quote(index.Name))
			if next := s.mainIndex(s.asAltered(have, d, edits)); next != "" {
				clauses = append(clauses, "ADD "+next)
			}
		}
	}
	return []string{"ALTER TABLE " + s.table(have.Name) + " " + strings.Join(clauses, ", ")}
}

// asAltered returns the indexed columns of d with the types that the edits leave them.
func (s *syntax) asAltered(have *sqlcore.Shape, d *sqlcore.Definition, edits []sqlcore.Edit) *sqlcore.Definition {
	after := sqlcore.Shape{}
	for _, edit := range edits {
		if edit.New != nil {
			after.Columns = append(after.Columns, edit.New)
		}
	}
	after.Columns = append(after.Columns, have.Columns...)
	actual := func(columns []*sqlcore.Column) (found []*sqlcore.Column) {
		for _, c := range columns {
			found = append(found, cmp.Or(after.Column(c.Name), c))
		}
		return found
	}
	return &sqlcore.Definition{Key: actual(d.Key), Lookup: actual(d.Lookup)}
}

func (s *syntax) ModifyColumn(table change.Name, c *sqlcore.Column) string {
	return "ALTER TABLE " + s.table(table) + " MODIFY " + s.define(c)
}

func (s *syntax) RenameTable(have *sqlcore.Shape, to change.Name) []string {
	return []string{"RENAME TABLE " + s.table(have.Name) + " TO " + s.table(to)}
}

func (s *syntax) DeleteMatching(table, other change.Name, key []*sqlcore.Column) string {
	return fmt.Sprintf("DELETE t FROM %s o STRAIGHT_JOIN %s t ON (%s) = (%s)",
		s.table(other), s.table(table), s.names("t.", key), s.names("o.", key))
}

// Pieces of the expressions of Canonicalize, in which $ stands for the column.
const (
	withoutTrailingZeros = "IF($ LIKE '%.%', TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM $)), $)"
	// The server writes a double as one digit, perhaps a fraction, and an exponent.
	mantissa        = "REPLACE(REPLACE(SUBSTRING_INDEX($, 'e', 1), '-', ''), '.', '')"
	exponent        = "CAST(SUBSTRING_INDEX($, 'e', -1) AS SIGNED)"
	withoutExponent = "CONCAT(IF($ LIKE '-%', '-', ''), CASE WHEN " + exponent + " < 0" +
		" THEN CONCAT('0.', REPEAT('0', -" + exponent + " - 1), " + mantissa + ")" +
		" WHEN LENGTH(" + mantissa + ") > " + exponent + " + 1 THEN INSERT(" + mantissa + ", " + exponent + " + 2, 0, '.')" +
		" ELSE RPAD(" + mantissa + ", " + exponent + " + 1, '0') END)"
	isoTime = "IF(LENGTH($) = 10, CONCAT($, 'T00:00:00'), REPLACE(" + withoutTrailingZeros + ", ' ', 'T'))"
)

// Canonicalize implements sqlcore.Converter.
func (s *syntax) Canonicalize(table change.Name, c *sqlcore.Column, source change.Type) string {
	var expression string
	switch source {
	case change.Number, change.BinaryFloat, change.BinaryDouble:
		expression = "IF($ LIKE '%e%', " + withoutExponent + ", " + withoutTrailingZeros + ")"
	case change.Date, change.Timestamp:
		expression = isoTime
	case change.TimestampTZ, change.TimestampLTZ:
		expression = "IF($ LIKE '%T%', $, CONCAT(" + isoTime + ", '+00:00'))"
	case change.Boolean:
		expression = "CASE $ WHEN '1' THEN 'true' WHEN '0' THEN 'false' ELSE $ END"
	default:
		return ""
	}
	return "UPDATE " + s.table(table) + strings.ReplaceAll(" SET $ = "+expression, "$", s.Quote(c.Name))
}
