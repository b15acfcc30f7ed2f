package logminer

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"redotap/internal/change"
	"redotap/lob"
	"redotap/offsets"
)

// spillPrefix begins a spill file's name, and gives the version of its format: each
// record is a header and then its owner, table, ROWID and text.
const spillPrefix = "tx1-"

const headerSize = 20

var (
	le       = binary.LittleEndian
	crcTable = crc32.MakeTable(crc32.Castagnoli)
)

// spool holds a transaction's records: those saved by earlier processes, then those
// in its own file, then those in memory. A process never writes to another's file,
// so a paused former leader cannot damage what its successor reads.
type spool struct {
	dir       lob.Dir
	inherited []offsets.Extent
	file      *os.File
	// saved is the durable beginning of file. The rest is dropped after each pass.
	saved   offsets.Extent
	written int64
	records []Record
	// size is what file would hold with records added; memory is what records take.
	size, memory int64
	// undo and ddl may be set needlessly, but are never clear wrongly.
	undo, ddl bool
}

func (r *Record) size() int64 {
	return int64(headerSize + len(r.Table.Owner) + len(r.Table.Table) + len(r.RowID) + len(r.SQL))
}

func (s *spool) add(r *Record) {
	s.records = append(s.records, *r)
	s.size += r.size()
	s.memory += r.size() + int64(unsafe.Sizeof(*r))
	s.undo, s.ddl = s.undo || r.Undo, s.ddl || r.Op == opDDL
}

func (s *spool) empty() bool { return s.size == 0 && len(s.inherited) == 0 }

// flush moves the records in memory to the file.
func (s *spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = s.dir.Create(spillPrefix); err != nil {
			return err
		}
		s.saved.File = filepath.Base(s.file.Name())
	}
	w := bufio.NewWriterSize(io.NewOffsetWriter(s.file, s.written), int(min(s.size-s.written, 1<<20)))
	for i := range s.records {
		r := &s.records[i]
		var flags byte
		if r.Undo {
			flags |= 1
		}
		if r.Mismatch {
			flags |= 2
		}
		b := le.AppendUint64(append(w.AvailableBuffer(), byte(r.Op), flags), uint64(r.Object))
		b = le.AppendUint16(le.AppendUint16(b, uint16(len(r.Table.Owner))), uint16(len(r.Table.Table)))
		b = le.AppendUint32(le.AppendUint16(b, uint16(len(r.RowID))), uint32(len(r.SQL)))
		_, _ = w.Write(append(append(append(b, r.Table.Owner...), r.Table.Table...), r.RowID...)) // Flush reports it
		_, _ = w.WriteString(r.SQL)
	}
	s.written, s.records, s.memory = s.size, nil, 0
	return s.dir.Explain(w.Flush())
}

// each reads the records from the start. The record is valid only during the call.
func (s *spool) each(visit func(*Record) error) error {
	for _, e := range s.inherited {
		f, err := os.Open(filepath.Join(string(s.dir), e.File))
		if err != nil {
			return s.dir.Explain(err)
		}
		if err := errors.Join(s.read(f, e.Size, visit), f.Close()); err != nil {
			return err
		}
	}
	if err := s.read(s.file, s.written, visit); err != nil {
		return err
	}
	for i := range s.records {
		if err := visit(&s.records[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) read(f *os.File, size int64, visit func(*Record) error) error {
	if size == 0 {
		return nil
	}
	in := bufio.NewReaderSize(io.NewSectionReader(f, 0, size), int(min(size, 1<<20)))
	var h [headerSize]byte
	for r := new(Record); size > 0; size -= r.size() {
		if _, err := io.ReadFull(in, h[:]); err != nil {
			return s.dir.Explain(err)
		}
		owner := int(le.Uint16(h[10:]))
		table := owner + int(le.Uint16(h[12:]))
		rowID := table + int(le.Uint16(h[14:]))
		body := make([]byte, rowID+int(le.Uint32(h[16:])))
		if _, err := io.ReadFull(in, body); err != nil {
			return s.dir.Explain(err)
		}
		text := unsafe.String(unsafe.SliceData(body), len(body))
		*r = Record{
			Op: Operation(h[0]), Undo: h[1]&1 != 0, Mismatch: h[1]&2 != 0, Object: change.ObjectID(le.Uint64(h[2:])),
			Table: change.Name{Owner: text[:owner], Table: text[owner:table]}, RowID: change.RowID(text[table:rowID]), SQL: text[rowID:],
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	return nil
}

// save makes the first size bytes durable.
func (s *spool) save(size int64) error {
	if size == s.saved.Size {
		return nil
	}
	if err := s.flush(); err != nil {
		return err
	}
	crc, err := checksum(s.file, s.saved.Size, size, s.saved.CRC)
	if err = errors.Join(err, s.file.Sync(), offsets.SyncDir(string(s.dir))); err != nil {
		return s.dir.Explain(err)
	}
	s.saved.Size, s.saved.CRC = size, crc
	return nil
}

func checksum(f *os.File, from, to int64, crc uint32) (uint32, error) {
	for buffer := make([]byte, min(to-from, 1<<20)); from < to; {
		n, err := f.ReadAt(buffer[:min(int64(len(buffer)), to-from)], from)
		if err != nil {
			return 0, err
		}
		from, crc = from+int64(n), crc32.Update(crc, crcTable, buffer[:n])
	}
	return crc, nil
}

// extents returns what is durable.
func (s *spool) extents() []offsets.Extent {
	if s.saved.Size == 0 {
		return s.inherited
	}
	return append(slices.Clip(s.inherited), s.saved)
}

// inherit takes over saved extents, if they are all there and intact.
func (s *spool) inherit(extents []offsets.Extent) bool {
	for _, e := range extents {
		f, err := os.Open(filepath.Join(string(s.dir), e.File))
		if err != nil {
			return false
		}
		crc, err := checksum(f, 0, e.Size, 0)
		if errors.Join(err, f.Close()) != nil || crc != e.CRC {
			return false
		}
	}
	s.inherited, s.undo, s.ddl = extents, len(extents) > 0, len(extents) > 0
	return true
}

// rewind drops what was not saved.
func (s *spool) rewind() {
	s.records, s.memory, s.size, s.written = nil, 0, s.saved.Size, s.saved.Size
	if s.saved.Size == 0 {
		s.close()
	}
}

// close lets go of the file, and deletes it unless a checkpoint may refer to it.
func (s *spool) close() {
	if s.file == nil {
		return
	}
	// What is left behind goes at the next start.
	if _ = s.file.Close(); s.saved.Size == 0 {
		_ = os.Remove(s.file.Name())
	}
	s.file = nil
}
