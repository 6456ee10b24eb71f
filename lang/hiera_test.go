package lang

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tautcm/taut/internal/testenv"
)

const globalLayerSite = `
$role = 'web'
class app::server ($port, $own = 'default') {
  notice("= ${port} ${own} ${hiera('by_module')} ${hiera('by_class')} ${lookup('caller')}")
}
include app::server
notice("= ${hiera('list')} ${hiera_array('list')} ${lookup('list', Array, 'unique')}")
notice("= ${hiera_hash('tree')}")
notice("= ${lookup('tree', Hash, 'hash')} ${lookup('tree', Hash, 'deep')} ${hiera('tree.b.x')}")
notice("= ${hiera('none', 'default')} ${hiera('list', [], 'extra')} ${hiera_array('list', [], ['extra'])}")
notice("= ${hiera('app::server::own', 'not global')} ${lookup('through')} ${lookup('only_json')}")
define inner { notice("= ${hiera('caller')}") }
define outer { inner { $title: } }
class declares { outer { 'x': } }
include declares
notice('=', hiera('none') |$key| { "no ${key}" })
`

// The conformance cases have no global layer, which is the only place for version 3.
func TestGlobalLayerAgreesWithPuppet(t *testing.T) {
	testenv.Programs(t, "puppet")
	const version3 = ":backends: [yaml, json]\n:yaml:\n  :datadir: DIR/global\n:json:\n  :datadir: DIR/global\n" +
		":hierarchy:\n  - 'role/%{::role}'\n  - 'class/%{calling_class_path}'\n  - 'module/%{calling_module}'\n  - common.yaml\n  - common\n"
	for name, test := range map[string]struct{ global, environment string }{
		"native":               {version3, ""},
		"deep":                 {version3 + ":merge_behavior: deep\n", ""},
		"deeper, with 5 below": {version3 + ":merge_behavior: deeper\n:deep_merge_options:\n  :knockout_prefix: '--'\n", "version: 5\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			files := map[string]string{
				"hiera.yaml": strings.ReplaceAll(test.global, "DIR", dir), "facts.json": "{}",
				"global/role/web.yaml":         "list: [a, b]\ntree: {a: [1, '--z'], b: {x: top}}\n",
				"global/class/app/server.yaml": "by_class: class\napp::server::port: 80\n",
				"global/module/.yaml":          "by_module: none\n",
				"global/extra.yaml":            "list: [extra]\n",
				"global/common.yaml": "list: [b, c]\ntree: {a: [2, z], b: {x: low, w: low}, c: 3}\n" +
					"caller: '%{calling_class}'\nthrough: \"<%{hiera('app::server::own')}>\"\n",
				"global/common.json":                           `{"list": ["json"], "only_json": 1}`,
				"envs/production/manifests/site.pp":            globalLayerSite,
				"envs/production/data/common.yaml":             "list: [environment]\ntree: {d: 4}\n",
				"envs/production/modules/app/hiera.yaml":       "version: 5\n",
				"envs/production/modules/app/data/common.yaml": "app::server::own: module\n",
			}
			if test.environment != "" {
				files["envs/production/hiera.yaml"] = test.environment
			}
			testenv.WriteFiles(t, dir, files)
			site := dir + "/envs/production/manifests/site.pp"
			// With facts from memory Puppet gathers none, so it asks no cloud for them.
			output, err := exec.Command("puppet", "apply", "--color=false", "--facts_terminus=memory", "--confdir", dir, "--vardir", dir+"/var",
				"--codedir", dir, "--environmentpath", dir+"/envs", "--basemodulepath", dir+"/none", site).CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			core, logs := observer.New(zap.InfoLevel)
			compiler := NewCompiler(Options{Manifest: site, HieraConfig: dir + "/hiera.yaml", FactsFile: dir + "/facts.json", Log: zap.New(core)})
			defer compiler.Close()
			if _, err := compiler.Compile(t.Context(), Request{}); err != nil {
				t.Fatal(err)
			}
			var ours strings.Builder
			for _, entry := range logs.All() {
				fmt.Fprintln(&ours, entry.Message)
			}
			notices := regexp.MustCompile(`= .*`)
			got, want := notices.FindAllString(ours.String(), -1), notices.FindAllString(string(output), -1)
			if len(want) != 8 || strings.Join(got, "\n") != strings.Join(want, "\n") {
				t.Errorf("taut:\n%s\nPuppet:\n%s", &ours, output)
			}
		})
	}
}

func TestHieraFaults(t *testing.T) {
	const plain = "version: 5\n"
	chain, doubling := "", ""
	for i := range 1100 {
		chain += fmt.Sprintf("k%d: \"%%{lookup('k%d')}\"\n", i, i+1)
	}
	for i := range 8 {
		doubling += fmt.Sprintf("k%d: \"%s\"\n", i, strings.Repeat(fmt.Sprintf("%%{lookup('k%d')}", i+1), 2))
	}
	doubling += "k8: " + strings.Repeat("x", 1<<20)
	for _, test := range []struct{ config, data, want string }{
		{plain, "k00: 1", "found no value for 'k0'; did you mean 'k00'?"},
		{plain, "k0: \"%{lookup('k1')}\"\nk1: \"%{alias('k0')}\"", "the data refers to itself: k0 -> k1 -> k0"},
		{plain, chain, "more than 1000 other keys"},
		{plain, doubling, "more than 64 MB"},
		{plain, "k0: \"%{lokup('a')}\"", "common.yaml: key 'k0': there is no interpolation function 'lokup'; did you mean 'lookup'?"},
		{plain, "k0: \"a %{alias('b')}\"", "must be the whole string"},
		{plain, "k0: ::1", "put it in quotes"},
		{plain, "lookup_options: {k0: {merge: depp}}", "did you mean 'deep'?"},
		{plain, "lookup_options: {k0: deep}", "must be a hash, such as {merge: deep}"},
		{plain, "lookup_options: {k0: {merge: {strategy: deep, knockout: x}}}", "the deep merge has no option 'knockout'"},
		{"version: 6", "", "hiera.yaml: the file has version 6"},
		{"hierarchy: [{name: a, path: a.yaml}]", "", "needs the line 'version: 5'"},
		{plain + "hierachy: []", "", "unknown key 'hierachy'; did you mean 'hierarchy'?"},
		{plain + "hierarchy: [{name: a, path: a, glob: b}]", "", "level 'a' has both path and glob"},
		{plain + "hierarchy: [{name: a, path: a}, {name: a, path: b}]", "", "level 'a' is there twice"},
		{plain + "hierarchy: [{name: a}]", "", "so it needs path"},
		{plain + "defaults: {datadir: d}", "", "names no function"},
		{plain + "hierarchy: [{name: a, path: \"%{lookup('a')}\"}]", "", "can interpolate only variables"},
		{plain + "hierarchy: [{name: a, hiera3_backend: mysql}]", "", "the Hiera 3 backend 'mysql' is not supported"},
		{plain + "hierarchy: [{name: a, data_hash: yml_data, path: common.yaml}]", "", "yml_data"},
	} {
		dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
			"hiera.yaml": test.config, "data/common.yaml": test.data, "site.pp": "notice(lookup('k0'))", "facts.json": "{}",
		})
		compiler := NewCompiler(Options{Manifest: dir + "/site.pp", FactsFile: dir + "/facts.json"})
		if _, err := compiler.Compile(t.Context(), Request{}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %.500v\nwant %s", err, test.want)
		}
		compiler.Close()
	}
}

// BenchmarkAutomaticParameters looks up 10,000 parameters, half of them set, in ten levels.
func BenchmarkAutomaticParameters(b *testing.B) {
	var site, data, config strings.Builder
	config.WriteString("version: 5\nhierarchy:\n")
	files := map[string]string{"facts.json": `{"os": {"family": "Debian"}}`}
	for i := range 9 {
		fmt.Fprintf(&config, "  - {name: l%d, path: 'l%[1]d/%%{facts.os.family}.yaml'}\n", i)
		files[fmt.Sprintf("data/l%d/Debian.yaml", i)] = "other: 1"
	}
	for i := range 5000 {
		fmt.Fprintf(&site, "class c%d ($set, $unset = 1) {}\ninclude c%[1]d\n", i)
		fmt.Fprintf(&data, "c%d::set: value\n", i)
	}
	files["site.pp"], files["data/common.yaml"], files["hiera.yaml"] = site.String(), data.String(), config.String()+"  - {name: common, path: common.yaml}"
	dir := testenv.WriteFiles(b, b.TempDir(), files)
	for b.Loop() {
		if _, err := NewCompiler(Options{Manifest: dir + "/site.pp", FactsFile: dir + "/facts.json"}).Compile(b.Context(), Request{}); err != nil {
			b.Fatal(err)
		}
	}
}
