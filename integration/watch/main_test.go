// Package watch tests that drift is seen and repaired, whatever implements the resource, and that facts are live.
package watch

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
