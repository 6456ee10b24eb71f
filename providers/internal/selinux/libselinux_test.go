package selinux

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/testenv"
)

// unpack extracts one of the packages that fetch-debs downloads, and installs nothing.
func unpack(tb testing.TB, name string) string {
	tb.Helper()
	testenv.Programs(tb, "dpkg-deb")
	cache, _ := os.UserCacheDir()
	debs, _ := filepath.Glob(filepath.Join(cache, "taut", "debs", name+"_*.deb"))
	if len(debs) == 0 {
		testenv.Skip(tb, "needs "+name+", which integration/tools/fetch-debs downloads")
	}
	root := tb.TempDir()
	if output, err := exec.CommandContext(tb.Context(), "dpkg-deb", "--extract", debs[0], root).CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, output)
	}
	return root
}

var contextLine = regexp.MustCompile(`(?m)^(/|HOME_)\S*[ \t]+(-[-dlbcps][ \t]+)?(\S+:object_r:\S+|<<none>>)[ \t]*$`)

// debiansPolicy gathers the file contexts of Debian's modules, which hold them as text. Installing the
// package would compile the whole policy for a minute, to give the same lines in another order.
func debiansPolicy(tb testing.TB) (directory string, rules []string) {
	tb.Helper()
	testenv.Programs(tb, "bzcat")
	root := unpack(tb, "selinux-policy-default")
	modules, _ := filepath.Glob(root + "/usr/share/selinux/default/*.pp.bz2")
	var base, homes []string
	for _, module := range modules {
		// Under the race detector, Go's own bzip2 takes a minute over these.
		content, err := exec.CommandContext(tb.Context(), "bzcat", module).Output()
		if err != nil {
			tb.Fatal(err)
		}
		// The contexts are a module's last section, and follow this magic number.
		_, section, _ := strings.Cut(string(content), "\x90\xff\x7c\xf9")
		for _, line := range contextLine.FindAllString(section, -1) {
			if strings.HasPrefix(line, "/") {
				base = append(base, line)
			} else {
				homes = append(homes, strings.NewReplacer("HOME_DIR", "/home/[^/]+", "HOME_ROOT", "/home").Replace(line))
			}
		}
	}
	if len(base) < 3000 {
		tb.Fatalf("found only %d rules in Debian's policy", len(base))
	}
	// As in a real policy, the general rules come before the particular ones.
	slices.SortStableFunc(base, func(a, b string) int {
		return strings.IndexAny(a, wildcards+" \t") - strings.IndexAny(b, wildcards+" \t")
	})
	directory = testenv.WriteFiles(tb, root+"/etc/selinux", map[string]string{
		"config":                               "SELINUXTYPE=default\n",
		"default/contexts/files/file_contexts": strings.Join(base, "\n") + "\n",
		"default/contexts/files/file_contexts.homedirs": strings.Join(homes, "\n") + "\n",
	})
	return directory, append(base, homes...)
}

// samplePath writes a text that the pattern matches.
func samplePath(random *rand.Rand, path *strings.Builder, pattern *syntax.Regexp) {
	switch pattern.Op {
	case syntax.OpLiteral:
		path.WriteString(string(pattern.Rune))
	case syntax.OpCharClass:
		at := 2 * random.IntN(len(pattern.Rune)/2)
		path.WriteRune(min(max(pattern.Rune[at], 'a'), pattern.Rune[at+1]))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		path.WriteByte("ax"[random.IntN(2)])
	case syntax.OpAlternate:
		samplePath(random, path, pattern.Sub[random.IntN(len(pattern.Sub))])
	case syntax.OpQuest, syntax.OpStar:
		if random.IntN(3) > 0 {
			samplePath(random, path, pattern.Sub[0])
		}
	default:
		for _, part := range pattern.Sub {
			samplePath(random, path, part)
		}
	}
}

// samplePaths has a path for each rule, and one beside or beneath it.
func samplePaths(rules []string) (paths []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, line := range rules {
		pattern, err := syntax.Parse(strings.Fields(line)[0], syntax.Perl)
		if err != nil {
			continue
		}
		var sample strings.Builder
		samplePath(random, &sample, pattern)
		path := filepath.Clean(sample.String())
		paths = append(paths, path, filepath.Clean(strings.TrimPrefix(path, "/usr")+[]string{"x", "/x", ".conf"}[random.IntN(3)]))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

var matchpathconModes = map[uint32]string{unix.S_IFREG: "file", unix.S_IFDIR: "dir", unix.S_IFLNK: "lnk_file"}

// compareWithMatchpathcon leaves out the paths that have a link on this machine, which matchpathcon would resolve.
func compareWithMatchpathcon(t *testing.T, tools string, s *store, fileType uint32, paths []string) {
	t.Helper()
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc([]string{path, filepath.Dir(path)}, func(path string) bool {
			resolved, err := filepath.EvalSymlinks(path)
			return err == nil && resolved != path
		})
	})
	contexts := filepath.Join(s.policyDirectory(), contextsDirectory, "file_contexts")
	args := append([]string{"-N", "-n", "-m", matchpathconModes[fileType], "-f", contexts}, paths...)
	output, err := exec.CommandContext(t.Context(), tools+"/usr/sbin/matchpathcon", args...).Output()
	answers := strings.Fields(string(output))
	if err != nil || len(answers) != len(paths) {
		t.Fatalf("matchpathcon gave %d answers for %d paths: %v", len(answers), len(paths), err)
	}
	policy := mustRead(t, s)
	for i, path := range paths {
		if got, want := contextOf(t, policy, path, fileType), strings.TrimPrefix(answers[i], "<<none>>"); got != want {
			t.Errorf("%s, as a %s, has the context %q, but matchpathcon says %q", path, matchpathconModes[fileType], got, want)
		}
	}
	t.Logf("compared %d paths, each as a %s", len(paths), matchpathconModes[fileType])
}

func TestDefaultsAreThoseOfMatchpathcon(t *testing.T) {
	tools := unpack(t, "selinux-utils")
	small := newStore(testenv.WriteFiles(t, t.TempDir(), smallPolicy))
	var smallPaths []string
	for _, c := range smallPolicyCases {
		smallPaths = append(smallPaths, c.path)
	}
	directory, rules := debiansPolicy(t)
	paths := samplePaths(rules)
	for fileType := range matchpathconModes {
		compareWithMatchpathcon(t, tools, small, fileType, smallPaths)
		compareWithMatchpathcon(t, tools, newStore(directory), fileType, paths)
	}
}

// BenchmarkDefaultContext measures what Debian's policy adds to the check of one file.
func BenchmarkDefaultContext(b *testing.B) {
	directory, _ := debiansPolicy(b)
	s := newStore(directory)
	for i := 0; b.Loop(); i++ {
		contextOf(b, mustRead(b, s), fmt.Sprintf("/etc/app/%d.conf", i), unix.S_IFREG)
	}
}
