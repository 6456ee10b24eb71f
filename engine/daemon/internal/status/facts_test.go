package status

import (
	"errors"
	"slices"
	"testing"

	"github.com/tautcm/taut/engine/daemon/internal/reloader"
)

func TestPolledFactsAreANoticeAndNoFault(t *testing.T) {
	reading := Reading{Revision: reloader.State{FactsBlind: errors.New("cannot watch addresses and routes")}}
	want := []string{"some facts are polled every 30 s: cannot watch addresses and routes"}
	if notices, faults := reading.notices(), reading.nodeFaults(); !slices.Equal(notices, want) || len(faults) > 0 {
		t.Errorf("the notices are %q, and the faults %q", notices, faults)
	}
}
