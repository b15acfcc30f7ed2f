package jsonl

import (
	"bytes"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"redotap/internal/change"
	"redotap/internal/fault"
	"redotap/offsets"
	"redotap/sink"
	"redotap/sink/event/eventtest"
)

type rig struct {
	testing.TB
	path    string
	options Options
}

func newRig(t testing.TB) *rig {
	return &rig{t, filepath.Join(t.TempDir(), "new", "out.jsonl"), Options{Pipeline: "p", StateDir: t.TempDir()}}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) try() (sink.Sink, offsets.Records, error) {
	s, err := Open(&url.URL{Scheme: "file", Path: r.path}, r.options)
	r.must(err)
	r.Cleanup(func() { s.Close() })
	state, err := s.Lead(r.Context())
	return s, state, err
}

// lead checks that the state is that of batch(upTo, ...), or empty for -1.
func (r *rig) lead(upTo int) sink.Sink {
	r.Helper()
	s, state, err := r.try()
	r.must(err)
	if upTo < 0 && len(state) > 0 || upTo >= 0 && (len(state) != 1 || string(state["n"]) != strconv.Itoa(upTo)) {
		r.Fatalf("state is %s, want %d", state, upTo)
	}
	return s
}

func batch(first, count int) *sink.Batch {
	return &sink.Batch{Changes: eventtest.Orders(first, count), State: offsets.Records{"n": []byte(strconv.Itoa(first))}}
}

// more is a batch that is large enough to reach the file, and is not committed.
func more(first int) *sink.Batch {
	return &sink.Batch{Changes: eventtest.Orders(first, 2000), More: true}
}

// crash drops a sink as kill -9 would.
func crash(s sink.Sink) {
	l := s.(*lines)
	l.out.(*file).f.Close()
	l.state.Close()
	l.state = nil
}

func (r *rig) expect(path string, want ...string) {
	r.Helper()
	data, err := os.ReadFile(path)
	r.must(err)
	var got []string
	for line := range bytes.Lines(data) {
		e, err := eventtest.Decode(line)
		r.must(err)
		got = append(got, string(e.After["ID"]))
	}
	if !slices.Equal(got, want) {
		r.Fatalf("%s has %d lines, starting %v; want %v", path, len(got), got[:min(len(got), 9)], want)
	}
}

func (r *rig) expectStop(err error, text string) {
	r.Helper()
	if fault.KindOf(err) != fault.Stop || !strings.Contains(err.Error(), text) {
		r.Fatalf("want a stop with %q, got %v", text, err)
	}
}

func TestUncommittedLinesAreCutOff(t *testing.T) {
	r := newRig(t)
	s := r.lead(-1)
	r.must(s.Apply(t.Context(), more(100)))
	crash(s)
	s = r.lead(-1)
	r.must(s.Apply(t.Context(), batch(1, 2)))
	r.must(s.Apply(t.Context(), more(100)))
	crash(s)
	s = r.lead(1)
	r.must(s.Apply(t.Context(), &sink.Batch{Changes: eventtest.Orders(3, 1), More: true}))
	r.must(s.Apply(t.Context(), batch(4, 0)))
	r.must(s.Apply(t.Context(), more(100)))
	r.must(s.Close())
	r.expect(r.path, "1", "2", "3")
	if info, err := os.Stat(r.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("mode: %v, %v", info, err)
	}
}

func TestRotation(t *testing.T) {
	r := newRig(t)
	s := r.lead(-1)
	r.must(s.Apply(t.Context(), batch(1, 1)))
	r.must(os.Rename(r.path, r.path+".1"))
	r.must(s.Apply(t.Context(), batch(2, 1)))
	r.must(s.Close())
	r.must(os.Rename(r.path, r.path+".2"))
	s = r.lead(2)
	r.must(s.Apply(t.Context(), batch(3, 1)))
	r.must(os.Truncate(r.path, 0))
	r.must(s.Apply(t.Context(), batch(4, 1)))
	r.expect(r.path+".1", "1")
	r.expect(r.path+".2", "2")
	r.expect(r.path, "4")
}

func TestStrangeFilesAreLeftAlone(t *testing.T) {
	for name, c := range map[string]struct {
		committed, size int
		want            string
	}{
		"first start":            {-1, 10, "not the file"},
		"replaced before a line": {0, 10, "not the file"},
		"replaced":               {2, 5000, "not the file"},
		"shorter":                {2, 10, "has 10 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.must(os.Mkdir(filepath.Dir(r.path), 0o700))
			if c.committed >= 0 {
				s := r.lead(-1)
				r.must(s.Apply(t.Context(), batch(1, c.committed)))
				r.must(s.Close())
			}
			content := bytes.Repeat([]byte("x"), c.size)
			r.must(os.WriteFile(r.path+".new", content, 0o600))
			r.must(os.Rename(r.path+".new", r.path))
			s, _, err := r.try()
			r.expectStop(err, c.want)
			r.must(s.Close())
			if now, _ := os.ReadFile(r.path); !bytes.Equal(now, content) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestTwoPipelinesCannotShareAFile(t *testing.T) {
	r := newRig(t)
	r.lead(-1)
	r.options.StateDir = t.TempDir()
	_, _, err := r.try()
	r.expectStop(err, "another pipeline")
}

func TestFullDiskStops(t *testing.T) {
	r := newRig(t)
	s := r.lead(-1)
	r.must(s.Apply(t.Context(), batch(1, 1)))
	var old syscall.Rlimit
	r.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	r.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100_000, Max: old.Max}))
	err := s.Apply(t.Context(), batch(2, 1000))
	r.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old))
	r.expectStop(err, "no room")
	r.must(s.Close())
	r.lead(1)
	r.expect(r.path, "1")
}

func TestStandbyWaitsForTheLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		core, logs := observer.New(zap.InfoLevel)
		r.options.Log = zap.New(core)
		leader := r.lead(-1)
		go func() {
			time.Sleep(time.Minute)
			if err := leader.Apply(t.Context(), batch(1, 1)); err != nil {
				t.Error(err)
			}
			leader.Close()
		}()
		r.lead(1)
		synctest.Wait()
		if logs.Len() != 1 {
			t.Errorf("logged %v", logs.All())
		}
	})
}

type letters struct{}

func (letters) ReadAt(p []byte, _ int64) (int, error) {
	for i := range p {
		p[i] = 'a'
	}
	return len(p), nil
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func TestHugeLOBsStreamInConstantMemory(t *testing.T) {
	const size = 192 << 20
	r, written := newRig(t), new(counter)
	r.options.Stdout = written
	s, err := Open(&url.URL{Scheme: "stdout"}, r.options)
	r.must(err)
	defer s.Close()
	_, err = s.Lead(t.Context())
	r.must(err)
	table := &change.Table{Columns: []change.Column{{Name: "B", Type: change.Blob}, {Name: "C", Type: change.Clob}}}
	huge := change.Value{State: change.Known, File: io.NewSectionReader(letters{}, 0, size)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.must(s.Apply(t.Context(), &sink.Batch{Changes: []change.Change{
		{Op: change.Alter, Table: table}, {Op: change.Put, Table: table, After: change.Row{huge, huge}},
	}}))
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; spent > 4<<20 || *written < size/3*7 || *written > size/3*7+300 {
		t.Errorf("allocated %d bytes and wrote %d", spent, *written)
	}
}

func TestURLs(t *testing.T) {
	for text, want := range map[string]string{
		"file:///a/b%20c.jsonl": "/a/b c.jsonl", "file:a/b%20c.jsonl": "a/b c.jsonl",
		"file://a/b": "", "file:": "", "file:///a?b=c": "", "stdout:x": "",
	} {
		u, _ := url.Parse(text)
		out, err := outputOf(u, Options{})
		if want == "" && fault.KindOf(err) != fault.Usage || want != "" && (err != nil || out.(*file).path != want) {
			t.Errorf("%s: %v, %v", text, out, err)
		}
	}
}

func BenchmarkFile(b *testing.B) {
	eventtest.Measure(b, newRig(b).lead(-1), batch(0, 10_000))
}
