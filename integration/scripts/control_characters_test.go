package scripts

import (
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestATerminalGetsNoControlCharactersAndAPipeGetsThemAll(t *testing.T) {
	testenv.Programs(t, "script")
	t.Parallel()
	dir := t.TempDir()
	testenv.WriteFiles(t, dir, map[string]string{
		"facts.json":       `{"motd": "a\u001b[2Jb\u009b2J"}`,
		"site.pp":          `notify { $facts['motd']: }`,
		"hiera.yaml":       "version: 5\n",
		"data/common.yaml": `greeting: "%{facts.motd}"`,
	})
	run := func(command string) string {
		return "cd " + dir + " && TAUT_CONFIG=/dev/null " + harness.Taut + " " + command + " --facts facts.json --certname web1 --vardir state"
	}
	for _, command := range []string{
		"facts motd --value-only",
		"facts",
		"facts --render-as s",
		"lookup greeting --manifest site.pp --render-as s",
		"compile site.pp",
		"graph site.pp",
		"graph site.pp --format mermaid",
	} {
		shown := harness.Shell(t, "script -qec '"+run(command)+"' /dev/null")
		if strings.ContainsAny(shown, "\x1b\u009b") || !strings.Contains(shown, "2J") {
			t.Errorf("on a terminal, %s printed %q", command, shown)
		}
	}
	if piped := harness.Shell(t, run("facts motd --value-only")); piped != "a\x1b[2Jb\u009b2J\n" {
		t.Errorf("piped, it printed %q", piped)
	}
}
