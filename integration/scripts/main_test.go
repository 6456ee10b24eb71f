// Package scripts tests the command line, mostly through the .txtar scripts beside it.
package scripts

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
