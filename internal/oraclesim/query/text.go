package query

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"strings"
	"unicode/utf8"

	"redotap/internal/oraclesim/ora"
	"redotap/internal/oraclesim/value"
)

// textKind is the kind of a function whose result is text like its first argument.
func textKind(args []value.Kind) value.Kind {
	switch k := args[0]; {
	case k == value.Clob || k == value.NClob:
		return k
	case k.IsNational():
		return value.NVarchar
	case k.IsLong():
		ora.Raise(932, "inconsistent datatypes: expected CHAR got LONG")
	}
	return value.Varchar
}

func concatKind(args []value.Kind) value.Kind { return max(textKind(args), textKind(args[1:])) }

// limited returns text that must fit in a VARCHAR2, and raises the given code if it does not.
func (env *Env) limited(kind value.Kind, s string, code int) value.Value {
	size := len(env.Charset.Encode(s))
	if kind.IsNational() {
		size = len(value.EncodeUTF16(s))
	}
	if size > env.MaxString {
		ora.Raise(code, "result of %d bytes is too long for a string", size)
	}
	return value.Of(kind, s)
}

func concat(env *Env, args value.Row) value.Value {
	kind := concatKind([]value.Kind{args[0].Kind(), args[1].Kind()})
	if kind.IsWide() {
		return value.LOB(kind, env.Convert(args[0], kind).Data()+env.Convert(args[1], kind).Data())
	}
	return env.limited(kind, env.String(args[0])+env.String(args[1]), 1489)
}

func mapText(f func(string) string) Function {
	return function(1, 1, textKind, func(env *Env, args value.Row) value.Value { return value.Text(f(env.String(args[0]))) })
}

func trimmer(trim func(s, set string) string) Function {
	return function(1, 2, textKind, func(env *Env, args value.Row) value.Value {
		return value.Text(trim(env.String(args[0]), env.String(append(args[1:], value.Text(" "))[0])))
	})
}

func replace(env *Env, args value.Row) value.Value {
	if args[1].IsNull() {
		return args[0]
	}
	with := env.String(append(args[2:], value.Value{})[0])
	return value.Text(strings.ReplaceAll(env.String(args[0]), env.String(args[1]), with))
}

// extent resolves the position and length arguments of SUBSTR in a string of the given size.
func (env *Env) extent(args value.Row, size int) (from, n int) {
	if from = max(env.intAt(args, 1, 1), 1) - 1; env.intAt(args, 1, 1) < 0 {
		from = size + env.intAt(args, 1, 1)
	}
	if from < 0 || from >= size {
		return 0, 0
	}
	return from, max(0, min(env.intAt(args, 2, size), size-from))
}

func substr(env *Env, args value.Row) value.Value {
	if v := args[0]; v.Kind() == value.Clob || v.Kind() == value.NClob {
		return v.Slice(env.extent(args, v.Len()))
	}
	runes := []rune(env.String(args[0]))
	from, n := env.extent(args, len(runes))
	return value.Text(string(runes[from : from+n]))
}

func instr(env *Env, args value.Row) value.Value {
	before, _, found := strings.Cut(env.String(args[0]), env.String(args[1]))
	if !found {
		return value.Int(0)
	}
	return value.Int(int64(utf8.RuneCountInString(before)) + 1)
}

func length(env *Env, args value.Row) value.Value {
	switch v := args[0]; {
	case v.Kind().IsLOB():
		return value.Int(int64(v.Len()))
	case v.Kind().IsLong():
		ora.Raise(997, "illegal use of LONG datatype")
	case v.Kind().IsNational():
		return value.Int(int64(env.Convert(v, value.NClob).Len()))
	}
	return value.Int(int64(utf8.RuneCountInString(env.String(args[0]))))
}

func lengthInBytes(env *Env, args value.Row) value.Value {
	return value.Int(int64(len(env.AppendStorage(nil, args[0]))))
}

func padder(left bool) Function {
	return function(2, 3, textKind, func(env *Env, args value.Row) value.Value {
		text, n := []rune(env.String(args[0])), max(0, min(env.intAt(args, 1, 0), 1<<30))
		if !args[0].Kind().IsWide() {
			n = min(n, env.MaxString) // Oracle cuts the result short, with no error
		}
		if n <= len(text) {
			return value.Text(string(text[:n]))
		}
		fill, missing := []rune(env.String(append(args[2:], value.Text(" "))[0])), n-len(text)
		if len(fill) == 0 {
			return value.Value{}
		}
		padding := strings.Repeat(string(fill), missing/len(fill)) + string(fill[:missing%len(fill)])
		if left {
			return value.Text(padding + string(text))
		}
		return value.Text(string(text) + padding)
	})
}

// chr reads its argument as the bytes of a character in the database character set.
func chr(env *Env, args value.Row) value.Value {
	code := big.NewInt(int64(env.Int(args[0])))
	return value.Text(env.Charset.Decode(string(code.FillBytes(make([]byte, max(1, len(code.Bytes())))))))
}

func unistr(env *Env, args value.Row) value.Value {
	var units strings.Builder
	for rest := env.String(args[0]); rest != ""; {
		plain, escape, found := strings.Cut(rest, `\`)
		units.WriteString(value.EncodeUTF16(plain))
		if rest = escape; strings.HasPrefix(escape, `\`) {
			units.WriteString("\x00\\")
			rest = escape[1:]
		} else if found {
			unit, err := hex.DecodeString((escape + "????")[:4])
			if err != nil {
				ora.Raise(30186, `'\' must be followed by four hexadecimal characters or another '\'`)
			}
			units.Write(unit)
			rest = escape[4:]
		}
	}
	return value.Text(value.DecodeUTF16(units.String()))
}

func asciistr(env *Env, args value.Row) value.Value {
	var out []byte
	for units := value.EncodeUTF16(env.String(args[0])); units != ""; units = units[2:] {
		if units[0] == 0 && units[1] < utf8.RuneSelf && units[1] != '\\' {
			out = append(out, units[1])
		} else {
			out = fmt.Appendf(out, `\%X`, units[:2])
		}
	}
	return env.limited(value.Varchar, string(out), 1489)
}

func castToRaw(env *Env, args value.Row) value.Value {
	if !args[0].Kind().IsScalar() {
		ora.Raise(932, "inconsistent datatypes: expected - got %s", args[0].Kind())
	}
	return value.Of(value.Raw, string(env.AppendStorage(nil, args[0])))
}

func rawToHex(env *Env, args value.Row) value.Value {
	return env.limited(value.Varchar, env.String(castToRaw(env, args)), 1489)
}

// raw returns bytes that must fit in a RAW.
func (env *Env) raw(size int, data func() string) value.Value {
	if size > env.MaxString || size > 2000 && env.MaxString == 4000 {
		ora.Raise(6502, "PL/SQL: numeric or value error: raw variable length too long")
	}
	return value.Of(value.Raw, data())
}

func copies(env *Env, args value.Row) value.Value {
	data, n := env.Convert(args[0], value.Raw).Data(), max(0, min(env.Int(args[1]), 1<<20))
	return env.raw(len(data)*n, func() string { return strings.Repeat(data, n) })
}

func lobPartKind(args []value.Kind) value.Kind {
	switch {
	case args[0].IsBinary():
		return value.Raw
	case args[0].IsNational():
		return value.NVarchar
	}
	return value.Varchar
}

func lobSubstr(env *Env, args value.Row) value.Value {
	lob, amount, offset := args[0], env.intAt(args, 1, 32767), env.intAt(args, 2, 1)
	if amount < 1 || amount > 32767 || offset < 1 {
		return value.Value{}
	}
	if lob.Kind().IsBinary() {
		part := lob.Slice(offset-1, amount)
		return env.raw(part.Len(), part.Data)
	}
	part := env.Convert(lob, value.Clob).Slice(offset-1, amount)
	return env.limited(lobPartKind([]value.Kind{lob.Kind()}), env.String(part), 6502)
}
