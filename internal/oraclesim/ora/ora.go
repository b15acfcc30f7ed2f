// Package ora holds Oracle's errors.
//
// An error can arise at any depth of a statement and always ends it, so the
// simulator raises errors with [Raise] and turns them back into values with
// [Catch] where the statement began.
package ora

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Error is an ORA- error.
type Error struct {
	Code int
	Text string
}

func (e *Error) Error() string { return fmt.Sprintf("ORA-%05d: %s", e.Code, e.Text) }

// New returns the error with the given code and text.
func New(code int, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// Raise abandons the running statement.
func Raise(code int, format string, args ...any) {
	panic(New(code, format, args...))
}

// Catch, when deferred, stores a raised error in *err. Any other panic is a
// bug in the simulator and becomes ORA-00600, with its stack.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		*err = New(600, "internal error code, arguments: [oraclesim], [%v]\n%s", r, debug.Stack())
	}
}

// Try runs f and returns the error it raised, if any.
func Try(f func()) (err error) {
	defer Catch(&err)
	f()
	return nil
}

// Code returns the ORA code of err, or 0 if it has none.
func Code(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}
