package conformance

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Wire is the connections between a sink and its server, which a test can cut or hold up.
type Wire struct {
	// NoPause leaves out the case of a paused leader, which waits for a whole lease,
	// and does not hold up a sink that opens new connections.
	NoPause bool

	fuse   fuse
	mu     sync.Mutex
	opened int // connections so far
	paused int // the connections up to this one wait for resumed
	resume chan struct{}
}

// fuse blows at a chosen step.
type fuse struct{ left atomic.Int64 }

// arm lets this many steps pass.
func (f *fuse) arm(steps int) { f.left.Store(int64(steps) + 1) }

// disarm reports whether the fuse has blown.
func (f *fuse) disarm() bool { return f.left.Swap(0) <= 0 }

func (f *fuse) blows() bool { return f.left.Add(-1) == 0 }

// Connect returns the gate of a new connection. The gate is called before each
// request and each answer, and reports whether the connection survives.
func (w *Wire) Connect() (gate func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.opened++
	id := w.opened
	return func() bool {
		w.mu.Lock()
		resume, paused := w.resume, id <= w.paused
		w.mu.Unlock()
		if paused {
			<-resume
		}
		return !w.fuse.blows()
	}
}

// Pause silences the connections that are open now, which is all that a server sees of a paused process.
func (w *Wire) Pause() (resume func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	resumed := make(chan struct{})
	w.paused, w.resume = w.opened, resumed
	return sync.OnceFunc(func() { close(resumed) })
}

// Listen is net.Listen for a server whose connections pass through the wire.
func (w *Wire) Listen(network, address string) (net.Listener, error) {
	l, err := net.Listen(network, address)
	return &listener{l, w}, err
}

type listener struct {
	net.Listener
	wire *Wire
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &gated{conn, l.wire.Connect()}, nil
}

type gated struct {
	net.Conn
	gate func() bool
}

func (g *gated) Read(p []byte) (int, error) {
	n, err := g.Conn.Read(p)
	if err == nil && !g.gate() {
		g.Close()
		return 0, net.ErrClosed
	}
	return n, err
}

func (g *gated) Write(p []byte) (int, error) {
	if !g.gate() {
		g.Close()
	}
	return g.Conn.Write(p)
}

// Relay returns a loopback address that leads through the wire to a server, until the test ends.
func (w *Wire) Relay(t testing.TB, server string) string {
	l, err := w.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either end may be cut
		to.Close()
	}
	running.Go(func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				client.Close()
				continue
			}
			running.Go(func() { forward(client, upstream) })
			running.Go(func() { forward(upstream, client) })
		}
	})
	t.Cleanup(func() {
		l.Close()
		running.Wait()
	})
	return l.Addr().String()
}

// impatient is a context that ends when it has been consulted often enough. It
// stands in for a wire where the server tells its clients its own address.
type impatient struct {
	context.Context
	cancel context.CancelFunc
	fuse   fuse
}

func (c *impatient) Done() <-chan struct{} {
	if c.fuse.blows() {
		c.cancel()
	}
	return c.Context.Done()
}

// interrupt runs op, and breaks in after this many steps. It reports whether op got that far.
func (r *Rig) interrupt(steps int, op func(context.Context)) bool {
	ctx := &impatient{}
	ctx.Context, ctx.cancel = context.WithCancel(r.Context())
	defer ctx.cancel()
	fuse := &ctx.fuse
	if r.Wire != nil {
		fuse = &r.Wire.fuse
	}
	fuse.arm(steps)
	op(ctx)
	return fuse.disarm()
}
