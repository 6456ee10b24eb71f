package source

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func TestAGlobThatMultipliesIsRefused(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{"a/x": "", "b/x": "", "c/x": ""})
	_, err := NewReader(nil).Glob(dir, strings.Repeat("*/../", 30)+"x")
	if err == nil || !strings.Contains(err.Error(), "goes through more than") {
		t.Errorf("got %v", err)
	}
}
