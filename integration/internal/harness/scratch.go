package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// A Scratch is a folder that holds a manifest, what it manages, and a vardir.
type Scratch struct {
	tb                    testing.TB
	Dir, Manifest, Vardir string
}

// NewScratch writes the manifest, in which $dir is the folder and commands run there.
func NewScratch(tb testing.TB, code string) Scratch {
	dir := tb.TempDir()
	s := Scratch{tb, dir, filepath.Join(dir, "code", "site.pp"), filepath.Join(dir, "vardir")}
	s.Edit(code)
	return s
}

func (s Scratch) Edit(code string) {
	WriteFile(s.tb, s.Manifest, fmt.Sprintf("$dir = '%s'\nExec { path => '/usr/bin:/bin', cwd => $dir }\n%s", s.Dir, code))
}

func (s Scratch) Path(name string) string { return filepath.Join(s.Dir, name) }

func (s Scratch) Run(args ...string) *Process {
	return StartDaemon(s.tb, s.Vardir, append([]string{"--settle", "20ms", s.Manifest}, args...)...)
}

// Offline gives the arguments that keep a command from reading anything of this machine's.
func (s Scratch) Offline() []string {
	WriteFile(s.tb, s.Path("facts.json"), "{}")
	return []string{"--vardir", s.Vardir, "--config", os.DevNull, "--facts", s.Path("facts.json")}
}
