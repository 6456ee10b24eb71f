package safefile

import (
	"path/filepath"
	"sync"
)

type pathLock struct {
	sync.Mutex
	users int
}

var (
	locksMutex sync.Mutex
	locks      = map[string]*pathLock{}
)

// Lock keeps the rest of this process from editing the file that path leads to, under any name, until
// unlock is called. Hold it from reading a file to replacing it. It is not reentrant.
func Lock(path string) (unlock func()) {
	place, err := Follow(path)
	if err != nil {
		return lockPath(filepath.Clean(path))
	}
	defer place.Close()
	return place.Lock()
}

// Lock is the function Lock for a place.
func (p *Place) Lock() (unlock func()) { return lockPath(p.path) }

func lockPath(path string) (unlock func()) {
	locksMutex.Lock()
	lock := locks[path]
	if lock == nil {
		lock = &pathLock{}
		locks[path] = lock
	}
	lock.users++
	locksMutex.Unlock()

	lock.Lock()
	return func() {
		lock.Unlock()
		locksMutex.Lock()
		defer locksMutex.Unlock()
		if lock.users--; lock.users == 0 {
			delete(locks, path)
		}
	}
}
