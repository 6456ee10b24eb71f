package lang

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tautcm/taut/graph"
)

func twoModules(a, b, site string) program {
	return program{"a": "class a {\n" + a + "\n}", "b": "class b {\n" + b + "\n}", "site": "include a, b\n" + site}
}

func TestEachModuleKeepsItsOwnTitle(t *testing.T) {
	p := twoModules(
		`file { 'config': path => '/a' } notify { 'a': require => File['config'] }`,
		`File['config'] { mode => '0600' } file { 'config': path => '/b' } -> notify { 'b': require => 'File[config]' }`,
		`notify { 'site': message => defined(File['config']), require => [File['/a'], File['b::config']] }`)
	result := p.compile(t, Request{})
	wantResources(t, result, "File", "File[a::config] path='/a'", "File[b::config] before=['Notify[b]'] mode='0600' path='/b'")
	wantResources(t, result, "Notify", "Notify[a] require='File[a::config]'", "Notify[b] require='File[b::config]'",
		"Notify[site] message=true require=['File[a::config]', 'File[b::config]']")

	p["site"] = "include a, b\nnotify { 'site': require => File['config'] }"
	p.fails(t, "site.pp:2", "could mean File[a::config] at", "or File[b::config] at")
}

func TestAReferenceKeepsItsMeaningInAnotherModule(t *testing.T) {
	p := twoModules(`file { 'config': path => '/a' } b::wait { 'w': for => File['config'] }`, `file { 'config': path => '/b' }`, "")
	p["b"] += "define b::wait($for) { notify { 'n': require => $for } }"
	wantResources(t, p.compile(t, Request{}), "Notify", "Notify[n] require='File[a::config]'")
}

func TestARenamedResourceStillManagesWhatItsTitleSaid(t *testing.T) {
	wantResources(t, twoModules(`exec { 'make': cwd => '/a' }`, `exec { 'make': cwd => '/b' }`, "").compile(t, Request{}),
		"Exec", "Exec[a::make] command='make' cwd='/a'", "Exec[b::make] command='make' cwd='/b'")
}

func TestDeclarationsOfOneThingMerge(t *testing.T) {
	result := twoModules(
		`file { 'motd': path => '/etc/motd', content => 'hi', tag => ta } exec { 'update': } package { 'curl': }`,
		`file { '/etc/motd': mode => '0644', require => Package['curl'] } exec { 'update': } package { 'curl': ensure => installed }`,
		`notify { 'n': require => File['motd'] } Package <| |> { install_options +> ['-q'] }`).compile(t, Request{})
	wantResources(t, result, "File", "File[/etc/motd] content='hi' mode='0644' require=['Package[curl]'] tag='ta'")
	wantResources(t, result, "Exec", "Exec[update]")
	wantResources(t, result, "Package", "Package[curl] ensure='installed' install_options=['-q']")
	wantResources(t, result, "Notify", "Notify[n] require='File[/etc/motd]'")
	file := graph.Ref{Type: "File", Title: "/etc/motd"}
	for _, class := range []string{"a", "b"} {
		if !slices.Contains(result.Catalog.Edges, graph.Containment{Container: graph.NewRef("Class", class), Member: file}) {
			t.Errorf("the class %s does not contain the file", class)
		}
		i := slices.IndexFunc(result.Catalog.Resources, func(r *graph.Resource) bool { return r.Ref == file })
		if !slices.Contains(result.Catalog.Resources[i].Tags, class) {
			t.Errorf("the file is not tagged %s", class)
		}
	}
}

func TestAnUnrealizedDeclarationAddsNothing(t *testing.T) {
	wantResources(t, twoModules(`@user { 'u': ensure => absent }`, `user { 'u': shell => '/bin/sh' }`, "").compile(t, Request{}),
		"User", "User[u] shell='/bin/sh'")
}

func TestDuplicatesThatRemainErrors(t *testing.T) {
	twoModules(`package { 'p': ensure => '1' }`, `package { 'p': ensure => '2' }`, "").
		fails(t, "a/manifests/init.pp:2:1", "b/manifests/init.pp:2:1", "'ensure': '1' and '2'")
	twoModules(`file { '/d': purge => true }`, `file { '/d': mode => '0755' }`, "").fails(t, "'purge': true and not set")
	twoModules(`file { '/s': content => Sensitive('x') }`, `file { '/s': content => Sensitive('y') }`, "").fails(t, "[redacted] and [redacted]")
	twoModules(`package { 'p': } package { 'p': }`, `notice(1)`, "").fails(t, "duplicate declaration")
	twoModules(`d { 'x': }`, `d { 'x': }`, "define d() {}").fails(t, "duplicate declaration: D[x]")
}

func dagOf(tb testing.TB, catalog *graph.Catalog) error {
	tb.Helper()
	index, err := graph.NewIndex(catalog)
	if err == nil {
		_, err = graph.NewDAG(index, nil)
	}
	return err
}

func TestAMergedResourceSkipsOnlyPrerequisitesThatWaitForIt(t *testing.T) {
	result := twoModules(`package { 'p': }`, `package { 'p': }`,
		`notify { ['repo', 'after']: } Class['a'] -> Class['b'] Notify['repo'] ~> Class['b'] ~> Notify['after']`).compile(t, Request{})
	wantResources(t, result, "Package", "Package[p] notify=['Notify[after]'] subscribe=['Notify[repo]']")
	if err := dagOf(t, result.Catalog); err != nil {
		t.Error(err)
	}
	direct := twoModules(`package { 'p': before => Notify['n'] } notify { 'n': }`, `package { 'p': require => Notify['n'] }`, "")
	mentions(t, dagOf(t, direct.compile(t, Request{}).Catalog), "cycle")
}

// generatedModule returns statements that may stand in any order.
func generatedModule(t *rapid.T, name string) []string {
	statements := []string{fmt.Sprintf("notify { '%s': }", name)}
	for _, statement := range []string{
		"package { 'shared': }",
		"package { 'NAME tool': name => 'tool', ensure => installed, before => Notify['NAME'] }",
		"file { 'config': path => '/etc/NAME' } notify { 'NAME config': require => File['config'] }",
		"file { 'NAME motd': path => '/etc/motd', " + rapid.SampledFrom([]string{"mode => '0644'", "owner => root", "content => x"}).Draw(t, "motd") + " }",
		"exec { 'reload': command => '" + rapid.SampledFrom([]string{"/bin/one", "/bin/two"}).Draw(t, "command") + "' } notify { 'NAME reloaded': subscribe => Exec['reload'] }",
		"Plan <| |> { dirs +> ['/NAME'] }",
		"nested { 'NAME': depth => " + fmt.Sprint(rapid.IntRange(0, 3).Draw(t, "depth")) + " }",
	} {
		if rapid.Bool().Draw(t, "has") {
			statements = append(statements, strings.ReplaceAll(statement, "NAME", name))
		}
	}
	return statements
}

func TestOrderOfIncludesAndDeclarationsNeverMatters(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		names := []string{"a", "b", "c", "d"}[:rapid.IntRange(2, 4).Draw(rt, "modules")]
		modules, site := map[string][]string{}, []string{"plan { 'p': dirs => ['/own'] }"}
		for i, name := range names {
			modules[name], site = generatedModule(rt, name), append(site, "include "+name)
			if i > 0 && rapid.Bool().Draw(rt, "ordered") {
				site = append(site, fmt.Sprintf("Class['%s'] -> Class['%s']", names[i-1], name))
			}
		}
		shuffled := func() []string {
			p := program{"site": plan + `define nested($depth) {
				if $depth > 0 { nested { "${title}+": depth => $depth - 1 } } else { Plan <| |> { dirs +> [$title] } } }
				` + strings.Join(rapid.Permutation(site).Draw(rt, "site"), "\n")}
			for _, name := range names {
				p[name] = "class " + name + " {\n" + strings.Join(rapid.Permutation(modules[name]).Draw(rt, name), "\n") + "\n}"
			}
			result, err := p.try(t, Request{})
			if err != nil {
				rt.Fatal(err)
			}
			lines := describe(result.Catalog, "Package", "File", "Exec", "Notify", "Plan")
			for _, edge := range result.Catalog.Edges {
				lines = append(lines, fmt.Sprint(edge))
			}
			if err := dagOf(t, result.Catalog); err != nil {
				lines = append(lines, "cycle")
			}
			return slices.Sorted(slices.Values(lines))
		}
		if one, other := shuffled(), shuffled(); !slices.Equal(one, other) {
			rt.Fatalf("one order gives\n%s\nand another\n%s", strings.Join(one, "\n"), strings.Join(other, "\n"))
		}
	})
}
