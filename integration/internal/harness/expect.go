package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

// Patience is how long a test waits for something that should take milliseconds.
const Patience = 30 * time.Second

// QuietSpell is how long a test listens for something that must not happen.
const QuietSpell = 500 * time.Millisecond

// WriteFile puts a file in place in one step, making its folders.
func WriteFile(tb testing.TB, path, content string) {
	tb.Helper()
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(temporary, []byte(content), 0o644), os.Rename(temporary, path))
	if err != nil {
		tb.Fatal(err)
	}
}

// ContentOf returns a file's content, or "" if it cannot be read.
func ContentOf(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func WantContent(tb testing.TB, path, want string) {
	tb.Helper()
	if got := ContentOf(path); got != want {
		tb.Fatalf("%s holds %q, want %q", path, got, want)
	}
}

func WaitForContent(tb testing.TB, path, want string) {
	tb.Helper()
	testenv.Eventually(tb, fmt.Sprintf("%s to hold %q", path, want), func() bool { return ContentOf(path) == want })
}

func WantMatch(tb testing.TB, text, pattern string) {
	tb.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		tb.Fatalf("want a match for %s in:\n%s", pattern, text)
	}
}
