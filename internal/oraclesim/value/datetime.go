package value

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"redotap/internal/oraclesim/ora"
)

// civil is a wall clock reading in Oracle's calendar, which has no year 0 and
// is Julian before 1582. A time.Time cannot hold all of those.
type civil struct{ year, month, day, hour, minute, second, nano int }

func civilOf(t time.Time) civil {
	y, m, d := t.Date()
	if y <= 0 {
		y--
	}
	return civil{y, int(m), d, t.Hour(), t.Minute(), t.Second(), t.Nanosecond()}
}

func (c civil) in(zone *time.Location) time.Time {
	if c.year < 0 {
		c.year++
	}
	return time.Date(c.year, time.Month(c.month), c.day, c.hour, c.minute, c.second, c.nano, zone)
}

func (c civil) add(d time.Duration) civil {
	if d == 0 {
		return c
	}
	return civilOf(c.in(time.UTC).Add(d))
}

func (c civil) check() {
	days := civil{year: c.year, month: c.month + 1}.in(time.UTC).Day()
	if c.month == 2 && c.year > 0 && c.year < 1582 && c.year%4 == 0 {
		days = 29
	}
	switch {
	case c.year == 0 || c.year < -4712 || c.year > 9999:
		ora.Raise(1841, "(full) year must be between -4713 and +9999, and not be 0")
	case c.month < 1 || c.month > 12:
		ora.Raise(1843, "not a valid month")
	case c.day < 1 || c.day > days:
		ora.Raise(1839, "date not valid for month specified")
	case c.hour > 23 || c.minute > 59 || c.second > 59:
		ora.Raise(1850, "time of day is out of range")
	}
}

func (c civil) value(kind Kind, offset int) Value {
	if kind == Date {
		c.nano = 0
	}
	b := [11]byte{byte(c.year/100 + 100), byte(c.year%100 + 100), byte(c.month), byte(c.day),
		byte(c.hour + 1), byte(c.minute + 1), byte(c.second + 1)}
	be.PutUint32(b[7:], uint32(c.nano))
	return Value{kind: kind, n: int64(offset), s: string(b[:])}
}

func (v Value) civil() civil {
	s := v.s
	return civil{(int(s[0])-100)*100 + int(s[1]) - 100, int(s[2]), int(s[3]),
		int(s[4]) - 1, int(s[5]) - 1, int(s[6]) - 1, int(be.Uint32([]byte(s[7:11])))}
}

func minutes(n int) time.Duration { return time.Duration(n) * time.Minute }

func offsetOf(t time.Time) int {
	_, seconds := t.Zone()
	return seconds / 60
}

// Time returns t as a datetime of the given kind. Kinds without a zone take its wall clock.
func Time(kind Kind, t time.Time) Value {
	switch kind {
	case TimestampTZ:
		return civilOf(t.UTC()).value(kind, offsetOf(t))
	case TimestampLTZ:
		return civilOf(t.UTC()).value(kind, 0)
	}
	return civilOf(t).value(kind, 0)
}

// Instant returns a datetime as a time, reading one without a zone in the given zone.
func (v Value) Instant(zone *time.Location) time.Time {
	if v.kind >= TimestampLTZ {
		zone = time.UTC
	}
	return v.civil().in(zone)
}

// wallClock returns a datetime as the session sees it, and its offset in minutes.
func (l *Locale) wallClock(v Value) (civil, int) {
	offset := int(v.n)
	switch v.kind {
	case Date, Timestamp:
		return v.civil(), offsetOf(v.Instant(l.Zone))
	case TimestampLTZ:
		offset = offsetOf(v.Instant(l.Zone).In(l.Zone))
	}
	return v.civil().add(minutes(offset)), offset
}

func fromWallClock(kind Kind, c civil, offset int) Value {
	switch kind {
	case TimestampTZ:
		return c.add(-minutes(offset)).value(kind, offset)
	case TimestampLTZ:
		return c.add(-minutes(offset)).value(kind, 0)
	}
	return c.value(kind, 0)
}

var offsetPattern = regexp.MustCompile(`^([+-]?)(\d\d?):(\d\d?)$`)

// ParseZone reads an offset such as +08:00, or the name of a region.
func ParseZone(name string) *time.Location {
	if m := offsetPattern.FindStringSubmatch(name); m != nil {
		seconds := 3600*atoi(m[2]) + 60*atoi(m[3])
		if m[1] == "-" {
			seconds = -seconds
		}
		return time.FixedZone(OffsetText(seconds/60), seconds)
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		ora.Raise(1882, "timezone region not found")
	}
	return zone
}

// OffsetText writes an offset in minutes as +08:00.
func OffsetText(offset int) string {
	if offset < 0 {
		return fmt.Sprintf("-%02d:%02d", -offset/60, -offset%60)
	}
	return fmt.Sprintf("+%02d:%02d", offset/60, offset%60)
}

// atoi reads digits that a pattern has already matched; none read as 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func nanos(fraction string) int { return atoi((fraction + "000000000")[:9]) }

// fraction writes nanoseconds as a decimal fraction, which is empty for none.
func fraction(nano int) string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf(".%09d", nano), "0"), ".")
}

const intervalBias = 1 << 31

// Months returns an INTERVAL YEAR TO MONTH.
func Months(n int64) Value {
	return Value{kind: IntervalYM, s: string(append(be.AppendUint32(nil, uint32(n/12+intervalBias)), byte(n%12+60)))}
}

func (v Value) months() int64 {
	return (int64(be.Uint32([]byte(v.s)))-intervalBias)*12 + int64(v.s[4]) - 60
}

// Seconds returns an INTERVAL DAY TO SECOND.
func Seconds(n, nano int64) Value {
	n, nano = n+nano/1e9, nano%1e9
	if n > 0 && nano < 0 {
		n, nano = n-1, nano+1e9
	} else if n < 0 && nano > 0 {
		n, nano = n+1, nano-1e9
	}
	b := be.AppendUint32(nil, uint32(n/86400+intervalBias))
	b = append(b, byte(n/3600%24+60), byte(n/60%60+60), byte(n%60+60))
	return Value{kind: IntervalDS, s: string(be.AppendUint32(b, uint32(nano+intervalBias)))}
}

func (v Value) seconds() (n, nano int64) {
	b := []byte(v.s)
	n = (int64(be.Uint32(b))-intervalBias)*86400 + (int64(b[4])-60)*3600 + (int64(b[5])-60)*60 + int64(b[6]) - 60
	return n, int64(be.Uint32(b[7:])) - intervalBias
}

// span returns an interval's sign and its size, in months or in seconds.
func (v Value) span() (sign string, n, nano int64) {
	if v.kind == IntervalYM {
		n = v.months()
	} else {
		n, nano = v.seconds()
	}
	if n < 0 || nano < 0 {
		return "-", -n, -nano
	}
	return "+", n, nano
}

// IntervalText writes an interval with the given digits for its first field and its fraction.
func (v Value) IntervalText(leading, places int) string {
	sign, n, nano := v.span()
	if v.kind == IntervalYM {
		return fmt.Sprintf("%s%0*d-%02d", sign, leading, n/12, n%12)
	}
	text := fmt.Sprintf("%s%0*d %02d:%02d:%02d.%09d", sign, leading, n/86400, n/3600%24, n/60%60, n%60, nano)
	return strings.TrimSuffix(text[:len(text)-9+places], ".")
}

var (
	monthsPattern  = regexp.MustCompile(`^([+-]?)(?:(\d{1,9})-(\d\d?)|P(?:(\d{1,9})Y)?(?:(\d{1,9})M)?)$`)
	secondsPattern = regexp.MustCompile(`^([+-]?)(?:(\d{1,9}) +(\d\d?):(\d\d?):(\d\d?)(?:\.(\d{0,9}))?` +
		`|P(?:(\d{1,9})D)?(?:T(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})(?:\.(\d{0,9}))?S)?)?)$`)
)

// parseInterval reads the SQL or the ISO form. Only one matches, so their fields can be joined.
func parseInterval(kind Kind, text string) Value {
	pattern := secondsPattern
	if kind == IntervalYM {
		pattern = monthsPattern
	}
	m := pattern.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		ora.Raise(1867, "the interval is invalid")
	}
	sign := int64(1)
	if m[1] == "-" {
		sign = -1
	}
	if kind == IntervalYM {
		return Months(sign * int64(12*atoi(m[2]+m[4])+atoi(m[3]+m[5])))
	}
	n := 86400*atoi(m[2]+m[7]) + 3600*atoi(m[3]+m[8]) + 60*atoi(m[4]+m[9]) + atoi(m[5]+m[10])
	return Seconds(sign*int64(n), sign*int64(nanos(m[6]+m[11])))
}

// roundFraction rounds the seconds of a timestamp or interval to the given places.
func (v Value) roundFraction(places int) Value {
	unit := time.Second
	for range places {
		unit /= 10
	}
	if v.kind == IntervalDS {
		n, nano := v.seconds()
		return Seconds(n, int64(time.Duration(nano).Round(unit)))
	}
	c := v.civil()
	nano := time.Duration(c.nano)
	return c.add(nano.Round(unit)-nano).value(v.kind, int(v.n))
}

// shift moves a datetime by an interval; sign is 1 or -1.
func (v Value) shift(by Value, sign int64) Value {
	c := v.civil()
	if by.kind == IntervalYM {
		first := civilOf(civil{year: c.year, month: c.month + int(sign*by.months()), day: 1}.in(time.UTC))
		c.year, c.month = first.year, first.month
	} else {
		n, nano := by.seconds()
		c = civilOf(time.Unix(c.in(time.UTC).Unix()+sign*n, int64(c.nano)+sign*nano).UTC())
	}
	c.check()
	return c.value(v.kind, int(v.n))
}
