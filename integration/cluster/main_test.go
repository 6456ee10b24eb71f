// Package cluster tests exported resources between real daemons and brokers, through outages and bad exports.
package cluster

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
