package rubyproc

import (
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

// A Script is a Ruby program of one or more embedded files. It finds these defined:
//
//	Taut::INPUT, Taut::OUTPUT  the protocol; STDIN is empty and STDOUT goes to stderr
//	Taut.load('dir/file.rb')   runs another of Files, once
//	Taut.require_puppet        loads Puppet's library, or exits so that the exchange ends in a *MissingError
//
// Ruby starts without RubyGems, for speed; require_puppet loads it. Facter makes no network requests.
type Script struct {
	Files fs.FS
	// Main is the path in Files of the file to run.
	Main string
}

//go:embed boot.rb
var boot string

// exitNoPuppet is shared with boot.rb.
const exitNoPuppet = 78

// A MissingError says that Ruby, or Puppet's library, is not installed.
type MissingError struct {
	NeededBy string
	// Puppet is set if there is a Ruby, but it cannot load Puppet.
	Puppet bool
}

func (e *MissingError) Error() string {
	if e.Puppet {
		return e.NeededBy + " needs Puppet's Ruby library, which is not installed: install the puppet-agent package"
	}
	return e.NeededBy + " needs Ruby, which is not on the PATH or under /opt/puppetlabs: install the puppet-agent package, which brings it"
}

// FindRuby returns the Ruby that is likeliest to have Puppet: the one in Puppet's own packages, else the
// one on the PATH. TAUT_RUBY names another.
func FindRuby(neededBy string) (string, error) {
	if chosen := os.Getenv("TAUT_RUBY"); chosen != "" {
		path, err := exec.LookPath(chosen)
		if err != nil {
			return "", fmt.Errorf("%s needs Ruby, and TAUT_RUBY names none: %w", neededBy, err)
		}
		return path, nil
	}
	for _, candidate := range []string{"/opt/puppetlabs/puppet/bin/ruby", "ruby"} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", &MissingError{NeededBy: neededBy}
}

func (s *Script) command(ctx context.Context, neededBy string) (*exec.Cmd, error) {
	ruby, err := FindRuby(neededBy)
	if err != nil {
		return nil, err
	}
	sources, err := s.pack()
	if err != nil {
		return nil, fmt.Errorf("cannot hand Ruby its script: %w", err)
	}
	cmd := exec.CommandContext(ctx, ruby, "--disable-gems", "-EUTF-8", "-e",
		`eval(IO.for_fd(3, autoclose: false).gets("\0", chomp: true), binding, "taut/boot.rb")`, s.Main)
	cmd.ExtraFiles = []*os.File{sources}
	return cmd, nil
}

// pack puts boot.rb, then each file's name and text, in a file that exists only in memory, with NULs between.
func (s *Script) pack() (*os.File, error) {
	parts := []string{boot}
	err := fs.WalkDir(s.Files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(s.Files, path)
		parts = append(parts, path, string(text))
		return err
	})
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate("taut-ruby", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "taut-ruby")
	if _, err := file.WriteAt([]byte(strings.Join(parts, "\x00")), 0); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
