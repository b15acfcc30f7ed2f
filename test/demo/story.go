package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"redotap/internal/oraclesim"
	"redotap/test/rig"
)

const (
	pipeline = "demo"
	// patience is how long the sink may take to follow one step.
	patience = time.Minute
)

type demo struct {
	ctx            context.Context
	binary, config string
	source         *source
	sink           *sink
	daemon         *rig.Process
}

type step struct {
	title string
	do    func() error
}

func (d *demo) steps() []step {
	s := d.source
	sql := func(statement string, args ...any) func() error {
		return func() error { return s.exec(statement, args...) }
	}
	return []step{
		{"Start the daemon, which copies the 3 rows that exist", func() error { return errors.Join(s.insert(1, 3), d.start()) }},
		{"Insert a 5 MB image", sql("INSERT INTO photos VALUES (4, 'harbour.png', :1)", s.image(1300))},
		{"Update only its NAME, so that redo does not hold the image", sql("UPDATE photos SET name = '港口.png' WHERE id = 4")},
		{"Change its primary key", sql("UPDATE photos SET id = 5 WHERE id = 4")},
		{"Replace an image", sql("UPDATE photos SET img = :1 WHERE id = 1", s.image(200))},
		{"Set an image to NULL", sql("UPDATE photos SET img = NULL WHERE id = 2")},
		{"Empty an image", sql("UPDATE photos SET img = EMPTY_BLOB() WHERE id = 3")},
		{"Insert 40 images, and switch the redo log", func() error { return errors.Join(s.insert(10, 49), s.exec("ALTER SYSTEM SWITCH LOGFILE")) }},
		{"Delete every row, and roll back", sql("BEGIN DELETE FROM photos; ROLLBACK; END;")},
		{"kill -9 the daemon, delete 38 rows, and start it again", func() error {
			d.daemon.Kill()
			return errors.Join(s.exec("DELETE FROM photos WHERE id > 11"), d.start())
		}},
	}
}

func (d *demo) start() (err error) {
	d.daemon, err = rig.Start(d.binary, "run", "-c", d.config)
	return err
}

func (d *demo) play() (err error) {
	defer func() {
		if d.daemon != nil {
			d.daemon.Kill()
		}
		if d.daemon != nil && err != nil {
			err = fmt.Errorf("%w\nThe daemon's log:\n%s", err, d.daemon.Log.String())
		}
	}()
	for i, step := range d.steps() {
		fmt.Printf("%2d. %-60s", i+1, step.title)
		if err := step.do(); err != nil {
			return err
		}
		began := time.Now()
		if err := d.await(); err != nil {
			return err
		}
		fmt.Printf("sink equal after %.1f s\n", time.Since(began).Seconds())
	}
	if d.daemon.Signal(syscall.SIGTERM); d.daemon.Wait() != 0 {
		return errors.New("the daemon did not stop cleanly")
	}
	rows, err := d.compare()
	if err != nil {
		return err
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = rig.Describe(row)
	}
	fmt.Printf("\nThe daemon has stopped. The sink holds, with each image's size and SHA-256:\n\n")
	for _, line := range slices.Sorted(slices.Values(lines)) {
		fmt.Println("   ", line)
	}
	fmt.Printf("\nSource and sink are identical: %d rows, byte for byte.\n", len(rows))
	return nil
}

// await returns once the sink equals the source.
func (d *demo) await() error {
	for deadline := time.Now().Add(patience); ; {
		_, err := d.compare()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		select {
		case <-d.daemon.Done:
			return errors.New("the daemon exited")
		case <-d.ctx.Done():
			return context.Cause(d.ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// compare returns the sink's rows, or an error if they are not the source's.
func (d *demo) compare() ([]oraclesim.Row, error) {
	want, err := d.source.rows()
	if err != nil {
		return nil, fmt.Errorf("read the source: %w", err)
	}
	got, err := d.sink.rows(d.ctx)
	if err != nil {
		return nil, fmt.Errorf("read the sink: %w", err)
	}
	if diff := rig.Diff(want, got); diff != "" {
		return nil, fmt.Errorf("the sink differs from the source (- missing, + surplus):\n%s", diff)
	}
	return got, nil
}
