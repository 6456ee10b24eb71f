package puppetdb

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

var answerLine = regexp.MustCompile(`(?m)answer: .*;`)

// answers picks what a manifest's notice() calls said out of a log.
func answers(log string) string { return strings.Join(answerLine.FindAllString(log, -1), "\n") }

func TestRealPuppetDB(t *testing.T) {
	testenv.Programs(t, "puppet", "apt-get", "openssl")
	repository := harness.DebRepository(t)
	if !testenv.InHost(t) {
		return
	}
	harness.Must(t, "bash", "-e", testenv.Path("integration", "puppetdb", "testdata", "setup.sh"), repository)
	modules := testenv.Path("cmd", "taut", "packaging", "modules")
	puppet := func(t *testing.T, certname, code string, flags ...string) string {
		args := []string{"apply", "--color=false", "--modulepath", modules, "--certname", certname, "-e", code}
		return harness.Must(t, "puppet", append(args, flags...)...)
	}
	const roles = "class role::web {} class role::db {} "
	for _, node := range []struct{ name, environment, role string }{
		{"web2", "production", "role::web"},
		{"web1", "staging", "role::web"},
		{"db1", "production", "role::db"},
	} {
		puppet(t, node.name, roles+"include "+node.role, "--environment", node.environment, "--route_file", "/srv/store-catalogs.yaml")
	}
	compile := func(t *testing.T, code string) harness.Result {
		return harness.Run(t, harness.Taut, "compile", "--vardir", t.TempDir(), "--modulepath", modules, "--certname", "me", "-e", code)
	}
	testenv.Eventually(t, "PuppetDB to store the catalogs", func() bool {
		return answers(compile(t, `notice("answer: ${puppetdb_query('catalogs {}').length};")`).Stderr) == "answer: 3;"
	})

	t.Run("puppetdb_query gives Puppet's result", func(t *testing.T) {
		const code = `[
			'nodes[certname, catalog_environment, deactivated] { order by certname }',
			'resources[count()] { type = "Class" }',
			'resources { certname = "db1" and title = "Role::Db" }',
			['from', 'resources', ['extract', 'certname', ['and', ['=', 'exported', false], ['=', 'title', 'Role::Db']]]],
			'nodes { certname = "nobody" }',
		].each |$query| { notice("answer: ${String(puppetdb_query($query))};") }`
		want := answers(puppet(t, "me", code))
		if got := compile(t, code); answers(got.Stderr) != want || strings.Count(want, "answer:") != 5 {
			t.Errorf("Puppet says:\n%s\ntaut says: %v", want, got)
		}
	})

	t.Run("a malformed query fails the compile", func(t *testing.T) {
		got := compile(t, `puppetdb_query('nodes { no_such_field = 1 }')`)
		if got.Status != 1 || !strings.Contains(got.Stderr, "no_such_field") || !strings.Contains(got.Stderr, "400") {
			t.Error(got)
		}
	})

	t.Run("the module gives taut::nodes to Puppet", func(t *testing.T) {
		const code = roles + `include role::web
			notice("answer: ${taut::nodes()};")
			notice("answer: ${taut::nodes('class' => '::Role::WEB')};")
			notice("answer: ${taut::nodes('class' => 'role::web', 'environment' => 'staging')};")
			notice("answer: ${taut::nodes('class' => 'role::db', 'environment' => '*')};")
			notice("answer: ${taut::nodes('environment' => 'production')};")`
		const want = "answer: [db1, me, web1, web2];\nanswer: [me, web1, web2];\nanswer: [web1];\nanswer: [db1];\nanswer: [db1, me, web2];"
		if got := answers(puppet(t, "me", code)); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
		// taut keeps to its own function, which knows of no other node without a bus.
		const wantAlone = "answer: [me];\nanswer: [me];\nanswer: [];\nanswer: [];\nanswer: [me];"
		if got := compile(t, code); answers(got.Stderr) != wantAlone {
			t.Error(got)
		}
	})

	t.Run("queries on exports give Puppet's result", compareExportQueries)
}
