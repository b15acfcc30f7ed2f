package main

import (
	"errors"
	"fmt"
	"runtime/debug"
)

const (
	peakLimit = 256e6
	// slowdownLimit is how much longer each row may take when there are ten times as many.
	slowdownLimit = 1.5
	partColumns   = "id NUMBER(12) PRIMARY KEY, name VARCHAR2(40), stock NUMBER(4)"
)

// checkLarge fails unless memory stays bounded and time linear.
func (b *bench) checkLarge() error {
	var costs []cost
	var faults []error
	printHeader()
	for _, w := range []workload{
		{name: "rows", size: 1e6, layout: partColumns, fill: hugeTransaction},
		{name: "rows", size: 10e6, layout: partColumns, fill: hugeTransaction},
		{name: "blob", size: 1 << 30, layout: imageColumns, fill: hugeBLOB},
	} {
		c, err := b.intoFile(w)
		if err != nil {
			return fmt.Errorf("%s: %w", w, err)
		}
		if costs = append(costs, c); c.PeakBytes >= peakLimit {
			faults = append(faults, fmt.Errorf("%s: the peak RSS is not under %.0f MB", w, peakLimit/1e6))
		}
		debug.FreeOSMemory()
	}
	slowdown := costs[1].Wall.Seconds() / costs[0].Wall.Seconds() / 10
	fmt.Printf("Ten times the rows took %.1f times as long.\n", 10*slowdown)
	if slowdown > slowdownLimit {
		faults = append(faults, errors.New("time is not linear in the size of a transaction"))
	}
	return errors.Join(faults...)
}

func (b *bench) intoFile(w workload) (cost, error) {
	s, err := w.generate(b.seed)
	if err != nil {
		return cost{}, err
	}
	defer s.Close()
	c, err := b.median(func() (cost, error) { return b.deliver(s, "file") })
	if err == nil {
		printResult(s, "file", c, "")
	}
	return c, err
}

func hugeTransaction(s *source, _ random) (err error) {
	app := s.session()
	s.changes, err = app.Exec("INSERT INTO bench SELECT LEVEL, 'part number ' || LEVEL, MOD(LEVEL, 100) FROM dual CONNECT BY LEVEL <= :1", s.size)
	return errors.Join(err, app.Commit())
}

// hugeBLOB appends pieces that are numbered, so that two of them cannot change places unnoticed.
func hugeBLOB(s *source, r random) error {
	const piece = 16384
	app := s.session()
	s.changes = 1
	_, err := app.Exec(`DECLARE b BLOB; BEGIN
		INSERT INTO bench VALUES (1, 'huge', EMPTY_BLOB()) RETURNING img INTO b;
		FOR i IN 1 .. :1 LOOP
			DBMS_LOB.WRITEAPPEND(b, :2, UTL_RAW.CAST_TO_RAW(RPAD(i, :3, :4)));
		END LOOP;
	END;`, s.size/piece, piece, piece, r.words(1000))
	return errors.Join(err, app.Commit())
}
