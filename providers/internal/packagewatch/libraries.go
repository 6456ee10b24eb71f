package packagewatch

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/providers/internal/command"
	"github.com/tautcm/taut/watchers"
)

// askPatience bounds the question of where a program keeps its packages.
const askPatience = 10 * time.Second

// gemsOf is for the gems that the first of these programs lists. Each has a file in a directory of specifications.
func gemsOf(programs []string) kind {
	return libraryKind("the gems that "+programs[0]+" lists", programs, func(gem string) (directories []string) {
		for _, home := range filepath.SplitList(ask(gem, "environment", "gempath")) {
			directories = append(directories, filepath.Join(home, "specifications"))
		}
		return directories
	})
}

// pythonDirectories prints where Python looks for packages, and where pip would put one if that is yet to be made.
const pythonDirectories = `import sys, sysconfig
print("\n".join(sys.path + [sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]))`

// pythonPackagesOf is for the packages that the first of these pips lists. Each has a directory on Python's path.
func pythonPackagesOf(programs []string) kind {
	return libraryKind("the Python packages that "+programs[0]+" lists", programs, func(pip string) []string {
		interpreter := interpreterOf(pip)
		if !slices.ContainsFunc(interpreter, func(word string) bool { return strings.Contains(filepath.Base(word), "python") }) {
			return nil // A wrapper, such as pyenv's, may choose any Python.
		}
		return strings.Split(ask(append(interpreter, "-c", pythonDirectories)...), "\n")
	})
}

// interpreterOf returns the words of a script's #! line.
func interpreterOf(script string) []string {
	file, err := os.Open(script)
	if err != nil {
		return nil
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine()
	if words, isScript := strings.CutPrefix(string(line), "#!"); isScript {
		return strings.Fields(words)
	}
	return nil
}

// ask returns what a program prints, or nothing if it fails. Puppet's own use of it then fails too, and says why.
func ask(argv ...string) string {
	output, err := command.Command{Argv: argv, Dir: "/", Timeout: askPatience, SplitStderr: true}.Output(context.Background())
	if err != nil {
		return ""
	}
	return strings.TrimSpace(output)
}

func libraryKind(what string, programs []string, find func(program string) []string) kind {
	open := func(files *watchers.Files, touched func()) store {
		return &libraryStore{files: files, touched: touched, programs: programs, find: find}
	}
	return kind{what: what, rest: restWithoutLock, open: open}
}

// A libraryStore is the directories in which a language keeps its packages. Its package manager may be installed
// only by the catalog, so it is asked for them before a check, and again once it has been replaced.
type libraryStore struct {
	files    *watchers.Files
	touched  func()
	programs []string
	find     func(program string) []string
	found    atomic.Pointer[libraries]

	mutex sync.Mutex
	// asked is the stamp of the program that gave what was found.
	asked    string
	isClosed bool
}

type libraries struct {
	directories   []string
	subscriptions []*watchers.Subscription
}

func (s *libraryStore) locate() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	program := firstInstalled(s.programs)
	stamp := stampOf(program)
	if s.isClosed || stamp == "" || stamp == s.asked {
		return
	}
	next := &libraries{}
	for _, directory := range s.find(program) {
		if filepath.IsAbs(directory) && !slices.Contains(next.directories, directory) {
			next.directories = append(next.directories, directory)
			next.subscriptions = append(next.subscriptions, s.files.Subscribe(directory, watchers.Entries, func(string) { s.touched() }))
		}
	}
	if len(next.directories) > 0 {
		s.asked = stamp
	}
	s.replace(next)
}

func firstInstalled(programs []string) string {
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	return ""
}

func (s *libraryStore) replace(next *libraries) {
	if earlier := s.found.Swap(next); earlier != nil {
		for _, subscription := range earlier.subscriptions {
			subscription.Close()
		}
	}
}

func (s *libraryStore) content() []string {
	if found := s.found.Load(); found != nil {
		return found.directories
	}
	return nil
}

func (*libraryStore) isBusy() bool { return false }

func (s *libraryStore) subscriptions() []*watchers.Subscription {
	if found := s.found.Load(); found != nil {
		return found.subscriptions
	}
	return nil
}

func (s *libraryStore) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.isClosed = true
	s.replace(nil)
}
