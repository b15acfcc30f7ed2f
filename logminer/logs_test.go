package logminer

import (
	"fmt"
	"strings"
	"testing"

	"redotap/internal/change"
)

// stream returns an open thread from logs written "sequence:first-next". A ! marks one that is gone, and the last is current.
func stream(id uint32, logs ...string) thread {
	t := thread{id: id, open: true}
	for _, text := range logs {
		log := logFile{thread: id, next: endless, bytes: 100 << 20}
		_, _ = fmt.Sscanf(text, "%d:%d-%d", &log.sequence, &log.first, &log.next)
		if !strings.HasSuffix(text, "!") {
			log.names = []string{text}
		}
		t.logs = append(t.logs, log)
	}
	return t
}

func TestLogsAreChosenBySequence(t *testing.T) {
	after := func(sequence uint32, t thread) thread { t.passed = sequence; return t }
	closed := func(at change.SCN, t thread) thread { t.open, t.last = false, at; return t }
	enabled := func(at change.SCN, t thread) thread { t.enabled = at; return t }
	main := stream(1, "7:100-200", "8:200-300", "9:300")
	for name, c := range map[string]struct {
		ts        threads
		low, high change.SCN
		want      string
	}{
		"both ends are included":             {threads{main}, 199, 200, "1/7 1/8"},
		"a log does not hold its next SCN":   {threads{main}, 200, 299, "1/8"},
		"an SCN jump is no gap":              {threads{stream(1, "7:100-200", "8:900")}, 150, 950, "1/7 1/8"},
		"a start inside a jump":              {threads{after(7, stream(1, "8:900"))}, 500, 950, "1/8"},
		"a window wholly inside a jump":      {threads{after(7, stream(1, "8:900"))}, 500, 600, ""},
		"an unlisted log":                    {threads{stream(1, "7:100-200", "9:200")}, 150, 250, "sequence 8 is missing"},
		"deleted logs":                       {threads{stream(1, "7:100-200!", "8:200-300!", "9:300")}, 150, 350, "SEQUENCE 7 UNTIL SEQUENCE 8 THREAD 1"},
		"a gap beyond the window":            {threads{stream(1, "7:100-200", "9:300")}, 150, 199, "1/7"},
		"a start before every record":        {threads{main}, 50, 150, "RESTORE ARCHIVELOG FROM SCN 50 THREAD 1"},
		"the same sequence in two threads":   {threads{main, stream(2, "7:90")}, 150, 160, "1/7 2/7"},
		"a gap in the other thread":          {threads{main, after(3, stream(2, "5:155"))}, 150, 160, "thread 2 sequence 4 is missing"},
		"a thread that closed earlier":       {threads{main, closed(120, stream(2))}, 150, 160, "1/7"},
		"a thread that closed in the window": {threads{main, closed(155, stream(2, "4:90-155"))}, 150, 160, "1/7 2/4"},
		"a closed thread's missing last log": {threads{main, closed(155, after(3, stream(2)))}, 150, 160, "thread 2 sequence 4 is missing"},
		"a thread enabled for a second time": {threads{main, enabled(155, stream(2, "4:90-152", "5:155"))}, 150, 160, "1/7 2/4 2/5"},
		"a thread enabled in the window":     {threads{main, enabled(155, stream(2, "2:155"))}, 150, 160, "1/7 2/2"},
	} {
		logs, g := c.ts.cover(c.low, c.high)
		var chosen []string
		for _, log := range logs {
			chosen = append(chosen, fmt.Sprintf("%d/%d", log.thread, log.sequence))
		}
		if got := strings.Join(chosen, " "); g == nil && got != c.want || g != nil && (c.want == "" || !strings.Contains(g.Error(), c.want)) {
			t.Errorf("%s: got %q and the gap %v, want %q", name, got, g, c.want)
		}
	}
}

func TestWindowsAreSizedByLogsNotBySCNs(t *testing.T) {
	ts := threads{stream(1, "1:10-20", "2:20-9000000", "3:9000000-9000001", "4:9000001-9000002", "5:9000002-9000050", "6:9000050")}
	for cursor, want := range map[change.SCN]change.SCN{10: 9000001, 19: 9000049, 9000000: 9000099} {
		if got := ts.windowEnd(cursor, 9000099, mostWindowLogs); got != want {
			t.Errorf("after %d: got %d, want %d", cursor, got, want)
		}
	}
}

func TestCursorIsClampedOnlyInOnlineRedo(t *testing.T) {
	for name, c := range map[string]struct {
		w                      window
		lastProcessedScn, want change.SCN
	}{
		"finished logs are read to the end":        {window{endScn: 500, sealed: 500, onDisk: 500}, 120, 500},
		"online redo is trusted to the last row":   {window{endScn: 500, sealed: 100, onDisk: 300}, 400, 400},
		"idle tables move as far as the disk goes": {window{endScn: 500, sealed: 100, onDisk: 300}, 0, 300},
	} {
		if got := c.w.cursor(c.lastProcessedScn); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestRACWindowEndsBelowTheSlowestOpenThread(t *testing.T) {
	ts := threads{{id: 1, open: true, last: 480}, {id: 2, open: true, last: 300}, {id: 3, last: 100}}
	if rac, single := ts.limit(500, false), ts[:1].limit(500, false); rac != 299 || single != 500 {
		t.Errorf("got %d on RAC and %d on one instance, want 299 and 500", rac, single)
	}
}
