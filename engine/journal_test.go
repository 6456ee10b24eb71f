package engine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/statefile"
)

// journalFormat1 is what every later release must go on reading.
const journalFormat1 = `{"version":1,"records":2}
{"identity":"Exec[migrate]","ran":"boot fingerprint","refresh_failure":"exit 1"}
{"identity":"Service[web]","owed":true,"applied":"2026-01-02T03:04:05Z"}
`

func openWith(t *testing.T, content string) (*Journal, string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	journal, err := OpenJournal(filepath.Dir(path), false)
	if journal != nil {
		err = errors.Join(err, journal.Close())
	}
	return journal, path, err
}

func TestJournalFormat(t *testing.T) {
	journal, _, err := openWith(t, journalFormat1)
	if err != nil {
		t.Fatal(err)
	}
	again := filepath.Join(t.TempDir(), "again")
	if err := writeJournal(again, journal.snapshot()); err != nil {
		t.Fatal(err)
	}
	if written, err := os.ReadFile(again); err != nil || string(written) != journalFormat1 {
		t.Fatalf("written back as %s, %v", written, err)
	}
}

func TestADamagedJournalGivesWhatItCan(t *testing.T) {
	damaged := strings.Replace(journalFormat1, `"ran"`, "\x00\x00", 1)
	journal, path, err := openWith(t, damaged)
	if _, ok := errors.AsType[*statefile.DamagedError](err); !ok || !journal.snapshot()["Service[web]"].Owed {
		t.Fatalf("got %v", err)
	}
	if kept, _ := os.ReadFile(path + ".damaged"); string(kept) != damaged {
		t.Fatalf("kept %q", kept)
	}
	if records, err := readJournal(path, false); err != nil || len(records) != 1 {
		t.Fatalf("afterwards it holds %v, %v", records, err)
	}
}

func TestANewerJournalIsLeftAlone(t *testing.T) {
	const newer = `{"version":2}` + "\n"
	journal, path, err := openWith(t, newer)
	if left, _ := os.ReadFile(path); journal != nil || !strings.Contains(err.Error(), "newer taut") || string(left) != newer {
		t.Fatalf("got %v, and the file holds %q", err, left)
	}
}
