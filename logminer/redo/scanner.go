// Package redo reads the SQL_REDO text of V$LOGMNR_CONTENTS rows. It does no I/O,
// and returns pieces of its input wherever it can, to spare allocations. Its errors
// give offsets and column names, never values.
package redo

import (
	"fmt"
	"strconv"
	"strings"
)

// scanner walks one statement. After the first error every method does nothing,
// so that the grammar reads straight through and is checked once at the end.
type scanner struct {
	text string
	at   int
	err  error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err, s.at = err, len(s.text)
	}
}

func (s *scanner) expected(what string) {
	s.fail(fmt.Errorf("expected %s at byte %d of SQL_REDO", what, s.at))
}

// peek passes over blanks and comments and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		switch c := s.text[s.at]; c {
		case ' ', '\n', '\r', '\t':
		case '/':
			rest, opens := strings.CutPrefix(s.text[s.at:], "/*")
			end := strings.Index(rest, "*/")
			if !opens || end < 0 {
				return c
			}
			s.at += end + 3
		default:
			return c
		}
	}
	return 0
}

// take consumes a keyword or a piece of punctuation, in either case, if it is next.
func (s *scanner) take(token string) bool {
	if s.peek()|0x20 != token[0]|0x20 {
		return false
	}
	end := s.at + len(token)
	if end > len(s.text) || s.text[s.at:end] != token && !strings.EqualFold(s.text[s.at:end], token) {
		return false
	}
	if end < len(s.text) && inWord(s.text[end]) && inWord(s.text[end-1]) {
		return false
	}
	s.at = end
	return true
}

func (s *scanner) expect(tokens ...string) {
	for _, token := range tokens {
		if !s.take(token) {
			s.expected(strconv.Quote(token))
		}
	}
}

func (s *scanner) end() error {
	s.take(";")
	if s.peek(); s.at < len(s.text) {
		s.expected("the end")
	}
	return s.err
}

func inWord(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' }

func (s *scanner) span(in func(byte) bool) string {
	s.peek()
	start := s.at
	for s.at < len(s.text) && in(s.text[s.at]) {
		s.at++
	}
	return s.text[start:s.at]
}

func (s *scanner) word() string { return s.span(inWord) }

func (s *scanner) integer() int64 {
	n, err := strconv.ParseUint(s.word(), 10, 60)
	if err != nil {
		s.expected("a whole number")
	}
	return int64(n)
}

// name reads a quoted identifier, which cannot hold a quote.
func (s *scanner) name() string {
	if s.peek() == '"' {
		if n := strings.IndexByte(s.text[s.at+1:], '"'); n > 0 {
			s.at += n + 2
			return s.text[s.at-n-1 : s.at-1]
		}
	}
	s.expected("a quoted name")
	return ""
}

// quoted reads a string literal.
func (s *scanner) quoted() string {
	if s.peek() != '\'' {
		s.expected("a string")
		return ""
	}
	start, doubled := s.at+1, false
	for at := start; ; at, doubled = at+2, true {
		n := strings.IndexByte(s.text[at:], '\'')
		if n < 0 {
			s.expected("a closed string")
			return ""
		}
		if at += n; at+1 < len(s.text) && s.text[at+1] == '\'' {
			continue
		}
		s.at = at + 1
		if doubled {
			return strings.ReplaceAll(s.text[start:at], "''", "'")
		}
		return s.text[start:at]
	}
}
