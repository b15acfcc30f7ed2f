package value

import (
	"math"
	"strings"

	"redotap/internal/oraclesim/ora"
)

// AppendStorage writes v as Oracle stores it, which is also how it travels.
func (l *Locale) AppendStorage(dst []byte, v Value) []byte {
	switch v.kind {
	case Number:
		return v.numberStorage(dst)
	case Float:
		return be.AppendUint32(dst, uint32(sortable(uint64(math.Float32bits(float32(v.Float64())))<<32)>>32))
	case Double:
		return be.AppendUint64(dst, sortable(uint64(v.n)))
	case Varchar, Char, Long:
		return append(dst, l.Charset.Encode(v.s)...)
	case NVarchar, NChar:
		return append(dst, EncodeUTF16(v.s)...)
	case TimestampLTZ:
		v = v.civil().add(l.DatabaseZone).value(Timestamp, 0)
		fallthrough
	case Date, Timestamp:
		return append(dst, strings.TrimSuffix(v.s, "\x00\x00\x00\x00")...)
	case TimestampTZ:
		return append(append(dst, v.s...), byte(v.n/60+20), byte(v.n%60+60))
	case RowID:
		return ParseAddress(v.s).storage(dst)
	case Boolean:
		return append(dst, byte(v.n))
	}
	return append(dst, v.s...)
}

// sortable rearranges IEEE bits so that they sort as the numbers do.
func sortable(bits uint64) uint64 {
	if bits>>63 == 1 {
		return ^bits
	}
	return bits | 1<<63
}

func unsortable(bits uint64) uint64 {
	if bits>>63 == 0 {
		return ^bits
	}
	return bits &^ (1 << 63)
}

// Load reads a value of the given kind from its storage bytes.
func (l *Locale) Load(kind Kind, data string) Value {
	switch n := len(data); {
	case n == 0:
		return Value{}
	case kind == Number:
		return loadNumber(data)
	case kind == Float && n == 4:
		return Binary(kind, float64(math.Float32frombits(uint32(unsortable(uint64(be.Uint32([]byte(data)))<<32)>>32))))
	case kind == Double && n == 8:
		return Binary(kind, math.Float64frombits(unsortable(be.Uint64([]byte(data)))))
	case kind == NVarchar || kind == NChar:
		return Of(kind, DecodeUTF16(data))
	case kind.IsText() || kind == Long:
		return Of(kind, l.Charset.Decode(data))
	case kind == TimestampTZ && n == 13:
		return loadZoned(data)
	case kind.IsDatetime() && (n == 7 || n == 11):
		c := Value{s: data + "\x00\x00\x00\x00"}.civil()
		c.check()
		return c.value(kind, 0)
	case kind == Boolean:
		return Bool(data[n-1] == 1)
	case kind.IsBinary(), kind == IntervalYM && n == 5, kind == IntervalDS && n == 11:
		return Of(kind, data)
	}
	panic(ora.New(1483, "invalid length for %s bind variable", kind))
}

func loadZoned(data string) Value {
	const region, localClock = 0x80, 0x40
	c, hours := Value{s: data}.civil(), data[11]
	c.check()
	if hours&region != 0 {
		// Region ids are not modelled: the clock is taken as UTC, which it is unless the client says otherwise.
		return c.value(TimestampTZ, 0)
	}
	offset := (int(hours&^localClock)-20)*60 + int(data[12]) - 60
	if hours&localClock != 0 {
		return fromWallClock(TimestampTZ, c, offset)
	}
	return c.value(TimestampTZ, offset)
}

// AppendKey writes v so that lists of values sort by their bytes, NULL last.
// No key begins with 0xff.
func (l *Locale) AppendKey(dst []byte, v Value) []byte {
	if v.IsNull() {
		return append(dst, 2)
	}
	var room [64]byte
	dst = append(dst, 1)
	for _, c := range l.AppendStorage(room[:0], v.Identity()) {
		if dst = append(dst, c); c == 0 {
			dst = append(dst, 1)
		}
	}
	return append(dst, 0, 0)
}
