package bus

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
)

func importText(t *testing.T, admin *Admin, text string) string {
	return fmt.Sprintf("%+v", must(admin.Import(t.Context(), must(ReadImport(strings.NewReader(text))), false)))
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestImport(t *testing.T) {
	s := newSite(t)
	s.exporter("moved", "production", "Host[own]")
	admin, collector := s.admin("ops"), s.join("lb")
	const (
		a     = `{"certname":"a","type":"Host","title":"a","exported":true,"environment":"production","tags":["x"],"parameters":{"ip":"10.0.0.1"}}`
		a2    = `{"certname":"a","type":"Host","title":"a2","exported":true,"environment":"production"}`
		b     = `{"certname":"b","type":"Host","title":"b","exported":true,"environment":null}`
		moved = `{"certname":"moved","type":"Host","title":"old","exported":true,"environment":"production"}`
		local = `{"certname":"a","type":"Host","title":"local","exported":false}`
	)
	file := func(entries ...string) string { return "\ufeff[\r\n" + strings.Join(entries, ",\r\n") + "]\r\n" }
	wantText(t, importText(t, admin, file(a, a2, b, moved, local)),
		"{Resources:3 Nodes:2 Written:2 Unchanged:0 Withdrawn:0 Migrated:[moved] Retired:[]}")
	eventually(t, "a@a/production a2@a/production b@b/ own@moved/production", hosts(t, collector))
	wantText(t, importText(t, admin, file(b, a2, a)), "{Resources:3 Nodes:2 Written:0 Unchanged:2 Withdrawn:0 Migrated:[] Retired:[]}")

	// A reader of production alone learns that the node has taken over, though it publishes elsewhere.
	production := hosts(t, s.join("production-lb"), "production")
	eventually(t, "a@a/production a2@a/production b@b/ own@moved/production", production)
	s.exporter("b", "test", "File[/b]")
	eventually(t, "a@a/production a2@a/production own@moved/production", production)

	must(admin.Retire(t.Context(), "a", false))
	eventually(t, "own@moved/production", production)
	wantText(t, importText(t, admin, file(a, b)), "{Resources:0 Nodes:0 Written:0 Unchanged:0 Withdrawn:1 Migrated:[b] Retired:[a]}")
	must(admin.Import(t.Context(), must(ReadImport(strings.NewReader(file(a)))), true))
	eventually(t, "a@a/production own@moved/production", production)

	s.wipe()
	s.start()
	importText(t, s.admin("ops"), "[]")
	eventually(t, "own@moved/production", production)
}

func TestBadImports(t *testing.T) {
	const host = `"type":"Host","title":"a","exported":true`
	for text, want := range map[string]string{
		``:                         "ends early",
		`[{"certname":"a",` + host: "ends early",
		`{"error":"timed out"}`:    "not a JSON array",
		`[7]`:                      `entry 1: a resource needs a "type"`,
		`[{` + host + `}]`:         `Host[a] has no "certname"`,
		`[{"certname":"a","type":"Host","title":"a"}]`:                  `needs "exported"`,
		`[{"certname":"a","environment":3,` + host + `}]`:               "neither text nor null",
		`[{"certname":"a",` + host + `},{"certname":"a",` + host + `}]`: "Host[a] is listed twice",

		`[{"certname":"a","type":"Host","title":"","exported":true}]`:         `Host[] has an empty "title"`,
		`[{"certname":"a","type":"not a type!","title":"a","exported":true}]`: "not the name of a resource type",
		`[{"certname":"a","type":"A::","title":"a","exported":true}]`:         "not the name of a resource type",
		`[{"certname":"a","type":"::","title":"a","exported":true}]`:          "not the name of a resource type",
		`[{"certname":"a","type":"::class","title":"a","exported":true}]`:     "classes cannot be exported",
		`[{"certname":"a","tags":{"a":1},` + host + `}]`:                      "not a list of text",
		`[{"certname":"a","tags":["a",null],` + host + `}]`:                   "not a list of text",
	} {
		_, err := ReadImport(strings.NewReader(text))
		wantError(t, err, want)
	}
}

func TestOddButRealExportsAreImported(t *testing.T) {
	admin := newSite(t).admin("ops")
	importText(t, admin, `[
		{"certname":"a","type":"Class","title":"main","exported":false},
		{"certname":"a","type":"Stage","title":" ","exported":true},
		{"certname":"a","type":"a::b_1","title":"a[b]","exported":true,"tags":["UP","É","up","-b"]}]`)
	exports, _, err := admin.Exports(t.Context(), "", nil)
	check(t, err)
	var got string
	for _, export := range exports {
		got += fmt.Sprint(export.Ref, export.Tags, ";")
	}
	wantText(t, got, "A::B_1[a[b]] [-b up é];Stage[ ] [];")
}

func TestAnImportOverMaxPayloadChangesNothing(t *testing.T) {
	admin := newOpenExternalSite(t).admin("ops")
	check(t, admin.Init(t.Context(), 0))
	const entry = `{"certname":%q,"type":"Host","title":%q,"exported":true}`
	before := fmt.Sprintf("["+entry+"]", "a", "old")
	importText(t, admin, before)
	var noise strings.Builder
	for noise.Len() < 3<<20 {
		noise.WriteString(rand.Text())
	}
	large := must(ReadImport(strings.NewReader(fmt.Sprintf("["+entry+","+entry+"]", "a", "new", "b", noise.String()))))
	_, err := admin.Import(t.Context(), large, false)
	wantError(t, err, `the set of Host exports of node "b": it is over the broker's max_payload`)
	wantText(t, importText(t, admin, before), "{Resources:1 Nodes:1 Written:0 Unchanged:1 Withdrawn:0 Migrated:[] Retired:[]}")
}

func TestListingAndRetiring(t *testing.T) {
	s := newSite(t)
	web := s.exporter("web", "production", "Host[a]", "File[/a]")
	s.exporter("ci", "test", "Host[b]").Close()
	admin := s.admin("ops")
	importText(t, admin, `[{"certname":"old","type":"Host","title":"c","exported":true}]`)
	nodes := func(environments ...string) func() string {
		return func() (text string) {
			nodes, faults, err := admin.Nodes(t.Context(), environments)
			for _, n := range nodes {
				text += fmt.Sprintf("%s/%s/%s%v%v ", n.Name, n.Environment, n.State, n.Classes, n.Faults)
			}
			return fmt.Sprint(text, faults, err)
		}
	}
	exports := func(typeName string, environments ...string) (text string) {
		exports, faults, err := admin.Exports(t.Context(), typeName, environments)
		for _, e := range exports {
			text += fmt.Sprintf("%s@%s/%v ", e.Ref, e.Origin.Node, e.Imported)
		}
		return fmt.Sprint(text, faults, err)
	}
	web.Report("", "in sync", nil)
	// A node that restarts with broken code keeps its place, classes and exports.
	s.join("ci").Report("production", "failed", []string{"syntax error"})
	s.join("new").Report("test", "failed", nil)
	eventually(t, "ci/test/failed[web][syntax error] new/test/failed[][] old//imported[][] web/production/in sync[web][] [] <nil>", nodes())
	eventually(t, "web/production/in sync[web][] [] <nil>", nodes("production"))
	wantText(t, exports(""), "Host[b]@ci/false Host[c]@old/true File[/a]@web/false Host[a]@web/false [] <nil>")
	wantText(t, exports("host", "test", "unknown"), "Host[b]@ci/false Host[c]@old/true [] <nil>")

	collector := s.join("lb")
	eventually(t, "c@old/ a@web/production", hosts(t, collector, "production"))
	must(admin.Retire(t.Context(), "web", false))
	eventually(t, "c@old/", hosts(t, collector, "production"))
	eventually(t, "[] <nil>", nodes("production"))
	check(t, web.Flush(t.Context()))
	eventually(t, "c@old/ a@web/production", hosts(t, collector, "production"))
}

func TestRetiringTellsOfARunningDaemon(t *testing.T) {
	s := newSite(t)
	admin := s.admin("ops")
	for i, c := range []struct {
		state            string
		oneShot, running bool
	}{
		{"converged", false, true},
		{"failed", false, true},
		{"stopped", false, false},
		{"applied", true, false},
		{"failed", true, false},
	} {
		name := fmt.Sprint("web", i)
		client := s.join(name, func(o *Options) { o.OneShot = c.oneShot })
		client.Report("production", c.state, nil)
		publish(t, client, catalog("production"))
		if got := must(admin.Retire(t.Context(), name, false)); got.Running != c.running {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
	if must(admin.Retire(t.Context(), "unheard", true)).Running {
		t.Error("a node with no status counts as running")
	}
}
