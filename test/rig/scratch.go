package rig

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// WriteConfig writes, into dir, the configuration of a pipeline that captures one table. It returns the file's path.
func WriteConfig(dir, name, source, table, sink string) (string, error) {
	const format = "name: %s\nsource:\n  url: %s\ntables:\n  - %s\nsink:\n  url: %s\nstate_dir: %s\nhttp:\n  listen: 127.0.0.1:0\n"
	path := filepath.Join(dir, "redotap.yaml")
	return path, os.WriteFile(path, fmt.Appendf(nil, format, name, source, table, sink, filepath.Join(dir, "state")), 0o600)
}

// UniqueName returns a name for a pipeline or a database on a server that others may use.
func UniqueName(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:8]) }

// ScratchMySQL is a new database on the server of REDOTAP_TEST_MYSQL, for programs that are not tests.
type ScratchMySQL struct {
	*sql.DB
	// URL is as sink.url takes it.
	URL  string
	name string
}

// NewScratchMySQL creates the database.
func NewScratchMySQL() (*ScratchMySQL, error) {
	u, err := url.Parse(os.Getenv("REDOTAP_TEST_MYSQL"))
	if err != nil || u.Scheme != "mysql" {
		return nil, errors.New("REDOTAP_TEST_MYSQL does not name a server; run this under scripts/with-servers")
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User = "tcp", u.Host, u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.MultiStatements = true
	admin, err := sql.Open("mysql", config.FormatDSN())
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	config.DBName = UniqueName("scratch")
	if _, err := admin.Exec("CREATE DATABASE " + config.DBName + " CHARACTER SET utf8mb4"); err != nil {
		return nil, err
	}
	db, err := sql.Open("mysql", config.FormatDSN())
	u.Path = "/" + config.DBName
	return &ScratchMySQL{db, u.String(), config.DBName}, err
}

// Drop removes the database, and closes the connections.
func (s *ScratchMySQL) Drop() error {
	_, err := s.Exec("DROP DATABASE " + s.name)
	return errors.Join(err, s.Close())
}
