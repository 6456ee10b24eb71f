// Package webnode builds a web node from real modules and packages, by taut and by Puppet.
package webnode

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
