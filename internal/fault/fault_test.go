package fault

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestOutermostKindWinsAndTheCauseSurvives(t *testing.T) {
	for want, err := range map[Kind]error{
		Failure:   io.EOF,
		Transient: fmt.Errorf("fetch: %w", Transient.Wrap(io.EOF)),
		Stop:      Stop.Errorf("gave up: %w", Transient.Wrap(io.EOF)),
		Usage:     errors.Join(io.EOF, Usage.Errorf("no such key")),
	} {
		if got := KindOf(err); got != want || !errors.Is(err, io.EOF) {
			t.Errorf("%v: got kind %d, want %d", err, got, want)
		}
	}
	if err := Stop.Wrap(nil); err != nil {
		t.Errorf("nil became %v", err)
	}
}
