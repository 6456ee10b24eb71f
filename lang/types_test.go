package lang

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
)

// copyOfModules copies some of Debian's modules to a new module path, and writes files over them.
func copyOfModules(t *testing.T, names []string, files map[string]string) string {
	t.Helper()
	testenv.Modules(t, names...)
	dir := t.TempDir()
	for _, name := range names {
		if err := os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(testenv.SystemModules, name))); err != nil {
			t.Fatal(err)
		}
	}
	testenv.WriteFiles(t, dir, files)
	return dir
}

// patch adds a line to a file.
func patch(t *testing.T, path, line string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFiles(t, filepath.Dir(path), map[string]string{filepath.Base(path): string(content) + line + "\n"})
}

func compilerFor(t *testing.T, modules, code string) (*Compiler, *observer.ObservedLogs) {
	core, logs := observer.New(zap.DebugLevel)
	compiler := NewCompiler(Options{
		Code: code, Modulepath: []string{modules}, Log: zap.New(core),
		Certname: "web01.example.com", FactsFile: testenv.Path("integration/conformance/facts.json"),
	})
	t.Cleanup(compiler.Close)
	return compiler, logs
}

func wantTypes(t *testing.T, got, want graph.Types) {
	t.Helper()
	got = maps.Clone(got)
	maps.DeleteFunc(got, func(typeName string, _ graph.Implementation) bool { return graph.IsCoreType(typeName) })
	if !maps.Equal(got, want) {
		t.Errorf("got the types %v, want %v", got, want)
	}
}

func TestKnownTypesNeedNoRubyAndKeepTheirReleasesSchema(t *testing.T) {
	modules := copyOfModules(t, []string{"concat", "inifile"}, nil)
	t.Setenv("PATH", t.TempDir())
	compiler, logs := compilerFor(t, modules, `
		define ini_setting($never) {}
		define host($colour) {}
		define notify($never) {}
		ini_setting { 'a': path => '/a' }
		host { 'b': colour => red }
		notify { 'c': }
		anchor { 'd': }
		concat_file { '/e': }`)
	result, err := compiler.Compile(t.Context(), Request{})
	if err != nil {
		t.Fatal(err)
	}
	want := graph.Types{
		"Ini_setting": {By: graph.ByNative, Release: "5.4.0"},
		"Host":        {By: graph.ByDefined},
		"Anchor":      {By: graph.ByNative},
		"Concat_file": {By: graph.ByNative, Release: "7.0.2"},
	}
	wantTypes(t, result.Catalog.Types, want)
	if logs.FilterMessage("the type ini_setting is native: its code is that of inifile 5.4.0").Len() != 1 {
		t.Errorf("the log does not give the choice: %v", logs.All())
	}

	settled, err := compiler.SettleTypes(t.Context(), result.Catalog, []string{modules})
	if err != nil {
		t.Fatal(err)
	}
	wantTypes(t, settled, want)

	const newer = `concat_file { '/e': create_empty_file => false }`
	compiler, _ = compilerFor(t, modules, newer)
	_, err = compiler.Compile(t.Context(), Request{})
	mentions(t, err, "create_empty_file")
	program{"site": newer}.compile(t, Request{})
}

func TestAnyOtherCopyOfATypeRunsInRuby(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	modules := copyOfModules(t, []string{"concat", "inifile", "host_core", "sshkeys_core"}, map[string]string{
		"extra/lib/puppet/provider/host/other.rb": "Puppet::Type.type(:host).provide(:other) {}",
		"ships/lib/puppet/type/anchor.rb":         "Puppet::Type.newtype(:anchor) { newparam(:name); newparam(:weight) }",
	})
	patch(t, modules+"/concat/lib/puppet/type/concat_fragment.rb", "Puppet::Type.type(:concat_fragment).newparam(:comment)")
	patch(t, modules+"/inifile/lib/puppet/util/ini_file/section.rb", "# patched")
	compiler, _ := compilerFor(t, modules, `
		concat_file { '/a': }
		concat_fragment { 'b': target => '/a', comment => 'new' }
		ini_setting { 'c': }
		resources { 'host': purge => true }
		anchor { 'd': weight => 5 }
		sshkey { 'e': }`)
	result, err := compiler.Compile(t.Context(), Request{})
	if err != nil {
		t.Fatal(err)
	}
	inRuby := graph.Implementation{By: graph.ByRuby}
	wantTypes(t, result.Catalog.Types, graph.Types{
		"Concat_file": inRuby, "Concat_fragment": inRuby, "Ini_setting": inRuby, "Host": inRuby, "Anchor": inRuby,
		"Sshkey": {By: graph.ByNative, Release: "2.3.0"},
	})
}

func TestWithoutRubyAPatchedTypeIsNativeWithAWarning(t *testing.T) {
	modules := copyOfModules(t, []string{"concat"}, map[string]string{
		"concat/metadata.json":            `{"name": "puppetlabs/concat", "version": "9.1.0"}`,
		"ships/lib/puppet/type/anchor.rb": "Puppet::Type.newtype(:anchor) { newparam(:name) }",
	})
	patch(t, modules+"/concat/lib/puppet/type/concat_file.rb", "# patched")
	t.Setenv("PATH", t.TempDir())
	compiler, logs := compilerFor(t, modules, `concat_file { '/a': create_empty_file => false }`)
	result, err := compiler.Compile(t.Context(), Request{})
	if err != nil {
		t.Fatal(err)
	}
	wantTypes(t, result.Catalog.Types, graph.Types{"Concat_file": {By: graph.ByNative, Release: "9.1.0"}})
	if logs.FilterLevelExact(zap.WarnLevel).FilterMessageSnippet("concat_file stands in").Len() != 1 {
		t.Errorf("there is no warning: %v", logs.All())
	}

	compiler, _ = compilerFor(t, modules, `anchor { 'unrelated': }`)
	_, err = compiler.Compile(t.Context(), Request{})
	mentions(t, err, "anchor needs Ruby")
}

func TestWhatATypeLogsWhileItLoadsKeepsItsLevel(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	modules := copyOfModules(t, nil, map[string]string{
		"m/lib/puppet/type/thing.rb": "Puppet.warning('an old feature')\nPuppet::Type.newtype(:thing) { newparam(:name) }",
	})
	compiler, logs := compilerFor(t, modules, `thing { 'a': }`)
	if _, err := compiler.Compile(t.Context(), Request{}); err != nil {
		t.Fatal(err)
	}
	if logged := logs.FilterMessageSnippet("an old feature").All(); len(logged) != 1 || logged[0].Level != zap.WarnLevel {
		t.Errorf("got %v, want one warning", logged)
	}
}
