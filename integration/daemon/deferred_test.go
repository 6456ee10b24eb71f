package daemon

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// secretFunction is Puppet code for $secret, a Deferred value that reads the node's file "vault" and says
// so in the log.
const secretFunction = `
$secret = Deferred('inline_epp', ['<% notice("asked the vault") %><%= Sensitive(file($path)) %>', {'path' => "${dir}/vault"}])
`

// preprocessing writes a puppet.conf that says when Deferred values are computed, and returns its flag.
func preprocessing(t *testing.T, on bool) string {
	path := filepath.Join(t.TempDir(), "puppet.conf")
	harness.WriteFile(t, path, fmt.Sprintf("[main]\npreprocess_deferred = %t\n", on))
	return "--config=" + path
}

func inBothModes(t *testing.T, test func(t *testing.T, config string)) {
	for name, preprocess := range map[string]bool{"before the catalog": true, "when applied": false} {
		t.Run(name, func(t *testing.T) { test(t, preprocessing(t, preprocess)) })
	}
}

// startNode runs a node of the fleet with a puppet.conf of its own.
func startNode(f *harness.Fleet, name, code string, args ...string) *harness.Process {
	f.Write(name, code)
	return harness.StartDaemon(f, f.Path(name, "state"), append(f.Input(name, "production"), append(args, "--settle", "20ms")...)...)
}

func TestDeferredValuesAreComputedOnceARevision(t *testing.T) {
	inBothModes(t, func(t *testing.T, config string) {
		f := harness.NewFleet(t)
		f.Broker()
		code := harness.Pool("") + secretFunction + `
			concat_fragment { 'own': target => 'pool', content => $secret }
			exec { 'use': command => Deferred('sprintf', ['/bin/echo %s >>%s/runs', Deferred('file', ["${dir}/word"]), $dir]) }
		`
		harness.WriteFile(t, f.Path("lb", "vault"), "hunter2\n")
		harness.WriteFile(t, f.Path("lb", "word"), "one")
		f.Node("web", "production", harness.Member("1")).Wait()
		node := startNode(f, "lb", code, config, "--bus", f.URL, "--show_diff")
		wantComputed := func(times int) {
			t.Helper()
			node.Wait()
			if got := strings.Count(node.Log(), "asked the vault"); got != times {
				t.Fatalf("the value was computed %d times, want %d", got, times)
			}
		}
		f.WaitForPool("lb", "hunter2\n1\n")
		wantComputed(1)

		harness.WriteFile(t, f.Path("lb", "vault"), "hunter3\n")
		harness.WriteFile(t, f.Path("lb", "pool"), "drifted")
		f.WaitForPool("lb", "hunter2\n1\n")
		f.Write("web", harness.Member("2"))
		f.WaitForPool("lb", "hunter2\n2\n")
		wantComputed(1)

		f.Write("lb", code+"# a new revision")
		f.WaitForPool("lb", "hunter3\n2\n")
		wantComputed(2)
		harness.WantContent(t, f.Path("lb", "runs"), "one\n")

		harness.WriteFile(t, f.Path("lb", "word"), "two")
		f.Write("lb", code+"# another")
		harness.WaitForContent(t, f.Path("lb", "runs"), "one\ntwo\n")
		wantComputed(3)
		shown := node.Log() + node.Ask("status", "--json").Stdout + node.Ask("why", "Concat_file[pool]").Stdout
		node.Stop()
		if strings.Contains(shown, "hunter") {
			t.Errorf("the secret was shown:\n%s", shown)
		}
		wantNoStateWith(t, f.Path("lb", "state"), "hunter")
	})
}

// wantNoStateWith fails if a file of the vardir has the text, apart from the copies of overwritten files.
func wantNoStateWith(t *testing.T, vardir, text string) {
	t.Helper()
	err := filepath.WalkDir(vardir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "displaced" {
			return fs.SkipDir
		}
		if strings.Contains(harness.ContentOf(path), text) {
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
		f := harness.NewFleet(t)
		vault, output := f.Path("node", "vault"), f.Path("node", "output")
		harness.WriteFile(t, vault, "first")
		node := startNode(f, "node", secretFunction+`
			file { "${dir}/output": content => $secret }
			~> exec { "/bin/echo refreshed >>${dir}/runs": refreshonly => true }
		`, config, "--runinterval", "1")
		testenv.Eventually(t, "two run intervals", func() bool { return strings.Count(node.Log(), "asked the vault") >= 3 })
		harness.WantContent(t, f.Path("node", "runs"), "refreshed\n")

		harness.WriteFile(t, vault, "second")
		harness.WaitForContent(t, f.Path("node", "runs"), "refreshed\nrefreshed\n")
		harness.WantContent(t, output, "second")

		// While the function fails, its last value stays in force.
		harness.Must(t, "rm", vault)
		node.WaitUntilFault("the deferred value of 'content'")
		harness.WriteFile(t, output, "drifted")
		harness.WaitForContent(t, output, "second")
		harness.WriteFile(t, vault, "third")
		harness.WaitForContent(t, output, "third")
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
		result := harness.Run(t, harness.Taut, "apply", "--detailed-exitcodes", "--vardir", dir+"/state", preprocessing(t, test.preprocess), "-e", code)
		if result.Status != test.status || !strings.Contains(result.Stderr, "the deferred value of 'content'") {
			t.Errorf("preprocess_deferred = %t: %v", test.preprocess, result)
		}
		harness.WantContent(t, dir+"/unrelated", test.unrelated)
		harness.WantContent(t, dir+"/dependent", "")
		harness.WantContent(t, dir+"/refused", "")
	}
}

func TestDeferredValuesUnderNoop(t *testing.T) {
	inBothModes(t, func(t *testing.T, config string) {
		dir := t.TempDir()
		code := fmt.Sprintf(`file { '%s/output': content => Deferred('upcase', ['text']) }
			notify { 'shown': message => Deferred('upcase', ['computed']) }`, dir)
		result := harness.Run(t, harness.Taut, "apply", "--noop", "--vardir", dir+"/state", config, "-e", code)
		if result.Status != 0 || !strings.Contains(result.Stderr, "COMPUTED") {
			t.Error(result)
		}
		harness.WantContent(t, dir+"/output", "")
	})
}

func TestALateValueThatIsMadeFromASecretIsHidden(t *testing.T) {
	code := `notify { 'n': message => Deferred('upcase', [Deferred('unwrap', [Sensitive('hunter2')])]) }`
	result := harness.Run(t, harness.Taut, "apply", "--vardir", t.TempDir(), preprocessing(t, false), "-e", code)
	if result.Status != 0 || !strings.Contains(result.Stderr, "[redacted]") || strings.Contains(result.Stderr, "HUNTER2") {
		t.Error(result)
	}
}

func TestALateValueOfARubyTypeIsWatched(t *testing.T) {
	testenv.Programs(t, "puppet")
	f := harness.NewFleet(t)
	modules := testenv.Path("integration", "conformance", "apply", "custom-type-refresh", "modules")
	node := startNode(f, "node", `
		file { "${dir}/token": content => 'made' }
		tally { "${dir}/tally": ensure => present, value => Deferred('file', ["${dir}/token"]) }
	`, preprocessing(t, false), "--modulepath", modules)
	node.Wait()
	harness.WantContent(t, f.Path("node", "tally"), "made\n")
	harness.WriteFile(t, f.Path("node", "tally"), "drifted\n")
	harness.WaitForContent(t, f.Path("node", "tally"), "made\n")
}
