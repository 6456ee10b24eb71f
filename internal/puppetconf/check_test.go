package puppetconf

import (
	"fmt"
	"strings"
	"testing"
)

func check(t *testing.T, version int, conf string) error {
	t.Helper()
	s, err := debianRoot(t).load(write(t, conf), version, nil)
	if err != nil {
		return err
	}
	return s.Check()
}

func TestCheckAcceptsEveryDefault(t *testing.T) {
	for _, version := range []int{7, 8} {
		var conf strings.Builder
		for name, text := range debianRoot(t).defaults(version) {
			if name != "certname" {
				fmt.Fprintln(&conf, name, "=", text)
			}
		}
		if err := check(t, version, conf.String()); err != nil {
			t.Errorf("Puppet %d: %v", version, err)
		}
	}
}

func TestCheckAcceptsAnAgent(t *testing.T) {
	err := check(t, 7, `[main]
certname = web01.example.com
server = puppet.example.com # the old one
storeconfigs = false
[agent]
node_name_value = web01.example.com
report = true
splay = true
use_cached_catalog = true
usecacheonfailure = false
catalog_terminus = rest
digest_algorithm = md5
ordering = manifest
[server]
facts_terminus = puppetdb
`)
	if err != nil {
		t.Error(err)
	}
}

func TestCheckRefuses(t *testing.T) {
	for conf, want := range map[string]string{
		"\nfacts_terminus = yaml":                    "puppet.conf:2: facts_terminus = yaml is not supported",
		"manifest = /srv/site.pp":                    "puppet.conf:1: manifest = /srv/site.pp is not supported; set it in environment.conf",
		"[agent]\ntasks = True":                      "puppet.conf:2: tasks = true is not supported",
		"strict = Error":                             "strict = Error is not supported; use off, warning or error",
		"strict_variables = yes":                     "puppet.conf:1: strict_variables is 'yes', but it must be true or false",
		"node_name_fact = role # ours":               "puppet.conf:1: node_name_fact is followed by a comment",
		"prerun_command = ls $HOME":                  "prerun_command uses $HOME, which is not set",
		"node_name_fact = role\nnode_name_value = a": "node_name_fact cannot be set together with node_name_value",
		"node_name_value =":                          "node_name_value is empty",
		"disable_per_environment_manifest = true":    "needs default_manifest to be an absolute path",
		"noop = true\n\ufefftags = a":                "puppet.conf:2: there is a byte order mark",
		"# ok\ncertname = caf\xe9":                   "puppet.conf:2: the text is not valid UTF-8",
	} {
		if err := check(t, 7, conf); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", conf, err, want)
		}
	}
}
