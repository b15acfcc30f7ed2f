//go:build servers

package conformance

import (
	"context"
	"strings"
	"testing"

	"redotap/internal/change"
	"redotap/internal/oraclesim"
	"redotap/sink"
	"redotap/sink/mysql"
	"redotap/sink/sqlcore"
	"redotap/test/rig"
	"redotap/test/servers"
)

func TestMySQL(t *testing.T) { onMySQL(t, servers.MySQL(t)) }

func TestMariaDB(t *testing.T) { onMySQL(t, servers.MariaDB(t)) }

func TestKafka(t *testing.T) {
	t.Parallel()
	broker := servers.Kafka(t)
	Run(t, func(t *testing.T) *Target {
		target := onKafka(t, broker)
		target.Histories = 3
		return target
	})
}

func onMySQL(t *testing.T, server servers.Server) {
	t.Parallel()
	Run(t, func(t *testing.T) *Target {
		db, wire := server.NewDatabase(t), &Wire{}
		u := *db.URL
		u.Host = wire.Relay(t, u.Host)
		return &Target{
			Open: func(ctx context.Context, source sink.Source) (sink.Sink, error) {
				return mysql.Open(ctx, &u, sqlcore.Options{Pipeline: "p", Source: source})
			},
			Rows: func(table *change.Table) ([]change.Row, error) { return readMySQL(db, table) },
			Exec: func(statement string) error {
				_, err := db.Exec(strings.NewReplacer("$", db.Name, `"`, "`").Replace(statement))
				return err
			},
			Wire: wire, Histories: 20,
		}
	})
}

func readMySQL(db *servers.Database, t *change.Table) (all []change.Row, err error) {
	var like []oraclesim.Column
	for _, c := range t.Columns {
		like = append(like, oraclesim.Column{Name: c.Name, Type: string(c.Type)})
	}
	rows, err := rig.ReadMySQL(db, t.Target.Table, like)
	for _, named := range rows {
		row := make(change.Row, len(t.Columns))
		for i, c := range t.Columns {
			if v, present := named[c.Name]; v.Null {
				row[i] = null
			} else if present {
				row[i] = change.Of(v.Text)
			}
		}
		all = append(all, row)
	}
	return all, err
}
