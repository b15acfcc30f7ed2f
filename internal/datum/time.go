package datum

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"redotap/internal/change"
)

// moment is a wall clock reading. It is not a time.Time because Oracle's calendar
// is Julian before 1582 and has days, such as 1500-02-29, that Go would move.
type moment struct {
	year, month, day, hour, minute, second, nano int
	offset                                       int // minutes east of UTC
}

var (
	maskWords = []string{"SYYYY", "YYYY", "MM", "DD", "HH24", "MI", "SS", "FF", "TZH", "TZM", "RRRR", "RR", "MON", "AD", "BC"}
	months    = strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
)

// readMoment reads text by an Oracle format mask. The text may end before the
// mask does, which is how the one session mask serves dates and timestamps alike.
func readMoment(text, mask string) (m moment, ok bool) {
	mask = cmp.Or(mask, TimestampTZMask)
	r := reader{text: text}
	west := false
	for mask != "" && r.more() && !r.failed {
		if c := mask[0] | 0x20; c < 'a' || c > 'z' {
			r.punctuation(mask[0])
			mask = mask[1:]
			continue
		}
		i := slices.IndexFunc(maskWords, func(w string) bool {
			return w[0] == mask[0]&^0x20 && len(mask) >= len(w) && strings.EqualFold(w, mask[:len(w)])
		})
		if i < 0 {
			return m, false
		}
		mask = mask[len(maskWords[i]):]
		switch maskWords[i] {
		case "SYYYY", "YYYY", "RRRR":
			if r.negative() {
				m.year = -r.digits(4)
			} else {
				m.year = r.digits(4)
			}
		case "RR": // as Oracle reads it in the years 2000 to 2049
			m.year = 1950 + (r.digits(2)+50)%100
		case "MM":
			m.month = r.digits(2)
		case "MON":
			m.month = slices.Index(months, r.word(3)) + 1
		case "DD":
			m.day = r.digits(2)
		case "HH24":
			m.hour = r.digits(2)
		case "MI":
			m.minute = r.digits(2)
		case "SS":
			m.second = r.digits(2)
		case "FF":
			m.nano, mask = r.fraction(), mask[leadingDigits(mask):]
		case "TZH":
			west = r.negative()
			m.offset = 60 * r.digits(2)
		case "TZM":
			m.offset += r.digits(2)
		case "AD", "BC":
			if r.word(2) == "BC" {
				m.year = -m.year
			}
		}
	}
	if west {
		m.offset = -m.offset
	}
	return m, !r.failed && !r.more() && m.valid()
}

func (m moment) valid() bool {
	within := func(n, low, high int) bool { return low <= n && n <= high }
	return within(m.year, -4713, 9999) && within(m.month, 1, 12) && within(m.day, 1, 31) &&
		within(m.hour, 0, 23) && within(m.minute, 0, 59) && within(m.second, 0, 59) &&
		within(m.nano, 0, 1e9-1) && within(m.offset, -16*60, 16*60)
}

// in returns the same instant at another offset.
func (m moment) in(offset int) moment {
	if offset == m.offset {
		return m
	}
	t := time.Date(m.year, time.Month(m.month), m.day, m.hour, m.minute+offset-m.offset, m.second, 0, time.UTC)
	return moment{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), m.nano, offset}
}

func (m moment) canonical(t change.Type) string {
	if t == change.TimestampLTZ {
		m = m.in(0)
	}
	b := make([]byte, 0, 40)
	if m.year < 0 {
		b, m.year = append(b, '-'), -m.year
	}
	b = appendTwo(appendTwo(b, m.year/100), m.year%100)
	for i, n := range [...]int{m.month, m.day, m.hour, m.minute, m.second} {
		b = appendTwo(append(b, "--T::"[i]), n)
	}
	b = appendFraction(b, m.nano)
	if t == change.TimestampTZ || t == change.TimestampLTZ {
		sign := byte('+')
		if m.offset < 0 {
			sign, m.offset = '-', -m.offset
		}
		b = appendTwo(append(appendTwo(append(b, sign), m.offset/60), ':'), m.offset%60)
	}
	return string(b)
}

func appendTwo(b []byte, n int) []byte { return append(b, byte('0'+n/10), byte('0'+n%10)) }

func appendFraction(b []byte, nano int) []byte {
	if nano > 0 {
		b = append(b, '.')
	}
	for unit := int(1e8); nano > 0; unit /= 10 {
		b, nano = append(b, byte('0'+nano/unit)), nano%unit
	}
	return b
}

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
	return formatInterval(negative, fields, nano), !r.failed && !r.more()
}

// formatInterval takes years and months, or days, hours, minutes and seconds.
func formatInterval(negative bool, fields []int, nano int) string {
	b, units := []byte("P"), []string{"DT", "H", "M", "S"}
	if len(fields) == 2 {
		units = []string{"Y", "M"}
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
	return string(b)
}

// reader takes fields off the front of a text, passing over blanks between them.
type reader struct {
	text   string
	failed bool
}

func (r *reader) more() bool {
	for r.text != "" && r.text[0] == ' ' {
		r.text = r.text[1:]
	}
	return r.text != ""
}

func (r *reader) punctuation(c byte) {
	switch {
	case r.more() && r.text[0] == c:
		r.text = r.text[1:]
	case c != ' ' && c != '.': // a time with no fraction may lack its dot
		r.failed = true
	}
}

func (r *reader) negative() (negative bool) {
	r.more()
	r.text, negative = sign(r.text)
	return negative
}

func (r *reader) digits(most int) (value int) {
	n := min(most, leadingDigits(r.text))
	for _, c := range []byte(r.text[:n]) {
		value = value*10 + int(c-'0')
	}
	r.text, r.failed = r.text[n:], r.failed || n == 0
	return value
}

func (r *reader) fraction() (nano int) {
	n := min(9, leadingDigits(r.text))
	if n > 0 {
		nano = r.digits(n)
	}
	for ; n < 9; n++ {
		nano *= 10
	}
	return nano
}

func (r *reader) word(n int) string {
	n = min(n, len(r.text))
	word := r.text[:n]
	r.text = r.text[n:]
	return strings.ToUpper(word)
}
