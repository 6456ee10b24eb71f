package accounts

import (
	"slices"
	"sync"
	"time"

	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// cacheLag is how long sssd or nscd is given to notice that an account file has changed.
const cacheLag = 3 * time.Second

// sourceFolders has the sources that keep files of the same form as those in /etc.
var sourceFolders = map[string]string{"extrausers": "/var/lib/extrausers", "altfiles": "/usr/lib"}

// Watch returns a watcher of the files that hold the named account, or with no name all of its kind.
func Watch(files *watchers.Files, kind Kind, name string) resource.Watcher {
	titles := []string{group.title}
	if kind == UserKind {
		titles = []string{passwd.title, shadow.title, group.title}
	}
	var paths []string
	for _, title := range titles {
		paths = append(paths, "/etc/"+title)
		for _, source := range sourcesOf(title) {
			if folder := sourceFolders[source]; folder != "" {
				paths = append(paths, folder+"/"+title)
			}
		}
	}
	return &watch{paths: kit.WatchPaths(files, watchers.Itself, paths...), db: kind.database(), name: name}
}

type watch struct {
	paths *kit.PathWatcher
	db    *database
	name  string

	mutex sync.Mutex
	// cacheIsFirst and needsDirectory are as they were at the last check.
	cacheIsFirst, needsDirectory bool
	again                        *time.Timer
}

func (w *watch) Watch(wake func()) {
	w.paths.Watch(func() {
		wake()
		w.wakeAgain(wake)
	})
}

// wakeAgain covers a source such as Red Hat's sss, which answers for local accounts too, from its cache.
func (w *watch) wakeAgain(wake func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch {
	case !w.cacheIsFirst:
	case w.again == nil:
		w.again = time.AfterFunc(cacheLag, wake)
	default:
		w.again.Reset(cacheLag)
	}
}

// Mark implements resource.Marker.
func (w *watch) Mark() {
	w.paths.Mark()
	file, _ := w.db.local() // The check reports a file that cannot be read.
	// Debian lists systemd on every machine, where it has only the users of running services.
	isRemote := func(source string) bool {
		return isDirectory(source) && sourceFolders[source] == "" && (source != "systemd" || hasUserdb())
	}
	hasRemote := file.includes || slices.ContainsFunc(sourcesOf(w.db.title), isRemote)
	cacheIsFirst := w.db.asksDirectoryFirst(file)

	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.cacheIsFirst = cacheIsFirst
	w.needsDirectory = hasRemote && file.byName[w.name] == nil
}

func (w *watch) Unwatch() {
	w.paths.Unwatch()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.cacheIsFirst = false
	if w.again != nil {
		w.again.Stop()
	}
}

func (w *watch) Watching() []watchers.Sight {
	sights := w.paths.Watching()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.needsDirectory {
		// Nothing on this machine could repair such an account, so the directory is spared the polling.
		sights = append(sights, watchers.Sight{What: "the directory service", Manner: watchers.EachRunInterval})
	}
	return sights
}
