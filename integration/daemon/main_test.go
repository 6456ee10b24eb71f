// Package daemon tests the life of one daemon: its state, its lock, kills, a full disk and Deferred values.
package daemon

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
