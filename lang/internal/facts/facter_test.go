package facts

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// noCloud blocks the facts for which Facter would call a metadata address.
const noCloud = `facts: { blocklist: ["EC2", "GCE", "az_metadata", "cloud"] }`

func facter(t *testing.T, args ...string) *value.Hash {
	t.Helper()
	return facterWith(t, noCloud, args...)
}

// facterWith runs the real Facter. conf must block what noCloud blocks.
func facterWith(t *testing.T, conf string, args ...string) *value.Hash {
	t.Helper()
	testenv.Programs(t, "facter")
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{"facter.conf": conf})
	output, err := exec.Command("facter", append([]string{"--config", dir + "/facter.conf", "--json", "--no-custom-facts"}, args...)...).Output()
	// Facter exits with 1 if it could not read some file, and still prints the rest.
	v, _ := datafile.ParseJSON("facter", output)
	facts, ok := v.(*value.Hash)
	if !ok {
		t.Fatalf("facter: %v: %s", err, output)
	}
	return facts
}

func leaves(into map[string]string, name string, v value.Value) map[string]string {
	hash, ok := v.(*value.Hash)
	if !ok {
		into[name] = value.Describe(sorted(v))
	}
	for key, item := range hash.All() {
		leaves(into, name+"/"+value.ToString(key), item)
	}
	return into
}

// sorted puts the keys of the hashes in an array in order.
func sorted(v value.Value) value.Value {
	items, _ := v.(value.Array)
	for i, item := range items {
		if hash, ok := item.(*value.Hash); ok {
			t := tree{}
			for key, v := range hash.All() {
				t[value.ToString(key)] = value.Describe(v)
			}
			items[i] = t.hash()
		}
	}
	return v
}

var (
	unstable = regexp.MustCompile(`uptime|load_averages|free|/(available|used|capacity|speed)|^/(facterversion|path)$`)
	needed   = regexp.MustCompile(`^/(os|kernel|identity|ssh|memory|processor|timezone|hostname|fqdn|domain|ipaddress|macaddress|lsb(dist|maj)|networking/(ip|fqdn|primary|mac|mtu))`)
)

func TestAgreesWithFacter(t *testing.T) {
	theirs := leaves(map[string]string{}, "", facter(t, "--show-legacy", "--no-external-facts"))
	ours := leaves(map[string]string{}, "", gatherAll(machine{"/"}, &blocklist{}).hash())
	compared := 0
	for name, want := range theirs {
		got, ok := ours[name]
		if !ok && needed.MatchString(name) {
			t.Errorf("%s is missing; Facter has %s", name, want)
		}
		if ok && !unstable.MatchString(name) {
			if compared++; got != want {
				t.Errorf("%s = %s; Facter has %s", name, got, want)
			}
		}
	}
	if t.Logf("compared %d of Facter's %d values", compared, len(theirs)); compared < 60 {
		t.Error("too few facts to compare")
	}
}

func TestExternalFactsAgreeWithFacter(t *testing.T) {
	dir := testenv.WriteFiles(t, t.TempDir(), map[string]string{
		"a/1.txt":     "plain=a=b\nUPPER=x\ntwice=first\nempty=\nacross=a\n",
		"a/2.yaml":    "twice: second\nnested: {list: [1, yes]}\nkernel: Other\n",
		"a/3.json":    `{"number": 1.5}`,
		"a/lines":     "#!/bin/sh\necho printed=1\nexit 3\n",
		"a/structure": "#!/bin/sh\necho '{\"made\": [1]}'\n",
		"a/README":    "readme=1\n", "a/old.bak": "#!/bin/sh\necho backup=1\n", "a/.hidden.txt": "hidden=1\n",
		"b/0.txt": "across=b\n",
		"b/1.TXT": "shouted=1\r\nspaced = a\npadded= a \nequals==\n", "b/2.YAML": "loud: [1]", "b/3.Json": `{"mixed": "\u00e9"}`,
		"b/windows.bat": "#!/bin/sh\necho batch=1\n",
	})
	names := []string{
		"plain", "upper", "twice", "empty", "nested", "kernel", "number", "printed", "made", "readme", "backup", "hidden", "across",
		"shouted", "spaced", "padded", "equals", "loud", "mixed", "batch",
	}
	theirs := facter(t, append([]string{"--external-dir", dir + "/a", "--external-dir", dir + "/b"}, names...)...)
	ours, warnings, err := external(t, dir+"/b", dir+"/a")
	if err != nil || len(warnings) != 3 {
		t.Fatal(warnings, err)
	}
	for _, name := range names {
		if !value.Same(ours.At(name), theirs.At(name)) {
			t.Errorf("%s = %s; Facter has %s", name, value.Describe(ours.At(name)), value.Describe(theirs.At(name)))
		}
	}
}

func BenchmarkGather(b *testing.B) {
	for b.Loop() {
		gatherAll(machine{"/"}, &blocklist{}).hash()
	}
}
