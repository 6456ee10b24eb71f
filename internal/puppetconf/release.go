package puppetconf

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/internal/rubyproc"
)

// A Release is the Puppet that taut stands in for, as the version facts show it.
type Release struct {
	Puppet, Facter string
	// Implementation is "openvox", or "" for a Puppet that has no fact of that name.
	Implementation string
}

// referenceReleases are those that taut is compared with.
var referenceReleases = map[int]Release{
	7: {Puppet: "7.23.0", Facter: "4.3.0"},
	8: {Puppet: "8.28.1", Facter: "5.0.0", Implementation: "openvox"},
}

// InstalledVersion is 8 if Puppet or OpenVox 8 or later is installed, and otherwise 7.
func InstalledVersion() int {
	if major(findRelease(rubyLibraries()).Puppet) >= 8 {
		return 8
	}
	return 7
}

// ReleaseOf returns the installed release if it is of that version, and otherwise the reference one.
func ReleaseOf(version int) Release {
	installed := findRelease(rubyLibraries())
	release := referenceReleases[version]
	if major(installed.Puppet) == version {
		release.Puppet = installed.Puppet
		release.Implementation = installed.Implementation
	}
	if installed.Facter != "" {
		release.Facter = installed.Facter
	}
	return release
}

func major(version string) int {
	first, _, _ := strings.Cut(version, ".")
	n, _ := strconv.Atoi(first)
	return n
}

// rubyLibraries lists, as patterns, where the Ruby that taut would start looks for libraries. Asking
// that Ruby would cost more than most compiles do.
func rubyLibraries() []string {
	ruby, err := rubyproc.FindRuby("")
	if err != nil {
		return nil
	}
	if target, err := filepath.EvalSymlinks(ruby); err == nil {
		ruby = target
	}
	prefix := filepath.Dir(filepath.Dir(ruby))
	if !exists(prefix+"/lib/ruby") && !exists(prefix+"/share/ruby") {
		prefix = "/usr" // a wrapper script
	}
	libraries := filepath.SplitList(os.Getenv("RUBYLIB"))
	libraries = append(libraries, prefix+"/lib/ruby/site_ruby/*", prefix+"/lib/ruby/vendor_ruby", prefix+"/share/ruby/vendor_ruby")

	gemHomes := filepath.SplitList(os.Getenv("GEM_HOME") + ":" + os.Getenv("GEM_PATH"))
	gemHomes = append(gemHomes, prefix+"/lib/ruby/gems/*", prefix+"/lib64/ruby/gems/*", prefix+"/local/share/gems", prefix+"/share/gems")
	if prefix == "/usr" {
		gemHomes = append(gemHomes, "/var/lib/gems/*", "/usr/share/rubygems-integration/all")
	}
	for _, home := range gemHomes {
		if home != "" {
			libraries = append(libraries, home+"/gems/*/lib")
		}
	}
	return libraries
}

var (
	puppetVersionLine  = regexp.MustCompile(`\bPUPPETVERSION\s*=\s*["']([\d.]+)`)
	implementationLine = regexp.MustCompile(`\bIMPLEMENTATION\s*=\s*["'](\w+)`)
	facterVersionLine  = regexp.MustCompile(`\b(?:FACTER)?VERSION\s*=\s*["']([\d.]+)`)
)

func findRelease(libraries []string) Release {
	var release Release
	var versionFile string
	release.Puppet, versionFile = findVersion(libraries, "puppet/version.rb", puppetVersionLine)
	code, _ := os.ReadFile(versionFile)
	if match := implementationLine.FindSubmatch(code); match != nil {
		release.Implementation = string(match[1])
	}
	release.Facter, _ = findVersion(libraries, "facter/version.rb", facterVersionLine)
	return release
}

// findVersion reads the file from the first library that has it. Of several gems there, Ruby takes the newest.
func findVersion(libraries []string, file string, line *regexp.Regexp) (version, found string) {
	for _, library := range libraries {
		paths, _ := filepath.Glob(filepath.Join(library, file))
		for _, name := range paths {
			data, _ := os.ReadFile(name)
			if match := line.FindSubmatch(data); match != nil && isNewer(string(match[1]), version) {
				version, found = string(match[1]), name
			}
		}
		if version != "" {
			break
		}
	}
	return version, found
}

func isNewer(version, other string) bool {
	order := slices.CompareFunc(strings.Split(version, "."), strings.Split(other, "."), func(a, b string) int {
		return major(a) - major(b)
	})
	return order > 0
}
