package oraclesim

import (
	"math/rand/v2"
	"time"
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// often returns a probability up to most, or half the time none.
func (d dice) often(most float64) float64 { return float64(d.IntN(2)) * d.Float64() * most }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// RandomSwitches picks switches under which a correct client still delivers
// every change exactly. It leaves off those that a test has to be ready for:
// WithholdCommit, NoClosers, NoLocator, UndoubledQuotes, BinaryJSON,
// SilentConnections, UndoRetention and FlashbackBlur.
func RandomSwitches(seed uint64) Switches {
	d := dice{rand.New(rand.NewPCG(seed, 3))}
	shape, gaps := d.IntN(3), d.IntN(3)
	return Switches{
		ChainedRows: d.often(0.5), ChainedRowFirstSCN: d.oneIn(2), SilentCuts: d.oneIn(2), DropOrphanWrites: d.oneIn(2),
		PartialCommitXID: d.oneIn(2), PartialUndoXID: d.often(1), FalseRollbacks: d.oneIn(2),

		FlushDelay: pick(d, 0, 300*time.Millisecond, 3*time.Second), LateRows: d.often(0.8), LateCommits: d.often(0.4),
		LastRedoPassesCommit: d.oneIn(2), Heartbeat: pick(d, 0, time.Second, 3*time.Second),

		RandomSwitches: d.often(0.03), ArchiveDelay: pick(d, 0, time.Second, 10*time.Second),
		DuplicateDestination: d.oneIn(3), RemoteDestination: d.oneIn(3), OldIncarnation: d.oneIn(3),
		SilentGaps: gaps == 1, MissingSCNRows: gaps == 2,

		SharedSCNs: d.often(0.9), SCNJumps: d.often(0.02), RepeatedRSIDs: d.oneIn(2), HugeSSN: d.oneIn(3), ReuseRowIDs: d.oneIn(2),
		Noise: d.often(0.3), OddMarkers: d.often(0.2), ZeroStartSCN: d.often(0.5), CutCharacters: d.oneIn(2), NullPieces: d.often(0.3),
		SplitLOBRows: shape == 1, BlockLOBRows: shape == 2, UTF16Offsets: d.oneIn(2), TrimBeforeWrites: d.oneIn(2),
		AnonymousClosers: d.oneIn(3),

		MiningBudget: pick(d, 0, 0, 200), TransientErrors: d.often(0.05), DroppedConnections: d.often(0.005),
	}
}

// RandomConfig picks a release, a topology, small logs, time zones and [RandomSwitches]. The character set stays AL32UTF8.
func RandomConfig(seed uint64) Config {
	d := dice{rand.New(rand.NewPCG(seed, 4))}
	c := Config{
		Seed: seed, Switches: RandomSwitches(seed), RAC: d.oneIn(3), PlainErrors: d.oneIn(2),
		Release: pick(d, Release11g, Release12c, Release19c, Release23ai),
		LogSize: pick[int64](d, 16<<10, 128<<10, 50<<20), LogGroups: 2 + d.IntN(3),
		ServerZone:   pick(d, 0, 8*time.Hour, -(3*time.Hour + 30*time.Minute)),
		DatabaseZone: pick(d, 0, 0, 8*time.Hour),
	}
	if c.Release >= Release12c {
		c.Topology, c.FirstSCN = pick(d, NonCDB, CDB), pick[SCN](d, 0, 1<<32-50, 1<<48-50)
	}
	if c.Release >= Release19c && d.oneIn(4) {
		c.Topology = PerPDB
	}
	if c.RAC && c.Switches.Heartbeat == 0 {
		c.Switches.Heartbeat = 3 * time.Second // or a quiet instance would hold every reader back for ever
	}
	return c
}
