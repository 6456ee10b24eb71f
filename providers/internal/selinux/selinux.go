// Package selinux finds the context that the SELinux policy gives a file, as selabel_lookup(3) does.
//
// It reads the policy's file_contexts files itself. That needs neither cgo nor libselinux's tools, and a
// look-up costs microseconds where a process would cost milliseconds. A Policy is those files as they were at one
// moment. Current looks at each of them again, so no answer outlives a change by semanage or a package.
package selinux

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/parsed"
)

const configDirectory = "/etc/selinux"

// Enabled reports whether SELinux is on, even if only permissive. That changes only with a reboot.
var Enabled = sync.OnceValue(func() bool {
	// A container is given its host's selinuxfs read-only, if at all, and libselinux then takes SELinux to be off.
	var selinuxfs unix.Statfs_t
	isMounted := unix.Statfs("/sys/fs/selinux/enforce", &selinuxfs) == nil && selinuxfs.Flags&unix.ST_RDONLY == 0
	return isMounted && unix.Access(configDirectory+"/config", unix.F_OK) == nil
})

// A Policy gives files their default contexts. Two are equal if none of its files changed between them.
// The zero Policy gives none.
type Policy struct {
	// contexts are the local rules, those for home directories, and the distribution's. Any may be nil.
	contexts                           [3]*contextFile
	localAliases, distributionsAliases *substitutions
	rangeNames                         *rangeNames
}

// Default returns the context for a clean path and a file type in S_IFMT bits. It resolves no links, and
// gives the zero Label if the policy has no default.
func (p Policy) Default(path string, fileType uint32) (safefile.Label, error) {
	path = p.distributionsAliases.apply(p.localAliases.apply(path))
	var exact, wild []ruleIndex
	for _, file := range p.contexts {
		if file != nil {
			exact, wild = append(exact, file.exact), append(wild, file.wild)
		}
	}
	for _, index := range append(exact, wild...) {
		found, err := index.find(path, fileType)
		if err != nil {
			return safefile.Label{}, fmt.Errorf("in the SELinux policy's file contexts, %w", err)
		}
		if found != nil {
			return found.label(), nil
		}
	}
	return safefile.Label{}, nil
}

// RawRange turns the name of a range, such as SystemLow, into what the kernel calls it.
func (p Policy) RawRange(name string) string {
	if p.rangeNames != nil {
		if raw, isKnown := (*p.rangeNames)[name]; isKnown {
			return raw
		}
	}
	return name
}

var hostPolicies = newStore(configDirectory)

// Current returns the host's policy as it is now. If that cannot be read, it returns why, with the zero
// Policy: libselinux then gives no defaults either.
func Current() (Policy, error) { return hostPolicies.current() }

// A store reads the policy that a directory's config file chooses.
type store struct {
	directory string
	config    *parsed.File[string]

	mutex  sync.Mutex
	chosen *policyFiles
}

func newStore(directory string) *store {
	return &store{directory: directory, config: parsed.New(filepath.Join(directory, "config"), parsePolicyName)}
}

const defaultPolicyName = "targeted"

func parsePolicyName(config string) string {
	name := defaultPolicyName
	for line := range strings.Lines(config) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), "="); strings.EqualFold(key, "SELINUXTYPE") {
			name = strings.TrimSpace(value)
		}
	}
	return name
}

// policyDirectory is where the files of the chosen policy are.
func (s *store) policyDirectory() string {
	name, err := s.config.Get()
	if err != nil {
		name = defaultPolicyName
	}
	return filepath.Join(s.directory, name)
}

func (s *store) current() (Policy, error) {
	directory := s.policyDirectory()
	s.mutex.Lock()
	if s.chosen == nil || s.chosen.directory != directory {
		s.chosen = newPolicyFiles(directory)
	}
	files := s.chosen
	s.mutex.Unlock()
	return files.read()
}

// These are relative to a policy's directory.
const (
	contextsDirectory = "contexts/files"
	rangeNamesFile    = "setrans.conf"
)

// contextNames are in the order of Policy.contexts. Only the last must exist.
var contextNames = [3]string{"file_contexts.local", "file_contexts.homedirs", "file_contexts"}

type policyFiles struct {
	directory                          string
	contexts                           [3]*parsed.File[*contextFile]
	localAliases, distributionsAliases *parsed.File[*substitutions]
	rangeNames                         *parsed.File[*rangeNames]
}

func newPolicyFiles(directory string) *policyFiles {
	contexts := filepath.Join(directory, contextsDirectory)
	files := &policyFiles{
		directory:            directory,
		localAliases:         parsed.New(filepath.Join(contexts, "file_contexts.subs"), parseSubstitutions),
		distributionsAliases: parsed.New(filepath.Join(contexts, "file_contexts.subs_dist"), parseSubstitutions),
		rangeNames:           parsed.New(filepath.Join(directory, rangeNamesFile), parseRangeNames),
	}
	for i, name := range contextNames {
		files.contexts[i] = parsed.New(filepath.Join(contexts, name), parseContexts)
	}
	return files
}

func (f *policyFiles) read() (Policy, error) {
	var policy Policy
	err := errors.Join(
		readIfThere(f.localAliases, &policy.localAliases),
		readIfThere(f.distributionsAliases, &policy.distributionsAliases),
		readIfThere(f.rangeNames, &policy.rangeNames),
	)
	for i, name := range contextNames {
		err = errors.Join(err, readIfThere(f.contexts[i], &policy.contexts[i]))
		switch file := policy.contexts[i]; {
		case file != nil && file.flaw != nil:
			err = errors.Join(err, fmt.Errorf("%s: %w", filepath.Join(f.directory, contextsDirectory, name), file.flaw))
		case file == nil && err == nil && i == len(contextNames)-1:
			err = fmt.Errorf("there is no %s", filepath.Join(f.directory, contextsDirectory, name))
		}
	}
	if err != nil {
		return Policy{}, fmt.Errorf("cannot read the SELinux policy: %w", err)
	}
	return policy, nil
}

func readIfThere[T any](file *parsed.File[T], into *T) (err error) {
	if *into, err = file.Get(); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
