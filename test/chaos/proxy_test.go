//go:build servers

package chaos

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// proxy stands between the daemon and MySQL, to lose a COMMIT or its answer.
type proxy struct {
	net.Listener
	// next, if set, says whether the next COMMIT reaches the server before the connection is cut.
	next atomic.Pointer[bool]
	cuts atomic.Int64
}

func startProxy(t *testing.T, server string) *proxy {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ln.Close() })
	p := &proxy{Listener: ln}
	go func() {
		for client, err := ln.Accept(); err == nil; client, err = ln.Accept() {
			go p.relay(client, server)
		}
	}()
	return p
}

func (p *proxy) cutAtCommit(arrives bool) { p.next.Store(&arrives) }

func (p *proxy) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for buffer := make([]byte, 64<<10); err == nil; {
		var n int
		if n, err = client.Read(buffer); bytes.HasSuffix(buffer[:n], []byte("COMMIT")) {
			if arrives := p.next.Swap(nil); arrives != nil {
				p.cuts.Add(1)
				if _ = client.Close(); *arrives {
					_, _ = server.Write(buffer[:n])
					time.Sleep(20 * time.Millisecond)
				}
				return
			}
		}
		if _, writeErr := server.Write(buffer[:n]); writeErr != nil {
			return
		}
	}
}
