package dmsim

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"
)

type dmDriver struct{}

// Open reads a DSN as the driver does: it cuts at the last ?, the last @ and the
// first colon, and decodes nothing.
func (dmDriver) Open(dsn string) (driver.Conn, error) {
	rest, ok := strings.CutPrefix(dsn, "dm://")
	if at := strings.LastIndex(rest, "?"); at >= 0 {
		rest = rest[:at]
	}
	at := strings.LastIndex(rest, "@")
	if !ok || at < 0 {
		return nil, &Error{9001, "Invalid DSN " + dsn}
	}
	s, ok := servers.Load(rest[at+1:])
	if !ok {
		return nil, &Error{6001, "Communication error"}
	}
	if name, secret, _ := strings.Cut(rest[:at], ":"); !strings.EqualFold(name, user) || secret != password {
		return nil, &Error{-2501, "Invalid username or password"}
	}
	return &conn{s.(*Server).newSession()}, nil
}

type connector string

func (c connector) Connect(context.Context) (driver.Conn, error) { return dmDriver{}.Open(string(c)) }

func (connector) Driver() driver.Driver { return dmDriver{} }

// conn is the client's end of a session, and its transaction too.
type conn struct{ session *session }

func (c *conn) Prepare(string) (driver.Stmt, error) {
	return nil, errors.New("dmsim prepares each statement as it runs it")
}

func (c *conn) Close() error {
	c.session.hangUp()
	return nil
}

// ResetSession keeps a pool from handing out a connection that has been cut.
func (c *conn) ResetSession(context.Context) error {
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	return pick(c.session.ended, driver.ErrBadConn, nil)
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }

func (c *conn) BeginTx(_ context.Context, opts driver.TxOptions) (driver.Tx, error) {
	if sql.IsolationLevel(opts.Isolation) == sql.LevelRepeatableRead && c.session.settings.CompatibleMode != 4 {
		return nil, &Error{6038, "Invalid transaction isolation level"}
	}
	c.session.manual = true
	return c, nil
}

func (c *conn) Commit() error { return c.finish("COMMIT") }

func (c *conn) Rollback() error { return c.finish("ROLLBACK") }

func (c *conn) finish(statement string) error {
	_, err := c.call(context.Background(), statement, nil)
	c.session.manual = false
	return err
}

// CheckNamedValue lets an array through untouched, so its elements skip driver.Valuer.
func (c *conn) CheckNamedValue(v *driver.NamedValue) error {
	if _, array := v.Value.([][]any); array {
		return nil
	}
	return driver.ErrSkip
}

func (c *conn) ExecContext(ctx context.Context, statement string, arguments []driver.NamedValue) (driver.Result, error) {
	r, err := c.call(ctx, statement, arguments)
	return driver.RowsAffected(r.count), err
}

func (c *conn) QueryContext(ctx context.Context, statement string, arguments []driver.NamedValue) (driver.Rows, error) {
	r, err := c.call(ctx, statement, arguments)
	return &r, err
}

func (c *conn) call(ctx context.Context, statement string, arguments []driver.NamedValue) (r result, err error) {
	const maxParameters = 65535
	rows := [][]any{make([]any, len(arguments))}
	for i, argument := range arguments {
		rows[0][i] = argument.Value
	}
	if len(arguments) > maxParameters {
		return r, &Error{6056, "Too many parameters"}
	}
	if len(arguments) == 1 {
		if array, ok := arguments[0].Value.([][]any); ok {
			if rows = array; len(rows) < 2 {
				return r, &Error{6007, "An array of one row is sent without its values encoded"}
			}
		}
	}
	fault := c.session.fault(Call{c.session.serial, statement, rows})
	switch {
	case fault == Deadlock:
		return r, errDeadlock
	case fault == BreakBefore || ctx.Err() != nil:
		err = driver.ErrBadConn
	default:
		if r, err = c.session.run(ctx, statement, rows); fault == BreakAfter {
			err = driver.ErrBadConn
		}
	}
	if errors.Is(err, driver.ErrBadConn) {
		c.session.hangUp() // cancelling a context closes the connection too
		if ctx.Err() != nil {
			err = ctx.Err()
		}
	}
	return r, err
}

// result is the outcome of a statement.
type result struct {
	count int64
	relation
}

func (r *result) Columns() []string {
	names := make([]string, len(r.columns))
	for i, c := range r.columns {
		names[i] = c.name
	}
	return names
}

func (r *result) Close() error { return nil }

func (r *result) Next(into []driver.Value) error {
	if len(r.rows) == 0 {
		return io.EOF
	}
	for i, v := range r.rows[0] {
		into[i] = toGo(v, r.columns[i].sqlType)
	}
	r.rows = r.rows[1:]
	return nil
}

func toGo(v value, t sqlType) driver.Value {
	switch v.kind {
	case null:
		return nil
	case number:
		if n, err := strconv.ParseInt(v.text, 10, 64); err == nil {
			return n
		}
	case float:
		f, _ := strconv.ParseFloat(v.text, 64)
		if t.name == "REAL" {
			return float32(f)
		}
		return f
	case binary:
		if t.large() {
			return &blob{v.text}
		}
		return []byte(v.text)
	case text:
		if t.large() {
			return &clob{[]rune(v.text)}
		}
	case moment, zoned:
		return v.time(time.Local)
	}
	return v.text
}

// A LOB is read through a handle, which counts from 1.
type clob struct{ content []rune }

func (c *clob) GetLength() (int64, error) { return int64(len(c.content)), nil }

func (c *clob) ReadString(position, length int) (string, error) {
	return string(c.content[position-1 : min(position-1+length, len(c.content))]), nil
}

type blob struct{ content string }

func (b *blob) GetLength() (int64, error) { return int64(len(b.content)), nil }

func (b *blob) ReadAt(position int, into []byte) (int, error) {
	return copy(into, b.content[position-1:]), nil
}
