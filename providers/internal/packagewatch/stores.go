package packagewatch

import (
	"path/filepath"
	"time"

	"github.com/tautcm/taut/providers/internal/others"
	"github.com/tautcm/taut/providers/internal/rpmdb"
	"github.com/tautcm/taut/watchers"
)

// A store must stay the same for this long to be at rest. One with no lock has only that to go by.
const (
	restWithLock    = 100 * time.Millisecond
	restWithoutLock = 500 * time.Millisecond
)

// A kind says how to watch one store.
type kind struct {
	// what names the store, for users and as its key.
	what string
	rest time.Duration
	open func(files *watchers.Files, touched func()) store
}

// A store is where a package manager keeps what is installed or available.
type store interface {
	// locate finds out where the store is, if only a program can say. It is called before each check.
	locate()
	// content lists the files and directories whose size or modification time changes with the store.
	content() []string
	// isBusy reports whether a transaction is under way, one of taut's own included.
	isBusy() bool
	// subscriptions is empty while it is not known where the store is.
	subscriptions() []*watchers.Subscription
	close()
}

var rpmDatabase = kind{
	what: "rpm's database",
	rest: restWithLock,
	open: func(files *watchers.Files, touched func()) store { return rpmStore{rpmdb.Follow(files, touched)} },
}

type rpmStore struct{ watch *rpmdb.Watch }

func (rpmStore) locate() {}

func (s rpmStore) content() []string { return s.watch.Places().Content() }

func (s rpmStore) isBusy() bool { return others.RpmIsAtWork(s.watch.Places()) }

func (s rpmStore) subscriptions() []*watchers.Subscription { return s.watch.Subscriptions() }

func (s rpmStore) close() { s.watch.Close() }

var (
	dpkgDatabase = fixedKind("dpkg's database", "/var/lib/dpkg", "status", others.DpkgIsAtWork)
	// apt touches the other entries of its lists on every run.
	aptLists = fixedKind("apt's lists of packages", "/var/lib/apt/lists", "*Packages*", nil)
	snaps    = fixedKind("the installed snaps", "/var/lib/snapd/snaps", "*.snap", nil)
)

// fixedKind is for a store that is the files of one directory which match a pattern. It need have no lock.
func fixedKind(what, directory, pattern string, isLocked func() bool) kind {
	rest := restWithLock
	if isLocked == nil {
		rest = restWithoutLock
	}
	open := func(files *watchers.Files, touched func()) store {
		subscription := files.Subscribe(directory, watchers.Entries, func(string) { touched() })
		return fixedStore{pattern: filepath.Join(directory, pattern), isLocked: isLocked, subscription: subscription}
	}
	return kind{what: what, rest: rest, open: open}
}

type fixedStore struct {
	pattern      string
	isLocked     func() bool
	subscription *watchers.Subscription
}

func (fixedStore) locate() {}

func (s fixedStore) content() []string {
	paths, _ := filepath.Glob(s.pattern) // Only a bad pattern is an error.
	return paths
}

func (s fixedStore) isBusy() bool { return s.isLocked != nil && s.isLocked() }

func (s fixedStore) subscriptions() []*watchers.Subscription {
	return []*watchers.Subscription{s.subscription}
}

func (s fixedStore) close() { s.subscription.Close() }
