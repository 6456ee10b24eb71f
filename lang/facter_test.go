package lang

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tautcm/taut/internal/testenv"
)

// stubFacter notes each question in a file. Its "metadata service" is a file too: it has no network code.
const stubFacter = `
module Facter
  module Util
    module Resolvers
      module Http
        def self.get_request(name)
          File.write("#{__dir__}/asked", "service:#{name} ", mode: 'a')
          File.exist?("#{__dir__}/service") ? "#{name} of the stub" : ''
        end
      end
    end
  end

  class << self
    def add(name, &code) = (@custom ||= {})[name.to_s] = code

    def value(name)
      File.write("#{__dir__}/asked", "#{name} ", mode: 'a')
      return (@custom[name].call rescue nil) if @custom&.key?(name)
      return { 'stub' => {} } if name == 'hypervisors'
      return unless %w[ec2_metadata gce az_metadata cloud].include?(name)

      answer = Util::Resolvers::Http.get_request(name)
      answer unless answer.empty?
    end
  end
end
`

// A fakeMachine has its own firmware and facter.conf, and the stub in place of Facter.
type fakeMachine struct {
	t        *testing.T
	dir      string
	compiler *Compiler
	warnings *observer.ObservedLogs
}

func newFakeMachine(t *testing.T, version int, files map[string]string) *fakeMachine {
	t.Helper()
	testenv.Programs(t, "ruby")
	all := map[string]string{"stub/facter.rb": stubFacter, "site.pp": ""}
	maps.Copy(all, files)
	dir := testenv.WriteFiles(t, t.TempDir(), all)
	t.Setenv("RUBYLIB", dir+"/stub")
	core, warnings := observer.New(zap.WarnLevel)
	compiler := NewCompiler(Options{Manifest: dir + "/site.pp", Certname: "node", PuppetVersion: version, Log: zap.New(core)})
	t.Cleanup(compiler.Close)
	compiler.gatherer.Root = dir
	return &fakeMachine{t, dir, compiler, warnings}
}

// onCloud gives the machine firmware that names a cloud, once it is sure that Ruby has loaded the stub. The real
// Facter would then call a metadata address.
func (m *fakeMachine) onCloud(file, text string) {
	m.t.Helper()
	if got, err := m.try(`$facts['hypervisors']`); got != "{stub => {}}" {
		m.t.Fatalf("Ruby did not load the stub: %s, %v", got, err)
	}
	m.asked()
	m.write("sys/class/dmi/id/"+file, text+"\n")
}

func (m *fakeMachine) write(name, text string) {
	testenv.WriteFiles(m.t, m.dir, map[string]string{name: text})
}

func (m *fakeMachine) try(expression string) (string, error) {
	m.write("site.pp", `notify { "=${`+expression+`}": }`)
	result, err := m.compiler.Compile(m.t.Context(), Request{GatherFacts: true})
	if err != nil {
		return "", err
	}
	resources := result.Catalog.Resources
	return resources[len(resources)-1].Ref.Title[1:], nil
}

func (m *fakeMachine) want(expression, want string) {
	m.t.Helper()
	if got, err := m.try(expression); err != nil || got != want {
		m.t.Errorf("%s is %q, %v; want %q", expression, got, err, want)
	}
}

// asked returns the questions since it was last called.
func (m *fakeMachine) asked() string {
	path := filepath.Join(m.dir, "stub", "asked")
	asked, _ := os.ReadFile(path)
	_ = os.Remove(path)
	return string(asked)
}

func TestFacterIsAskedOnlyForWhatTautLacks(t *testing.T) {
	m := newFakeMachine(t, 7, map[string]string{
		"etc/facter/facter.conf":       "facts.blocklist = [augeas, timezone, secret, old.txt]",
		"modules/m/facts.d/a.TXT":      "secret=1\nshown=1\n",
		"modules/m/facts.d/old.txt":    "older=1\n",
		"modules/m/lib/facter/mine.rb": "Facter.add(:secret) { 2 }\nFacter.add(:mine) { [Facter.value(:timezone), Facter.value(:kernel)] }",
	})
	m.want(`[$facts['kernel'], $facts['shown'], $unknown, $facts['ec2_metadata'], $facts['cloud'], $augeasversion, $timezone, $secret, $older]`,
		"[Linux, 1, , , , , , , ]")
	if asked := m.asked(); asked != "" {
		t.Errorf("Facter was asked for %s", asked)
	}
	m.want(`[$hypervisors, $mine]`, "[{stub => {}}, [, Linux]]")
	m.want(`$facts.filter |$name, $_| { $name in [hypervisors, secret, timezone] }`, "{hypervisors => {stub => {}}}")
	if asked := m.asked(); strings.Contains(asked, "augeas") || strings.Contains(asked, "secret") || strings.Contains(asked, "ec2") {
		t.Errorf("Facter was asked for %s", asked)
	}
}

func TestCloudFacts(t *testing.T) {
	for _, c := range []struct{ file, firmware, fact string }{
		{"sys_vendor", "Amazon EC2", "ec2_metadata"},
		{"product_name", "Google Compute Engine", "gce"},
		{"chassis_asset_tag", "7783-7084-3265-9085-8269-3286-77", "az_metadata"},
	} {
		t.Run(c.fact, func(t *testing.T) {
			m := newFakeMachine(t, 7, map[string]string{
				"modules/m/lib/facter/zone.rb": "Facter.add(:zone) { [:ec2_metadata, :gce, :az_metadata].filter_map { |name| Facter.value(name.to_s) } }",
			})
			m.onCloud(c.file, c.firmware)
			for _, expression := range []string{"$" + c.fact, "$cloud", "$zone", "$facts.keys"} {
				_, err := m.try(expression)
				mentions(t, err, "cannot be had", "blocklist")
			}

			m.write("stub/service", "")
			answer := c.fact + " of the stub"
			m.want(`[$ec2_metadata, $ec2_userdata, $gce, $az_metadata, $cloud].filter |$v| { $v }`, "["+answer+", cloud of the stub]")
			m.want(`$zone`, "["+answer+"]")

			m.write("etc/facter/facter.conf", `facts.blocklist = [EC2, GCE, az_metadata, cloud]`)
			m.asked()
			m.want(`[$facts['`+c.fact+`'], $cloud, $zone, $facts.keys.length > 0]`, "[, , [], true]")
			if asked := m.asked(); strings.Contains(asked, "service:") {
				t.Errorf("a blocked fact was asked for: %s", asked)
			}
		})
	}
}

func TestWithoutFacter(t *testing.T) {
	for name, remove := range map[string]func(*fakeMachine){
		"no Ruby": func(m *fakeMachine) { m.t.Setenv("TAUT_RUBY", m.dir+"/absent") },
		"no Facter": func(m *fakeMachine) {
			m.write("stub/facter.rb", `raise LoadError.new.tap { |e| e.instance_variable_set(:@path, 'facter') }`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newFakeMachine(t, 7, nil)
			remove(m)
			m.want(`[$facts.keys.length > 0, $facts['hypervisors']]`, "[true, ]")
			if all := m.warnings.All(); len(all) != 1 || !strings.Contains(all[0].Message, "hypervisors is undef") {
				t.Fatalf("the warnings are %v", all)
			}
			m.write("sys/class/dmi/id/bios_version", "4.11.amazon")
			_, err := m.try(`$ec2_metadata`)
			mentions(t, err, "runs on Amazon EC2", "Facter, which is not installed")
		})
	}
}

func TestPuppet8HasNoLegacyFacts(t *testing.T) {
	m := newFakeMachine(t, 8, map[string]string{"modules/m/facts.d/a.txt": "domain=ours"})
	m.want(`[$facts['hostname'], $facts['rubyversion'], $facts['kernel'], $domain, $puppetversion[0], $clientversion[0]]`, "[, , Linux, ours, 8, 8]")
	_, err := m.try(`$::hostname`)
	mentions(t, err, "unknown variable")
}

func TestCustomFactIsConfinedByAModulesExternalFact(t *testing.T) {
	testenv.Programs(t, "ruby", "facter")
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"m/facts.d/role.txt":   "role=web",
		"m/lib/facter/port.rb": "Facter.add(:port) { confine role: 'web'; setcode { 80 } }",
	})
	compiler := NewCompiler(Options{Modulepath: []string{dir}})
	defer compiler.Close()
	port, err := compiler.Facts(t.Context(), FactQuery{Names: []string{"port"}, ValueOnly: true})
	if err != nil || string(port.JSON()) != "80" {
		t.Errorf("got %s, %v", port.JSON(), err)
	}
}

func TestChangedStdlibFactRunsInRuby(t *testing.T) {
	m := newFakeMachine(t, 7, map[string]string{
		"etc/passwd":                             "root:x:0:0::/native:/bin/sh",
		"modules/stdlib/lib/facter/root_home.rb": "Facter.add(:root_home) { '/patched' }",
	})
	m.want(`[$root_home, $facts['service_provider']]`, "[/patched, ]")
	t.Setenv("TAUT_RUBY", m.dir+"/absent")
	m.want(`$root_home`, "/native")
	if m.warnings.FilterMessageSnippet("root_home.rb is not from a release").Len() != 1 {
		t.Errorf("the warnings are %v", m.warnings.All())
	}
}
