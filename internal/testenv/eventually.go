package testenv

import (
	"testing"
	"time"
)

// Eventually waits for a condition, with a deadline that suits a loaded machine.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > time.Minute {
			tb.Fatalf("gave up waiting for %s", what)
		}
		// A condition may run a program, so a long wait looks less often and leaves the cores to other tests.
		time.Sleep(min(5*time.Millisecond+waited/10, 200*time.Millisecond))
	}
}
