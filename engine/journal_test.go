package engine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
	if err := writeJournal(again, journalContent{records: journal.snapshot()}); err != nil {
		t.Fatal(err)
	}
	if written, err := os.ReadFile(again); err != nil || string(written) != journalFormat1 {
		t.Fatalf("written back as %s, %v", written, err)
	}
}

func TestADamagedJournalGivesWhatItCanAndStaysAFault(t *testing.T) {
	for name, damaged := range map[string]string{
		"a line":     strings.Replace(journalFormat1, `"ran"`, "\x00\x00", 1),
		"the header": strings.Replace(journalFormat1, `"version"`, "\x00\x00", 1),
		"the tail":   strings.Replace(journalFormat1, `"records":2`, `"records":3`, 1) + `{"identity":"Ser`,
	} {
		t.Run(name, func(t *testing.T) {
			_, path, err := openWith(t, damaged)
			if kept, _ := os.ReadFile(path + ".damaged"); err != nil || string(kept) != damaged {
				t.Fatalf("kept %q, %v", kept, err)
			}
			reopen := func() *Journal {
				journal, err := OpenJournal(filepath.Dir(path), false)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = journal.Close() })
				return journal
			}
			journal := reopen()
			if journal.Damage() == nil || !journal.snapshot()["Service[web]"].Owed {
				t.Fatalf("after a restart the damage is %v, and the records are %v", journal.Damage(), journal.snapshot())
			}
			if wasDamaged, err := journal.AcceptDamage(); !wasDamaged || err != nil {
				t.Fatalf("got %v, %v", wasDamaged, err)
			}
			if journal = reopen(); journal.Damage() != nil || !journal.snapshot()["Service[web]"].Owed {
				t.Fatalf("once accepted the damage is %v, and the records are %v", journal.Damage(), journal.snapshot())
			}
		})
	}
}

func TestANewerJournalIsLeftAlone(t *testing.T) {
	const newer = `{"version":2}` + "\n"
	journal, path, err := openWith(t, newer)
	if left, _ := os.ReadFile(path); journal != nil || !strings.Contains(err.Error(), "newer taut") || string(left) != newer {
		t.Fatalf("got %v, and the file holds %q", err, left)
	}
}
