package facts

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/source"
)

func TestHOCON(t *testing.T) {
	const want = `{"facts":{"blocklist":["EC2","file system","os.release"]},"global":{"external-dir":"/a/b"}}`
	for _, text := range []string{
		want,
		"facts : {\r\n  blocklist : [ \"EC2\", \"file system\",\r\n \"os.release\", ],\r\n}\r\nglobal : { external-dir : \"/a/b\" }\r\n",
		"# ours\nfacts.blocklist = [EC2 // cloud\n file system\n os.release]\nglobal { external-dir = /a/b// there\n}",
		"facts { blocklist: [old] }\nfacts { blocklist: [EC2] [\"\"\"file system\"\"\"] }\nfacts.blocklist += os.release\n\"global\".external-dir: \"\\/a\"/b",
	} {
		root, err := parseHOCON("facter.conf", []byte(text))
		if got, _ := json.Marshal(root); err != nil || string(got) != want {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"facts {\n blocklist: [EC2":      "facter.conf:2: not valid HOCON: expected a value",
		"facts: {}}":                     "facter.conf:1: not valid HOCON: expected a name",
		"\nfacts.blocklist: ${BLOCKED}":  "facter.conf:2: substitutions",
		`include "more.conf"`:            "facter.conf:1: include is not supported",
		"a:" + strings.Repeat("[", 5000): "deeper than 1000 levels",
	} {
		if _, err := parseHOCON("facter.conf", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

// TestBlocklistAgreesWithFacter compares which of the facts that both have are left.
func TestBlocklistAgreesWithFacter(t *testing.T) {
	names := func(conf string, args ...string) map[string]string {
		return leaves(map[string]string{}, "", facterWith(t, conf, append(args, "--no-external-facts")...))
	}
	all := names(noCloud, "--show-legacy")
	shared := leaves(map[string]string{}, "", gatherAll(machine{"/"}, &blocklist{}).hash())
	maps.DeleteFunc(shared, func(name, _ string) bool { return all[name] == "" })

	for _, c := range []struct {
		blocked    string
		withLegacy bool
	}{
		{`networking, "file system", os.release, memory.system.total, ours, hardwareisa, "system_uptime\\.(days|hours)"`, true},
		{`"operating system", processor, id, disks, networking.ip, networking.interfaces.lo, "load_averages.1m", ssh, uptime`, true},
		{`legacy, os.distro, virtualization, memory`, true},
		{`fips`, false},
	} {
		conf := "fact-groups: { ours: [kernel, timezone] }\nfacts.blocklist: [EC2, GCE, az_metadata, cloud, " + c.blocked + "]"
		var args []string
		if c.withLegacy {
			args = []string{"--show-legacy"}
		}
		theirs := names(conf, args...)
		read, err := machine{testenv.WriteFiles(t, t.TempDir(), map[string]string{"etc/facter/facter.conf": conf})}.readConf(source.NewReader(nil))
		if err != nil {
			t.Fatal(err)
		}
		ours := leaves(map[string]string{}, "", gatherAll(machine{"/"}, &read.blocklist).visible(&read.blocklist, c.withLegacy).hash())
		for _, name := range slices.Sorted(maps.Keys(shared)) {
			if (ours[name] == "") != (theirs[name] == "") {
				t.Errorf("blocking %s: %s is %q; Facter has %q", c.blocked, name, ours[name], theirs[name])
			}
		}
	}
}
