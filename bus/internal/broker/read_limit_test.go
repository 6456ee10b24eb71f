package broker

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestOneConnectionsReadsAreBoundedAndHoldUpNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limit readLimit
		var begun atomic.Int64
		release := make(chan struct{})
		read := func() {
			begun.Add(1)
			<-release
		}
		wantBegun := func(want int64) {
			t.Helper()
			if synctest.Wait(); begun.Swap(0) != want {
				t.Fatalf("want %d more reads to have begun", want)
			}
		}
		for range 2 * maxWaitingReads {
			limit.start(t.Context(), 1, 10, read)
		}
		wantBegun(maxRunningReads)
		for range 3 {
			limit.start(t.Context(), 2, maxWaitingReadBytes/2, read)
		}
		wantBegun(2)
		close(release)
		wantBegun(maxWaitingReads - maxRunningReads)
		if len(limit.byConnection) > 0 {
			t.Error("connections with no reads are remembered")
		}
	})
}
