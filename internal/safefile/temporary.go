package safefile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	temporaryPrefix = ".taut-"
	temporaryLength = len(temporaryPrefix) + 26
)

// IsTemporary reports whether a name is that of a replacement under way, which a purge must leave alone.
func IsTemporary(name string) bool {
	return len(name) == temporaryLength && strings.HasPrefix(name, temporaryPrefix)
}

// A temporary is a name beside a place, under which its replacement is prepared.
type temporary struct {
	Place
	target  *Place
	slot    int
	renamed bool
}

func (p *Place) newTemporary(create func(name string) error) (*temporary, error) {
	name := (temporaryPrefix + rand.Text())[:temporaryLength]
	t := &temporary{Place: Place{folder: p.folder, name: name, path: filepath.Join(filepath.Dir(p.path), name)}, target: p}
	t.slot = temporaries.note(t.path)
	if err := create(name); err != nil {
		temporaries.release(t.slot)
		return nil, err
	}
	return t, nil
}

var plain = regexp.MustCompile(`^[\w/.+:@-]*$`)

// plainPath names the temporary in characters that need no quoting, through /proc if need be.
func (t *temporary) plainPath() string {
	if plain.MatchString(t.path) {
		return t.path
	}
	return fmt.Sprintf("/proc/%d/fd/%d/%s", os.Getpid(), t.folder, t.name)
}

func (t *temporary) discard() {
	if !t.renamed {
		_ = t.Remove()
	}
	temporaries.release(t.slot)
}

// The ledger lists the temporary names in use, each in a slot of its own after a header slot. It need
// only outlive the process, so it is never synced, and a released slot is not wiped: its name is gone.
type ledger struct {
	mutex sync.Mutex
	file  *os.File
	used  []bool
}

const (
	ledgerHeader = "taut temporaries 1"
	slotSize     = unix.PathMax
)

var temporaries ledger

// Recover removes the temporary files that a killed process left, and from then on notes this process's
// own in the state folder. Call it once the folder is locked.
func Recover(vardir string) error {
	file, err := os.OpenFile(filepath.Join(vardir, "temporaries"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// Every entry is checked by its name, so a damaged ledger can remove nothing else.
	slots, err := io.ReadAll(file)
	for slot := range slices.Chunk(slots, slotSize) {
		path, _, _ := bytes.Cut(slot, []byte{0})
		err = errors.Join(err, removeLeftover(string(path)))
	}
	_, writeErr := file.WriteAt([]byte(ledgerHeader+"\x00"), 0)
	temporaries.mutex.Lock()
	defer temporaries.mutex.Unlock()
	if temporaries.file != nil {
		_ = temporaries.file.Close()
	}
	temporaries.file = file
	if err = errors.Join(err, writeErr); err != nil {
		return fmt.Errorf("clearing away temporary files: %w", err)
	}
	return nil
}

func removeLeftover(path string) error {
	if !filepath.IsAbs(path) || !IsTemporary(filepath.Base(path)) {
		return nil
	}
	if _, err := os.Lstat(path); err != nil {
		return nil // Nearly every name noted has long been renamed.
	}
	place, err := Locate(path)
	if err != nil {
		return err
	}
	defer place.Close()
	return place.Remove()
}

func (l *ledger) note(path string) (slot int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if slot = slices.Index(l.used, false); slot < 0 {
		slot, l.used = len(l.used), append(l.used, false)
	}
	l.used[slot] = true
	if l.file != nil && len(path) < slotSize {
		// A full state folder must not stop repairs on other disks.
		_, _ = l.file.WriteAt([]byte(path+"\x00"), int64(slot+1)*slotSize)
	}
	return slot
}

func (l *ledger) release(slot int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.used[slot] = false
}
