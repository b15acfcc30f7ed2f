package ddl

import (
	"encoding/hex"
	"strings"

	"redotap/internal/change"
	"redotap/internal/datum"
)

// Describe returns a column of the type that a declaration such as "NUMBER(10,2)" names.
func Describe(name, declaration string) change.Column {
	c := change.Column{Name: name}
	readType(tokenize(declaration), &c)
	return c
}

var simpleTypes = map[string]change.Type{
	"BINARY_FLOAT": change.BinaryFloat, "BINARY_DOUBLE": change.BinaryDouble, "DATE": change.Date,
	"ROWID": change.RowIDType, "UROWID": change.RowIDType, "BOOLEAN": change.Boolean, "BOOL": change.Boolean,
	"CLOB": change.Clob, "NCLOB": change.Clob, "BLOB": change.Blob, "XMLTYPE": change.XML, "JSON": change.JSON,
	"FLOAT": change.Number, "REAL": change.Number, "DOUBLE": change.Number,
}

func readType(t *tokens, c *change.Column) {
	name := t.name()
	if t.take(".") { // SYS.XMLTYPE
		name = t.name()
	}
	varying := t.take("VARYING")
	t.take("PRECISION")
	sizes := t.list()
	size := func(i, otherwise int) int {
		if i < len(sizes) {
			if n, ok := sizes[i].integer(); ok {
				return n
			}
		}
		return otherwise
	}
	*c = change.Column{ID: c.ID, Name: c.Name, Stored: c.Stored, NotNull: c.NotNull, Type: change.Opaque}
	c.National = name == "NCHAR" || name == "NVARCHAR2" || name == "NCLOB"
	switch name {
	case "NUMBER", "NUMERIC", "DECIMAL", "DEC", "INTEGER", "INT", "SMALLINT":
		c.Type, c.Precision, c.Scale = change.Number, size(0, 0), size(1, 0)
		if c.Precision == 0 && (name != "NUMBER" || len(sizes) == 2) {
			c.Precision = 38
		}
	case "CHAR", "CHARACTER", "NCHAR", "VARCHAR", "VARCHAR2", "NVARCHAR2":
		c.Type, c.Length = change.Char, size(0, 1)
		if varying || strings.Contains(name, "VAR") {
			c.Type = change.Varchar
		}
		c.Extended = c.Length > 4000 || c.National && c.Length > 2000
	case "RAW":
		c.Type, c.Length = change.Raw, size(0, 1)
		c.Extended = c.Length > 2000
	case "LONG":
		if c.Type = change.Long; t.take("RAW") {
			c.Type = change.LongRaw
		}
	case "TIMESTAMP":
		c.Type, c.Scale = change.Timestamp, size(0, 6)
		if t.take("WITH", "TIME", "ZONE") {
			c.Type = change.TimestampTZ
		} else if t.take("WITH", "LOCAL", "TIME", "ZONE") {
			c.Type = change.TimestampLTZ
		}
	case "INTERVAL":
		if c.Type = change.IntervalYM; t.at("DAY") {
			c.Type = change.IntervalDS
		}
		t.find("TO")
		t.next()
		if sizes = t.list(); c.Type == change.IntervalDS {
			c.Scale = size(0, 6)
		}
	default:
		if simple, ok := simpleTypes[name]; ok {
			c.Type = simple
		}
	}
}

// attributes are the words that can follow a column's type, and so end its default.
var attributes = []string{
	"DEFAULT", "NOT", "NULL", "CONSTRAINT", "PRIMARY", "UNIQUE", "REFERENCES", "CHECK", "ENCRYPT", "DECRYPT",
	"VISIBLE", "INVISIBLE", "GENERATED", "AS", "ENABLE", "DISABLE", "COLLATE", "DROP",
}

// definition is what a statement says of one column.
type definition struct {
	change.Column
	virtual, key bool
	keyName      string
	// fill is the default: Unavailable if there is none, Stale if only Oracle can compute it.
	fill change.Value
}

// readColumn reads what follows a column's name, on top of what is known of it.
func readColumn(t *tokens, c change.Column) definition {
	d := definition{Column: c}
	if !t.done() && !t.at(attributes...) {
		readType(t, &d.Column)
	}
	for constraint := ""; !t.done(); {
		switch {
		case t.take("DEFAULT"):
			if t.take("ON", "NULL") {
				d.NotNull = true
			}
			if !t.take("NULL") {
				d.fill = readDefault(t.until(attributes...), &d.Column)
			}
		case t.take("AS", "IDENTITY"):
			d.fill, d.NotNull = change.Value{State: change.Stale}, true
		case t.take("AS"):
			d.virtual = true
		case t.take("CONSTRAINT"):
			constraint = t.name()
		case t.take("PRIMARY", "KEY"):
			d.key, d.keyName, d.NotNull = true, constraint, true
		case t.take("NOT", "NULL"):
			d.NotNull = !t.at("DISABLE") && !t.has("NOVALIDATE") && !t.has("DEFERRABLE")
		case t.take("SET", "NULL"): // of ON DELETE
		case t.take("NULL"):
			d.NotNull = false
		default:
			t.skip()
		}
	}
	return d
}

// readDefault evaluates a constant, where the stored value is certain.
func readDefault(t *tokens, c *change.Column) change.Value {
	unknown := change.Value{State: change.Stale}
	if t.at("(") {
		inner := t.list()
		if len(inner) != 1 || !t.done() {
			return unknown
		}
		t = inner[0]
	}
	text, mask, isTime := "", "", c.Type == change.Date || c.Type == change.Timestamp
	switch first := t.next(); {
	case first.kind == literal && first.text == "":
		return change.Value{}
	case first.kind == literal && (c.Type == change.Char || c.Type == change.Varchar || c.Type == change.Clob):
		text = first.text
	case first.kind == literal && c.Type == change.Number && !strings.ContainsAny(first.text, ".,"):
		text = first.text
	case first.kind != word:
		return unknown
	case first.text == "EMPTY_CLOB" || first.text == "EMPTY_BLOB":
		return change.Of("")
	case first.text == "HEXTORAW" && c.Type.Binary():
		b, err := hex.DecodeString(stringArgument(t.list(), 0))
		if err != nil || len(b) == 0 || !t.done() {
			return unknown
		}
		return change.Of(string(b))
	case isTime && (first.text == "DATE" || first.text == "TIMESTAMP"):
		text = t.name()
	case isTime && (first.text == "TO_DATE" || first.text == "TO_TIMESTAMP"):
		arguments := t.list()
		if text, mask = stringArgument(arguments, 0), stringArgument(arguments, 1); mask == "" {
			return unknown
		}
	case c.Type == change.Number || c.Type == change.BinaryFloat || c.Type == change.BinaryDouble || c.Type == change.Boolean:
		if text = first.text; text == "-" || text == "+" {
			text += t.name()
		}
	default:
		return unknown
	}
	text, err := datum.FromText(c.Type, text, mask)
	_, fraction, _ := strings.Cut(text, ".")
	rounded := (isTime || c.Precision > 0) && len(fraction) > c.Scale
	if err != nil || !t.done() || rounded || c.Type == change.Char && !datum.ASCII(text) {
		return unknown
	}
	if c.Type == change.Char {
		text += strings.Repeat(" ", max(0, c.Length-len(text)))
	}
	return change.Of(text)
}

func stringArgument(arguments []*tokens, i int) string {
	if i < len(arguments) && len(*arguments[i]) == 1 && (*arguments[i])[0].kind == literal {
		return arguments[i].name()
	}
	return ""
}
