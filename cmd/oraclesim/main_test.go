package main

import (
	"bufio"
	"context"
	"database/sql"
	"io"
	"strings"
	"testing"

	goora "github.com/sijms/go-ora/v2"
)

func TestServesUntilStopped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, stdout := io.Pipe()
	status := make(chan int)
	go func() {
		status <- run(ctx, []string{"--listen", "127.0.0.1:0", "--release", "11g"}, stdout, io.Discard)
	}()
	address, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	db := sql.OpenDB(goora.NewConnector("oracle://cdc:cdc@" + strings.TrimSpace(address) + "/ORCL"))
	defer func() { _ = db.Close() }()
	var version string
	if err := db.QueryRow("SELECT version FROM v$instance").Scan(&version); err != nil || version != "11.2.0.4.0" {
		t.Errorf("got %q, %v", version, err)
	}
	if stop(); <-status != 0 {
		t.Error("stopping is not a success")
	}
}

func TestSwitchFlagsOverrideRandomOnes(t *testing.T) {
	args := "--late-commits 0.25 --hostile --shared-scns 1 --repeated-rsids --utf16-offsets --binary-json --reuse-row-ids --missing-scn-rows"
	_, config, err := parseFlags(strings.Fields(args), io.Discard)
	if s := config.Switches; err != nil || s.LateCommits != 0.25 || s.SharedSCNs != 1 || !s.BinaryJSON {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestWrongUsage(t *testing.T) {
	for _, args := range []string{"--release 10g", "--charset EBCDIC", "--release 11g --topology cdb", "--log-size 1", "extra"} {
		if status := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); status != 2 {
			t.Errorf("%s: status %d", args, status)
		}
	}
}
