// Package ddl reads the DDL text in redo, which is the user's own, and works out
// what it did to a table's layout. The catalog cannot say: by the time redo is
// read, later DDL may have changed the table again. It does no I/O.
package ddl

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	word    tokenKind = iota + 1 // in upper case; numbers and punctuation too
	quoted                       // an identifier, without its quotes
	literal                      // a string, without its quotes
)

type token struct {
	kind tokenKind
	text string
}

var tokenPattern = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|"[^"]*"|` +
	`[nN]?[qQ]'(?:\[.*?\]|\(.*?\)|\{.*?\}|<.*?>|!.*?!|#.*?#|\|.*?\|)'|[nN]?'(?:[^']|'')*'|` +
	`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[\pL_][\pL\pN_$#]*|[^\s\x00;]`)

// tokens is the unread part of a statement.
type tokens []token

func tokenize(sql string) *tokens {
	var all tokens
	for _, text := range tokenPattern.FindAllString(sql, -1) {
		open := strings.IndexByte(text, '\'')
		switch {
		case strings.HasPrefix(text, "--"), strings.HasPrefix(text, "/*"):
		case text[0] == '"' && len(text) > 1:
			all = append(all, token{quoted, text[1 : len(text)-1]})
		case open > 0 && text[open-1]|0x20 == 'q':
			all = append(all, token{literal, text[open+2 : len(text)-2]})
		case open >= 0 && len(text) > 1:
			all = append(all, token{literal, strings.ReplaceAll(text[open+1:len(text)-1], "''", "'")})
		default:
			all = append(all, token{word, strings.ToUpper(text)})
		}
	}
	return &all
}

func (t *tokens) done() bool { return len(*t) == 0 }

func (t *tokens) next() (next token) {
	if !t.done() {
		next, *t = (*t)[0], (*t)[1:]
	}
	return next
}

// at reports whether the next token is one of these words.
func (t *tokens) at(words ...string) bool {
	return !t.done() && (*t)[0].kind == word && slices.Contains(words, (*t)[0].text)
}

// take consumes this run of words, if it is next.
func (t *tokens) take(words ...string) bool {
	rest := *t
	for _, w := range words {
		if rest.next() != (token{word, w}) {
			return false
		}
	}
	*t = rest
	return true
}

// skip consumes a token, or a whole bracket.
func (t *tokens) skip() {
	for depth := 0; !t.done(); {
		if t.at("(") {
			depth++
		} else if t.at(")") {
			depth--
		}
		if t.next(); depth <= 0 {
			return
		}
	}
}

// find consumes up to and including this run of words, outside any bracket.
func (t *tokens) find(words ...string) bool {
	for rest := *t; !rest.done(); rest.skip() {
		if rest.take(words...) {
			*t = rest
			return true
		}
	}
	return false
}

// has is find without consuming.
func (t *tokens) has(words ...string) bool {
	rest := *t
	return rest.find(words...)
}

// until consumes and returns everything before the next of these words.
func (t *tokens) until(words ...string) *tokens {
	all := *t
	for !t.done() && !t.at(words...) {
		t.skip()
	}
	all = all[:len(all)-len(*t)]
	return &all
}

// list consumes "(a, b)" and returns its items. It returns nil if no bracket is next.
func (t *tokens) list() (items []*tokens) {
	for more := t.take("("); more; more = t.next().text == "," {
		items = append(items, t.until(",", ")"))
	}
	return items
}

func (t *tokens) name() string { return t.next().text }

func (t *tokens) integer() (int, bool) {
	sign := ""
	if t.take("-") {
		sign = "-"
	}
	n, err := strconv.ParseInt(sign+t.next().text, 10, 16)
	return int(n), err == nil
}
