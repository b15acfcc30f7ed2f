// Package fault sorts errors by what an operator, or the retry loop, can do about them.
// Messages name tables, columns and positions, never passwords or row values.
package fault

import (
	"errors"
	"fmt"
)

// Kind is the class of an error.
type Kind int

// The kinds. The first three are also the process's exit status.
const (
	// Failure is any error that was given no other kind.
	Failure Kind = 1
	// Usage is a wrong command line or configuration.
	Usage Kind = 2
	// Stop is a cause that a restart will not cure. Its message names the way out.
	Stop Kind = 3
	// Transient may pass by itself: the pipeline resumes from its checkpoint after a pause.
	Transient Kind = 4
)

type classified struct {
	error
	kind Kind
}

func (c classified) Unwrap() error { return c.error }

// Errorf is fmt.Errorf for an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), k}
}

// Wrap gives err this kind. It returns nil for nil.
func (k Kind) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return classified{err, k}
}

// KindOf returns the outermost kind in err's chain.
func KindOf(err error) Kind {
	if c, ok := errors.AsType[classified](err); ok {
		return c.kind
	}
	return Failure
}
