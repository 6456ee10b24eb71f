package packages

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/providers/internal/parsed"
)

const (
	statusPath  = "/var/lib/dpkg/status"
	journalPath = "/var/lib/dpkg/updates"
)

// A record is what dpkg knows of one package. The zero record is one that it has never heard of.
type record struct {
	name, architecture, version string
	// selection is what was asked for, such as "hold", and status how far it got, such as "unpacked".
	selection, status string
	provides          string
	// standIn is an installed package that provides the name of this one, which is itself missing.
	standIn string
}

// state is the version if the package is usable, and otherwise absent or purged.
func (r record) state() string {
	switch r.status {
	case "", "not-installed":
		return purged
	case "config-files", "half-installed", "unpacked", "half-configured":
		return absent
	}
	return r.version
}

func (r record) installed() bool { return r.state() != purged && r.state() != absent }

func (r record) held() bool { return r.selection == hold }

// offers passes over a name that is provided with a version, as Puppet does.
func (r record) offers(virtual string) bool {
	for item := range strings.SplitSeq(r.provides, ",") {
		if strings.TrimSpace(item) == virtual {
			return true
		}
	}
	return false
}

// mayStandIn is offers for a name that may be provided with a version too, which is enough for apt.
func (r record) mayStandIn(virtual string) bool {
	for item := range strings.SplitSeq(r.provides, ",") {
		if name, _, _ := strings.Cut(item, "("); strings.TrimSpace(name) == virtual {
			return true
		}
	}
	return false
}

// A database has a record for each architecture of each name.
type database map[string][]record

// find takes "name" or "name:architecture".
func (db database) find(name string) record {
	name, architecture, _ := strings.Cut(name, ":")
	var best record
	for _, r := range db[name] {
		fits := architecture == "" || r.architecture == architecture || r.architecture == "all"
		if fits && (best.state() == purged || r.installed() && !best.installed()) {
			best = r
		}
	}
	return best
}

// providerOf finds the installed package that offers a virtual name, the first by name if several do.
func (db database) providerOf(virtual string, offers func(record, string) bool) (first record) {
	for _, records := range db {
		for _, r := range records {
			if r.installed() && offers(r, virtual) && (first.name == "" || r.name < first.name) {
				first = r
			}
		}
	}
	return first
}

// add parses stanzas, each of which replaces any earlier one for the same package.
func (db database) add(text string) database {
	var r record
	finish := func() {
		if r.name != "" {
			kept := slices.DeleteFunc(slices.Clone(db[r.name]), func(old record) bool { return old.architecture == r.architecture })
			db[r.name] = append(kept, r)
		}
		r = record{}
	}
	for line := range strings.Lines(text) {
		if line == "\n" {
			finish()
			continue
		}
		// Values are cloned so that a few words do not keep the whole file in memory.
		field, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); field {
		case "Package":
			r.name = strings.Clone(value)
		case "Architecture":
			r.architecture = strings.Clone(value)
		case "Version":
			r.version = strings.Clone(value)
		case "Provides":
			r.provides = strings.Clone(value)
		case "Status":
			if words := strings.Fields(strings.Clone(value)); len(words) == 3 {
				r.selection, r.status = words[0], words[2]
			}
		}
	}
	finish()
	return db
}

var statusFile = parsed.New(statusPath, func(text string) database { return database{}.add(text) })

// readDatabase adds the journal that an interrupted dpkg leaves, as dpkg itself would.
func readDatabase() (database, error) {
	db, err := statusFile.Get()
	if err != nil {
		return nil, fmt.Errorf("reading dpkg's database: %w", err)
	}
	entries, _ := os.ReadDir(journalPath)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return strings.Trim(entry.Name(), "0123456789") != "" })
	if len(entries) > 0 {
		db = maps.Clone(db)
	}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(journalPath, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			return readDatabase() // dpkg has just folded the journal in.
		} else if err != nil {
			return nil, fmt.Errorf("reading dpkg's journal: %w", err)
		}
		db.add(string(text))
	}
	return db, nil
}
