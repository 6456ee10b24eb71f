package rubyhost_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang"
)

// A site is an environment whose code is compiled again and again by one compiler, as in the daemon.
// What is the same as in Puppet is tested by the ruby-* module cases.
type site struct {
	t        *testing.T
	dir      string
	compiler *lang.Compiler
	inputs   lang.Inputs
}

func newSite(t *testing.T, files map[string]string) *site {
	testenv.Programs(t, "ruby", "puppet")
	s := &site{t: t, dir: t.TempDir()}
	s.write(files)
	s.restart()
	return s
}

func (s *site) write(files map[string]string) { testenv.WriteFiles(s.t, s.dir, files) }

func (s *site) restart() {
	s.compiler = lang.NewCompiler(lang.Options{
		Manifest: filepath.Join(s.dir, "site.pp"), Vardir: filepath.Join(s.dir, "var"), Certname: "node",
		Modulepath: []string{filepath.Join(s.dir, "modules")},
	})
	s.t.Cleanup(s.compiler.Close)
}

func (s *site) compile(code string, request lang.Request) (*graph.Catalog, error) {
	s.write(map[string]string{"site.pp": code})
	result, err := s.compiler.Compile(s.t.Context(), request)
	s.inputs = result.Inputs
	return result.Catalog, err
}

func (s *site) value(expression string) string {
	s.t.Helper()
	catalog, err := s.compile(`notify { "=${`+expression+`}": }`, lang.Request{})
	if err != nil {
		s.t.Fatal(err)
	}
	return catalog.Resources[len(catalog.Resources)-1].Ref.Title[1:]
}

func (s *site) want(expression, want string) {
	s.t.Helper()
	if got := s.value(expression); got != want {
		s.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func (s *site) wantError(code string, parts ...string) {
	s.t.Helper()
	_, err := s.compile(code, lang.Request{})
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			s.t.Errorf("%s: got %v, want an error with %q", code, err, part)
		}
	}
}

const (
	pid = `inline_template('<%= $$ %>')`
	lib = "modules/m/lib/"
)

func function(name, body string) string {
	return "Puppet::Functions.create_function(:'" + name + "') do\n" + body + "\nend\n"
}

func TestOrdinaryCodeRunsOnBareRuby(t *testing.T) {
	s := newSite(t, map[string]string{
		lib + "puppet/functions/m/f.rb": function("m::f", `dispatch(:f) { param 'Sensitive', :s }
			def f(s) Puppet.debug('x'); Digest::MD5.hexdigest(s.unwrap)[0, 4] + [1].to_yaml[0, 3] end`),
		lib + "puppet/parser/functions/g.rb": "require 'puppet/parser/functions'\n" +
			"module Puppet::Parser::Functions; newfunction(:g, type: :rvalue) { |args| function_sprintf(args).upcase }; end",
	})
	s.want(`[m::f(Sensitive('a')), g('b'), inline_template('<%= $".grep(/rubygems|puppet\.rb/).size %>')]`, "[0cc1---, B, 0]")
}

func TestErrorsNameTheirPlaceAndKeepTheProcess(t *testing.T) {
	s := newSite(t, map[string]string{
		"modules/m/templates/nil.erb":      "one\n<%= @absent.size %>\n",
		"modules/m/templates/syntax.erb":   "one\ntwo\n<% 1 +* 2 %>\n",
		"modules/m/templates/endless.erb":  "<%= scope.function_template(['m/endless.erb']) %>",
		lib + "puppet/functions/m/f.rb":    function("m::f", "dispatch(:f) { param 'Integer', :count; return_type 'String' }\ndef f(n) 1 / n end"),
		lib + "puppet/functions/m/typo.rb": function("m::other", "def other; end"),
	})
	before := s.value(pid)
	s.wantError(`template('m/nil.erb')`, "site.pp:1", "nil.erb:2", "size")
	s.wantError(`template('m/syntax.erb')`, "syntax.erb:3")
	s.wantError(`template('m/absent.erb')`, "modules/m/templates/absent.erb")
	s.wantError(`template('m/endless.erb')`, "endless.erb")
	s.wantError(`inline_template('<% exit %>')`, "exit")
	s.wantError(`inline_template('<% scope.function_fail(["my words"]) %>')`, "my words")
	s.wantError(`inline_template('<% a = []; a << a; scope.call_function("size", [a]) %>')`, "contains itself")
	s.wantError(`inline_template('<% scope.call_function("abs", [2**64]) %>')`, "64-bit")
	s.wantError(`m::f(0)`, "divided by 0", "f.rb:3")
	s.wantError(`m::f('a')`, "'count'", "Integer")
	s.wantError(`m::f()`, "'count'")
	s.wantError(`m::f(1)`, "return type")
	s.wantError(`m::typo()`, "typo.rb must end with")
	s.wantError(`inline_template('<% scope.newscope %>')`, "newscope")
	s.want(pid, before)
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	s := newSite(t, map[string]string{"modules/m/files/secret": "hush"})
	_, err := s.compile(`$s = Sensitive(file('m/secret')) $plain = $s.unwrap inline_template('<%= @plain %><%= misspelt(@s) %>')`, lang.Request{})
	if err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
}

func TestDeathCostsOneCompile(t *testing.T) {
	s := newSite(t, nil)
	s.want(`inline_template('<% puts "[\"ok\",1]"; warn "x" * 1e6 %>quiet')`, "quiet")
	s.wantError(`inline_template('<% warn "last " + "words"; exit!(3) %>')`, "exit status 3", "last words")
	s.wantError(`inline_template('<% scope.call_function("with", [1]) { exit!(4) } %>')`, "exit status 4")
	s.want(`inline_template('<%= 1 + 1 %>')`, "2")
}

func TestWithoutRuby(t *testing.T) {
	s := newSite(t, map[string]string{
		"modules/m/templates/a.erb":   "",
		lib + "puppet/functions/f.rb": "",
		lib + "puppet/type/thing.rb":  "",
		lib + "facter/custom.rb":      "Facter.add(:custom) {}",
	})
	t.Setenv("TAUT_RUBY", "/no/such/ruby")
	s.want(`[$facts['kernel'], $::kernel, $unknown, $rubyversion]`, "[Linux, Linux, , ]")
	s.wantError(`template('m/a.erb')`, "template m/a.erb needs Ruby")
	s.wantError(`f()`, "function f needs Ruby")
	s.wantError(`thing { 'a': }`, "type thing needs Ruby")
	s.wantError(`notice($custom)`, "fact custom needs Ruby")
}

func TestRestartWhenRubyCodeChanges(t *testing.T) {
	s := newSite(t, map[string]string{
		lib + "puppet/functions/f.rb": "require 'puppet_x/helper'\n" + function("f", "def f; ANSWER end"),
		lib + "puppet_x/helper.rb":    "ANSWER = 1",
		"modules/m/templates/a.erb":   "a",
	})
	s.want(`[f(), template('m/a.erb')]`, "[1, a]")
	before := s.value(pid)
	s.write(map[string]string{"modules/m/templates/a.erb": "b"})
	s.want(`[f(), template('m/a.erb'), `+pid+`]`, "[1, b, "+before+"]")
	if helper := filepath.Join(s.dir, lib, "puppet_x/helper.rb"); !slices.Contains(s.inputs.Paths(), helper) {
		t.Errorf("%s is not among the inputs", helper)
	}
	s.write(map[string]string{lib + "puppet_x/helper.rb": "ANSWER = 2"})
	s.want(`f()`, "2")
	s.write(map[string]string{lib + "puppet_x/helper.rb": "ANSWER = ("})
	s.wantError(`f()`, "helper.rb")
	s.write(map[string]string{lib + "puppet_x/helper.rb": "ANSWER = 3"})
	if _, changed := s.inputs.Changed(); !changed {
		t.Error("mending a file that failed to load is not seen as a change")
	}
	s.want(`f()`, "3")
	s.write(map[string]string{lib + "puppet/functions/f.rb": function("f", "def f; 4 end")})
	s.want(`f()`, "4")
}

func TestRestartWhenALinkIsFlipped(t *testing.T) {
	const loader = "require_relative '../../helper'\n"
	s := newSite(t, map[string]string{
		"modules/.keep": "", "one/lib/helper.rb": "ANSWER = 1", "two/lib/helper.rb": "ANSWER = 2",
		"one/lib/puppet/functions/f.rb": loader + function("f", "def f; ANSWER end"),
		"two/lib/puppet/functions/f.rb": loader + function("f", "def f; ANSWER end"),
	})
	for release, want := range map[string]string{"one": "1", "two": "2"} {
		link := filepath.Join(s.dir, "modules/m")
		_ = os.Remove(link)
		if err := os.Symlink(filepath.Join(s.dir, release), link); err != nil {
			t.Fatal(err)
		}
		s.want(`f()`, want)
	}
}

func TestSchemasAreCachedByContent(t *testing.T) {
	s := newSite(t, map[string]string{
		lib + "puppet/type/thing.rb":   "require 'colours'\nPuppet::Type.newtype(:thing) { newparam(:name); newparam(COLOUR) }",
		"modules/other/lib/colours.rb": "COLOUR = :red",
	})
	mustCompile := func(code string) {
		t.Helper()
		if _, err := s.compile(code, lang.Request{}); err != nil {
			t.Fatal(err)
		}
	}
	mustCompile(`thing { 'a': red => 1 }`)

	s.restart()
	t.Setenv("TAUT_RUBY", "/no/such/ruby")
	mustCompile(`thing { 'a': red => 1 }`)
	s.wantError(`thing { 'a': blue => 1 }`, "blue")
	s.write(map[string]string{"modules/other/lib/colours.rb": "COLOUR = :blue"})
	s.wantError(`thing { 'a': blue => 1 }`, "needs Ruby")

	t.Setenv("TAUT_RUBY", "")
	if err := os.RemoveAll(filepath.Join(s.dir, "var")); err != nil {
		t.Fatal(err)
	}
	s.write(map[string]string{"var": "a file, so that no cache can be written"})
	mustCompile(`thing { 'a': blue => 1 }`)
}

func TestCustomFactsRunOnlyWhenRead(t *testing.T) {
	fact := func(name, code string) string {
		return `Facter.add(` + name + `) { setcode { File.write("#{__dir__}/../ran", "#{` + name + `} ", mode: 'a'); ` + code + " } }\n"
	}
	s := newSite(t, map[string]string{
		lib + "puppet/functions/kernel.rb": function("kernel", "def kernel; closure_scope['facts']['kernel'] end"),
		"modules/m/facts.d/links.txt":      "link_br-lan=up",
		lib + "facter/pair.rb":             fact(":first", "{ 'a' => [1] }") + fact("'second'", "Facter.value(:needed) + 1"),
		lib + "facter/needed.rb":           fact(":needed", "41"),
		lib + "facter/computed.rb":         "%w[a b].each { |x| " + fact(`"disk-#{x}"`, "x") + " }",
		lib + "facter/confined.rb":         "Facter.add(:confined) { confine kernel: 'windows'; setcode { 1 } }",
		lib + "facter/override.rb":         "Facter.add(:timezone) { has_weight 100; setcode { 'mine' } }",
		lib + "facter/broken.rb":           "Facter.add(:broken) { setcode { raise 'no' } }\nFacter.add(:worse) {",
	})
	wantRan := func(want string) {
		t.Helper()
		if ran, _ := os.ReadFile(filepath.Join(s.dir, lib, "ran")); string(ran) != want {
			t.Errorf("ran %q, want %q", ran, want)
		}
	}
	s.want(`[inline_template('<%= @kernel %> <%= @link_br_lan %>'), fqdn_rand(1), kernel()]`, "[Linux up, 0, Linux]")
	wantRan("")
	s.want(`[$facts['first']['a'], $::first['a'], getvar('facts.first.a'), $facts.dig('first', 'a'), $facts.get('first.a')]`, "[[1], [1], [1], [1], [1]]")
	s.want(`inline_template('<%= @first["a"] %> <%= @facts["first"]["a"] %> <%= scope["facts"]["first"]["a"] %>')`, "[1] [1] [1]")
	wantRan("first ")
	s.want(`$::rubyversion == inline_template('<%= RUBY_VERSION %>')`, "true")
	s.want(`[$second, $facts['disk-a'], $confined, $broken, $timezone]`, "[42, a, , , mine]")
	wantRan("first second needed disk-a ")
	s.want(`$facts.filter |$name, $_| { $name =~ /^(disk-|confined)/ }`, "{disk-a => a, disk-b => b}")
	wantRan("first second needed disk-a disk-b ")
	if _, err := s.compile(`notice($first)`, lang.Request{GatherFacts: true}); err != nil {
		t.Fatal(err)
	}
	wantRan("first second needed disk-a disk-b first ")
}

func TestEyaml(t *testing.T) {
	testenv.Programs(t, "eyaml")
	s := newSite(t, nil)
	eyaml := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "eyaml", args...)
		command.Dir = s.dir
		output, err := command.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(output))
	}
	eyaml("createkeys")
	s.write(map[string]string{
		"hiera.yaml": `{version: 5, hierarchy: [{name: secrets, lookup_key: eyaml_lookup_key, paths: [a.eyaml, b.eyaml], options: {
			pkcs7_private_key: ` + s.dir + `/keys/private_key.pkcs7.pem, pkcs7_public_key: ` + s.dir + `/keys/public_key.pkcs7.pem}}]}`,
		"data/a.eyaml": "db: {password: '" + eyaml("encrypt", "-o", "string", "-s", "hush") + "'}\nbad: ENC[PKCS7,AAAA]",
		"data/b.eyaml": "db: {kernel: '%{facts.kernel}'}",
	})
	s.want(`[lookup('db', Hash, 'deep'), lookup('absent', String, 'first', 'none')]`, "[{kernel => Linux, password => hush}, none]")
	s.write(map[string]string{"data/b.eyaml": "db: {port: 5432}"})
	if _, changed := s.inputs.Changed(); !changed {
		t.Error("an encrypted data file is not among the inputs")
	}
	s.want(`lookup('db', Hash, 'deep')['port']`, "5432")
	s.wantError(`lookup('bad')`, "decrypting")
}
