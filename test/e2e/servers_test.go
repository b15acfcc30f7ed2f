//go:build servers

package e2e_test

import (
	"testing"

	"redotap/test/servers"
)

func eachServer(t *testing.T, source database, play func(*scene)) {
	servers.Each(t, func(t *testing.T, db *servers.Database) { play(newScene(t, source, db)) })
}

// onServers plays a scenario into MySQL and into MariaDB.
func onServers(t *testing.T, source database, play func(*scene)) {
	t.Parallel()
	eachServer(t, source, play)
}

// scalar returns the one value of a query on the target.
func (s *scene) scalar(query string) (value string) {
	s.t.Helper()
	check(s.t, s.mysql.QueryRow(query).Scan(&value))
	return value
}
