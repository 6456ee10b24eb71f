package compile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang"

	"github.com/tautcm/taut/integration/internal/harness"
)

// A lampNode is a copy of the node-lamp case, with the time that puppet-oracle takes over it.
type lampNode struct {
	options lang.Options
	dir     string
	oracle  time.Duration
}

func newLampNode(b *testing.B) lampNode {
	testenv.Programs(b, "ruby", "puppet")
	testenv.Modules(b, "stdlib", "apache", "mysql")
	dir := b.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testenv.Path("integration/conformance/modules/node-lamp"))); err != nil {
		b.Fatal(err)
	}
	var times []time.Duration
	for range 3 {
		start := time.Now()
		harness.Must(b, testenv.Path("integration/tools/puppet-oracle"), dir)
		times = append(times, time.Since(start))
	}
	return lampNode{dir: dir, oracle: slices.Min(times), options: lang.Options{
		Manifest: filepath.Join(dir, "site.pp"), Modulepath: []string{filepath.Join(dir, "modules"), testenv.SystemModules},
		Certname: "web01.example.com", FactsFile: testenv.Path("integration/conformance/facts.json"), Vardir: b.TempDir(),
	}}
}

// report compares taut's mean time with Puppet's best.
func (n lampNode) report(b *testing.B) {
	b.ReportMetric(n.oracle.Seconds()*1000, "oracle-ms")
	b.ReportMetric(n.oracle.Seconds()/b.Elapsed().Seconds()*float64(b.N), "x-faster")
}

// The target is 10 times faster than puppet-oracle.
func BenchmarkCompileLampAsAProcess(b *testing.B) {
	node := newLampNode(b)
	o := node.options
	args := []string{
		"compile", "--vardir", o.Vardir, "--facts", o.FactsFile, "--certname", o.Certname,
		"--modulepath", strings.Join(o.Modulepath, ":"), o.Manifest,
	}
	harness.Must(b, harness.Taut, args...)
	for b.Loop() {
		harness.Must(b, harness.Taut, args...)
	}
	node.report(b)
}

// This is the daemon's part between noticing an edit and having the new catalog: see that an input has
// changed, compile with the compiler that it keeps, and see that nothing changed meanwhile. The daemon itself
// is not run, since it would go on to install the node's software. The target is 50 times faster.
func BenchmarkRecompileLampAfterADataEdit(b *testing.B) {
	node := newLampNode(b)
	compiler := lang.NewCompiler(node.options)
	defer compiler.Close()
	result, err := compiler.Compile(b.Context(), lang.Request{})
	if err != nil {
		b.Fatal(err)
	}
	path := filepath.Join(node.dir, "data/common.yaml")
	original := harness.ContentOf(path)
	for edit := 0; b.Loop(); edit++ {
		admin := fmt.Sprintf("admin%d@example.com", edit)
		harness.WriteFile(b, path, original+"\napache::serveradmin: "+admin+"\n")
		if _, changed := result.Inputs.Changed(); !changed {
			b.Fatal("the edit was not noticed")
		}
		if result, err = compiler.Compile(b.Context(), lang.Request{}); err != nil {
			b.Fatal(err)
		}
		if what, changed := result.Inputs.Changed(); changed {
			b.Fatalf("%s changed", what)
		}
		if !slices.ContainsFunc(result.Catalog.Resources, func(r *graph.Resource) bool { return graph.Text(r.Params.Get("serveradmin")) == admin }) {
			b.Fatal("the edit is not in the catalog")
		}
	}
	node.report(b)
}
