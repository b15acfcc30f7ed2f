package kafka

import (
	"encoding/binary"
	"os"

	"redotap/internal/change"
	"redotap/internal/fault"
)

// journal remembers, for one source transaction, the last row to arrive at each
// key. It only grows, so each step of a split transaction stores just what is
// new. Its memory is bounded: entries move to a file, where those of one hash
// bucket form a chain.
//
// Its bytes are stored in Kafka: the transaction's identity, then the entries.
type journal struct {
	dir     string
	file    *os.File // has the bytes before spilled
	spilled int64
	tail    []byte
	heads   map[uint32]int64 // by bucket, where the newest entry is
	commit  change.Commit
	// holds says that some entry has a payload, so that a plain bulk load is not read back.
	holds bool
	// generation counts the resets.
	generation int
}

const (
	journalBuckets = 1 << 19
	journalMemory  = 4 << 20
	identitySize   = 16
	entrySize      = 45
)

// place is a digest of a topic and a key.
type place [16]byte

func (p place) bucket() uint32 { return binary.BigEndian.Uint32(p[:]) % journalBuckets }

// standing says what has become of the last row to arrive at a key.
type standing uint8

const (
	settled   standing = iota // nothing is in doubt
	held                      // its create waits in the entry's payload
	published                 // its create is out, though another row may have had the key
)

type entry struct {
	place    place
	standing standing
	row      identity
	// Where the entry is, the one before it in its bucket, and the size of its payload.
	at, previous, size int64
}

func (j *journal) length() int64 { return j.spilled + int64(len(j.tail)) }

func (j *journal) empty() bool { return j.length() == 0 }

// isOf reports whether the journal is this transaction's. Just after a restart
// the pipeline knows a split transaction only by its XID.
func (j *journal) isOf(commit *change.Commit) bool {
	return commit != nil && commit.XID == j.commit.XID && (commit.SCN == j.commit.SCN || commit.SCN == 0)
}

func (j *journal) add(commit *change.Commit, e entry, payload []byte) error {
	var room [identitySize + entrySize]byte
	b, order := room[:0], binary.BigEndian
	if j.empty() {
		j.commit, j.heads = *commit, map[uint32]int64{}
		b = order.AppendUint32(order.AppendUint32(order.AppendUint64(b, uint64(commit.SCN)), uint32(commit.XID.UndoSlot())), commit.XID.Seq)
	}
	at := j.length() + int64(len(b))
	b = append(append(b, e.place[:]...), byte(e.standing))
	b = order.AppendUint64(order.AppendUint64(b, e.row.address), e.row.image)
	b = order.AppendUint32(order.AppendUint64(b, uint64(j.heads[e.place.bucket()])), uint32(len(payload)))
	j.heads[e.place.bucket()], j.holds = at, j.holds || e.standing == held
	j.tail = append(j.tail, b...)
	return j.write(payload)
}

func (j *journal) entryAt(at int64) (entry, error) {
	var b [entrySize]byte
	err, order := j.read(b[:], at), binary.BigEndian
	return entry{
		place: place(b[:16]), standing: standing(b[16]), row: identity{order.Uint64(b[17:]), order.Uint64(b[25:])},
		at: at, previous: int64(order.Uint64(b[33:])), size: int64(order.Uint32(b[41:])),
	}, err
}

// latest returns the newest entry for a place, or a settled one.
func (j *journal) latest(p place) (entry, error) {
	for at := j.heads[p.bucket()]; at != 0; {
		e, err := j.entryAt(at)
		if err != nil || e.place == p {
			return e, err
		}
		at = e.previous
	}
	return entry{place: p}, nil
}

func (j *journal) payload(e entry) ([]byte, error) {
	payload := make([]byte, e.size)
	return payload, j.read(payload, e.at+entrySize)
}

// each visits the entries, oldest first.
func (j *journal) each(visit func(entry) error) error {
	for at := int64(identitySize); at < j.length(); {
		e, err := j.entryAt(at)
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
		at += entrySize + e.size
	}
	return nil
}

// eachHeld visits the payloads that still wait, oldest first.
func (j *journal) eachHeld(visit func(payload []byte) error) error {
	if !j.holds {
		return nil
	}
	return j.each(func(e entry) error {
		if e.standing != held {
			return nil
		}
		if newest, err := j.latest(e.place); err != nil || newest.at != e.at {
			return err
		}
		payload, err := j.payload(e)
		if err != nil {
			return err
		}
		return visit(payload)
	})
}

// index makes a journal usable after its bytes were written back.
func (j *journal) index() error {
	if j.empty() {
		return nil
	}
	var b [identitySize]byte
	if err := j.read(b[:], 0); err != nil {
		return err
	}
	order := binary.BigEndian
	j.commit.SCN = change.SCN(order.Uint64(b[:]))
	j.commit.XID = change.XID{USN: order.Uint16(b[8:]), Slot: order.Uint16(b[10:]), Seq: order.Uint32(b[12:])}
	j.heads = map[uint32]int64{}
	return j.each(func(e entry) error {
		j.heads[e.place.bucket()], j.holds = e.at, j.holds || e.standing == held
		return nil
	})
}

func (j *journal) write(data []byte) (err error) {
	if j.tail = append(j.tail, data...); len(j.tail) < journalMemory {
		return nil
	}
	if j.file == nil {
		if j.file, err = os.CreateTemp(j.dir, "kafka-journal-"); err == nil {
			err = os.Remove(j.file.Name())
		}
	}
	if err == nil {
		_, err = j.file.WriteAt(j.tail, j.spilled)
	}
	if err != nil {
		return fault.Stop.Errorf("cannot spill the keys of a large transaction: %w. Nothing is lost: free space and start again", err)
	}
	j.spilled, j.tail = j.length(), j.tail[:0]
	return nil
}

func (j *journal) read(b []byte, at int64) error {
	if at+int64(len(b)) > j.length() {
		return fault.Stop.Errorf("the state topic has lost part of a split transaction's journal. Start a pipeline with a new name")
	}
	if n := min(int64(len(b)), j.spilled-at); n > 0 {
		if _, err := j.file.ReadAt(b[:n], at); err != nil {
			return err
		}
		b, at = b[n:], at+n
	}
	if len(b) > 0 {
		copy(b, j.tail[at-j.spilled:])
	}
	return nil
}

func (j *journal) reset() {
	if j.file != nil {
		j.file.Close() // it is only scratch, and has no name
	}
	*j = journal{dir: j.dir, tail: j.tail[:0], generation: j.generation + 1}
}
