package puppetdb

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/testenv"
)

var exportQueries = []string{
	"v == 'text'", "v == 'Text'", "v != 'text'", "title == 'X-lower'", "title == 'x-lower'", "title == 'OWN-lower'", "title != 'X-LOWER'",
	"tag == 'POOL'", "tag == 'pool'", "tag != 'POOL'", "v == $list", "v != $list", "v == $hash",
	"v == 1", "v == 1.0", "v == '1'", "v == true", "v == 'true'", "v == undef", "v != undef",
	"name == 'x-lower'", "v == 'text' or v == 1", "v != 'text' and tag == 'pool'",
}

// exportsForQueries declares a type for each query, and exports the same values as each. An instance tells when
// it is collected.
func exportsForQueries(prefix string) string {
	var code strings.Builder
	code.WriteString("$list = ['text', 'other'] $hash = {'a' => 1, 'b' => 2}\n")
	for i, query := range exportQueries {
		fmt.Fprintf(&code, `define q%d($v = undef) { notice(join(['answer: ', "%s", ' finds ', $title, ';'])) }`+"\n",
			i, strings.ReplaceAll(query, "$", `\$`))
		fmt.Fprintf(&code, `@@q%[1]d {
			'%[2]s-lower': v => 'text', tag => 'Pool'; '%[2]s-upper': v => 'Text'; '%[2]s-list': v => $list; '%[2]s-single': v => ['text'];
			'%[2]s-hash': v => {'b' => 2, 'a' => 1}; '%[2]s-integer': v => 1; '%[2]s-float': v => 1.0; '%[2]s-digit': v => '1';
			'%[2]s-boolean': v => true; '%[2]s-none': ;
		}`+"\n", i, prefix)
	}
	return code.String()
}

// compareExportQueries needs PuppetDB to be running. The collector has exports of its own too, which
// Puppet compares by other rules.
func compareExportQueries(t *testing.T) {
	exporter, collector := exportsForQueries("x"), exportsForQueries("own")
	for i, query := range exportQueries {
		collector += fmt.Sprintf("Q%d <<| %s |>>\n", i, query)
	}
	found := func(log string) []string { return slices.Sorted(slices.Values(answerLine.FindAllString(log, -1))) }
	puppet := func(certname, code string) string {
		return harness.Must(t, "puppet", "apply", "--color=false", "--storeconfigs", "--storeconfigs_backend", "puppetdb",
			"--route_file", "/srv/store-catalogs.yaml", "--certname", certname, "-e", code)
	}
	puppet("exporter", exporter)
	testenv.Eventually(t, "PuppetDB to store the exports", func() bool {
		const count = `notice("answer: ${puppetdb_query('catalogs { certname = "exporter" }').length};")`
		return answers(harness.Run(t, harness.Taut, "compile", "--vardir", t.TempDir(), "--certname", "me", "-e", count).Stderr) == "answer: 1;"
	})
	want := found(puppet("collector", collector))

	f := &harness.Fleet{TB: t, Dir: t.TempDir(), URL: harness.UnusedAddress(t)}
	f.Broker()
	f.Write("exporter", exporter)
	f.Write("collector", collector)
	if applied := f.Once("apply", "exporter", "production", "--bus", f.URL); applied.Status != 0 {
		t.Fatal(applied)
	}
	got := found(f.Once("compile", "collector", "production", "--bus", f.URL).Stderr)
	if !slices.Contains(want, "answer: v == 'text' finds x-lower;") {
		t.Fatalf("Puppet collected nothing from PuppetDB: %q", want)
	}
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Error("only Puppet has", line)
		}
	}
	for _, line := range got {
		if !slices.Contains(want, line) {
			t.Error("only taut has", line)
		}
	}
}
