package rpmdb

import (
	"os"
	"path/filepath"
	"time"
)

// contentNames are the files that hold the packages' records. A query writes to the others: SQLite's -shm,
// Berkeley DB's __db.* and .dbenv.lock, and an index that is missing or out of date.
var contentNames = []string{
	"rpmdb.sqlite",
	"rpmdb.sqlite-wal",
	"Packages.db", // ndb
	"Packages",    // Berkeley DB
}

// Content lists the files whose size and modification time change with a transaction, and with no query.
// Their change time is no guide: root's every query gives SQLite's log its owner again.
func (p Places) Content() []string {
	var paths []string
	for _, directory := range p.Directories {
		for _, name := range contentNames {
			// A query makes an empty log, if there is none.
			path := filepath.Join(directory, name)
			if info, err := os.Stat(path); err == nil && info.Size() > 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// WrittenSince reports whether a transaction has changed a database after the given time.
func (p Places) WrittenSince(since time.Time) bool {
	for _, path := range p.Content() {
		// A time that is yet to come is from before the clock was set back.
		if info, err := os.Stat(path); err == nil && info.ModTime().After(since) && !info.ModTime().After(time.Now()) {
			return true
		}
	}
	return false
}
