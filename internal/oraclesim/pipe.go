package oraclesim

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

const pipeCapacity = 256 << 10

// pipe is one end of a connection in memory. Unlike net.Pipe it has a buffer,
// as a socket does, so both sides can write at once.
type pipe struct {
	changed *sync.Cond // shared by both ends; its lock guards them
	peer    *pipe
	inbox   bytes.Buffer
	closed  bool

	readBy, writeBy time.Time
}

func newPipe() (*pipe, *pipe) {
	changed := sync.NewCond(&sync.Mutex{})
	a, b := &pipe{changed: changed}, &pipe{changed: changed}
	a.peer, b.peer = b, a
	return a, b
}

// update makes a change and wakes all waiters.
func (p *pipe) update(change func()) error {
	p.changed.L.Lock()
	defer p.changed.L.Unlock()
	change()
	p.changed.Broadcast()
	return nil
}

// await waits, with the lock held, until ready is true. The deadline may move meanwhile.
func (p *pipe) await(op string, deadline *time.Time, ready func() bool) error {
	for {
		switch {
		case p.closed:
			return &net.OpError{Op: op, Net: "pipe", Err: net.ErrClosed}
		case !deadline.IsZero() && !time.Now().Before(*deadline):
			return &net.OpError{Op: op, Net: "pipe", Err: os.ErrDeadlineExceeded}
		case ready():
			return nil
		case deadline.IsZero():
			p.changed.Wait()
		default:
			timer := time.AfterFunc(time.Until(*deadline), func() { _ = p.update(func() {}) })
			p.changed.Wait()
			timer.Stop()
		}
	}
}

func (p *pipe) Read(b []byte) (int, error) {
	p.changed.L.Lock()
	defer p.changed.L.Unlock()
	if err := p.await("read", &p.readBy, func() bool { return p.inbox.Len() > 0 || p.peer.closed }); err != nil {
		return 0, err
	} else if p.inbox.Len() == 0 {
		return 0, io.EOF
	}
	if p.inbox.Len() >= pipeCapacity {
		p.changed.Broadcast()
	}
	return p.inbox.Read(b)
}

func (p *pipe) Write(b []byte) (written int, err error) {
	p.changed.L.Lock()
	defer p.changed.L.Unlock()
	for out := &p.peer.inbox; written < len(b); {
		if err := p.await("write", &p.writeBy, func() bool { return out.Len() < pipeCapacity || p.peer.closed }); err != nil {
			return written, err
		} else if p.peer.closed {
			return written, &net.OpError{Op: "write", Net: "pipe", Err: syscall.EPIPE}
		}
		n, _ := out.Write(b[written:min(len(b), written+pipeCapacity)]) // a Buffer never fails
		written += n
		p.changed.Broadcast()
	}
	return written, nil
}

func (p *pipe) Close() error { return p.update(func() { p.closed = true }) }

func (p *pipe) SetDeadline(t time.Time) error { return p.update(func() { p.readBy, p.writeBy = t, t }) }

func (p *pipe) SetReadDeadline(t time.Time) error { return p.update(func() { p.readBy = t }) }

func (p *pipe) SetWriteDeadline(t time.Time) error { return p.update(func() { p.writeBy = t }) }

func (p *pipe) LocalAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1521} }

func (p *pipe) RemoteAddr() net.Addr { return p.LocalAddr() }
