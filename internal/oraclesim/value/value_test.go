package value_test

import (
	"bytes"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"redotap/internal/oraclesim/value"
)

func TestNumbersAgreeWithRationals(t *testing.T) {
	charset, _ := value.LookupCharset("AL32UTF8")
	locale := value.NewLocale(charset, 0)
	rational := func(text string) *big.Rat {
		r, _ := new(big.Rat).SetString(text)
		return r
	}
	rapid.Check(t, func(t *rapid.T) {
		decimals := rapid.StringMatching(`-?[0-9]{1,19}(e-?[0-9])?`)
		x, y := decimals.Draw(t, "x"), decimals.Draw(t, "y")
		a, b := value.ParseNumber(x), value.ParseNumber(y)
		if stored := locale.AppendStorage(nil, a); locale.Load(value.Number, string(stored)) != a {
			t.Errorf("%s is stored as %x, which loads differently", x, stored)
		}
		order := rational(x).Cmp(rational(y))
		if locale.Compare(a, b) != order || bytes.Compare(locale.AppendKey(nil, a), locale.AppendKey(nil, b)) != order {
			t.Errorf("%s and %s are out of order", x, y)
		}
		for op, exact := range map[byte]func(z, x, y *big.Rat) *big.Rat{'+': (*big.Rat).Add, '-': (*big.Rat).Sub, '*': (*big.Rat).Mul} {
			if got := locale.Calculate(op, a, b).Canonical(); rational(got).Cmp(exact(new(big.Rat), rational(x), rational(y))) != 0 {
				t.Errorf("%s %c %s = %s", x, op, y, got)
			}
		}
	})
}

func TestAppendsLeaveEarlierVersionsAlone(t *testing.T) {
	var editor value.Editor
	blob := func(s string) value.Value { return value.LOB(value.Blob, s) }
	first := editor.Write(blob(""), 0, blob("ab"))
	second := editor.Write(first, 2, blob("cd"))
	branch := editor.Write(first, 3, blob("x"))
	if first != blob("ab") || second != blob("abcd") || branch != blob("ab\x00x") {
		t.Errorf("got %q, %q and %q", first.Data(), second.Data(), branch.Data())
	}
}
