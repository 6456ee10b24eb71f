// Package differential gives random and odd programs to both taut and Puppet, and compares the results.
package differential

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
