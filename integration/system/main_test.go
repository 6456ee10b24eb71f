// Package system tests services, packages and accounts against real systemd and dpkg, in throwaway hosts.
package system

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
