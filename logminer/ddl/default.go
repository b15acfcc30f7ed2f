package ddl

import (
	"encoding/hex"
	"strings"

	"redotap/internal/change"
	"redotap/internal/datum"
)

// unknown is a default that only Oracle can compute.
var unknown = change.Value{State: change.Stale}

// numberDigits is how many digits a NUMBER always keeps.
const numberDigits = 38

// readDefault evaluates a default that is one constant, where the stored value is certain.
func readDefault(t *tokens, c *change.Column) change.Value {
	brackets := 0
	for t.take("(") {
		brackets++
	}
	v := readConstant(t, c)
	for brackets > 0 && t.take(")") {
		brackets--
	}
	if brackets > 0 || !t.until(attributes...).done() {
		return unknown
	}
	return v
}

func readConstant(t *tokens, c *change.Column) change.Value {
	isTime := c.Type == change.Date || c.Type == change.Timestamp
	switch {
	case t.take("NULL"):
		return change.Value{}
	case c.Type.Large() && t.take("EMPTY_CLOB ( )", "EMPTY_BLOB ( )"):
		return change.Of("")
	case c.Type.Binary() && t.take("HEXTORAW"):
		if b, err := hex.DecodeString(stringArgument(t.list(), 0)); err == nil && len(b) > 0 {
			return change.Of(string(b))
		}
	case isTime && t.take("DATE", "TIMESTAMP"):
		return stored(c, t.name(), "")
	case isTime && t.take("TO_DATE", "TO_TIMESTAMP"):
		// Without a mask the user's session decided, and a third argument can name another calendar.
		if arguments := t.list(); len(arguments) == 2 && stringArgument(arguments, 1) != "" {
			return stored(c, stringArgument(arguments, 0), stringArgument(arguments, 1))
		}
	case !t.done() && !t.at(attributes...):
		return readPlain(t, c)
	}
	return unknown
}

// readPlain reads a string, a number or a truth value.
func readPlain(t *tokens, c *change.Column) change.Value {
	isText := c.Type == change.Char || c.Type == change.Varchar || c.Type == change.Clob
	first := t.next()
	if first.kind == word && (first.text == "-" || first.text == "+") {
		first.text += t.name()
	}
	number, err := datum.FromText(change.Number, first.text, "")
	switch {
	case first == token{literal, ""}:
		return change.Value{}
	case first.kind == quoted:
	case first.kind == literal && isText, c.Type == change.Boolean:
		return stored(c, first.text, "")
	case err != nil || len(strings.Trim(number, "-0.")) > numberDigits:
	case c.Type == change.Number, c.Type == change.BinaryFloat, c.Type == change.BinaryDouble,
		isText && len(number) <= numberDigits && !strings.Contains(number, "."): // the user's session spells a fraction
		return stored(c, number, "")
	}
	return unknown
}

// stored returns what the column makes of text, unless that takes rounding.
func stored(c *change.Column, text, mask string) change.Value {
	text, err := datum.FromText(c.Type, text, mask)
	_, fraction, _ := strings.Cut(text, ".")
	scaled := c.Type == change.Date || c.Type == change.Timestamp || c.Precision > 0
	if err != nil || scaled && len(fraction) > c.Scale || c.Type == change.Char && !datum.ASCII(text) {
		return unknown
	}
	if c.Type == change.Char {
		text += strings.Repeat(" ", max(0, c.Length-len(text)))
	}
	return change.Of(text)
}

func stringArgument(arguments []*tokens, i int) string {
	if i < len(arguments) && len(*arguments[i]) == 1 && (*arguments[i])[0].kind == literal {
		return (*arguments[i])[0].text
	}
	return ""
}
