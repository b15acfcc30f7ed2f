package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// workload is a table and the changes that are made to it.
type workload struct {
	name   string
	size   int
	layout string
	fill   func(*source, random) error
	// copy says that the daemon copies the table, and does not mine it.
	copy bool
}

func (w workload) String() string { return fmt.Sprint(w.name, "-", w.size) }

const (
	orderColumns = "id NUMBER(12) PRIMARY KEY, customer NUMBER(9), quantity NUMBER(4), amount NUMBER(12,2), placed DATE, " +
		"changed TIMESTAMP(6), status VARCHAR2(12), recipient VARCHAR2(40), address VARCHAR2(80), note VARCHAR2(200)"
	imageColumns = "id NUMBER(12) PRIMARY KEY, name VARCHAR2(100), img BLOB"
)

var workloads = []workload{
	{name: "oltp", size: 15_000, layout: orderColumns, fill: mixed(19)},
	{name: "oltp", size: 300_000, layout: orderColumns, fill: mixed(19)},
	{name: "single", size: 6_000, layout: orderColumns, fill: mixed(1)},
	{name: "single", size: 60_000, layout: orderColumns, fill: mixed(1)},
	{name: "bulk", size: 15_000, layout: orderColumns, fill: bulk},
	{name: "bulk", size: 150_000, layout: orderColumns, fill: bulk},
	{name: "lob", size: 6, layout: imageColumns, fill: images},
	{name: "lob", size: 60, layout: imageColumns, fill: images},
	{name: "copy", size: 15_000, layout: orderColumns, fill: bulk, copy: true},
	{name: "copy", size: 150_000, layout: orderColumns, fill: bulk, copy: true},
}

type random struct{ *rand.Rand }

func newRandom(seed uint64) random { return random{rand.New(rand.NewPCG(seed, 0))} }

func (r random) words(length int) string {
	const letters = "etaoin shrdlu cmfwyp"
	text := make([]byte, length/2+r.IntN(length))
	for i := range text {
		text[i] = letters[r.IntN(len(letters))]
	}
	return string(text) + "."
}

func (r random) bytes(length int) (data []byte) {
	for len(data) < length {
		data = binary.LittleEndian.AppendUint64(data, r.Uint64())
	}
	return data[:length]
}

func (r random) time() time.Time { return time.UnixMicro(1.7e15 + r.Int64N(3e13)).UTC() }

func (r random) amount() float64 { return float64(r.IntN(1e7)) / 100 }

func (r random) status() string { return []string{"NEW", "PAID", "PACKED", "SHIPPED"}[r.IntN(4)] }

// order is a row of about 200 bytes.
func (r random) order(id int) []any {
	return []any{id, r.IntN(1e6), 1 + r.IntN(50), r.amount(), r.time().Truncate(time.Second), r.time(), r.status(), r.words(20), r.words(40), r.words(70)}
}

const insertOrder = "INSERT INTO bench VALUES (:1, :2, :3, :4, :5, :6, :7, :8, :9, :10)"

func (s *source) record(image []any) { s.changes, s.images = s.changes+1, append(s.images, image) }

// bulk inserts all rows in one transaction.
func bulk(s *source, r random) error {
	app := s.session()
	for id := range s.size {
		row := r.order(id)
		if _, err := app.Exec(insertOrder, row...); err != nil {
			return err
		}
		s.record(row)
	}
	return app.Commit()
}

// images inserts one BLOB of 1 MB in each transaction.
func images(s *source, r random) error {
	app := s.session()
	for id := range s.size {
		row := []any{id, r.words(20), r.bytes(1e6)}
		_, err := app.Exec("INSERT INTO bench VALUES (:1, :2, :3)", row...)
		if err = errors.Join(err, app.Commit()); err != nil {
			return err
		}
		s.record(row)
	}
	return nil
}
