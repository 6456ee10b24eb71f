package rpmdb

import (
	"context"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/providers/internal/command"
)

const (
	lockName = ".rpm.lock"
	// askPatience bounds rpm's expansion of its macros, which may run a shell.
	askPatience = 5 * time.Second
)

// A configuration lists where a database may be.
type configuration struct {
	directories []string
	// lock is rpm's own answer for its lock, if it was asked.
	lock string
}

// home is the account's, and not $HOME, since Puppet runs rpm without that variable.
func home() string {
	account, err := user.Current()
	if err != nil {
		return "/root"
	}
	return account.HomeDir
}

// macroPlaces lists the files, and the directories of files, in which an administrator sets rpm's macros.
func macroPlaces() []string {
	return []string{"/etc/rpm", "/usr/lib/rpm/macros.d", filepath.Join(home(), ".rpmmacros"), filepath.Join(home(), ".config/rpm")}
}

// readConfiguration starts no process unless the host's own macros have moved the database or its lock.
func readConfiguration() configuration {
	found := configuration{directories: []string{
		"/var/lib/rpm",
		"/usr/lib/sysimage/rpm",         // Fedora, SUSE, and Red Hat from release 10
		filepath.Join(home(), ".rpmdb"), // Debian
	}}
	if !slices.ContainsFunc(macroPlaces(), movesDatabase) {
		return found
	}
	ask := command.Tool("rpm", "--eval", "%{_dbpath}", "--eval", "%{_rpmlock_path}")
	ask.Env = append(ask.Env, "HOME="+home())
	ask.Timeout, ask.SplitStderr = askPatience, true
	output, err := ask.Output(context.Background())
	if err != nil {
		return found // An rpm that is missing or broken makes no transaction either.
	}
	directory, lock, _ := strings.Cut(strings.TrimSpace(output), "\n")
	if directory = filepath.Clean(directory); filepath.IsAbs(directory) && !slices.Contains(found.directories, directory) {
		found.directories = append(found.directories, directory)
	}
	if filepath.IsAbs(lock) {
		found.lock = filepath.Clean(lock)
	}
	return found
}

func movesDatabase(place string) bool {
	paths, _ := filepath.Glob(filepath.Join(place, "macros*"))
	return slices.ContainsFunc(append(paths, place), func(path string) bool {
		macros, _ := os.ReadFile(path)
		for line := range strings.Lines(string(macros)) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "%_dbpath") || strings.HasPrefix(line, "%_rpmlock_path") {
				return true
			}
		}
		return false
	})
}
