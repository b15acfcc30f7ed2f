package redo

import (
	"strings"

	"redotap/internal/oraclesim/value"
)

const declarations = "DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6174); \n loc_b BLOB; \n buf_b RAW(6174); \n" +
	" loc_nc NCLOB; \n buf_nc NVARCHAR2(6174); \n"

// blockShape reports whether each LOB call is a whole PL/SQL block, not a fragment after a locator row.
func (s *Scan) blockShape() bool {
	return s.switches.BlockLOBRows || s.Options&NoSQLDelimiter != 0 && !s.switches.SplitLOBRows
}

// suffix returns the ending of the names of the column's PL/SQL variables.
func (c *Column) suffix() string {
	switch {
	case c.Type.Kind.IsNational():
		return "nc"
	case c.Type.Kind == value.Clob || c.Type.Kind.IsText():
		return "c"
	}
	return "b"
}

func (s *Scan) lobRow() {
	switch s.code {
	case OpLocator:
		if !s.blockShape() {
			s.selectLocator("")
		}
	case OpWrite, OpTrim, OpErase:
		if !s.blockShape() {
			s.lobCall()
			return
		}
		s.selectLocator(" e_len NUMBER; \n")
		s.lobCall()
		s.put("END;\n\n")
	case OpXMLBegin, OpXMLWrite:
		s.xmlRow()
	case OpLongBegin:
		s.longBegin()
	case OpLongWrite:
		// The text is not escaped, and that of a national column has an extra pair of quotes.
		name, quote := "buf_"+s.column.suffix(), strings.Repeat("'", len(s.column.suffix()))
		s.put("\n ", name, " := ", quote, s.data.Canonical(), quote)
		s.put("; \n DBMS_LOB.WriteAppend(TempLob, LENGTH(", name, "), ", name, "); \n ")
	}
}

func (s *Scan) whereRow(prefix string) {
	s.where(prefix, s.change.After, s.logged, len(s.change.Logged) == 0)
}

func (s *Scan) selectLocator(moreVariables string) {
	s.put(declarations, moreVariables, "BEGIN\n select ")
	s.columnName("", s.column)
	s.put(" into loc_", s.column.suffix(), " from ")
	s.tableName()
	s.whereRow("")
	s.put(" for update;\n")
}

func (s *Scan) lobCall() {
	suffix, comment := s.column.suffix(), ""
	if s.column.Type.Kind == value.JSON {
		comment = " /* JSON */"
	}
	switch s.code {
	case OpTrim:
		s.putf("\n  dbms_lob.trim(loc_%s%s, %d);\n", suffix, comment, s.span)
	case OpErase:
		s.putf("\n  e_len :=  %d;\n  dbms_lob.erase(loc_%s, e_len, %d);\n", s.span, suffix, s.at)
	default:
		if s.put("\n buf_", suffix, " :=", comment, " "); suffix == "b" {
			s.hex(s.data.Data())
		} else {
			s.quote(s.data.Canonical())
		}
		s.putf("; \n  dbms_lob.write(loc_%s%s, %d, %d, buf_%[1]s);\n", suffix, comment, s.span, s.at)
	}
}

func (s *Scan) xmlRow() {
	text := s.data.Canonical()
	switch {
	case s.code == OpXMLBegin && s.column.AsCLOB:
		s.put("update ")
		prefix := s.target(true)
		s.put(" set ")
		s.columnName(prefix, s.column)
		s.put(" = XMLType(:1) ")
		s.whereRow(prefix)
		s.delimit()
	case s.code == OpXMLBegin:
		s.put("XML DOC BEGIN:  select ")
		s.columnName("", s.column)
		s.put(" from ")
		s.tableName()
		s.whereRow("")
	case s.column.AsCLOB:
		s.put(text)
	case s.data.IsNull():
		s.put("XML_REDO := NULL")
	case value.IsASCII(text) && !strings.Contains(text, "'"):
		s.putf("XML_REDO := '%s'\n amount: %d", text, len(text))
	default:
		s.putf("XML_REDO := HEXTORAW('%x')\n amount: %d", text, len(text))
	}
}

func (s *Scan) longBegin() {
	s.put("update ")
	prefix := s.target(true)
	s.put(" set ")
	s.columnName(prefix, s.column)
	s.put(" = :", s.column.Name)
	s.whereRow(prefix)
	statement := string(s.buffer) + ";"
	s.buffer = s.buffer[:0]
	s.put("DECLARE\n TempLob CLOB;\n buf_c   VARCHAR2(32767);\n Stmt    CLOB;\nBEGIN\n")
	s.put(" DBMS_LOB.CreateTemporary(TempLob, FALSE);\n Stmt := ")
	s.quote(statement)
	s.put(";\n")
}
