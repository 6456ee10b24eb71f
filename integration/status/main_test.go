// Package status tests that what a daemon says of itself can be believed.
package status

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
