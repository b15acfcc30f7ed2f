// Package ddl reads the DDL text in redo, which is the user's own, and works out
// what it did to a table's layout. The catalog cannot say: by the time redo is
// read, later DDL may have changed the table again. It does no I/O.
package ddl

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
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

var tokenPattern = regexp.MustCompile(`^(?s:--[^\n]*|/\*.*?(?:\*/|$)|"[^"]+"|[nN]?[qQ]'(.)|[nN]?'(?:[^']|'')*'|` +
	`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[\pL_][\pL\pM\pN_$#]*|.)`)

var closingBracket = strings.NewReplacer("(", ")", "[", "]", "{", "}", "<", ">")

// tokens is the unread part of a statement.
type tokens []token

func tokenize(sql string) *tokens {
	var all tokens
	for sql != "" {
		match := tokenPattern.FindStringSubmatch(sql)
		text, delimiter := match[0], match[1]
		sql = sql[len(text):]
		switch open := strings.IndexByte(text, '\''); {
		case strings.HasPrefix(text, "--"), strings.HasPrefix(text, "/*"), strings.TrimSpace(text) == "", text == ";", text == "\x00":
		case delimiter != "": // q'[...]'
			text, sql, _ = strings.Cut(sql, closingBracket.Replace(delimiter)+"'")
			all = append(all, token{literal, text})
		case text[0] == '"' && len(text) > 1:
			all = append(all, token{quoted, text[1 : len(text)-1]})
		case open >= 0 && len(text) > 1:
			all = append(all, token{literal, strings.ReplaceAll(text[open+1:len(text)-1], "''", "'")})
		case text == "（", text == "）", text == "，": // as typed with a Chinese keyboard
			all = append(all, token{word, width.Narrow.String(text)})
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

// at reports whether one of these phrases, such as "PRIMARY KEY", is next.
func (t *tokens) at(phrases ...string) bool {
	rest := *t
	return rest.take(phrases...)
}

// take consumes the first of these phrases that is next.
func (t *tokens) take(phrases ...string) bool {
phrases:
	for _, phrase := range phrases {
		rest := *t
		for w := range strings.SplitSeq(phrase, " ") {
			if rest.next() != (token{word, w}) {
				continue phrases
			}
		}
		*t = rest
		return true
	}
	return false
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

// until consumes and returns everything before the next of these phrases, outside any bracket.
func (t *tokens) until(phrases ...string) *tokens {
	all := *t
	for !t.done() && !t.at(phrases...) {
		t.skip()
	}
	all = all[:len(all)-len(*t)]
	return &all
}

// find consumes up to and including the next of these phrases, or else everything.
func (t *tokens) find(phrases ...string) bool {
	t.until(phrases...)
	return t.take(phrases...)
}

// has is find without consuming.
func (t *tokens) has(phrases ...string) bool {
	rest := *t
	return rest.find(phrases...)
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
