// Package install tests the released package, its systemd unit and `go install`.
package install

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.MainStatic(m) }
