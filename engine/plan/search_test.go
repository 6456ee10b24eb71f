package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers"
)

// A collector is a node that reloads again and again.
type collector struct {
	t       *testing.T
	planner *Planner
	code    program
	// compiles is how many the last reload took.
	compiles int
}

func newCollector(t *testing.T, code program) *collector {
	return &collector{t: t, planner: newPlanner(t, Options{}), code: code}
}

type countingDraft struct {
	origin.Draft
	compiles *int
}

func (d countingDraft) Compile(ctx context.Context, cluster graph.Cluster) (*origin.Compiled, error) {
	*d.compiles++
	return d.Draft.Compile(ctx, cluster)
}

func (c *collector) reload(offered *cluster, newRevision bool) *Plan {
	c.t.Helper()
	request := c.code.request(c.t)
	request.Draft, request.NewRevision, c.compiles = countingDraft{request.Draft, &c.compiles}, newRevision, 0
	plan, err := c.planner.prepare(c.t.Context(), request, offered)
	if err != nil {
		c.t.Fatal(err)
	}
	c.planner.Commit(plan)
	return plan
}

func (c *collector) wantAtMost(compiles int) {
	c.t.Helper()
	if c.compiles > compiles {
		c.t.Errorf("the reload took %d compiles, want at most %d", c.compiles, compiles)
	}
}

// Each value of M but ok is bad in another way, and at another step.
var manyWays = program{"site": `
	class k {}
	define m($v) {
		case $v {
			fails:    { fail('bad') }
			refused:  { file { "/${title}": mode => purple } }
			usurps:   { file { "/own/.": } }
			clashes:  { notify { 'own': } }
			cycles:   { notify { $title: before => Notify['own'], require => Notify['own'] } }
			untraced: { include k }
			default:  { notify { $title: message => $v } }
		}
	}
	M <<| |>>
	notify { 'own': } file { '/own': }
	define inner() { if defined(Class['k']) { fail('no k') } } define outer() { inner { 'i': } } outer { 'o': }`,
}

var badValues = []string{"fails", "refused", "usurps", "clashes", "cycles", "untraced"}

func members(count int, value string) (offered, names []string) {
	for i := range count {
		name := fmt.Sprintf("a%03d", i)
		offered, names = append(offered, name+"="+value), append(names, name)
	}
	return offered, names
}

func TestGoodExportsCostOneCompile(t *testing.T) {
	c := newCollector(t, manyWays)
	for _, offered := range [][]string{{"a=ok"}, {"a=changed", "b=ok"}, {"b=ok"}} {
		wantPool(t, c.reload(pool(offered...), false).Compiled, offered)
		c.wantAtMost(1)
	}
}

func TestExportsThatErrorsNameAreHeldTogether(t *testing.T) {
	for _, value := range []string{"fails", "refused", "clashes"} {
		c := newCollector(t, manyWays)
		c.reload(pool("m=ok"), false)
		bad, names := members(300, value)
		for range 2 {
			wantPool(t, c.reload(pool(append(bad, "m=ok", "z=ok")...), false).Compiled, []string{"m=ok", "z=ok"}, names...)
			c.wantAtMost(2)
		}
	}
}

func TestManyBadExportsCostLittleOnLaterReloads(t *testing.T) {
	for _, value := range badValues {
		t.Run(value, func(t *testing.T) {
			c := newCollector(t, manyWays)
			c.reload(pool("m=ok"), false)
			bad, names := members(40, value)
			good := []string{"m=ok"}
			wantPool(t, c.reload(pool(slices.Concat(bad, good)...), false).Compiled, good, names...)
			for _, joins := range []string{"a=ok", "z=ok"} {
				good = append(good, joins)
				wantPool(t, c.reload(pool(slices.Concat(bad, good)...), false).Compiled, good, names...)
				c.wantAtMost(5)
			}
		})
	}
}

func TestLaterReloadsGoOnWithWhatIsLeftOver(t *testing.T) {
	c := newCollector(t, manyWays)
	c.reload(pool("m=ok"), false)
	bad, names := members(150, "cycles")
	offered := pool(append(bad, "m=ok", "a140x=ok")...)
	var plan *Plan
	for range 6 {
		plan = c.reload(offered, false)
	}
	wantPool(t, plan.Compiled, []string{"m=ok", "a140x=ok"}, names...)
	if c.wantAtMost(5); errors.Is(errors.Join(plan.Compiled.Faults...), errTooManyToTry) {
		t.Error("some have still not been tried alone")
	}
}

func TestAHeldExportComesInOnceTheCodeCanUseIt(t *testing.T) {
	for _, needed := range []string{"", " notify { 'needs': require => M['a000'] }"} {
		c := newCollector(t, manyWays)
		c.reload(pool("m=ok"), false)
		mended, _ := members(20, "untraced")
		offered := pool(append(mended, "m=ok", "y=refused", "z=cycles")...)
		if needed != "" {
			offered = pool(append(mended, "m=ok", "y=refused")...)
		}
		c.reload(offered, false)
		c.code = program{"site": strings.Replace(manyWays["site"], "include k", "", 1) + needed}
		if got := c.reload(offered, true).Compiled.Collected; len(got) != 21 {
			t.Errorf("%d exports are in use, want 21", len(got))
		}
	}
}

func TestOnlyBadExportsAreHeldWhateverComes(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		c, values, lastGood := newCollector(t, manyWays), map[string]string{"m": "ok"}, map[string]string{}
		for range 10 {
			for range random.IntN(6) {
				switch node := fmt.Sprint(string("az"[random.IntN(2)]), random.IntN(6)); random.IntN(5) {
				case 0:
					delete(values, node)
				case 1, 2:
					values[node] = fmt.Sprint("ok", random.IntN(3))
				default:
					values[node] = badValues[random.IntN(len(badValues))]
				}
			}
			var offered, inUse, blamed []string
			for node, value := range values {
				if offered = append(offered, node+"="+value); slices.Contains(badValues, value) {
					blamed = append(blamed, node)
				} else {
					lastGood[node] = value
				}
			}
			result := c.reload(pool(offered...), false).Compiled
			maps.DeleteFunc(lastGood, func(node, _ string) bool { return values[node] == "" })
			for node, value := range lastGood {
				inUse = append(inUse, node+"="+value)
			}
			if wantPool(t, result, inUse, blamed...); result.Stale(pool(offered...)) || t.Failed() {
				t.Fatalf("seed %d, offered %v, stale %v", seed, offered, result.Stale(pool(offered...)))
			}
		}
	}
}

func TestEqualBadExportsAreOneFault(t *testing.T) {
	var nodes []string
	for _, name := range []string{"a", "b", "c", "d"} {
		nodes = append(nodes, name+"/test: @@file { '/f': mode => purple }")
	}
	c := newCollector(t, program{"site": "File <<| |>>"})
	faults := c.reload(offers(t, nodes...), false).Compiled.Faults
	if c.wantAtMost(2); len(faults) != 1 {
		t.Fatal(faults)
	}
	mentions(t, faults[0], "a (environment test), b", "d (environment test)", "purple")
}

func TestAFirstRunThatCanUseNoExportHoldsBackJoinedFiles(t *testing.T) {
	c := newCollector(t, program{"site": manyWays["site"] + " concat_file { '/pool': }"})
	isWithheld := func(plan *Plan) bool {
		return slices.ContainsFunc(plan.Schedule.Steps, func(step sched.Step) bool { return step.Withheld != "" })
	}
	for _, value := range []string{"fails", "refused"} {
		if plan := c.reload(pool("a="+value), false); !isWithheld(plan) || plan.Compiled.Incomplete != noneUsable {
			t.Errorf("%s: the pool would be emptied", value)
		}
	}
	if isWithheld(c.reload(pool("a=fails", "b=ok"), false)) || isWithheld(c.reload(pool("a=fails"), false)) {
		t.Error("the pool is held back although the node has collected")
	}
}

func TestAFragmentThatCannotBeJoinedHarmsOnlyItself(t *testing.T) {
	c := newCollector(t, program{"site": `concat_file { '/pool': format => json } M <<| |>>
		define m($v) {
			if $v == absent { concat_fragment { $title: target => '/pool', source => '/no/such/file' } }
			else { concat_fragment { $title: target => '/pool', content => $v } }
		}`})
	c.reload(pool(`m={"m":1}`), false)
	good := []string{`m={"m":1,"more":2}`, `z={"z":1}`}
	result := c.reload(pool(append(good, `a={"m":0}`, "b=text", "c=absent")...), false).Compiled
	wantPool(t, result, good, "a", "b", "c")
	if !errors.Is(result.Faults[2], providers.ErrUnreadable) {
		t.Errorf("nothing says that a source may yet come: %v", result.Faults[2])
	}
}

func TestTrialsRepeatNothingInTheLog(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	options := program{"site": "notice(twice) notice(twice) " + manyWays["site"]}.options(t)
	options.Log = zap.New(core)
	if _, err := newPlanner(t, Options{}).prepare(t.Context(), requestFor(t, options), pool("a=cycles", "b=ok")); err != nil {
		t.Fatal(err)
	}
	if got := logs.FilterMessageSnippet("twice").Len(); got != 2 {
		t.Errorf("logged %d times", got)
	}
}

type cancellingDraft struct {
	countingDraft
	cancel func()
}

func (d cancellingDraft) Compile(ctx context.Context, cluster graph.Cluster) (*origin.Compiled, error) {
	if *d.compiles == 4 {
		d.cancel()
	}
	return d.countingDraft.Compile(ctx, cluster)
}

func TestACancelledSearchGivesNoPlan(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request, compiles := manyWays.request(t), 0
	request.Draft = cancellingDraft{countingDraft{request.Draft, &compiles}, cancel}
	bad, _ := members(20, "cycles")
	plan, err := newPlanner(t, Options{}).prepare(ctx, request, pool(bad...))
	if !errors.Is(err, context.Canceled) || plan.Schedule != nil || compiles != 5 {
		t.Errorf("got %v after %d compiles", err, compiles)
	}
}

// A flakyDraft fails its first compile, as when a Ruby process dies.
type flakyDraft struct{ countingDraft }

func (d flakyDraft) Compile(ctx context.Context, cluster graph.Cluster) (*origin.Compiled, error) {
	compiled, err := d.countingDraft.Compile(ctx, cluster)
	if *d.compiles == 1 {
		err = errors.New("bad luck")
	}
	return compiled, err
}

func TestAPassingFailureIsBlamedOnNoExport(t *testing.T) {
	c := newCollector(t, manyWays)
	c.reload(pool("m=ok"), false)
	request := manyWays.request(t)
	request.Draft = flakyDraft{countingDraft{request.Draft, new(0)}}
	plan, err := c.planner.prepare(t.Context(), request, pool("a=ok", "m=ok"))
	check(t, err)
	wantPool(t, plan.Compiled, []string{"a=ok", "m=ok"})
}
