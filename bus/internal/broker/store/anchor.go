package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// An anchor is an empty file, with a second whose name notes when the first one's inode last changed. No
// copy can have that time, so the note of a restored anchor is wrong. The anchor is replaced as the records
// change, since a restore in place would leave alone a file that is the same as in the backup.
const anchorPrefix = "anchor-"

func (d *Dir) noteOf(anchor string) (string, error) {
	var stat unix.Stat_t
	err := unix.Stat(filepath.Join(d.path, anchor), &stat)
	return fmt.Sprintf("%s.%d", anchor, stat.Ctim.Nano()), err
}

// isRestored is false for a store that has no anchor, as those of version 1 have not.
func (d *Dir) isRestored() bool {
	d.anchoring.Lock()
	defer d.anchoring.Unlock()
	files := namesIn(d.path, anchorPrefix)
	isNote := func(name string) bool { return filepath.Ext(name) != "" }
	isOriginal := func(anchor string) bool {
		note, err := d.noteOf(anchor)
		return err == nil && slices.Contains(files, note)
	}
	return slices.ContainsFunc(files, isNote) && !slices.ContainsFunc(files, isOriginal)
}

// Anchor makes any backup that was taken until now recognisable, should it be restored.
func (d *Dir) Anchor() error {
	old, anchor := namesIn(d.path, anchorPrefix), anchorPrefix+rand.Text()
	if err := os.WriteFile(filepath.Join(d.path, anchor), nil, 0o600); err != nil {
		return err
	}
	note, err := d.noteOf(anchor)
	if err == nil {
		err = d.touch(note)
	}
	if err != nil {
		return errors.Join(err, os.Remove(filepath.Join(d.path, anchor)))
	}
	d.anchoring.Lock()
	defer d.anchoring.Unlock()
	for _, name := range old {
		err = errors.Join(err, os.Remove(filepath.Join(d.path, name)))
	}
	return err
}
