package puppetconf

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

// printSettings prints each setting's name and value, in order, with Infinity as a string.
const printSettings = `
require 'json'
require 'puppet'
Puppet.initialize_settings(['--config', ARGV[0], '--certname', 'node.example.com'])
settings = (Puppet.settings.each_key.to_a - [:name]).map { |name| [name, Puppet[name] == Float::INFINITY ? '+Inf' : Puppet[name]] }
puts JSON.generate(settings)
`

const everyKind = `[main]
vardir = /srv/puppet/var/ {owner = service, mode = 0750}
codedir = relative/code
environmentpath = ~/environments:$codedir/more/
hiera_config = /srv/$environment/hiera.yaml
disable_warnings = deprecations , undefined_variables
server_list = a.example.com:8141,b.example.com
http_extra_headers = X-Site:north, X-Rack:7
certificate_revocation = False
autosign = true
priority = low
strict = off
masterport = 8141
keylength = 0x1000
runinterval = 2h
statettl = unlimited
node_cache_terminus =
ca_name = 'CA of $certname, as $run_mode
prerun_command = /bin/sh -c "echo 'ready'"
reports = store # Puppet keeps this comment
ordering = random
splay = false
server = first
server = second
[user]
splay = TRUE
`

func TestEverySettingAgreesWithPuppet(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	// These are where taut follows `puppet apply` and not the library, or where the answer comes from elsewhere.
	differ := []string{"default_file_terminus", "write_catalog_summary", "storeconfigs", "http_user_agent", "srv_domain"}
	for name, conf := range map[string]string{"defaults": "", "every kind": strings.Replace(everyKind, "/srv/puppet", t.TempDir(), 1)} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			t.Chdir(t.TempDir())
			path, version := write(t, conf), InstalledVersion()
			output, err := exec.Command("ruby", "-e", printSettings, path).Output()
			var theirs [][2]json.RawMessage
			if err != nil || json.Unmarshal(output[strings.Index(string(output), `[["`):], &theirs) != nil {
				t.Fatalf("%v: %s", err, output)
			}
			s, err := Load(path, version, map[string]string{"certname": "node.example.com"})
			if err != nil {
				t.Fatal(err)
			}
			i := 0
			for name, v := range Values(version, s.All()) {
				if _, isInfinite := v.(float64); isInfinite {
					v = fmt.Sprint(v)
				}
				var got strings.Builder
				encoder := json.NewEncoder(&got)
				encoder.SetEscapeHTML(false)
				if err := encoder.Encode(v); err != nil || i >= len(theirs) || string(theirs[i][0]) != `"`+name+`"` {
					t.Fatalf("setting %d, %s, is not in Puppet's order: %v", i, name, err)
				}
				if want := string(theirs[i][1]); got.String() != want+"\n" && !slices.Contains(differ, name) {
					t.Errorf("%s = %s; Puppet has %s", name, strings.TrimSpace(got.String()), want)
				}
				i++
			}
			if i != len(theirs) {
				t.Errorf("taut has %d settings, and Puppet %d", i, len(theirs))
			}
		})
	}
}

func TestVersionPicksDefaults(t *testing.T) {
	show := func(version int, conf string) string {
		s, err := debianRoot(t).load(write(t, conf), version, nil)
		if err != nil {
			t.Fatal(err)
		}
		all := s.All()
		return strings.Join([]string{all["strict"], all["strict_variables"], all["include_legacy_facts"], all["preprocess_deferred"]}, " ")
	}
	for _, c := range []struct {
		version    int
		conf, want string
	}{
		{7, "", "warning false true true"},
		{8, "", "error true false false"},
		{8, "strict = warning\n[agent]\ninclude_legacy_facts = true", "warning true true false"},
	} {
		if got := show(c.version, c.conf); got != c.want {
			t.Errorf("Puppet %d with %q has %s, want %s", c.version, c.conf, got, c.want)
		}
	}
}

func TestInstalledRelease(t *testing.T) {
	prefix := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"bin/ruby": "#!/bin/sh\nexit 1\n",
		"lib/ruby/gems/3.2.0/gems/openvox-8.9.0/lib/puppet/version.rb":  "PUPPETVERSION = '8.9.0'",
		"lib/ruby/gems/3.2.0/gems/openvox-8.19.2/lib/puppet/version.rb": "PUPPETVERSION = '8.19.2'\nIMPLEMENTATION = 'openvox'",
		"lib/ruby/vendor_ruby/facter/version.rb":                        "VERSION = '5.1.0' unless defined?(VERSION)",
	})
	for _, variable := range []string{"RUBYLIB", "GEM_HOME", "GEM_PATH"} {
		t.Setenv(variable, "")
	}
	t.Setenv("TAUT_RUBY", prefix+"/bin/ruby")
	if got := fmt.Sprint(InstalledVersion(), ReleaseOf(8), ReleaseOf(7)); got != "8 {8.19.2 5.1.0 openvox} {7.23.0 5.1.0 }" {
		t.Errorf("with OpenVox: %s", got)
	}
	t.Setenv("TAUT_RUBY", prefix+"/absent")
	if got := fmt.Sprint(InstalledVersion(), ReleaseOf(8)); got != "7 {8.28.1 5.0.0 openvox}" {
		t.Errorf("with no Ruby: %s", got)
	}
}
