package gate

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/watchers"
)

// linkPatience is how long a file system is given to say where a path leads. It is when a server has died
// that an operator most needs pause, why and cancel.
const linkPatience = time.Second

var errStalled = errors.New("its file system does not answer")

// stalled holds the directories in which a look-up has been given up, and has yet to return.
var stalled sync.Map

// followLinks is filepath.EvalSymlinks, but waits for a file system that does not answer only once.
func followLinks(path string) (string, error) {
	for above := path; above != filepath.Dir(above); above = filepath.Dir(above) {
		if _, isStalled := stalled.Load(above); isStalled {
			return "", errStalled
		}
	}
	var resolved string
	var err error
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		resolved, err = filepath.EvalSymlinks(path)
	}()
	select {
	case <-answered:
		return resolved, err
	case <-time.After(linkPatience):
	}
	directory := suspectedDirectory(path)
	stalled.Store(directory, true)
	go func() {
		<-answered
		stalled.Delete(directory)
	}()
	return "", errStalled
}

// suspectedDirectory gives the nearest mount point at or above a path or, if that is the root, the path itself.
func suspectedDirectory(path string) string {
	mounts, _ := watchers.ReadMounts() // Without them, only the path is suspected.
	nearest := ""
	for _, mount := range mounts {
		if len(mount.Point) > len(nearest) && strings.HasPrefix(path+"/", mount.Point+"/") {
			nearest = mount.Point
		}
	}
	if nearest == "" {
		return path
	}
	return nearest
}
