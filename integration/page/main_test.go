// Package page tests what the daemon serves over HTTP: metrics, health, and the page in a real browser.
package page

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
