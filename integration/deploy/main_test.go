// Package deploy tests how new code and data reach a running daemon.
package deploy

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
