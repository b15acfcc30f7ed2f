package oraclesim

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/url"
	"sync"

	"redotap/internal/oraclesim/engine"
	"redotap/internal/oraclesim/wire"
)

// Sim is a simulated database and its listener.
type Sim struct {
	*engine.DB

	life    context.Context
	stop    context.CancelFunc
	mu      sync.Mutex // orders new goroutines before Close
	running sync.WaitGroup
}

// New creates a database with no tables.
func New(config Config) (*Sim, error) {
	db, err := engine.New(config)
	if err != nil {
		return nil, fmt.Errorf("configure simulator: %w", err)
	}
	s := &Sim{DB: db}
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// Close closes every listener and connection, and waits for their goroutines.
func (s *Sim) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
}

// spawn runs f in a goroutine that Close waits for, unless the simulator is closed.
func (s *Sim) spawn(f func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.running.Go(f)
	return true
}

func (s *Sim) handle(conn net.Conn) bool {
	return s.spawn(func() {
		if err := wire.Serve(s.life, s.DB, conn); err != nil {
			log.Printf("oraclesim: client %s: %v", conn.RemoteAddr(), err)
		}
	})
}

// Serve accepts connections until ln fails or Close is called, which makes it return nil. It closes ln.
func (s *Sim) Serve(ln net.Listener) error {
	defer func() { _ = ln.Close() }() // it may be closed already
	defer context.AfterFunc(s.life, func() { _ = ln.Close() })()
	for {
		conn, err := ln.Accept()
		switch {
		case err == nil && !s.handle(conn):
			return conn.Close()
		case err != nil && s.life.Err() != nil:
			return nil
		case err != nil:
			return fmt.Errorf("accept: %w", err)
		}
	}
}

// Listen serves on a free loopback port until Close, and returns its address.
func (s *Sim) Listen() (string, error) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	serve := func() {
		if err := s.Serve(ln); err != nil {
			log.Printf("oraclesim: %v", err)
		}
	}
	if !s.spawn(serve) {
		return "", errors.Join(net.ErrClosed, ln.Close())
	}
	return ln.Addr().String(), nil
}

// Dial connects in memory, whatever the address.
func (s *Sim) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	client, server := newPipe()
	if !s.handle(server) {
		return nil, &net.OpError{Op: "dial", Net: network, Err: net.ErrClosed}
	}
	return client, nil
}

// DialContext is Dial under the name that go-ora's dialer interface uses.
func (s *Sim) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return s.Dial(ctx, network, address)
}

func connectURL(user, password, address, service string) string {
	return (&url.URL{Scheme: "oracle", User: url.UserPassword(user, password), Host: address, Path: "/" + service}).String()
}

// CaptureURL returns the URL of the user who mines, at a host and port.
func (s *Sim) CaptureURL(address string) string {
	if s.Config().Topology == CDB {
		return connectURL("c##cdc", "cdc", address, "ORCL")
	}
	return connectURL("cdc", "cdc", address, "ORCL")
}

// AppURL returns the URL of the owner of schema APP, which in a CDB is that of PDB1.
func (s *Sim) AppURL(address string) string {
	if s.Config().Topology == NonCDB {
		return connectURL("app", "app", address, "ORCL")
	}
	return connectURL("app", "app", address, "PDB1")
}
