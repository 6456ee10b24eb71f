// Package hosts tests taut on hosts that are not a plain Debian: with rpm, SELinux, a directory of users or a proxy.
package hosts

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
