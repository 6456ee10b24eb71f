package puppetconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "puppet.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func debianRoot(t *testing.T) host {
	t.Helper()
	return host{root: t.TempDir(), home: "/root", privileged: true}
}

const sample = `# A comment
codedir = /srv/code
[main]
  certname = first
  certname = second
  noop = TRUE
  environment = main
  ssldir = $vardir/ssl {owner = root, mode = 0771}
[user]
environment="mine"
[server]
environmentpath = /served
`

func TestSectionsAndSavedForms(t *testing.T) {
	text := sample + "[agent]\nmodulepath = $codedir/site:$basemodulepath\nenvironment = agents\nruninterval = 5m\nhiera_config = ${codedir}/h.yaml\n"
	s, err := debianRoot(t).load(write(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 7, nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"certname": "first", "noop": "true", "environment": "mine", "runinterval": "5m", "hiera_config": "/srv/code/h.yaml", "environmentpath": "/srv/code/environments",
		"modulepath": "/srv/code/site:/srv/code/modules:/usr/share/puppet/modules",
	} {
		if got := s.All()[name]; got != want {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
	if !s.IsSet("noop") || s.IsSet("environmentpath") {
		t.Error("IsSet must tell the file's settings from defaults")
	}
}

func TestVendorLayout(t *testing.T) {
	root, home := t.TempDir(), t.TempDir()
	if err := os.MkdirAll(filepath.Join(root, "opt/puppetlabs/puppet"), 0o700); err != nil {
		t.Fatal(err)
	}
	if got := (host{root: root, home: home, privileged: true}).defaults(7)["confdir"]; got != "/etc/puppetlabs/puppet" {
		t.Errorf("root's confdir = %s", got)
	}
	s, err := host{root: root, home: home}.load("", 7, nil)
	if err != nil || s.Path != "" || s.All()["ssldir"] != home+"/.puppetlabs/etc/puppet/ssl" {
		t.Errorf("a user with no puppet.conf has %+v, %v", s, err)
	}
}

func TestInstalledPuppetDecidesTheLayout(t *testing.T) {
	root := testenv.WriteFiles(t, t.TempDir(), map[string]string{"etc/puppetlabs/puppet/stray": ""})
	h := host{root: root, home: t.TempDir(), installed: &debianLayout}
	if s, err := h.load("", 7, nil); err != nil || s.All()["confdir"] != h.home+"/.puppet/etc" {
		t.Errorf("got %+v, %v", s, err)
	}
	testenv.WriteFiles(t, h.home, map[string]string{".puppetlabs/etc/puppet/puppet.conf": "noop = true", ".puppet/etc/puppet.conf": "# nothing"})
	if _, err := h.load("", 7, nil); err == nil || !strings.Contains(err.Error(), "has settings, but the installed Puppet reads") {
		t.Errorf("settings in the other packaging's file were dropped: %v", err)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"[main]\nnoop\n":                     "puppet.conf:2: expected 'setting = value'",
		"ssldir = /ssl # ours":               "puppet.conf:1: ssldir is followed by a comment",
		"[production]\n":                     "puppet.conf:1: there is no section [production]",
		"\nssldir = $vardr/ssl":              "puppet.conf:2: ssldir uses $vardr, which is not set; did you mean 'vardir'?",
		"ssldir = $vardir\nvardir = $ssldir": "refers to itself: $ssldir -> $vardir -> $ssldir",
	} {
		s, err := debianRoot(t).load(write(t, text), 7, nil)
		if err == nil {
			_, err = s.Get("ssldir")
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "absent.conf"), 7, nil); err == nil {
		t.Error("a file that was asked for by name must exist")
	}
}
