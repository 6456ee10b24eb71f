// Package limits tests that input past a limit is refused within bounded memory and time.
package limits

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.MainStatic(m) }
