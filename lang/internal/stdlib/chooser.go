package stdlib

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/releases"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// Ruby is the functions that modules write in Ruby.
type Ruby interface {
	// FindFunction returns the file that defines a function, or "".
	FindFunction(name string) (string, error)
	// Function returns the function in such a file.
	Function(name, path string) call.Function
}

// A Chooser decides, for one compile, between a module's function and its stand-in.
type Chooser struct {
	Files *source.Reader
	Ruby  Ruby
	// PuppetVersion is 7 or 8.
	PuppetVersion int

	standInsByVersion map[string]call.Registry
}

// Find returns nil if no module defines the function in Ruby.
func (c *Chooser) Find(at call.Context, name string) (call.Function, error) {
	path, err := c.Ruby.FindFunction(name)
	if path == "" {
		return nil, err
	}
	inRuby := c.Ruby.Function(name, path)
	if !slices.ContainsFunc(releases.Known(), func(entry releases.Entry) bool { return entry.Kind == releases.Function && entry.Name == name }) {
		return inRuby, nil
	}
	version, err := c.knownRelease(name, path)
	if err != nil {
		return nil, err
	}
	if standIn := c.standIn(version, name); standIn != nil {
		debugOnce(at, fmt.Sprintf("the function %s is built in: its code is that of stdlib %s", name, version))
		return preferStandIn(standIn, inRuby), nil
	}
	debugOnce(at, fmt.Sprintf("the function %s runs in Ruby: taut has no copy of %s and what it calls", name, path))
	if standIn := c.standIn(c.claimedRelease(at, path), name); standIn != nil {
		return preferRuby(name, standIn, inRuby), nil
	}
	return inRuby, nil
}

func debugOnce(at call.Context, message string) {
	if at.Once(message) {
		at.Log(call.Debug, message)
	}
}

// standIn is nil for an empty version.
func (c *Chooser) standIn(version, name string) call.Function {
	if version == "" {
		return nil
	}
	if c.standInsByVersion == nil {
		c.standInsByVersion = map[string]call.Registry{}
	}
	if c.standInsByVersion[version] == nil {
		c.standInsByVersion[version] = release{version, c.PuppetVersion}.standIns()
	}
	return c.standInsByVersion[version][name]
}

// knownRelease returns the release whose function this is, or "". Another module that takes the name of
// a function which it calls changes it as much as a patch does.
func (c *Chooser) knownRelease(name, path string) (string, error) {
	entry, lib, found := releases.Known().Match(c.Files, releases.Function, name, path)
	if !found {
		return "", nil
	}
	for _, file := range entry.Files {
		loaded, err := c.Ruby.FindFunction(functionIn(file))
		if err != nil || !slices.Contains(entry.Files, strings.TrimPrefix(loaded, lib+"/")) {
			return "", err
		}
	}
	return entry.Release, nil
}

// A version with a suffix is how a patched copy says that it is one.
var coveredVersion = regexp.MustCompile(`^[6-9]\.\d+\.\d+$`)

// claimedRelease returns the release that the module of a file says it is, or "" if that is not a
// release of stdlib that taut has stand-ins for.
func (c *Chooser) claimedRelease(at call.Context, path string) string {
	dir, found := at.ModuleDir("stdlib")
	if !found || !strings.HasPrefix(path, filepath.Join(dir, "lib")+"/") {
		return ""
	}
	metadata := releases.ReadMetadata(c.Files, dir)
	if metadata.Name != "puppetlabs-stdlib" {
		return ""
	}
	return coveredVersion.FindString(metadata.Version)
}

func preferStandIn(standIn, inRuby call.Function) call.Function {
	return func(c *call.Call) (value.Value, error) {
		result, declined := standIn(c)
		if !errors.Is(declined, errDeclined) {
			return result, declined
		}
		result, err := inRuby(c)
		if !isRubyMissing(err) {
			return result, err
		}
		if guess, isUnsure := errors.AsType[*unsureError](declined); isUnsure {
			return guess.result, guess.err
		}
		if misfit, isMisfit := errors.AsType[*misfitError](declined); isMisfit {
			return nil, fmt.Errorf("%w; for any other arguments, %w", misfit.mismatch, err)
		}
		return nil, err
	}
}

// preferRuby is for code that is not known. The stand-in runs only on a machine that cannot run the module's.
func preferRuby(name string, standIn, inRuby call.Function) call.Function {
	var missing error
	withoutRuby := preferStandIn(standIn, func(*call.Call) (value.Value, error) { return nil, missing })
	return func(c *call.Call) (value.Value, error) {
		if missing == nil {
			result, err := inRuby(c)
			if !isRubyMissing(err) {
				return result, err
			}
			missing = err
			warnOnce(c, "stand-in for "+name, fmt.Sprintf("taut's own %s() stands in for the module's, since Puppet's Ruby is not installed, "+
				"and may give another result: the module's code is not that of a known release", name))
		}
		return withoutRuby(c)
	}
}

func isRubyMissing(err error) bool {
	_, isMissing := errors.AsType[*rubyproc.MissingError](err)
	return isMissing
}
