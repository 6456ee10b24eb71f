package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

// A site is one node and numbered releases of its code. A release puts its number in a manifest, in data,
// in a template and in a module's file. Every write that taut makes from them is noted in a ledger, and
// the test fails if any write mixed two releases.
type site struct {
	t   *testing.T
	dir string
	// code is the environment that the node runs.
	code string
}

// releaseManifest is formatted with the site's folder and the release's number.
const releaseManifest = `class app ($data = 'none') {
  $note = '/bin/sh %[1]s/note %[2]d %%'
  concat_file { 'joined': path => '%[1]s/out/joined', validate_cmd => $note }
  concat_fragment {
    default: target => 'joined';
    '1': content => "%[2]d ${data} ${epp('app/number.epp')} ";
    '2': source => 'puppet:///modules/app/number';
  }
  file { '%[1]s/out/copied': source => 'puppet:///modules/app/number', validate_cmd => $note }
}
`

// newSite starts nothing, and has no code yet.
func newSite(t *testing.T) site {
	t.Parallel()
	dir := t.TempDir()
	s := site{t, dir, filepath.Join(dir, "environments", "production")}
	testenv.WriteFiles(t, dir, map[string]string{
		"facts.json":         "{}",
		"out/.keep":          "",
		"environments/.keep": "",
		"note":               `text=$(cat "$2") && echo "$1 $text" >>` + s.path("ledger") + "\n",
	})
	t.Cleanup(func() { s.written() })
	return s
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

// release gives the files of an environment.
func (s site) release(number int) map[string]string {
	return map[string]string{
		"manifests/site.pp":                "include app\n",
		"hiera.yaml":                       "version: 5\n",
		"data/common.yaml":                 fmt.Sprintf("app::data: %d\n", number),
		"modules/app/manifests/init.pp":    fmt.Sprintf(releaseManifest, s.dir, number),
		"modules/app/templates/number.epp": strconv.Itoa(number),
		"modules/app/files/number":         strconv.Itoa(number),
	}
}

// brokenRelease does not compile.
func (s site) brokenRelease(number int) map[string]string {
	files := s.release(number)
	files["manifests/site.pp"] += "fail('a broken release')\n"
	return files
}

// place puts files in force in one step, by pointing the environment at a new folder.
func (s site) place(files map[string]string) {
	s.t.Helper()
	folder, err := os.MkdirTemp(s.dir, "release")
	if err != nil {
		s.t.Fatal(err)
	}
	testenv.WriteFiles(s.t, folder, files)
	s.shell("ln -s " + folder + " next; mv -T next " + s.code)
}

// edit changes one file of the environment.
func (s site) edit(name, content string) {
	s.t.Helper()
	harness.WriteFile(s.t, filepath.Join(s.code, name), content)
}

// script makes commands run in the site's folder, where git reads none of this machine's settings.
func (s site) script(commands string) string {
	return `cd ` + s.dir + `
		unset $(git rev-parse --local-env-vars)
		export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=$PWD/gitconfig
		export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@example.com}
		` + commands
}

func (s site) shell(commands string) string {
	s.t.Helper()
	testenv.Programs(s.t, "git")
	return strings.TrimSpace(harness.Shell(s.t, s.script(commands)))
}

// commit adds files to a repository in the site's folder, which it makes if need be, and returns the hash.
func (s site) commit(repository string, files map[string]string) string {
	s.t.Helper()
	testenv.WriteFiles(s.t, s.path(repository), files)
	return s.shell(`cd ` + repository + `
		test -d .git || git init -q -b production
		git add -A
		git commit -qm release
		git rev-parse HEAD`)
}

// clone makes the environment a checkout of the repository "origin".
func (s site) clone() { s.shell("git clone -q origin " + s.code) }

// push commits files and pulls them into the environment. It returns the hash.
func (s site) push(files map[string]string) string {
	s.t.Helper()
	hash := s.commit("origin", files)
	s.shell("git -C " + s.code + " pull -q")
	return hash
}

func (s site) start(args ...string) *harness.Process {
	s.t.Helper()
	return harness.StartDaemon(s.t, s.path("vardir"), append([]string{
		"--environmentpath", s.path("environments"), "--certname", "node", "--config", os.DevNull, "--settle", "100ms",
	}, args...)...)
}

// outputs gives what each managed file holds under a release.
func (s site) outputs(number int) map[string]string {
	return map[string]string{
		s.path("out/joined"): fmt.Sprintf("%d %[1]d %[1]d %[1]d", number),
		s.path("out/copied"): strconv.Itoa(number),
	}
}

// waitFor waits until a release has been applied. It does not ask the daemon.
func (s site) waitFor(number int) {
	s.t.Helper()
	for path, content := range s.outputs(number) {
		harness.WaitForContent(s.t, path, content)
	}
}

// wantInForce spoils the managed files, and waits for them to be repaired as a release has them.
func (s site) wantInForce(number int) {
	s.t.Helper()
	for path := range s.outputs(number) {
		harness.WriteFile(s.t, path, "drifted")
	}
	s.waitFor(number)
}

// written returns the release of each write so far, and fails the test if one mixed two.
func (s site) written() []int {
	s.t.Helper()
	var numbers []int
	for line := range strings.Lines(harness.ContentOf(s.path("ledger"))) {
		parts := strings.Fields(line)
		number, err := strconv.Atoi(parts[0])
		if err != nil || len(parts) < 2 || len(slices.Compact(parts)) > 1 {
			s.t.Errorf("a mixture was enforced: %q", line)
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func (s site) wantNeverWritten(number int) {
	s.t.Helper()
	if slices.Contains(s.written(), number) {
		s.t.Fatalf("release %d was enforced", number)
	}
}

// waitForDeferral waits until the daemon puts off compiling for a reason that has the text.
func waitForDeferral(t *testing.T, daemon *harness.Process, text string) {
	t.Helper()
	testenv.Eventually(t, "a reload to be put off for "+text, func() bool {
		return strings.Contains(daemon.Status().DeferredReload, text)
	})
	// Several times --settle go by here, in which a daemon that only claimed to wait would compile.
	if result := daemon.Ask("wait", "--timeout", "1s"); result.Status != 1 {
		t.Fatalf("taut wait, while a reload is put off: %v", result)
	}
}

func waitForState(t *testing.T, daemon *harness.Process, state string) {
	t.Helper()
	testenv.Eventually(t, "the node to be "+state, func() bool { return daemon.Status().State == state })
}
