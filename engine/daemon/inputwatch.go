package daemon

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/watchers"
)

// An inputWatch watches exactly what the last compile read or looked for.
type inputWatch struct {
	files         *watchers.Files
	subscriptions map[watchedPath]*watchers.Subscription
	edited        chan struct{}
}

type watchedPath struct {
	path  string
	depth watchers.Depth
}

func newInputWatch(files *watchers.Files) *inputWatch {
	return &inputWatch{files: files, edited: make(chan struct{}, 1)}
}

func (w *inputWatch) follow(read inputs) {
	depths := map[string]watchers.Depth{}
	for _, path := range read.Paths() {
		depths[path] = watchers.Itself
	}
	for _, path := range read.Listed() {
		depths[path] = watchers.Entries
	}
	previous := w.subscriptions
	w.subscriptions = make(map[watchedPath]*watchers.Subscription, len(depths))
	for path, depth := range depths {
		key := watchedPath{path, depth}
		if w.subscriptions[key] = previous[key]; previous[key] == nil {
			w.subscriptions[key] = w.files.Subscribe(path, depth, w.notice)
		}
		delete(previous, key)
	}
	for _, subscription := range previous {
		subscription.Close()
	}
}

func (w *inputWatch) notice(string) {
	select {
	case w.edited <- struct{}{}:
	default:
	}
}

// heldGitLock returns the index lock of any git checkout that holds one of the paths, if it is taken.
func heldGitLock(paths []string) string {
	seen := map[string]bool{}
	for _, path := range paths {
		for dir := filepath.Dir(path); !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			repository := gitDir(dir)
			if repository == "" {
				continue
			}
			lock := filepath.Join(repository, "index.lock")
			if _, err := os.Lstat(lock); err == nil {
				return lock
			}
		}
	}
	return ""
}

// gitDir is dir/.git, or the folder that it names if it is a file, as in a worktree or a submodule.
// It is empty if dir is no checkout.
func gitDir(dir string) string {
	dotGit := filepath.Join(dir, ".git")
	switch info, err := os.Stat(dotGit); {
	case err != nil:
		return ""
	case !info.Mode().IsRegular():
		return dotGit
	}
	text, _ := os.ReadFile(dotGit)
	target := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(dir, target)
}
