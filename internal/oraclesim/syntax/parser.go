// Package syntax parses the part of Oracle's SQL and PL/SQL that the simulator runs.
package syntax

import (
	"slices"
	"strconv"
	"strings"

	"redotap/internal/oraclesim/ora"
)

// Dialect holds the differences between databases that show in syntax.
type Dialect struct {
	Release   int // major version
	MaxString int // longest string, in bytes
}

// Parse parses one statement or block.
func Parse(sql string, dialect Dialect) (parsed *Parsed, err error) {
	defer ora.Catch(&err)
	p := &parser{Dialect: dialect, sql: sql, tokens: tokenize(sql)}
	var s Statement
	if p.plsql = p.is("BEGIN") || p.is("DECLARE"); p.plsql {
		s = p.block()
		p.expect(";")
	} else {
		s = p.statement()
	}
	if p.peek().kind != tokenEnd {
		p.fail(933, "SQL command not properly ended")
	}
	return &Parsed{s, p.binds}, nil
}

const maxDepth = 200

// reserved are the words that cannot be names without quotes.
const reserved = " ACCESS ADD ALL ALTER AND ANY AS ASC AUDIT BETWEEN BY CHAR CHECK CLUSTER COLUMN COMMENT COMPRESS CONNECT" +
	" CREATE CURRENT DATE DECIMAL DEFAULT DELETE DESC DISTINCT DROP ELSE EXCLUSIVE EXISTS FILE FLOAT FOR FROM GRANT GROUP" +
	" HAVING IDENTIFIED IMMEDIATE IN INCREMENT INDEX INITIAL INSERT INTEGER INTERSECT INTO IS LEVEL LIKE LOCK LONG" +
	" MAXEXTENTS MINUS MODE MODIFY NOT NOWAIT NULL NUMBER OF OFFLINE ON ONLINE OPTION OR ORDER PCTFREE PRIOR PUBLIC RAW" +
	" RENAME RESOURCE REVOKE ROW ROWID ROWNUM ROWS SELECT SESSION SET SHARE SIZE SMALLINT START SYNONYM SYSDATE TABLE" +
	" THEN TO TRIGGER UID UNION UNIQUE UPDATE USER VALIDATE VALUES VARCHAR VARCHAR2 VIEW WHENEVER WHERE WITH "

func among(words, word string) bool { return strings.Contains(words, " "+word+" ") }

type parser struct {
	Dialect
	sql    string
	tokens []token
	at     int
	depth  int
	plsql  bool
	binds  []string
	with   map[string]*Query
}

func (p *parser) peek() token { return p.ahead(0) }

func (p *parser) ahead(n int) token { return p.tokens[min(p.at+n, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != tokenEnd {
		p.at++
	}
	return t
}

func (p *parser) fail(code int, text string) {
	rest := p.sql[p.peek().start:]
	ora.Raise(code, "%s (at %q)", text, rest[:min(len(rest), 30)])
}

// nest guards the stack; call it as defer p.nest()().
func (p *parser) nest() func() {
	if p.depth++; p.depth > maxDepth {
		p.fail(900, "statement is nested too deeply")
	}
	return func() { p.depth-- }
}

// is reports whether the given keywords or symbols come next.
func (p *parser) is(words ...string) bool {
	for i, word := range words {
		if t := p.ahead(i); t.text != word || t.kind != tokenWord && t.kind != tokenSymbol {
			return false
		}
	}
	return true
}

func (p *parser) accept(words ...string) bool {
	found := p.is(words...)
	if found {
		p.at += len(words)
	}
	return found
}

// acceptAny takes whichever of the words comes next, and returns it.
func (p *parser) acceptAny(words ...string) string {
	for _, word := range words {
		if p.accept(word) {
			return word
		}
	}
	return ""
}

func (p *parser) expect(words ...string) {
	for _, word := range words {
		switch {
		case p.accept(word):
		case word == "(":
			p.fail(906, "missing left parenthesis")
		case word == ")":
			p.fail(907, "missing right parenthesis")
		case word == "FROM":
			p.fail(923, "FROM keyword not found where expected")
		default:
			p.fail(905, "missing keyword "+word)
		}
	}
}

func (p *parser) atName() bool {
	t := p.peek()
	return t.kind == tokenQuoted || t.kind == tokenWord && !among(reserved, t.text)
}

func (p *parser) name() string {
	if !p.atName() {
		p.fail(904, "invalid identifier")
	}
	if n := len(p.peek().text); n > 128 || n > 30 && p.Release < 12 {
		p.fail(972, "identifier is too long")
	}
	return p.next().text
}

func (p *parser) qualifiedName() Name {
	first := p.name()
	if p.accept(".") {
		return Name{first, p.name()}
	}
	return Name{Name: first}
}

func (p *parser) integer() int {
	sign := p.acceptAny("-")
	n, err := strconv.ParseInt(sign+p.peek().text, 10, 32)
	if err != nil || p.peek().kind != tokenNumber {
		p.fail(902, "integer value required")
	}
	p.next()
	return int(n)
}

// textSince returns the source from the given token up to the last one taken.
func (p *parser) textSince(first token) string {
	return p.sql[first.start:max(first.start, p.tokens[p.at-1].end)]
}

func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func enclosed[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}

func (p *parser) bind() *Bind {
	name := p.next().text
	if i := slices.Index(p.binds, name); p.plsql && i >= 0 {
		return &Bind{Index: i}
	}
	p.binds = append(p.binds, name)
	return &Bind{Index: len(p.binds) - 1}
}

func (p *parser) statement() Statement {
	switch {
	case p.atQuery() || p.is("("):
		return p.query()
	case p.accept("INSERT"):
		return p.insert()
	case p.accept("UPDATE"):
		return p.update()
	case p.accept("DELETE"):
		p.accept("FROM")
		return &Delete{Table: p.target(), Where: p.clause("WHERE")}
	case p.accept("COMMIT"):
		p.accept("WORK")
		return &Commit{}
	case p.accept("ROLLBACK"):
		if p.accept("WORK"); !p.accept("TO") {
			return &Rollback{}
		}
		p.accept("SAVEPOINT")
		return &Rollback{Savepoint: p.name()}
	case p.accept("SAVEPOINT"):
		return &Savepoint{Name: p.name()}
	case p.plsql:
		return nil
	case p.accept("ALTER", "SESSION"):
		return p.alterSession()
	case p.accept("ALTER", "SYSTEM", "SWITCH", "LOGFILE"):
		return &SwitchLog{}
	case p.accept("ALTER", "SYSTEM", "ARCHIVE", "LOG", "CURRENT"):
		return &SwitchLog{Archive: true}
	}
	return p.ddl()
}

// clause returns the expression after the given keywords, or nil if they do not come next.
func (p *parser) clause(words ...string) Expr {
	if !p.accept(words...) {
		return nil
	}
	return p.expr()
}

func (p *parser) target() Source { return Source{Table: p.qualifiedName(), Alias: p.alias()} }

func (p *parser) valueOrDefault() Expr {
	if p.accept("DEFAULT") {
		return nil
	}
	return p.expr()
}

func (p *parser) insert() *Insert {
	s := &Insert{Direct: strings.Contains(p.peek().hint, "APPEND")}
	p.expect("INTO")
	s.Table = p.qualifiedName()
	if p.is("(") && !p.is("(", "SELECT") {
		s.Columns = enclosed(p, p.name)
	}
	if p.accept("VALUES") {
		s.Values, s.Returning = enclosed(p, p.valueOrDefault), p.returning()
	} else {
		s.Query = p.query()
	}
	return s
}

func (p *parser) update() *Update {
	s := &Update{Table: p.target()}
	p.expect("SET")
	s.Values = list(p, func() Expr {
		s.Columns = append(s.Columns, p.qualifiedName().Name)
		p.expect("=")
		return p.valueOrDefault()
	})
	s.Where, s.Returning = p.clause("WHERE"), p.returning()
	return s
}

func (p *parser) returning() (r Returning) {
	if p.plsql && p.acceptAny("RETURNING", "RETURN") != "" {
		r.Values = list(p, p.expr)
		p.expect("INTO")
		r.Into = list(p, p.variable)
	}
	return r
}

func (p *parser) alterSession() *AlterSession {
	p.expect("SET")
	s := &AlterSession{}
	for len(s.Names) == 0 || p.atName() {
		s.Names = append(s.Names, p.name())
		p.expect("=")
		if kind := p.peek().kind; kind == tokenEnd || kind == tokenBind || kind == tokenSymbol {
			p.fail(922, "missing or invalid option")
		}
		s.Values = append(s.Values, p.next().text)
	}
	return s
}
