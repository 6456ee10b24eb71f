package lang

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/value"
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
			options := Options{Manifest: site, HieraConfig: dir + "/hiera.yaml", FactsFile: dir + "/facts.json"}
			compareNotices(t, dir, options, 8)
		})
	}
}

// compareNotices wants the same notices that start with "= " from taut and from puppet apply.
func compareNotices(t *testing.T, dir string, options Options, count int) *Result {
	t.Helper()
	// With facts from memory Puppet gathers none, so it asks no cloud for them.
	output, err := exec.Command("puppet", "apply", "--color=false", "--facts_terminus=memory", "--confdir", dir, "--vardir", dir+"/var",
		"--codedir", dir, "--environmentpath", dir+"/envs", "--basemodulepath", dir+"/none", options.Manifest).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	core, logs := observer.New(zap.InfoLevel)
	options.Log = zap.New(core)
	compiler := NewCompiler(options)
	defer compiler.Close()
	result, err := compiler.Compile(t.Context(), Request{})
	if err != nil {
		t.Fatal(err)
	}
	var ours strings.Builder
	for _, entry := range logs.All() {
		fmt.Fprintln(&ours, entry.Message)
	}
	notices := regexp.MustCompile(`= .*`)
	got, want := notices.FindAllString(ours.String(), -1), notices.FindAllString(string(output), -1)
	if len(want) != count || !slices.Equal(got, want) {
		t.Errorf("taut:\n%s\nPuppet:\n%s", &ours, output)
	}
	return result
}

// A backend in Hiera 3's form, which reads lines of key=value.
const linesBackend = `
class Hiera
  module Backend
    class Lines_backend
      def lookup(key, scope, order_override, resolution_type, context)
        return [resolution_type, order_override, Config[:lines][:colour], scope['role']].inspect if key == 'call'
        return scope['calling_class'].inspect if key == 'app::caller'

        found = []
        Backend.datasourcefiles(:lines, scope, 'lines', order_override) do |_source, file|
          pairs = File.readlines(file, chomp: true).to_h { |line| line.split('=', 2) }
          found << Backend.parse_answer(pairs[key], scope, {}, context) if pairs.key?(key)
        end
        throw :no_such_key if found.empty?
        resolution_type == :array ? found : found.first
      end
    end
  end
end
`

const linesSite = `
$role = 'web'
class app ($caller) { notice("= ${caller}") }
include app
notice("= ${lookup('name')} ${lookup('name', Array, 'unique')} ${hiera_array('name', [], 'extra')}")
notice("= ${lookup('through')} ${lookup('plain')} ${lookup('none', undef, undef, 'absent')} ${lookup('dangling', undef, undef, 'absent')}")
notice("= ${lookup('call')} ${hiera('call', '', 'extra')} ${lookup('call', Any, {'strategy' => 'deep', 'knockout_prefix' => '--'})}")
`

func TestHiera3BackendClassesAgreeWithPuppet(t *testing.T) {
	testenv.Programs(t, "puppet")
	for name, config := range map[string]string{
		"version 3": ":backends: [lines, yaml]\n:hierarchy: ['role/%{role}', common]\n" +
			":lines:\n  :datadir: DIR/data\n  :colour: red\n:yaml:\n  :datadir: DIR/data\n",
		"version 5": "version: 5\nhierarchy:\n" +
			"  - {name: old, hiera3_backend: lines, paths: ['role/%{role}.lines', common.lines], options: {colour: 'red %{role}'}}\n" +
			"  - {name: new, path: common.yaml}\n",
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("RUBYLIB", dir+"/lib")
			testenv.WriteFiles(t, dir, map[string]string{
				"hiera.yaml": strings.ReplaceAll(config, "DIR", dir), "facts.json": "{}",
				"lib/hiera/backend/lines_backend.rb": linesBackend,
				"envs/production/manifests/site.pp":  linesSite,
				"data/role/web.lines":                "name=%{role}\nthrough=<%{hiera('plain')}>\ndangling=%{hiera('none')}\n",
				"data/common.lines":                  "name=common\n",
				"data/extra.lines":                   "name=extra\n",
				"data/common.yaml":                   "name: yaml\nplain: text\n",
			})
			options := Options{Manifest: dir + "/envs/production/manifests/site.pp", HieraConfig: dir + "/hiera.yaml", FactsFile: dir + "/facts.json"}
			if inputs := compareNotices(t, dir, options, 4).Inputs; !slices.Contains(inputs.Paths(), dir+"/data/extra.lines") {
				t.Error("a file that only the class looks for is not an input of the compile")
			}

			t.Setenv("RUBYLIB", "")
			compiler := NewCompiler(options)
			defer compiler.Close()
			_, err := compiler.Compile(t.Context(), Request{})
			mentions(t, err, "the Hiera 3 backend 'lines'", "install the backend")
		})
	}
}

func TestSettingsThatChangeLookups(t *testing.T) {
	const version5 = "version: 5\nhierarchy: [{name: a, paths: ['%{::unset}.yaml', common.yaml]}]"
	for _, test := range []struct {
		version        int
		setting, value string
		files          map[string]string
		want           string
	}{
		{7, "strict", "error", map[string]string{"hiera.yaml": version5}, "there is no variable '::unset'"},
		{8, "strict", "error", map[string]string{"hiera.yaml": version5}, "Notify[environment]"},
		{7, "strict_variables", "true", map[string]string{"hiera.yaml": version5}, "Notify[environment]"},
		{8, "strict", "error", map[string]string{"global/hiera.yaml": ":hierarchy: '%{::unset}'"}, "there is no variable '::unset'"},
		{8, "strict", "error", map[string]string{"modules/m/metadata.json": "{"}, "metadata.json:1:2: not valid JSON"},
		{8, "strict", "warning", map[string]string{"modules/m/metadata.json": "{"}, "Notify[none]"},
		{7, "data_binding_terminus", "hiera", map[string]string{"global/data/common.yaml": "m::key: global"}, "Notify[global]"},
		{7, "data_binding_terminus", "none", map[string]string{"global/data/common.yaml": "m::key: global"}, "Notify[none]"},
		{7, "environment_data_provider", "hiera", map[string]string{}, "Notify[environment]"},
		{7, "environment_data_provider", "ldap", map[string]string{}, "there is no environment_data_provider 'ldap'"},
	} {
		dir := testenv.WriteFiles(t, t.TempDir(), test.files)
		testenv.WriteFiles(t, dir, map[string]string{
			"data/common.yaml": "m::key: environment", "site.pp": "notify { lookup('m::key', undef, undef, 'none'): }", "facts.json": "{}",
		})
		compiler := NewCompiler(Options{
			Manifest: dir + "/site.pp", HieraConfig: dir + "/global/hiera.yaml", FactsFile: dir + "/facts.json",
			PuppetVersion: test.version, Settings: map[string]string{test.setting: test.value},
		})
		result, err := compiler.Compile(t.Context(), Request{})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(describe(result.Catalog, "Notify"))
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("Puppet %d with %s = %s: got %s\nwant %s", test.version, test.setting, test.value, got, test.want)
		}
		compiler.Close()
	}
}

// A function that is given a directory looks for files by itself, so the compile cannot know their names.
func TestANewFileForABackendOfDirectoriesIsAChange(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"hiera.yaml":        "version: 5\nhierarchy: [{name: a, lookup_key: by_name, path: common}]",
		"site.pp":           "function by_name($key, $options, $context) { $context.not_found }\nlookup('a', undef, undef, 1)",
		"data/common/a.txt": "", "facts.json": "{}",
	})
	compiler := NewCompiler(Options{Manifest: dir + "/site.pp", FactsFile: dir + "/facts.json"})
	defer compiler.Close()
	result, err := compiler.Compile(t.Context(), Request{})
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFiles(t, dir, map[string]string{"data/common/web/new.yaml": ""})
	if _, changed := result.Inputs.Changed(); !changed {
		t.Error("the new file went unnoticed")
	}
}

// doublingKeys gives forty keys from k0, each of which names the next one twice.
func doublingKeys(step, last string) string {
	var data strings.Builder
	for i := range 40 {
		fmt.Fprintf(&data, "k%d: %s\n", i, strings.ReplaceAll(step, "NEXT", fmt.Sprint("k", i+1)))
	}
	return data.String() + "k40: " + last + "\n"
}

func TestInterpolationsThatDoubleToNothingAreAnswered(t *testing.T) {
	site := "$v40 = ''\n"
	for i := range 40 {
		site += fmt.Sprintf("$v%d = '%%{v%d}%%{v%[2]d}'\n", i, i+1)
	}
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"hiera.yaml":       "version: 5\nhierarchy: [{name: a, path: 'common%{v0}.yaml'}]",
		"data/common.yaml": doublingKeys(`"%{lookup('NEXT')}%{lookup('NEXT')}"`, "'%{v0}'"),
		"site.pp":          site + `notify { "<${lookup('k0')}>": }`,
		"facts.json":       "{}",
	})
	compiler := NewCompiler(Options{Manifest: dir + "/site.pp", FactsFile: dir + "/facts.json"})
	defer compiler.Close()
	result, err := compiler.Compile(t.Context(), Request{})
	if err != nil {
		t.Fatal(err)
	}
	wantResources(t, result, "Notify", "Notify[<>]")
}

func TestManyMergesOfALargeValueAreRefused(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"hiera.yaml":       "version: 5\nhierarchy: [{name: a, mapped_paths: [many, item, common.yaml]}]",
		"data/common.yaml": "key: {list: [" + strings.Repeat("1,", 20000) + "]}",
		"site.pp":          "$many = Array(9999)\nlookup('key', Hash, {'strategy' => 'unconstrained_deep', 'overwrite_arrays' => true})",
		"facts.json":       "{}",
	})
	compiler := NewCompiler(Options{Manifest: dir + "/site.pp", FactsFile: dir + "/facts.json"})
	defer compiler.Close()
	_, err := compiler.Compile(t.Context(), Request{})
	mentions(t, err, "the merges would go through more than 10000000 items")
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
		{plain, doublingKeys(`"%{lookup('NEXT')}%{lookup('NEXT')}"`, "x"), "more than 64 MB"},
		{plain, doublingKeys(`["%{alias('NEXT')}", "%{alias('NEXT')}"]`, "[1]"), value.ErrTooManyItems.Error()},
		{plain, doublingKeys(`{a: "%{alias('NEXT')}", b: "%{alias('NEXT')}"}`, "{}"), value.ErrTooManyItems.Error()},
		{plain + "hierarchy: [{name: a, glob: '" + strings.Repeat("{a,b}", 40) + "'}]", "", "more than 10000 alternatives"},
		{plain + "hierarchy: [{name: a, mapped_paths: [many, item, common.yaml]}]", "", "more than 10000 items to map"},
		{plain + "hierarchy: [{name: a, uri: 'a b', data_hash: f}]", "", "must be percent-encoded"},
		{plain, "k0: {on: 1}", "put a key such as on, no or null in quotes"},
		{plain + "hierarchy: [{name: a, path: common.yaml, options: {a: 1}}]", "", "yaml_data takes none"},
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
		{plain + "hierarchy: [{name: a, hiera3_backend: mysql}]", "", "only the global configuration may have a hiera3_backend"},
		{plain + "hierarchy: [{name: a, data_hash: yml_data, path: common.yaml}]", "", "yml_data"},
	} {
		dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
			"hiera.yaml": test.config, "data/common.yaml": test.data, "site.pp": "notice(lookup('k0'))", "facts.json": `{"many": [` + strings.Repeat("1,", 10000) + "1]}",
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
