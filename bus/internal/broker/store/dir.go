// Package store looks after a broker's folder. JetStream keeps the records; this package knows whether
// they can be trusted, sets them aside and reads them when they cannot, and keeps some room in reserve.
//
//	jetstream/  the live folder, from which JetStream removes any file that is not its own
//	incomplete  present until the live folder has had all of the stream's records
//	anchor-*    tell the store from a restored copy of it
//	aside-*/    former live folders, whose records have yet to be merged
//	reading/    for a moment, links to the records of a stream that is not running
//	reserve     disk space that is given up when there is no other
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/bus/internal/record"
)

// Account is the NATS account that holds the stream.
const Account = "TAUT"

const (
	incompleteFile = "incomplete"
	asidePrefix    = "aside-"
	// loneStream identifies a stream that has no replicas.
	loneStream = "lone"
)

// A Dir is a broker's folder, locked.
type Dir struct {
	path    string
	members int
	lock    *os.File
	// Each of these guards the files of its name.
	anchoring, reading, reserving sync.Mutex
}

// Open locks the folder of a broker that is one of so many members.
func Open(path string, members int) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another broker is using %s; give each its own --vardir", path), folder.Close())
	}
	return &Dir{path: path, members: members, lock: folder}, nil
}

// Close unlocks the folder.
func (d *Dir) Close() { _ = d.lock.Close() } // it was only read

// Live is the folder that JetStream uses.
func (d *Dir) Live() string { return filepath.Join(d.path, server.JetStreamStoreDir) }

func streamDir(folder string) string {
	return filepath.Join(folder, Account, "streams", record.Stream)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, os.ErrNotExist)
}

// namesIn lists the entries of a folder that have a prefix. A folder that is missing has none.
func namesIn(folder, prefix string) (names []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// A State is what can be told of the live folder without opening it.
type State struct {
	HasStream bool
	// Stream identifies the stream. It is empty for one that was made for another number of members.
	Stream string
	// Intact says that the folder once held all of the stream's records, and is not a restored copy.
	Intact bool
}

// State looks at the live folder.
func (d *Dir) State() State {
	if !exists(streamDir(d.Live())) {
		return State{}
	}
	state := State{HasStream: true, Stream: d.stream()}
	// A lone broker has no better copy to turn to.
	restored := d.members > 1 && d.isRestored()
	state.Intact = state.Stream != "" && !restored && !exists(filepath.Join(d.path, incompleteFile))
	return state
}

// stream goes by the name of the stream's raft group, such as S-R3F-x1Yz, which is random for each stream.
func (d *Dir) stream() string {
	groups := namesIn(filepath.Join(d.Live(), server.DEFAULT_SYSTEM_ACCOUNT, "_js_"), "S-")
	switch {
	case d.members == 1 && len(groups) == 0:
		return loneStream
	case len(groups) == 1 && strings.HasPrefix(groups[0], fmt.Sprintf("S-R%dF-", d.members)):
		return groups[0]
	}
	return ""
}

// Prepare comes before each start of JetStream. Its files are empty, so that they fit on a full disk.
func (d *Dir) Prepare() error {
	if err := os.MkdirAll(d.path, 0o700); err != nil { // it may have been removed under the running broker
		return err
	}
	if exists(streamDir(d.Live())) {
		return nil
	}
	// What raft has left beside no stream would only mislead it.
	return errors.Join(d.touch(incompleteFile), os.RemoveAll(d.Live()), d.Anchor())
}

func (d *Dir) touch(name string) error {
	if err := os.WriteFile(filepath.Join(d.path, name), nil, 0o600); err != nil {
		return err
	}
	return syncFolder(d.path)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// MarkComplete notes that the live folder has all of the stream's records.
func (d *Dir) MarkComplete() error {
	return os.RemoveAll(filepath.Join(d.path, incompleteFile))
}

// SetAside leaves JetStream, which must be off, with nothing. The records are kept.
func (d *Dir) SetAside() error {
	if !exists(streamDir(d.Live())) {
		return nil
	}
	aside := filepath.Join(d.path, fmt.Sprint(asidePrefix, time.Now().UnixNano()))
	if err := os.Rename(d.Live(), aside); err != nil {
		return err
	}
	if err := syncFolder(d.path); err != nil {
		return err
	}
	// Raft's logs can be larger than the records, and the new stream needs the room.
	return os.RemoveAll(filepath.Join(aside, server.DEFAULT_SYSTEM_ACCOUNT))
}

// Aside lists the folders that have been set aside.
func (d *Dir) Aside() (folders []string) {
	for _, name := range namesIn(d.path, asidePrefix) {
		folders = append(folders, filepath.Join(d.path, name))
	}
	return folders
}

// RemoveAside is for when a majority has stored the records of those folders.
func (d *Dir) RemoveAside() error {
	for _, folder := range d.Aside() {
		if err := os.RemoveAll(folder); err != nil {
			return err
		}
	}
	return nil
}
