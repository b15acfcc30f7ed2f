package syntax

import "redotap/internal/oraclesim/value"

// size parses an optional (n).
func (p *parser) size(otherwise int) int {
	if !p.accept("(") {
		return otherwise
	}
	n := p.integer()
	p.expect(")")
	return n
}

// digits parses the optional precision of a timestamp or an interval.
func (p *parser) digits(otherwise int) int {
	n := p.size(otherwise)
	if n < 0 || n > 9 {
		p.fail(30088, "datetime/interval precision is out of range")
	}
	return n
}

func (p *parser) dataType() value.Type {
	t := value.Type{Precision: value.Unset, Scale: value.Unset}
	plain := map[string]value.Kind{
		"BINARY_FLOAT": value.Float, "BINARY_DOUBLE": value.Double, "DATE": value.Date, "ROWID": value.RowID,
		"LONG": value.Long, "BLOB": value.Blob, "CLOB": value.Clob, "NCLOB": value.NClob, "BFILE": value.BFile,
	}
	switch {
	case p.accept("LONG", "RAW"):
		t.Kind = value.LongRaw
	case p.peek().kind == tokenWord && plain[p.peek().text] != value.Null:
		t.Kind = plain[p.next().text]
	case p.acceptAny("NUMBER", "DECIMAL", "NUMERIC") != "":
		p.numberType(&t)
	case p.acceptAny("INTEGER", "INT", "SMALLINT", "PLS_INTEGER", "BINARY_INTEGER") != "":
		t.Kind, t.Scale = value.Number, 0
	case p.accept("FLOAT") || p.accept("DOUBLE", "PRECISION"):
		t.Kind, t.Name, t.Precision = value.Number, "FLOAT", p.size(126)
	case p.acceptAny("VARCHAR2", "VARCHAR") != "":
		p.stringType(&t, value.Varchar, p.MaxString)
	case p.accept("NVARCHAR2"):
		p.stringType(&t, value.NVarchar, p.MaxString/2)
	case p.accept("CHAR"):
		p.stringType(&t, value.Char, 2000)
	case p.accept("NCHAR"):
		p.stringType(&t, value.NChar, 1000)
	case p.accept("RAW"):
		p.stringType(&t, value.Raw, 2000)
	case p.accept("TIMESTAMP"):
		t.Kind, t.Scale = value.Timestamp, p.digits(6)
		if p.accept("WITH", "TIME", "ZONE") {
			t.Kind = value.TimestampTZ
		} else if p.accept("WITH", "LOCAL", "TIME", "ZONE") {
			t.Kind = value.TimestampLTZ
		}
	case p.accept("INTERVAL", "YEAR"):
		t.Kind, t.Precision, t.Scale = value.IntervalYM, p.digits(2), 0
		p.expect("TO", "MONTH")
	case p.accept("INTERVAL", "DAY"):
		t.Kind, t.Precision = value.IntervalDS, p.digits(2)
		p.expect("TO", "SECOND")
		t.Scale = p.digits(6)
	case (p.plsql || p.Release >= 23) && p.accept("BOOLEAN"):
		t.Kind = value.Boolean
	case p.Release >= 21 && p.accept("JSON"):
		t.Kind = value.JSON
	case p.accept("XMLTYPE") || p.accept("SYS", ".", "XMLTYPE"):
		t.Kind, t.Owner = value.XML, "SYS"
	case p.atName():
		name := p.qualifiedName()
		t.Kind, t.Owner, t.Name = value.Object, name.Owner, name.Name
	default:
		p.fail(902, "invalid datatype")
	}
	return t
}

func (p *parser) numberType(t *value.Type) {
	if t.Kind = value.Number; !p.accept("(") {
		return
	}
	if !p.accept("*") {
		if t.Precision, t.Scale = p.integer(), 0; t.Precision < 1 || t.Precision > 38 {
			p.fail(1727, "numeric precision specifier is out of range (1 to 38)")
		}
	}
	if p.accept(",") {
		if t.Scale = p.integer(); t.Scale < -84 || t.Scale > 127 {
			p.fail(1728, "numeric scale specifier is out of range (-84 to 127)")
		}
	}
	p.expect(")")
}

func (p *parser) stringType(t *value.Type, kind value.Kind, longest int) {
	t.Kind, t.Size, t.Chars = kind, 1, kind.IsNational()
	if kind.IsPadded() && !p.is("(") {
		return
	}
	p.expect("(")
	if t.Size = p.integer(); p.acceptAny("BYTE", "CHAR") == "CHAR" {
		t.Chars = true
	}
	if p.plsql {
		longest = 32767
	}
	if t.Size < 1 || t.Size > longest {
		p.fail(910, "specified length too long for its datatype")
	}
	p.expect(")")
}
