package integration

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

// secretFunction is Puppet code for $secret, a Deferred value that reads the node's file "vault" and says
// so in the log.
const secretFunction = `
$secret = Deferred('inline_epp', ['<% notice("asked the vault") %><%= Sensitive(file($path)) %>', {'path' => "${dir}/vault"}])
`

// preprocessing writes a puppet.conf that says when Deferred values are computed, and returns its flag.
func preprocessing(t *testing.T, on bool) string {
	path := filepath.Join(t.TempDir(), "puppet.conf")
	writeFile(t, path, fmt.Sprintf("[main]\npreprocess_deferred = %t\n", on))
	return "--config=" + path
}

func inBothModes(t *testing.T, test func(t *testing.T, config string)) {
	for name, preprocess := range map[string]bool{"before the catalog": true, "when applied": false} {
		t.Run(name, func(t *testing.T) { test(t, preprocessing(t, preprocess)) })
	}
}

// startNode runs a node of the fleet with a puppet.conf of its own.
func (f *fleet) startNode(name, code string, args ...string) *process {
	f.write(name, code)
	return startDaemon(f, f.path(name, "state"), append(f.input(name, "production"), append(args, "--settle", "20ms")...)...)
}

func TestDeferredValuesAreComputedOnceARevision(t *testing.T) {
	inBothModes(t, func(t *testing.T, config string) {
		f := newFleet(t)
		f.broker()
		code := pool("") + secretFunction + `
			concat_fragment { 'own': target => 'pool', content => $secret }
			exec { 'use': command => Deferred('sprintf', ['/bin/echo %s >>%s/runs', Deferred('file', ["${dir}/word"]), $dir]) }
		`
		writeFile(t, f.path("lb", "vault"), "hunter2\n")
		writeFile(t, f.path("lb", "word"), "one")
		f.node("web", "production", member("1")).wait()
		node := f.startNode("lb", code, config, "--bus", f.url, "--show_diff")
		wantComputed := func(times int) {
			t.Helper()
			node.wait()
			if got := strings.Count(node.log(), "asked the vault"); got != times {
				t.Fatalf("the value was computed %d times, want %d", got, times)
			}
		}
		f.waitForPool("lb", "hunter2\n1\n")
		wantComputed(1)

		writeFile(t, f.path("lb", "vault"), "hunter3\n")
		writeFile(t, f.path("lb", "pool"), "drifted")
		f.waitForPool("lb", "hunter2\n1\n")
		f.write("web", member("2"))
		f.waitForPool("lb", "hunter2\n2\n")
		wantComputed(1)

		f.write("lb", code+"# a new revision")
		f.waitForPool("lb", "hunter3\n2\n")
		wantComputed(2)
		wantContent(t, f.path("lb", "runs"), "one\n")

		writeFile(t, f.path("lb", "word"), "two")
		f.write("lb", code+"# another")
		waitForContent(t, f.path("lb", "runs"), "one\ntwo\n")
		wantComputed(3)
		shown := node.log() + node.ask("status", "--json").stdout + node.ask("why", "Concat_file[pool]").stdout
		node.stop()
		if strings.Contains(shown, "hunter") {
			t.Errorf("the secret was shown:\n%s", shown)
		}
		wantNoStateWith(t, f.path("lb", "state"), "hunter")
	})
}

// wantNoStateWith fails if a file of the vardir has the text, apart from the copies of overwritten files.
func wantNoStateWith(t *testing.T, vardir, text string) {
	t.Helper()
	err := filepath.WalkDir(vardir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "displaced" {
			return fs.SkipDir
		}
		if strings.Contains(contentOf(path), text) {
			t.Errorf("%s holds %q", path, text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestDeferredValuesAreComputedEachRunInterval(t *testing.T) {
	inBothModes(t, func(t *testing.T, config string) {
		f := newFleet(t)
		vault, output := f.path("node", "vault"), f.path("node", "output")
		writeFile(t, vault, "first")
		node := f.startNode("node", secretFunction+`
			file { "${dir}/output": content => $secret }
			~> exec { "/bin/echo refreshed >>${dir}/runs": refreshonly => true }
		`, config, "--runinterval", "1")
		eventually(t, "two run intervals", func() bool { return strings.Count(node.log(), "asked the vault") >= 3 })
		wantContent(t, f.path("node", "runs"), "refreshed\n")

		writeFile(t, vault, "second")
		waitForContent(t, f.path("node", "runs"), "refreshed\nrefreshed\n")
		wantContent(t, output, "second")

		// While the function fails, its last value stays in force.
		must(t, "rm", vault)
		node.waitUntilFault("the deferred value of 'content'")
		writeFile(t, output, "drifted")
		waitForContent(t, output, "second")
		writeFile(t, vault, "third")
		waitForContent(t, output, "third")
	})
}

func TestADeferredFunctionThatFails(t *testing.T) {
	for _, test := range []struct {
		preprocess bool
		status     int
		unrelated  string
	}{
		{preprocess: true, status: 1},
		{preprocess: false, status: 6, unrelated: "applied"},
	} {
		dir := t.TempDir()
		code := fmt.Sprintf(`$dir = '%s'
			file { "${dir}/failing": content => Deferred('file', ["${dir}/missing"]) } -> file { "${dir}/dependent": content => 'applied' }
			file { "${dir}/refused": content => 'applied', mode => Deferred('downcase', ['PURPLE']) }
			file { "${dir}/unrelated": content => 'applied' }`, dir)
		result := run(t, taut, "apply", "--detailed-exitcodes", "--vardir", dir+"/state", preprocessing(t, test.preprocess), "-e", code)
		if result.status != test.status || !strings.Contains(result.stderr, "the deferred value of 'content'") {
			t.Errorf("preprocess_deferred = %t: %v", test.preprocess, result)
		}
		wantContent(t, dir+"/unrelated", test.unrelated)
		wantContent(t, dir+"/dependent", "")
		wantContent(t, dir+"/refused", "")
	}
}

func TestDeferredValuesUnderNoop(t *testing.T) {
	inBothModes(t, func(t *testing.T, config string) {
		dir := t.TempDir()
		code := fmt.Sprintf(`file { '%s/output': content => Deferred('upcase', ['text']) }
			notify { 'shown': message => Deferred('upcase', ['computed']) }`, dir)
		result := run(t, taut, "apply", "--noop", "--vardir", dir+"/state", config, "-e", code)
		if result.status != 0 || !strings.Contains(result.stderr, "COMPUTED") {
			t.Error(result)
		}
		wantContent(t, dir+"/output", "")
	})
}

func TestALateValueThatIsMadeFromASecretIsHidden(t *testing.T) {
	code := `notify { 'n': message => Deferred('upcase', [Deferred('unwrap', [Sensitive('hunter2')])]) }`
	result := run(t, taut, "apply", "--vardir", t.TempDir(), preprocessing(t, false), "-e", code)
	if result.status != 0 || !strings.Contains(result.stderr, "[redacted]") || strings.Contains(result.stderr, "HUNTER2") {
		t.Error(result)
	}
}

func TestALateValueOfARubyTypeIsWatched(t *testing.T) {
	testenv.Programs(t, "puppet")
	f := newFleet(t)
	modules := testenv.Path("integration", "conformance", "apply", "custom-type-refresh", "modules")
	node := f.startNode("node", `
		file { "${dir}/token": content => 'made' }
		tally { "${dir}/tally": ensure => present, value => Deferred('file', ["${dir}/token"]) }
	`, preprocessing(t, false), "--modulepath", modules)
	node.wait()
	wantContent(t, f.path("node", "tally"), "made\n")
	writeFile(t, f.path("node", "tally"), "drifted\n")
	waitForContent(t, f.path("node", "tally"), "made\n")
}
