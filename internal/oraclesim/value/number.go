package value

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"

	"redotap/internal/oraclesim/ora"
)

// Int returns n as a NUMBER.
func Int(n int64) Value { return Value{kind: Number, n: n} }

// Uint returns n as a NUMBER.
func Uint(n uint64) Value {
	if n <= math.MaxInt64 {
		return Int(int64(n))
	}
	return fromDigits(false, strconv.FormatUint(n, 10), 0)
}

// ParseNumber reads a decimal, with an optional exponent.
func ParseNumber(text string) Value {
	text = strings.Trim(text, " ")
	if len(text) <= 18 {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Int(n)
		}
	}
	text, negative := strings.CutPrefix(text, "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	exp := 0
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		n, err := strconv.ParseInt(text[i+1:], 10, 16)
		if err != nil {
			ora.Raise(1722, "invalid number")
		}
		text, exp = text[:i], int(n)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		ora.Raise(1722, "invalid number")
	}
	return fromDigits(negative, digits, exp-len(fraction))
}

// fromDigits returns digits times 10^exp in its one normal form, so that equal numbers are equal Values.
func fromDigits(negative bool, digits string, exp int) Value {
	digits = strings.TrimLeft(digits, "0")
	// The storage format has room for 20 pairs of digits, aligned on the decimal point.
	digits, exp = roundDigits(digits, exp, 40-(len(digits)+exp)&1)
	trimmed := strings.TrimRight(digits, "0")
	digits, exp = trimmed, exp+len(digits)-len(trimmed)
	switch magnitude := len(digits) + exp; {
	case digits == "" || magnitude < -129:
		return Int(0)
	case magnitude > 126:
		ora.Raise(1426, "numeric overflow")
	}
	if negative {
		digits = "-" + digits
	}
	if exp >= 0 && len(digits)+exp <= 20 {
		if n, err := strconv.ParseInt(digits+strings.Repeat("0", exp), 10, 64); err == nil {
			return Int(n)
		}
	}
	return Value{kind: Number, n: int64(exp), s: digits}
}

// roundDigits keeps the first digits, rounding half away from zero.
func roundDigits(digits string, exp, keep int) (string, int) {
	switch {
	case keep >= len(digits):
		return digits, exp
	case keep < 0:
		return "", 0
	}
	exp += len(digits) - keep
	if digits[keep] < '5' {
		return digits[:keep], exp
	}
	head := strings.TrimRight(digits[:keep], "9")
	exp += keep - len(head)
	if head == "" {
		return "1", exp
	}
	return head[:len(head)-1] + string(rune(head[len(head)-1]+1)), exp
}

// digits takes a NUMBER apart. Zero has no digits, and no other value ends in a zero.
func (v Value) digits() (negative bool, digits string, exp int) {
	if v.s != "" {
		digits, negative = strings.CutPrefix(v.s, "-")
		return negative, digits, int(v.n)
	}
	all, negative := strings.CutPrefix(strconv.FormatInt(v.n, 10), "-")
	digits = strings.TrimRight(all, "0")
	return negative, digits, len(all) - len(digits)
}

// Round rounds a NUMBER to the given number of decimal places.
func (v Value) Round(scale int) Value {
	if v.s == "" && scale >= 0 {
		return v
	}
	negative, digits, exp := v.digits()
	digits, exp = roundDigits(digits, exp, len(digits)+exp+scale)
	return fromDigits(negative, digits, exp)
}

// Truncate cuts a NUMBER after the given number of decimal places.
func (v Value) Truncate(scale int) Value {
	if v.s == "" && scale >= 0 {
		return v
	}
	negative, digits, exp := v.digits()
	keep := min(len(digits), max(0, len(digits)+exp+scale))
	return fromDigits(negative, digits[:keep], exp+len(digits)-keep)
}

// magnitude is the number of digits before the decimal point; it is negative for 0.01.
func (v Value) magnitude() int {
	if v.s == "" && v.n == 0 {
		return math.MinInt32
	}
	_, digits, exp := v.digits()
	return len(digits) + exp
}

// Int64 returns the whole part of a NUMBER, saturating at the limits of int64.
func (v Value) Int64() int64 {
	switch v = v.Truncate(0); {
	case v.s == "":
		return v.n
	case v.s[0] == '-':
		return math.MinInt64
	}
	return math.MaxInt64
}

// Float64 returns the float nearest to a numeric value.
func (v Value) Float64() float64 {
	if v.kind != Number {
		return math.Float64frombits(uint64(v.n))
	}
	f, _ := strconv.ParseFloat(v.plain(), 64) // every NUMBER is in range
	return f
}

// plain writes a NUMBER with no exponent and, as Oracle does, no zero before the point.
func (v Value) plain() string {
	if v.s == "" {
		return strconv.FormatInt(v.n, 10)
	}
	negative, digits, exp := v.digits()
	switch point := len(digits) + exp; {
	case exp >= 0:
		digits += strings.Repeat("0", exp)
	case point >= 0:
		digits = digits[:point] + "." + digits[point:]
	default:
		digits = "." + strings.Repeat("0", -point) + digits
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// minimal writes a NUMBER plainly if that fits in width characters, else with an exponent.
func (v Value) minimal(width int) string {
	text := v.plain()
	if len(text) <= width {
		return text
	}
	negative, digits, exp := v.digits()
	text = strings.TrimSuffix(digits[:1]+"."+digits[1:], ".") + exponent(len(digits)+exp-1, 2)
	if negative {
		return "-" + text
	}
	return text
}

func exponent(n, width int) string {
	if n < 0 {
		return string(appendPadded([]byte("E-"), -n, width))
	}
	return string(appendPadded([]byte("E+"), n, width))
}

// floatText writes a binary float as Oracle does: 9 or 17 digits and a three-digit exponent.
func (v Value) floatText() string {
	f, places := v.Float64(), 16
	switch {
	case math.IsNaN(f):
		return "Nan"
	case math.IsInf(f, 1):
		return "Inf"
	case math.IsInf(f, -1):
		return "-Inf"
	case f == 0:
		return "0"
	case v.kind == Float:
		places = 8
	}
	mantissa, exp, _ := strings.Cut(strconv.FormatFloat(f, 'E', places, 64), "E")
	if mantissa = strings.TrimRight(mantissa, "0"); strings.HasSuffix(mantissa, ".") {
		mantissa += "0"
	}
	n, _ := strconv.Atoi(exp) // FormatFloat wrote it
	return mantissa + exponent(n, 3)
}

func (v Value) rat() *big.Rat {
	r, _ := new(big.Rat).SetString(v.plain())
	return r
}

func compareNumbers(a, b Value) int {
	if a.s == "" && b.s == "" {
		return cmp.Compare(a.n, b.n)
	}
	var x, y [24]byte
	return strings.Compare(string(a.numberStorage(x[:0])), string(b.numberStorage(y[:0])))
}

// calculate applies + - * / or % to two NUMBERs.
func calculate(op byte, a, b Value) Value {
	if b == Int(0) && op == '%' {
		return a
	} else if b == Int(0) && op == '/' {
		ora.Raise(1476, "divisor is equal to zero")
	}
	if a.s == "" && b.s == "" {
		x, y := a.n, b.n
		switch {
		case op == '+' && (x+y > x) == (y > 0):
			return Int(x + y)
		case op == '-' && (x-y < x) == (y > 0):
			return Int(x - y)
		case op == '*' && math.Abs(float64(x)*float64(y)) < 9.2e18:
			return Int(x * y)
		case op == '/' && y > 0 && x%y == 0:
			return Int(x / y)
		case op == '%':
			return Int(x % y)
		}
	}
	x, y := a.rat(), b.rat()
	switch op {
	case '+':
		x.Add(x, y)
	case '-':
		x.Sub(x, y)
	case '*':
		x.Mul(x, y)
	case '/':
		x.Quo(x, y)
	case '%':
		q := new(big.Rat).Quo(x, y)
		x.Sub(x, q.Mul(q.SetInt(new(big.Int).Quo(q.Num(), q.Denom())), y))
	}
	return ParseNumber(x.FloatString(45 + x.Denom().BitLen()/3))
}

func (v Value) numberStorage(dst []byte) []byte {
	var room [21]byte
	var negative bool
	pairs, exp := room[:0], 0 // base-100 digits, lowest first
	if v.s == "" {
		n := uint64(v.n)
		if negative = v.n < 0; negative {
			n = -n
		}
		for ; n > 0; n, exp = n/100, exp+1 {
			if d := byte(n % 100); d != 0 || len(pairs) > 0 {
				pairs = append(pairs, d)
			}
		}
	} else {
		var digits string
		negative, digits, exp = v.digits()
		digits += "0"[:exp&1]
		digits = "0"[:len(digits)&1] + digits
		exp = exp>>1 + len(digits)/2
		for i := len(digits) - 2; i >= 0; i -= 2 {
			pairs = append(pairs, (digits[i]-'0')*10+digits[i+1]-'0')
		}
	}
	switch {
	case len(pairs) == 0:
		return append(dst, 0x80)
	case !negative:
		dst = append(dst, byte(192+exp))
		for i := len(pairs) - 1; i >= 0; i-- {
			dst = append(dst, pairs[i]+1)
		}
		return dst
	}
	dst = append(dst, ^byte(192+exp))
	for i := len(pairs) - 1; i >= 0; i-- {
		dst = append(dst, 101-pairs[i])
	}
	if len(pairs) < 20 {
		dst = append(dst, 102)
	}
	return dst
}

func loadNumber(data string) Value {
	head, pairs := data[0], data[1:]
	negative := head < 0x80
	if negative {
		head, pairs = ^head, strings.TrimSuffix(pairs, "\x66")
	}
	digits := make([]byte, 0, 2*len(pairs))
	for _, c := range []byte(pairs) {
		if negative {
			c = 102 - c
		}
		if c < 1 || c > 100 {
			ora.Raise(1722, "invalid number")
		}
		digits = append(digits, '0'+(c-1)/10, '0'+(c-1)%10)
	}
	return fromDigits(negative, string(digits), 2*(int(head)-192-len(pairs)))
}

func appendPadded(dst []byte, n, width int) []byte {
	for limit := 10; width > 1; limit, width = limit*10, width-1 {
		if n < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}
