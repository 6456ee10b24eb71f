package plan

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

// enforce applies each resource of a plan, as the engine would.
func enforce(t *testing.T, plan *Plan) {
	t.Helper()
	for _, step := range plan.Schedule.Steps {
		if step.Unit == nil {
			continue
		}
		unit := *step.Unit
		var err error
		if unit.Complete != nil {
			unit, err = unit.Complete(t.Context())
			check(t, err)
		}
		changes, err := unit.Resource.Check(t.Context(), resource.Everything)
		if check(t, err); len(changes) > 0 {
			_, err = unit.Resource.Apply(t.Context(), changes)
			check(t, err)
		}
	}
}

func TestAPlanThatIsRefusedOrDroppedChangesNothing(t *testing.T) {
	dir, planner := t.TempDir(), newPlanner(t, Options{})
	code := func(text, more string) program {
		return program{"site": fmt.Sprintf(`$dir = '%s' $text = '%s'
			file { "${dir}/tree": ensure => directory, recurse => true, purge => true }
			file { "${dir}/tree/${text}": content => $text }
			concat_file { "${dir}/joined": } concat_fragment { $text: target => "${dir}/joined", content => $text }
			host { $text: ip => '10.0.0.1', target => "${dir}/hosts" } M <<| |>> define m($v) {} %s`, dir, text, more)}
	}
	inForce, err := planner.prepare(t.Context(), code("old", "").request(t), pool("a=old"))
	check(t, err)
	planner.Commit(inForce)

	_, err = planner.prepare(t.Context(), code("dropped", "").request(t), pool("a=dropped"))
	check(t, err)
	refused, err := planner.prepare(t.Context(), code("refused", "file { '/f': mode => purple }").request(t), pool("a=refused"))
	if mentions(t, err, "purple"); refused.Schedule != nil || !refused.Compiled.Collects || !refused.Compiled.Stale(pool()) {
		t.Errorf("the refused plan is %+v", refused)
	}
	if made, _ := os.ReadDir(dir); len(made) > 0 {
		t.Errorf("preparing made %v", made)
	}

	enforce(t, inForce)
	enforce(t, inForce)
	if got := read(t, dir+"/tree/old") + read(t, dir+"/joined"); got != "oldold" || !strings.Contains(read(t, dir+"/hosts"), "old") {
		t.Errorf("the plan in force wrote %q", got)
	}
	if got := planner.accepted.current().exports[0].Params.Text("v"); got != "old" {
		t.Errorf("the last good value is %q", got)
	}
}

func TestDeferredValuesChangeOnlyWithACommittedRevisionOrARound(t *testing.T) {
	for _, preprocess := range []string{"true", "false"} {
		t.Run("preprocess_deferred="+preprocess, func(t *testing.T) {
			in, out := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
			options := program{"site": fmt.Sprintf("file { '%s': content => Deferred('file', ['%s']) }", out, in)}.options(t)
			options.Settings = map[string]string{"preprocess_deferred": preprocess}
			planner := newPlanner(t, Options{})
			prepare := func(newRevision bool) *Plan {
				request := requestFor(t, options)
				request.NewRevision = newRevision
				plan, err := planner.Prepare(t.Context(), request)
				check(t, err)
				return plan
			}
			want := func(plan *Plan, content string, revision int) {
				t.Helper()
				planner.Commit(plan)
				if enforce(t, plan); read(t, out) != content || plan.Schedule.Revision != revision {
					t.Errorf("got %q in revision %d, want %q in %d", read(t, out), plan.Schedule.Revision, content, revision)
				}
			}
			write(t, in, "first")
			want(prepare(true), "first", 1)

			write(t, in, "second")
			prepare(true)
			want(prepare(false), "first", 1)
			want(prepare(true), "second", 2)

			write(t, in, "third")
			want(prepare(false), "second", 2)
			planner.NewRound()
			want(prepare(false), "third", 2)
		})
	}
}

func TestNoopIsAsEachRequestSays(t *testing.T) {
	planner := newPlanner(t, Options{})
	for _, noop := range []bool{true, false} {
		request := program{"site": "notify { 'n': }"}.request(t)
		request.Selection.Noop = noop
		plan, err := planner.Prepare(t.Context(), request)
		if check(t, err); plan.Enforces() == noop {
			t.Errorf("with noop %v, it enforces: %v", noop, plan.Enforces())
		}
	}
}

// restarted gives what a new planner makes of some exports, and keeps it.
func restarted(t *testing.T, acceptedFile string, offered *cluster) *Plan {
	t.Helper()
	c := &collector{t: t, planner: newPlanner(t, Options{AcceptedFile: acceptedFile}), code: manyWays}
	plan := c.reload(offered, true)
	check(t, c.planner.KeepAccepted(plan))
	return plan
}

func TestLastGoodValuesOutlastARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "accepted")
	restarted(t, path, pool("a=good"))
	wantPool(t, restarted(t, path, pool("a=fails")).Compiled, []string{"a=good"}, "a")

	var headerless bytes.Buffer
	check(t, graph.WriteCatalog(&headerless, &graph.Catalog{Exports: pool("a=older").exports}))
	write(t, path, headerless.String())
	for range 2 {
		wantPool(t, restarted(t, path, pool("a=fails", "b=ok")).Compiled, []string{"a=older", "b=ok"}, "a")
	}
}

func TestAnAcceptedFileThatCannotBeUsedIsNotLost(t *testing.T) {
	for content, keptAs := range map[string]string{`{"name":"","vers`: ".damaged", "{\"version\":1}\n{": ".damaged", "\x00": ".damaged", `{"version":2}`: ""} {
		path := filepath.Join(t.TempDir(), "accepted")
		write(t, path, content)
		if restarted(t, path, pool("a=fails")).Compiled.Incomplete == "" {
			t.Errorf("%q was taken for an empty list of last good values", content)
		}
		if restarted(t, path, pool("a=ok")); read(t, path+keptAs) != content {
			t.Errorf("%q is lost", content)
		}
	}
}
