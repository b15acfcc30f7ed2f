package syntax

import (
	"strings"

	"redotap/internal/oraclesim/ora"
)

type tokenKind uint8

const (
	tokenEnd    tokenKind = iota
	tokenWord             // folded to upper case
	tokenQuoted           // an identifier in double quotes
	tokenNumber
	tokenString
	tokenNational
	tokenBind
	tokenSymbol
)

type token struct {
	kind       tokenKind
	text       string
	hint       string // of a /*+ */ comment just before it
	start, end int
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c >= 0x80 }
func inWord(c byte) bool   { return isLetter(c) || isDigit(c) || c == '_' || c == '$' || c == '#' }

type lexer struct {
	sql string
	at  int
}

func tokenize(sql string) []token {
	l := lexer{sql: sql}
	var tokens []token
	for {
		hint := l.skipSpace()
		t := token{hint: hint, start: l.at}
		if l.at == len(sql) {
			return append(tokens, t)
		}
		t.kind, t.text = l.token()
		t.end = l.at
		tokens = append(tokens, t)
	}
}

func (l *lexer) peek(ahead int) byte {
	if l.at+ahead < len(l.sql) {
		return l.sql[l.at+ahead]
	}
	return 0
}

func (l *lexer) while(in func(byte) bool) string {
	start := l.at
	for l.at < len(l.sql) && in(l.sql[l.at]) {
		l.at++
	}
	return l.sql[start:l.at]
}

// until returns the text before the next closer, and moves past that.
func (l *lexer) until(closer string, code int, what string) string {
	text, _, found := strings.Cut(l.sql[l.at:], closer)
	if !found {
		ora.Raise(code, "%s not properly terminated", what)
	}
	l.at += len(text) + len(closer)
	return text
}

func (l *lexer) skipSpace() (hint string) {
	for {
		l.while(func(c byte) bool { return c <= ' ' })
		switch rest := l.sql[l.at:]; {
		case strings.HasPrefix(rest, "--"):
			l.while(func(c byte) bool { return c != '\n' })
		case strings.HasPrefix(rest, "/*"):
			l.at += 2
			if comment := l.until("*/", 1742, "comment"); strings.HasPrefix(comment, "+") {
				hint = strings.ToUpper(comment)
			}
		default:
			return hint
		}
	}
}

func (l *lexer) token() (tokenKind, string) {
	switch c, next := l.peek(0), l.peek(1); {
	case c == '\'':
		return tokenString, l.string()
	case c|0x20 == 'n' && next == '\'':
		l.at++
		return tokenNational, l.string()
	case c|0x20 == 'q' && next == '\'' && l.peek(2) != 0:
		closer := strings.NewReplacer("[", "]", "(", ")", "{", "}", "<", ">").Replace(l.sql[l.at+2 : l.at+3])
		l.at += 3
		return tokenString, l.until(closer+"'", 1756, "quoted string")
	case c == '"':
		l.at++
		name := l.until(`"`, 1740, "identifier")
		if name == "" {
			ora.Raise(1741, "illegal zero-length identifier")
		}
		return tokenQuoted, name
	case isLetter(c):
		return tokenWord, strings.ToUpper(l.while(inWord))
	case isDigit(c) || c == '.' && isDigit(next):
		return tokenNumber, l.number()
	case c == ':' && inWord(next):
		l.at++
		return tokenBind, strings.ToUpper(l.while(inWord))
	}
	for _, symbol := range []string{"<=", ">=", "<>", "!=", "^=", "||", ":=", "=>", ".."} {
		if strings.HasPrefix(l.sql[l.at:], symbol) {
			l.at += 2
			return tokenSymbol, symbol
		}
	}
	if strings.IndexByte("()+-*/,.;<>=%", l.peek(0)) < 0 {
		ora.Raise(911, "invalid character")
	}
	l.at++
	return tokenSymbol, l.sql[l.at-1 : l.at]
}

func (l *lexer) string() string {
	start := l.at + 1
	for l.peek(0) == '\'' {
		l.at++
		l.until("'", 1756, "quoted string")
	}
	return strings.ReplaceAll(l.sql[start:l.at-1], "''", "'")
}

func (l *lexer) number() string {
	start := l.at
	l.while(isDigit)
	if l.peek(0) == '.' && l.peek(1) != '.' {
		l.at++
		l.while(isDigit)
	}
	if sign := l.peek(1); l.peek(0)|0x20 == 'e' && (isDigit(sign) || (sign == '+' || sign == '-') && isDigit(l.peek(2))) {
		l.at += 2
		l.while(isDigit)
	}
	if suffix := l.peek(0) | 0x20; (suffix == 'f' || suffix == 'd') && !inWord(l.peek(1)) {
		l.at++
	}
	return strings.ToUpper(l.sql[start:l.at])
}
