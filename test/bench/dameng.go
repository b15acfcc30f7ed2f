package main

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"redotap/internal/change"
	"redotap/internal/cli"
	"redotap/internal/dmsim"
	"redotap/internal/oraclesim"
)

// damengReport is what a run into the stand-in leaves behind. The stand-in is a
// driver in the daemon's process, so its time and memory are part of Cost.
type damengReport struct {
	Cost cost
	Rows []oraclesim.Row
}

func (b *bench) damengTarget(s *source, dir string) (*target, error) {
	var names []string
	for _, c := range s.columns {
		names = append(names, c.Name)
	}
	var report damengReport
	path := filepath.Join(dir, "report.gob")
	t := b.newTarget("dameng://set-by-the-environment")
	t.run = func(args []string) (cost, error) {
		whole, err := b.measure(slices.Concat([]string{b.self, "dameng", path, strings.Join(names, ",")}, args))
		if err != nil {
			return whole, err
		}
		file, err := os.Open(path)
		if err != nil {
			return whole, err
		}
		err = errors.Join(gob.NewDecoder(file).Decode(&report), file.Close())
		report.Cost.servers = whole.servers
		return report.Cost, err
	}
	t.read = func() (digest, error) { return digestRows(report.Rows), nil }
	return t, nil
}

// damengMain is redotap with the stand-in linked. It takes the report's path, the
// table's columns, and then redotap's own arguments.
func damengMain(args []string) error {
	began, server := time.Now(), dmsim.New(dmsim.Settings{})
	// The stand-in's table would press the heap against the daemon's memory limit, which GOGC turns off.
	debug.SetGCPercent(400)
	if err := errors.Join(os.Setenv("GOGC", "400"), os.Setenv("REDOTAP_SINK_URL", server.URL().String())); err != nil {
		return err
	}
	os.Args = append([]string{"redotap"}, args[2:]...)
	if status := cli.Main(); status != 0 {
		return fmt.Errorf("redotap exited with status %d", status)
	}
	report := damengReport{Cost: costOf(time.Since(began), ownUsage())}
	layout := &change.Table{Target: change.Name{Table: table}}
	for name := range strings.SplitSeq(args[1], ",") {
		layout.Columns = append(layout.Columns, change.Column{Name: name})
	}
	rows, err := server.Rows(layout)
	if err != nil {
		return err
	}
	for _, values := range rows {
		row := oraclesim.Row{}
		for i, v := range values {
			row[layout.Columns[i].Name] = oraclesim.Value{Text: v.Data, Null: v.State == change.Null}
		}
		report.Rows = append(report.Rows, row)
	}
	file, err := os.Create(args[0])
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(file).Encode(report), file.Close())
}
