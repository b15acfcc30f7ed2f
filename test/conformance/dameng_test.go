package conformance

import (
	"flag"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"redotap/internal/dmsim"
)

func TestMain(m *testing.M) {
	// The same histories each time, unless -rapid.seed asks for others.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

func TestDamengStandIn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		dmsim.Settings
		parameters string
	}{
		"Default":    {},
		"OracleMode": {Settings: dmsim.Settings{CompatibleMode: 2, ExactSpaces: true, GB18030: true, PageSize: 32768}},
		"OldRelease": {Settings: dmsim.Settings{OldRelease: true}, parameters: "arrays=false"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			Run(t, func(t *testing.T) *Target {
				server := dmsim.New(c.Settings)
				db, u := server.DB(), *server.URL()
				t.Cleanup(func() { server.Close(); db.Close() })
				u.RawQuery = c.parameters
				target := Dameng(t, u, db)
				if target.Wire = new(Wire); name != "Default" {
					target.Wire.NoPause, target.Histories = true, 15
				}
				server.Intercept(through(target.Wire))
				return target
			})
		})
	}
}

// through passes the stand-in's sessions through a wire.
func through(wire *Wire) func(dmsim.Call) dmsim.Fault {
	var gates sync.Map
	return func(c dmsim.Call) dmsim.Fault {
		gate, known := gates.Load(c.Session)
		if !known {
			gate = wire.Connect()
			gates.Store(c.Session, gate)
		}
		for _, fault := range []dmsim.Fault{dmsim.BreakBefore, dmsim.BreakAfter} {
			if !gate.(func() bool)() {
				return fault
			}
		}
		return dmsim.None
	}
}
