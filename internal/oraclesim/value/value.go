// Package value models Oracle's data types: their storage bytes, their text
// forms, and the rules for converting and comparing them.
package value

import (
	"encoding/binary"
	"math"
	"strings"

	"redotap/internal/oraclesim/ora"
)

var be = binary.BigEndian

// Kind is a data type without its size.
type Kind uint8

// The kinds. Related ones are adjacent, because the predicates test ranges.
const (
	Null Kind = iota
	Number
	Float
	Double
	Varchar
	Char
	NVarchar
	NChar
	Date
	Timestamp
	TimestampLTZ
	TimestampTZ
	IntervalYM
	IntervalDS
	Raw
	RowID
	Boolean
	Long
	LongRaw
	Blob
	Clob
	NClob
	XML
	JSON
	Object
	BFile
	// Encoded is text already in the database character set, and perhaps cut inside a character.
	Encoded
)

var kindNames = [...]string{
	"NULL", "NUMBER", "BINARY_FLOAT", "BINARY_DOUBLE", "VARCHAR2", "CHAR", "NVARCHAR2", "NCHAR",
	"DATE", "TIMESTAMP", "TIMESTAMP WITH LOCAL TIME ZONE", "TIMESTAMP WITH TIME ZONE",
	"INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND", "RAW", "ROWID", "BOOLEAN", "LONG", "LONG RAW",
	"BLOB", "CLOB", "NCLOB", "XMLTYPE", "JSON", "OBJECT", "BFILE", "VARCHAR2",
}

func (k Kind) String() string { return kindNames[k] }

// IsNumeric reports whether k is NUMBER or a binary float.
func (k Kind) IsNumeric() bool { return Number <= k && k <= Double }

// IsText reports whether k is one of the four character types.
func (k Kind) IsText() bool { return Varchar <= k && k <= NChar }

// IsPadded reports whether k is blank-padded.
func (k Kind) IsPadded() bool { return k == Char || k == NChar }

// IsNational reports whether k uses the national character set.
func (k Kind) IsNational() bool { return k == NVarchar || k == NChar || k == NClob }

// IsDatetime reports whether k is DATE or a TIMESTAMP.
func (k Kind) IsDatetime() bool { return Date <= k && k <= TimestampTZ }

// IsBinary reports whether k holds plain bytes.
func (k Kind) IsBinary() bool { return k == Raw || k == LongRaw || k == Blob }

// IsLOB reports whether k is BLOB, CLOB or NCLOB.
func (k Kind) IsLOB() bool { return Blob <= k && k <= NClob }

// IsLong reports whether k is LONG or LONG RAW.
func (k Kind) IsLong() bool { return k == Long || k == LongRaw }

// IsWide reports whether k is a document held as UTF-16.
func (k Kind) IsWide() bool { return Clob <= k && k <= JSON }

// IsScalar reports whether values of k can be compared and indexed.
func (k Kind) IsScalar() bool { return k <= Boolean || k == Encoded }

// Value is an immutable SQL value. The zero Value is NULL.
//
//	Number          the integer n; or, if s is set, the signed digits s times 10^n
//	Float, Double   the float64 bits in n
//	text            UTF-8 in s
//	datetimes       11 storage bytes in s, in UTC for zoned kinds; n is the offset in minutes
//	intervals       storage bytes in s
//	wide kinds      UTF-16BE in s; n counts its surrogate pairs
type Value struct {
	kind Kind
	n    int64
	s    string
}

// Row is a list of values.
type Row []Value

// Kind returns the type of v, or Null.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.kind == Null }

// Data returns the content of a text or binary value, and the UTF-16 of a wide one.
func (v Value) Data() string { return v.s }

// Of returns text or bytes as the given kind. Only a LOB can be empty without being NULL.
func Of(kind Kind, s string) Value {
	switch {
	case kind.IsWide():
		return LOB(kind, EncodeUTF16(s))
	case s == "" && kind != Blob:
		return Value{}
	}
	return Value{kind: kind, s: s}
}

// Text returns s as a VARCHAR2.
func Text(s string) Value {
	if s == "" {
		return Value{}
	}
	return Value{kind: Varchar, s: s}
}

// Bool returns b as a BOOLEAN.
func Bool(b bool) Value {
	if b {
		return Value{kind: Boolean, n: 1}
	}
	return Value{kind: Boolean}
}

// IsTrue reports whether v is the BOOLEAN TRUE.
func (v Value) IsTrue() bool { return v.kind == Boolean && v.n == 1 }

// IsFalse reports whether v is the BOOLEAN FALSE.
func (v Value) IsFalse() bool { return v.kind == Boolean && v.n == 0 }

// Binary returns f as a BINARY_FLOAT or BINARY_DOUBLE.
func Binary(kind Kind, f float64) Value {
	switch {
	case f == 0:
		f = 0 // Oracle has no negative zero
	case math.IsNaN(f):
		f = math.NaN()
	case kind == Float:
		f = float64(float32(f))
	}
	return Value{kind: kind, n: int64(math.Float64bits(f))}
}

const rowIDDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// Address is a ROWID taken apart.
type Address struct{ Object, File, Block, Row int64 }

func (a Address) String() string {
	var text [18]byte
	put := func(field []byte, n int64) {
		for i := len(field) - 1; i >= 0; i, n = i-1, n>>6 {
			field[i] = rowIDDigits[n&63]
		}
	}
	put(text[:6], a.Object)
	put(text[6:9], a.File)
	put(text[9:15], a.Block)
	put(text[15:], a.Row)
	return string(text[:])
}

// ParseAddress reads the 18-character form of a ROWID.
func ParseAddress(s string) Address {
	if len(s) != 18 || strings.Trim(s, rowIDDigits) != "" {
		ora.Raise(1410, "invalid ROWID")
	}
	get := func(field string) (n int64) {
		for i := range len(field) {
			n = n<<6 | int64(strings.IndexByte(rowIDDigits, field[i]))
		}
		return n
	}
	return Address{get(s[:6]), get(s[6:9]), get(s[9:15]), get(s[15:])}
}

func (a Address) storage(dst []byte) []byte {
	dst = be.AppendUint32(dst, uint32(a.Object))
	dst = be.AppendUint32(dst, uint32(a.File<<22|a.Block))
	return be.AppendUint16(dst, uint16(a.Row))
}
