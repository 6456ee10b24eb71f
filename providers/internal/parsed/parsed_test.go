package parsed

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Writes of one size, in place and within one tick of the clock, leave stat nothing to show.
func TestNeverStaleAndParsesOnlyChanges(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	parses := 0
	file := New(path, func(text string) string { parses++; return text })
	const writes = 200
	for i := range writes {
		want := fmt.Sprintf("%04d", i)
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if got, err := file.Get(); got != want || err != nil {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
	}
	if parses != writes {
		t.Errorf("parsed %d times for %d writes", parses, writes)
	}
}
