package main

import (
	"context"
	"fmt"

	"redotap/internal/oraclesim"
	"redotap/internal/oraclesim/engine"
)

// Every workload has one table, of this name.
const (
	table          = "BENCH"
	qualifiedTable = "APP." + table
)

// source is a simulated database after a workload has run in it.
type source struct {
	*oraclesim.Sim
	workload
	url string
	// firstSCN is after the table's creation, and before its first change.
	firstSCN string
	columns  []oraclesim.Column
	changes  int
	// images has a row for each change, for the upsert floor.
	images [][]any
	truth  digest
}

func (w workload) generate(seed uint64) (_ *source, err error) {
	sim, err := oraclesim.New(oraclesim.Config{Seed: seed, NoHistory: true})
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			sim.Close()
		}
	}()
	s := &source{Sim: sim, workload: w}
	if err := s.createTable(); err != nil {
		return nil, err
	}
	if err := w.fill(s, newRandom(seed)); err != nil {
		return nil, fmt.Errorf("run the workload: %w", err)
	}
	if s.truth, err = s.digest(); err != nil {
		return nil, err
	}
	address, err := sim.Listen()
	s.url = sim.CaptureURL(address)
	return s, err
}

func (s *source) session() *oraclesim.Session { return s.MustSession(oraclesim.Logon{}) }

func (s *source) createTable() error {
	app := s.session()
	defer app.Close()
	if _, err := app.Exec("CREATE TABLE bench (" + s.layout + ")"); err != nil {
		return err
	}
	scn, err := app.Query("SELECT CURRENT_SCN + 1 FROM V$DATABASE")
	if err != nil {
		return err
	}
	empty, err := s.Table(qualifiedTable)
	s.firstSCN, s.columns = scn[0][0].Text, empty.Columns
	return err
}

// digest reads the table through a cursor, because a copy of a huge one would not fit in memory.
func (s *source) digest() (d digest, _ error) {
	app, err := s.Connect(engine.Logon{User: "APP"})
	if err != nil {
		return d, err
	}
	defer app.Close()
	query, err := app.Parse("SELECT * FROM bench")
	if err != nil {
		return d, err
	}
	result, err := app.Execute(context.Background(), query, nil)
	if err != nil {
		return d, err
	}
	for row := (oraclesim.Row{}); ; {
		values, err := result.Cursor.Next()
		if values == nil {
			return d, err
		}
		for i, v := range values {
			row[s.columns[i].Name] = engine.Canonical(v)
		}
		d.add(hashRow(row))
	}
}
