package eventtest

import (
	"syscall"
	"testing"

	"redotap/sink"
)

// Measure applies a batch over and over. Beside the rate it reports this
// process's CPU time, which leaves out a server's and other programs'.
func Measure(b *testing.B, s sink.Sink, batch *sink.Batch) {
	cpu := func() int64 {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	start := cpu()
	for b.Loop() {
		if err := s.Apply(b.Context(), batch); err != nil {
			b.Fatal(err)
		}
	}
	changes := float64(b.N * len(batch.Changes))
	b.ReportMetric(changes/b.Elapsed().Seconds(), "changes/s")
	b.ReportMetric(float64(cpu()-start)/changes, "cpu-ns/change")
}
