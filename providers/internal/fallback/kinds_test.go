package fallback

import (
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	. "github.com/tautcm/taut/providers/internal/providertest"
	"github.com/tautcm/taut/providers/resource"
)

// kindsAndSpared checks a tree that has one difference of each kind, and applies all but one of them.
func kindsAndSpared(t *testing.T, b *bench, dir string) {
	tree, source := dir+"/tree", dir+"/source"
	if err := errors.Join(os.Mkdir(tree, 0o755), os.Mkdir(source, 0o755)); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{source + "/edited", source + "/missing", tree + "/stray", tree + "/waiting"} {
		Write(t, path, "declared")
	}
	Write(t, tree+"/edited", "edited")
	unit := b.unit(t, Declare(t, "file", tree, `{"ensure": "directory", "recurse": true, "purge": true, "source": "`+source+`"}`))
	if !unit.Traits.Directory || unit.Traits.Path != tree {
		t.Errorf("its traits are %+v", unit.Traits)
	}
	changes, err := unit.Resource.Check(t.Context(), resource.Everything)
	got := map[string]resource.Kind{}
	for _, change := range changes {
		got[change.Subject] = change.Kind
	}
	subject := func(name string) string { return "File[" + tree + "/" + name + "]" }
	want := map[string]resource.Kind{
		subject("edited"): resource.Wrong, subject("missing"): resource.Missing,
		subject("stray"): resource.Extra, subject("waiting"): resource.Extra,
	}
	if err != nil || !maps.Equal(got, want) {
		t.Fatalf("got %+v, %v; want the kinds %v", changes, err, want)
	}
	changes = slices.DeleteFunc(changes, func(change resource.Change) bool { return change.Path == tree+"/waiting" })
	if made, err := unit.Resource.Apply(t.Context(), changes); err != nil || len(made) != 3 {
		t.Errorf("applied %+v, %v", made, err)
	}
	if _, err := os.Stat(tree + "/waiting"); err != nil {
		t.Errorf("the subject that was left out: %v", err)
	}
	wantChanges(t, unit.Resource, 1)
}

func TestWhatMayShutOutOrEvictIsMarked(t *testing.T) {
	const rulesetGuard = `test -s /run/digest -a \"$(nft -s list ruleset | sha1sum)\" = \"$(cat /run/digest)\"`
	for _, c := range []struct {
		typeName, attributes string
		drops, reloads       bool
	}{
		{"firewall", `{"action": "accept"}`, false, false},
		{"firewall", `{"action": "drop"}`, true, false},
		{"firewall", `{"jump": "REJECT"}`, true, false},
		{"firewallchain", `{"policy": "drop"}`, true, false},
		{"firewalld_zone", `{}`, false, false},
		{"firewalld_zone", `{"purge_ports": true}`, false, true},
		{"exec", `{"unless": ["` + rulesetGuard + `"]}`, false, true},
	} {
		got := traits(Declare(t, c.typeName, "a", c.attributes), nil)
		if got.DropsPackets != c.drops || got.ReloadsFirewall != c.reloads {
			t.Errorf("%s %s has the traits %+v", c.typeName, c.attributes, got)
		}
	}
}

func rerun(t *testing.T, b *bench, dir string) {
	unit := b.unit(t, Declare(t, "exec", "/bin/echo >>"+dir+"/runs", `{"creates": "`+dir+`"}`))
	wantChanges(t, unit.Resource, 0)
	for _, refresh := range []bool{false, true} {
		if _, err := unit.Resource.(resource.Rerunner).Rerun(t.Context(), refresh); err != nil {
			t.Fatal(err)
		}
	}
	if runs, _ := os.ReadFile(dir + "/runs"); len(runs) != 2 || !unit.Traits.Command {
		t.Errorf("it ran %d times, and has the traits %+v", len(runs), unit.Traits)
	}
}
