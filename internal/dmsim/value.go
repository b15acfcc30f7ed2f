package dmsim

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

type kind uint8

const (
	null kind = iota
	number
	float
	text
	binary
	moment // a date and time without a zone
	zoned
	yearToMonth
	dayToSecond
)

// value holds every kind as text, in redotap's canonical form. A condition is the number 1 or 0.
type value struct {
	kind kind
	text string
}

func integer[N int | int64](n N) value { return value{number, strconv.FormatInt(int64(n), 10)} }

func word(s string) value { return value{text, s} }

var yes, no = integer(1), integer(0)

func truth(holds bool) value { return pick(holds, yes, no) }

func pick[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// decimal reads plain digits, and drops the zeros that mean nothing.
func decimal(s string) value {
	digits, negative := strings.CutPrefix(s, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if whole+fraction == "" || strings.Trim(whole, "0123456789") != "" || strings.Trim(fraction, "0123456789") != "" {
		fail(-6111, "Fail to cast string %q", s)
	}
	digits = strings.TrimSuffix(cmp.Or(strings.TrimLeft(whole, "0"), "0")+"."+strings.TrimRight(fraction, "0"), ".")
	return value{number, pick(negative && digits != "0", "-", "") + digits}
}

func (v value) rat() *big.Rat {
	r, _ := new(big.Rat).SetString(v.as(number).text)
	return r
}

func (v value) int() int64 {
	n, err := strconv.ParseInt(v.text, 10, 64)
	if err != nil {
		fail(-6102, "Data overflow")
	}
	return n
}

const (
	momentLayout = "2006-01-02T15:04:05.999999999"
	zoneLayout   = "-07:00"
)

func timeValue(t time.Time, k kind) value {
	if k == zoned {
		return value{zoned, t.Format(momentLayout + zoneLayout)}
	}
	return value{moment, t.Format(momentLayout)}
}

// time takes a moment to be in zone.
func (v value) time(zone *time.Location) time.Time {
	t, _ := time.ParseInLocation(momentLayout+pick(v.kind == zoned, zoneLayout, ""), v.text, zone)
	return t
}

// layoutOf translates a format of TO_CHAR and TO_TIMESTAMP.
var layoutOf = strings.NewReplacer("YYYY", "2006", "MM", "01", "DD", "02", "HH24", "15", "MI", "04", "SS", "05",
	"FF9", "000000000", "TZH:TZM", zoneLayout).Replace

func parseTime(s, layout string, k kind) value {
	t, err := time.ParseInLocation(layout, s, clientZone)
	if err != nil || t.Year() < 1 {
		fail(-6118, "Invalid datetime value %q", s)
	}
	return timeValue(t, k)
}

var (
	yearsAndMonths = regexp.MustCompile(`^(-?)(\d{1,9})-(\d{1,2})$`)
	daysAndSeconds = regexp.MustCompile(`^(-?)(\d{1,9}) (\d{1,2}):(\d{1,2}):(\d{1,2}(?:\.\d+)?)$`)
)

func parseInterval(s string, k kind) value {
	parts := pick(k == yearToMonth, yearsAndMonths, daysAndSeconds).FindStringSubmatch(s)
	if parts == nil {
		fail(-6115, "Invalid interval value %q", s)
	}
	spelled := parts[1] + "P"
	for i, unit := range pick(k == yearToMonth, []string{"Y", "M"}, []string{"DT", "H", "M", "S"}) {
		spelled += decimal(parts[2+i]).text + unit
	}
	return value{k, spelled}
}

// intervalLiteral is an interval as TO_CHAR writes it.
func (v value) intervalLiteral() string {
	if v.kind == yearToMonth {
		return "INTERVAL '" + strings.NewReplacer("P", "", "Y", "-", "M", "").Replace(v.text) + "' YEAR(9) TO MONTH"
	}
	return "INTERVAL '" + strings.NewReplacer("P", "", "DT", " ", "H", ":", "M", ":", "S", "").Replace(v.text) + "' DAY(9) TO SECOND(6)"
}

// as is the server's implicit conversion.
func (v value) as(k kind) value {
	switch {
	case v.kind == k || v.kind == null:
		return v
	case k == number && (v.kind == text || v.kind == float):
		return decimal(v.text)
	case k == float && (v.kind == text || v.kind == number):
		f, _ := v.rat().Float64()
		return value{float, strconv.FormatFloat(f, 'f', -1, 64)}
	case k == text && v.kind == number:
		return word(v.text)
	case k == binary && v.kind == text:
		if bytes, err := hex.DecodeString(v.text); err == nil {
			return value{binary, string(bytes)}
		}
	case (k == moment || k == zoned) && v.kind == text:
		return parseTime(v.text, time.DateTime, k)
	case k == moment && v.kind == zoned || k == zoned && v.kind == moment:
		return timeValue(v.time(clientZone).In(clientZone), k)
	}
	fail(-6105, "Data type mismatch: %q", v.text)
	return value{}
}

func (s *Settings) fold(name string) string {
	if s.CaseInsensitive {
		return strings.ToUpper(name)
	}
	return name
}

// orNull applies Oracle's mode, in which nothing is empty.
func (s *Settings) orNull(v value) value {
	return pick(v.text == "" && s.CompatibleMode == 2, value{}, v)
}

// appendKey appends what is the same exactly for values that the server takes for equal.
func (s *Settings) appendKey(key []byte, v value) []byte {
	switch v.kind {
	case text:
		if v.text = s.fold(v.text); !s.ExactSpaces {
			v.text = strings.TrimRight(v.text, " ")
		}
	case zoned:
		v = timeValue(v.time(time.UTC).UTC(), zoned)
	}
	key = strconv.AppendInt(append(key, byte(v.kind)), int64(len(v.text)), 36)
	return append(append(key, ':'), v.text...)
}

func (s *Settings) key(values ...value) string {
	var key []byte
	for _, v := range values {
		key = s.appendKey(key, v)
	}
	return string(key)
}

func (s *Settings) compare(a, b value) int {
	if a.kind == text {
		a = a.as(cmp.Or(b.kind, text))
	}
	if b = b.as(cmp.Or(a.kind, b.kind)); a.kind != b.kind || a == b {
		return cmp.Compare(a.kind, b.kind)
	}
	switch a.kind {
	case number, float:
		if !strings.ContainsAny(a.text+b.text, "-.") {
			return cmp.Or(cmp.Compare(len(a.text), len(b.text)), cmp.Compare(a.text, b.text))
		}
		return a.rat().Cmp(b.rat())
	default:
		_, x, _ := strings.Cut(s.key(a), ":")
		_, y, _ := strings.Cut(s.key(b), ":")
		return cmp.Compare(x, y)
	}
}

// bytes is the size of a value in a page.
func (s *Settings) bytes(v value) int {
	switch {
	case v.kind == text && s.GB18030:
		return len(transcode(v.text))
	case v.kind == text || v.kind == binary:
		return len(v.text)
	default:
		return min(len(v.text), 12)
	}
}

// halfPage is the most bytes of a row without USING LONG ROW, and of an index entry.
func (s *Settings) halfPage() int {
	limit, ok := map[int]int{4096: 1900, 8192: 3900, 16384: 8000, 32768: 16000}[s.PageSize]
	if !ok {
		panic(fmt.Sprint("dmsim: no page has the size ", s.PageSize))
	}
	return limit
}
