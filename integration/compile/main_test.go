// Package compile benchmarks the compiler beside Puppet's.
package compile

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.MainStatic(m) }
