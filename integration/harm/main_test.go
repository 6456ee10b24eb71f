// Package harm tests that the daemon destroys nothing that a run of Puppet would leave alone.
package harm

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
