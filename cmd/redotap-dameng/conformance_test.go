package main

import (
	"database/sql"
	"net/url"
	"os"
	"testing"

	"redotap/test/conformance"
)

// TestConformance runs the sinks' suite on a real server, in schemas that it creates and drops.
func TestConformance(t *testing.T) {
	u, err := url.Parse(os.Getenv("REDOTAP_TEST_DAMENG"))
	if err != nil || u.Scheme != "dameng" || u.Port() == "" {
		t.Fatal("set REDOTAP_TEST_DAMENG to dameng://user:password@host:port")
	}
	password, _ := u.User.Password()
	db, err := sql.Open("dm", "dm://"+u.User.Username()+":"+password+"@"+u.Host+"?socketTimeout=10")
	if err != nil {
		t.Fatal("the driver cannot read the user, password or host")
	}
	t.Cleanup(func() { db.Close() })
	conformance.Run(t, func(t *testing.T) *conformance.Target {
		wire, relayed := new(conformance.Wire), *u
		relayed.Host = wire.Relay(t, u.Host)
		target := conformance.Dameng(t, relayed, db)
		target.Wire = wire
		return target
	})
}
