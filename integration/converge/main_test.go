// Package converge compares what taut does to a machine with what Puppet did, over the recorded apply cases.
package converge

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
