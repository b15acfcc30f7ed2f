package datum

import (
	"strconv"
	"strings"
)

// maxExponent is beyond NUMBER's range of 1e-130 to 1e126.
const maxExponent = 200

func number(text string) (string, bool) {
	if plain(text) {
		return text, true
	}
	text, negative := sign(strings.TrimSpace(text))
	exponent := 0
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		var err error
		if exponent, err = strconv.Atoi(text[i+1:]); err != nil || exponent < -maxExponent || exponent > maxExponent {
			return "", false
		}
		text = text[:i]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || leadingDigits(digits) != len(digits) {
		return "", false
	}
	return decimal(negative, digits, len(whole)+exponent), true
}

// plain reports whether text is canonical already, as most numbers are.
func plain(text string) bool {
	text = strings.TrimPrefix(text, "-")
	n := leadingDigits(text)
	if n == 0 || text[0] == '0' {
		return false
	}
	if n == len(text) {
		return true
	}
	fraction := text[n+1:]
	return text[n] == '.' && fraction != "" && leadingDigits(fraction) == len(fraction) && text[len(text)-1] != '0'
}

// decimal writes digits with the point after the first point of them.
func decimal(negative bool, digits string, point int) string {
	trimmed := strings.TrimLeft(digits, "0")
	point -= len(digits) - len(trimmed)
	digits = strings.TrimRight(trimmed, "0")
	minus := ""
	if negative {
		minus = "-"
	}
	switch {
	case digits == "":
		return "0"
	case point <= 0:
		return minus + "0." + strings.Repeat("0", -point) + digits
	case point >= len(digits):
		return minus + digits + strings.Repeat("0", point-len(digits))
	default:
		return minus + digits[:point] + "." + digits[point:]
	}
}

func binaryFloat(text string, bits int) (string, bool) {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), bits)
	return formatFloat(f, bits), err == nil
}

func formatFloat(f float64, bits int) string {
	return strings.TrimPrefix(strconv.FormatFloat(f, 'f', -1, bits), "+")
}

func sign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}
