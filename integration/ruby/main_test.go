// Package ruby tests resources that Puppet's own Ruby applies, and `taut receive`.
package ruby

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
