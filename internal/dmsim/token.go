package dmsim

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"redotap/internal/change"
)

type class uint8

const (
	end    class = iota
	symbol       // a word in upper case, or punctuation
	quoted       // an identifier
	literal
	digits
)

type token struct {
	class class
	text  string
}

var (
	plainToken = regexp.MustCompile(`^(?:[A-Za-z_][\w$#]*|\d+(?:\.\d+)?(?:e[+-]?\d+)?|<>|\|\||[(),.=<>?+*-])`)
	reserved   = strings.Fields("AND AS BY CASE CLUSTER FOR FROM IN IS JOIN LIMIT NOT NULL ON OR ORDER SELECT SET UNION VALUES WHERE")
)

func tokenize(sql string) (tokens []token) {
	for sql = strings.TrimSpace(sql); sql != ""; sql = strings.TrimSpace(sql) {
		var t token
		if quote := sql[:1]; quote == `"` || quote == "'" {
			t.class = pick(quote == "'", literal, quoted)
			for more := true; more; more = strings.HasPrefix(sql, quote) {
				piece, rest, closed := strings.Cut(sql[1:], quote)
				if !closed {
					fail(-2007, "Syntax error: unclosed %s", quote)
				}
				t.text, sql = t.text+piece+quote, rest
			}
			t.text = t.text[:len(t.text)-1]
		} else {
			spelled := plainToken.FindString(sql[:min(len(sql), 200)])
			if spelled == "" {
				fail(-2007, "Syntax error near [%s]", quote)
			}
			t, sql = token{pick(quote >= "0" && quote <= "9", digits, symbol), strings.ToUpper(spelled)}, sql[len(spelled):]
		}
		tokens = append(tokens, t)
	}
	return append(tokens, token{})
}

type parser struct {
	settings   *Settings
	tokens     []token // ends with one of the class end
	parameters int
}

func (p *parser) next() token {
	t := p.tokens[0]
	if t.class == end {
		p.unexpected()
	}
	p.tokens = p.tokens[1:]
	return t
}

func (p *parser) unexpected() { fail(-2007, "Syntax error near [%s]", p.tokens[0].text) }

// accept takes the symbols of phrase, if they all come next.
func (p *parser) accept(phrase string) bool {
	rest := p.tokens
	for text := range strings.FieldsSeq(phrase) {
		if rest[0] != (token{symbol, text}) {
			return false
		}
		rest = rest[1:]
	}
	p.tokens = rest
	return true
}

func (p *parser) expect(phrase string) {
	if !p.accept(phrase) {
		p.unexpected()
	}
}

func (p *parser) atIdentifier() bool {
	t := p.tokens[0]
	return t.class == quoted || t.class == symbol && t.text[0] >= 'A' && t.text[0] <= '_' && !slices.Contains(reserved, t.text)
}

func (p *parser) identifier() string {
	if !p.atIdentifier() || len(p.tokens[0].text) > 128 {
		p.unexpected()
	}
	return p.next().text
}

func (p *parser) name() change.Name {
	first := p.identifier()
	if p.accept(".") {
		return change.Name{Owner: first, Table: p.identifier()}
	}
	return change.Name{Table: first}
}

func (p *parser) integer() int {
	n, err := strconv.Atoi(p.next().text)
	if err != nil {
		p.unexpected()
	}
	return n
}

// list reads items with commas between them.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func parenthesized[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}
