package oraclesim_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	goora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"
	"go.uber.org/goleak"

	"redotap/internal/oraclesim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const address = "127.0.0.1:1521"

func start(t testing.TB, config oraclesim.Config) *oraclesim.Sim {
	t.Helper()
	sim, err := oraclesim.New(config)
	check(t, err)
	t.Cleanup(sim.Close)
	return sim
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func code(err error) int {
	if e, ok := errors.AsType[*network.OracleError](err); ok {
		return e.ErrCode
	}
	return oraclesim.Code(err)
}

// client is one go-ora session. It commits after every statement.
type client struct {
	t testing.TB
	*sql.Conn
}

func pool(t testing.TB, sim *oraclesim.Sim, url string) *sql.DB {
	connector := goora.NewConnector(url).(*goora.OracleConnector)
	connector.Dialer(sim)
	db := sql.OpenDB(connector)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func connect(t testing.TB, sim *oraclesim.Sim, url string) client {
	t.Helper()
	conn, err := pool(t, sim, url).Conn(context.Background())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	c := client{t, conn}
	c.exec(`ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9'
		NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM' NLS_NUMERIC_CHARACTERS = '.,' TIME_ZONE = '00:00'`)
	return c
}

func app(t testing.TB, sim *oraclesim.Sim) client { return connect(t, sim, sim.AppURL(address)) }

func capture(t testing.TB, sim *oraclesim.Sim) client {
	return connect(t, sim, sim.CaptureURL(address)+"?PREFETCH_ROWS=1000")
}

func (c client) try(statement string, args ...any) error {
	_, err := c.ExecContext(context.Background(), statement, args...)
	return err
}

func (c client) exec(statement string, args ...any) {
	c.t.Helper()
	if err := c.try(statement, args...); err != nil {
		c.t.Fatalf("%.200s: %v", statement, err)
	}
}

// tryRows returns each row as its values with | between them; NULL is empty.
func (c client) tryRows(query string, args ...any) (lines []string, err error) {
	rows, err := c.QueryContext(context.Background(), query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		err = rows.Scan(targets...)
		var cells []string
		for _, v := range values {
			cells = append(cells, v.String)
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines, errors.Join(err, rows.Err())
}

func (c client) rows(query string, args ...any) []string {
	c.t.Helper()
	lines, err := c.tryRows(query, args...)
	if err != nil {
		c.t.Fatalf("%.200s: %v", query, err)
	}
	return lines
}

func (c client) one(query string, args ...any) string {
	c.t.Helper()
	return strings.Join(c.rows(query, args...), ";")
}

func (c client) fails(want int, statement string, args ...any) {
	c.t.Helper()
	var err error
	if strings.HasPrefix(statement, "SELECT") {
		_, err = c.tryRows(statement, args...)
	} else {
		err = c.try(statement, args...)
	}
	if code(err) != want {
		c.t.Errorf("%.200s: got %v, want ORA-%05d", statement, err, want)
	}
}

const (
	online = "DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG"
	usual  = online + " + DBMS_LOGMNR.NO_ROWID_IN_STMT"

	addFile = "BEGIN DBMS_LOGMNR.ADD_LOGFILE(LOGFILENAME => :f, OPTIONS => :o); END;"
)

// addLogs adds one copy of every log that can be had, preferring the archived one.
func (c client) addLogs() {
	c.t.Helper()
	option := 1
	for _, name := range c.rows(`
		SELECT MIN(name) FROM (
			SELECT a.thread#, a.sequence#, a.name FROM v$archived_log a JOIN v$database d ON a.resetlogs_change# = d.resetlogs_change#
			WHERE a.status = 'A' AND a.dest_id IN (SELECT dest_id FROM v$archive_dest_status WHERE type = 'LOCAL')
			UNION ALL
			SELECT l.thread#, l.sequence#, f.member FROM v$log l, v$logfile f WHERE l.group# = f.group# AND l.status <> 'UNUSED')
		GROUP BY thread#, sequence#`) {
		c.exec(addFile, name, option)
		option = 3
	}
}

func startMining(options string) string {
	return fmt.Sprintf("BEGIN DBMS_LOGMNR.START_LOGMNR(STARTSCN => :l, ENDSCN => :h, OPTIONS => %s); END;", options)
}

// mine returns columns of the rows from one SCN to another, both inclusive; 0 is the edge of the logs.
func (c client) mine(from, to oraclesim.SCN, options, columns, where string) []string {
	c.t.Helper()
	c.addLogs()
	c.exec(startMining(options), uint64(from), uint64(to))
	return c.rows("SELECT " + columns + " FROM v$logmnr_contents WHERE " + where)
}

// shape is a column that reads like INSERT(P): the operation, and whether its ROWID is a placeholder or real.
const shape = `DECODE(rollback, 1, 'UNDO ') || DECODE(operation_code, 0, 'INT', 9, 'SEL', 10, 'W', 11, 'TRIM', 29, 'ERASE', operation) ||
	CASE WHEN operation_code IN (6, 7, 36) THEN '' WHEN row_id LIKE '%AAAAAAAAAAAA' THEN '(P)' ELSE '(R)' END`

func (c client) shapes(from, to oraclesim.SCN) string {
	c.t.Helper()
	return strings.Join(c.mine(from, to, usual, shape, "1 = 1"), " ")
}

// direct is a direct session that fails the test on an error.
type direct struct {
	t testing.TB
	*oraclesim.Session
}

func session(t testing.TB, sim *oraclesim.Sim, statements ...string) direct {
	t.Helper()
	s := direct{t, sim.MustSession(oraclesim.Logon{})}
	s.run(statements...)
	return s
}

func (s direct) exec(statement string, args ...any) {
	s.t.Helper()
	if _, err := s.Exec(statement, args...); err != nil {
		s.t.Fatalf("%.200s: %v", statement, err)
	}
}

func (s direct) run(statements ...string) {
	s.t.Helper()
	for _, statement := range statements {
		s.exec(statement)
	}
}
