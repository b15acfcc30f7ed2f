package datum

import (
	"slices"
	"strconv"

	"redotap/internal/change"
)

// interval reads "+0012-03" or "-001 02:03:04.56". The sign covers every field.
func interval(t change.Type, text string) (string, bool) {
	r := reader{text: text}
	negative := r.negative()
	fields, separators := []int{r.digits(9)}, "-"
	if t == change.IntervalDS {
		separators = " ::"
	}
	for _, c := range []byte(separators) {
		r.punctuation(c)
		fields = append(fields, r.digits(2))
	}
	nano := 0
	if t == change.IntervalDS && r.more() {
		r.punctuation('.')
		nano = r.fraction()
	}
	text, ok := formatInterval(negative, fields, nano)
	return text, ok && !r.failed && !r.more()
}

// formatInterval takes years and months, or days, hours, minutes and seconds.
func formatInterval(negative bool, fields []int, nano int) (string, bool) {
	b, units, limits := []byte("P"), []string{"DT", "H", "M", "S"}, []int{1e9, 24, 60, 60}
	if len(fields) == 2 {
		units, limits = []string{"Y", "M"}, []int{1e9, 12}
	}
	if nano < 0 || nano >= 1e9 || !slices.EqualFunc(fields, limits, func(n, limit int) bool { return 0 <= n && n < limit }) {
		return "", false
	}
	if negative && (nano > 0 || slices.Max(fields) > 0) {
		b = []byte("-P")
	}
	for i, n := range fields {
		b = strconv.AppendInt(b, int64(n), 10)
		if units[i] == "S" {
			b = appendFraction(b, nano)
		}
		b = append(b, units[i]...)
	}
	return string(b), true
}
