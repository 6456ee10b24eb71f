package harness

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

// DebRepository returns the apt repository from which throwaway hosts install real software.
func DebRepository(tb testing.TB) string {
	tb.Helper()
	cache, err := os.UserCacheDir()
	repository := filepath.Join(cache, "taut", "debs")
	if err != nil || ContentOf(filepath.Join(repository, "Packages")) == "" {
		testenv.Skip(tb, "needs the packages that integration/tools/fetch-debs downloads")
	}
	return repository
}
