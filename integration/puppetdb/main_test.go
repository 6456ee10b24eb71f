// Package puppetdb tests queries against a real PuppetDB.
package puppetdb

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
