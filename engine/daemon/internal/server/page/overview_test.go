package page

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
)

// snapshotOf reads a line for each resource: its reference, and then words such as in=REF, before=REF, is=STATE
// and stuck. Every reason is "private".
func snapshotOf(t *testing.T, lines ...string) engine.Snapshot {
	t.Helper()
	catalog := &graph.Catalog{}
	var snapshot engine.Snapshot
	for _, line := range lines {
		words := strings.Fields(line)
		ref, _ := graph.ParseRef(words[0])
		standing := sched.Standing{Declaration: &graph.Resource{Ref: ref}, Reason: "private"}
		for _, word := range words[1:] {
			switch name, value, _ := strings.Cut(word, "="); name {
			case "in":
				container, _ := graph.ParseRef(value)
				catalog.Edges = append(catalog.Edges, graph.Containment{Container: container, Member: ref})
			case "includes":
				class, _ := graph.ParseRef(value)
				catalog.Inclusions = append(catalog.Inclusions, graph.Containment{Container: ref, Member: class})
			case "is":
				standing.State = sched.State(value)
				standing.Fault = standing.State == sched.StateFailed || standing.State == sched.StateBlocked
			case "stuck":
				standing.Stuck = true
			default:
				standing.Declaration.Params = append(standing.Declaration.Params, graph.Param{Name: name, Value: graph.String(value)})
			}
		}
		catalog.Resources = append(catalog.Resources, standing.Declaration)
		if standing.State != "" {
			snapshot.Resources = append(snapshot.Resources, engine.Status{Standing: standing})
		}
	}
	index, err := graph.NewIndex(catalog)
	if err == nil {
		snapshot.DAG, err = graph.NewDAG(index, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

func TestRootCauses(t *testing.T) {
	for name, test := range map[string]struct{ catalog, want []string }{
		"through classes, defined types and an empty class": {
			catalog: []string{
				"Class[Db] before=Class[Empty]", "Exec[migrate] in=Class[Db] is=failed stuck", "File[/beside] in=Class[Db] is=in_sync",
				"Class[Empty] before=Class[Web]",
				"Class[Web]", "My::Site[a] in=Class[Web]", "File[/a] in=My::Site[a] is=blocked before=Service[web]",
				"Service[web] is=blocked",
			},
			want: []string{"Exec[migrate]: File[/a] Service[web]"},
		},
		"past what is in sync already, which is not blocked": {
			catalog: []string{"Exec[a] is=failed stuck before=File[/b]", "File[/b] is=in_sync before=File[/c]", "File[/c] is=blocked"},
			want:    []string{"Exec[a]: File[/c]"},
		},
		"each of several causes, with the worst first": {
			catalog: []string{
				"Exec[alone] is=failed stuck",
				"Exec[a] is=failed stuck before=File[/both]",
				"Exec[b] is=failed stuck before=File[/one]", "File[/one] is=blocked before=File[/both]",
				"File[/both] is=blocked",
			},
			want: []string{"Exec[b]: File[/one] File[/both]", "Exec[a]: File[/both]", "Exec[alone]:"},
		},
		"a pause only if it holds something up": {
			catalog: []string{
				"File[/holds] is=paused stuck before=File[/c]", "File[/passes] is=paused before=File[/c]", "File[/last] is=paused stuck",
				"File[/c] is=blocked",
			},
			want: []string{"File[/holds]: File[/c]"},
		},
		"what is held back is its own cause": {
			catalog: []string{"File[/pool] is=blocked stuck before=Service[lb]", "Service[lb] is=blocked"},
			want:    []string{"File[/pool]: Service[lb]"},
		},
	} {
		view := overviewOf("web01", api.Status{}, snapshotOf(t, test.catalog...), time.Now())
		var got []string
		for _, cause := range view.Causes {
			line := view.Items[cause.Item].Ref + ":"
			for _, blocked := range cause.Blocks {
				line += " " + view.Items[blocked].Ref
			}
			got = append(got, line)
		}
		if !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestItemsKnowTheirContainers(t *testing.T) {
	snapshot := snapshotOf(t, "Class[Outer]", "Class[Web] in=Class[Outer]", "My::Site[a] in=Class[Web]", "File[/a] in=My::Site[a] is=failed")
	want := []item{
		{Ref: "Class[Outer]", State: "failed", Container: true},
		{Ref: "Class[Web]", State: "failed", Container: true, Within: []int{0}},
		{Ref: "My::Site[a]", State: "failed", Container: true, Class: "Class[Web]", Within: []int{1}},
		{Ref: "File[/a]", State: "failed", Class: "Class[Web]", Within: []int{2}},
	}
	if got := overviewOf("web01", api.Status{}, snapshot, time.Now()).Items; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAClassWithNoResourcesTakesTheStateOfWhatItIncludes(t *testing.T) {
	snapshot := snapshotOf(t,
		"Class[main]", "Node[default] in=Class[main] includes=Class[Role]",
		"Class[Role] includes=Class[Profile] includes=Class[Web]",
		"Class[Profile] includes=Class[Apt] includes=Class[Role]",
		"Class[Web] includes=Class[Apt]", "File[/a] in=Class[Web] is=in_sync",
		"Class[Apt]", "Exec[update] in=Class[Apt] is=failed")
	for _, item := range overviewOf("web01", api.Status{}, snapshot, time.Now()).Items {
		want := "failed"
		if item.Ref == "Class[Web]" {
			want = "in_sync"
		}
		if item.Container && item.State != want {
			t.Errorf("%s is %q, want %q", item.Ref, item.State, want)
		}
	}
}

func TestTheOverviewHasNoTextOfAnError(t *testing.T) {
	snapshot := snapshotOf(t, "Exec[a] is=failed stuck", "File[/b] is=waiting", "File[/c] is=blocked stuck", "File[/d] is=new_state")
	for _, state := range []api.NodeState{api.Stale, api.Failed} {
		node := api.Status{State: state, Faults: []string{"private"}, DeferredReload: "private"}
		view := overviewOf("web01", node, snapshot, time.Now())
		served, err := json.Marshal(view)
		if err != nil || strings.Contains(string(served), "private") || len(view.Notices) == 0 {
			t.Errorf("a %s node serves %s, %v", state, served, err)
		}
	}
}
