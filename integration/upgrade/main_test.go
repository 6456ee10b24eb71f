// Package upgrade opens state that an earlier taut wrote, and tests by behaviour that none of it is lost.
// testdata/version-1.tar.gz is what testdata/make-state gave with the binary of commit c163c96, and is
// never made again: a new format gets a new archive beside it.
package upgrade

import (
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
