// Package files tests and benchmarks file resources on real file systems, under faults.
package files

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
