package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/engine/origin"
	"github.com/tautcm/taut/graph"
)

// pool gives one M for each "node=value", titled as its node, in the order of a Cluster.
func pool(members ...string) *cluster {
	c := &cluster{}
	for _, member := range slices.Sorted(slices.Values(members)) {
		node, v, _ := strings.Cut(member, "=")
		c.exports = append(c.exports, &graph.Resource{
			Ref: graph.Ref{Type: "M", Title: node}, Params: graph.Params{{Name: "v", Value: graph.String(v)}},
			Origin: &graph.Origin{Node: node, Environment: "production"},
		})
	}
	return c
}

func wantPool(t *testing.T, result *origin.Compiled, members []string, blamed ...string) {
	t.Helper()
	var inUse, atFault []string
	for _, export := range result.Collected {
		inUse = append(inUse, export.Ref.Title+"="+export.Params.Texts("v")[0])
	}
	for _, fault := range result.Faults {
		title, _, _ := strings.Cut(strings.TrimPrefix(fault.Error(), "M["), "]")
		atFault = append(atFault, title)
	}
	same := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	if !same(inUse, members) || !same(atFault, blamed) {
		t.Errorf("in use: %.500s\nwant:   %.500s\nfaults: %.1500v", fmt.Sprint(inUse), fmt.Sprint(members), errors.Join(result.Faults...))
	}
}

// In each of these, an M with the value bad breaks one with ok, or this node's code. One with idle does nothing.
var interference = map[string]struct{ body, site string }{
	"class":      {"if $v == bad or $title == m { class { 'k': p => $v } }", "class k($p) {}"},
	"collectors": {"File <| title == '/f' |> { content => $v }", "file { '/f': }"},
	"ensure":     {"unless defined(Notify['n']) and Notify['n']['message'] == $v { notify { 'n': message => $v } }", ""},
	"alias":      {"if $v == bad or $title == m { notify { $title: alias => shared } }", ""},
	"late collector": {
		"if $v == bad { File <| |> { content => $v } }",
		"file { '/f': } define inner() { File <| |> { content => ok } } define outer() { inner { 'i': } } outer { 'o': }",
	},
	"defined": {
		"if $v == bad { include k }",
		"class k {} define inner() { if defined(Class['k']) { fail('no k') } } define outer() { inner { 'i': } } outer { 'o': }",
	},
	"contribution": {"Sum <| |> { all +> [$v] }", "define sum(Array[Enum[ok]] $all = []) {} sum { 's': }"},
	"realize":      {"if $v == bad { realize(Broken['b']) }", "define broken() { fail('broken') } @broken { 'b': }"},
	"override":     {"if $v == bad { File <| |> { require +> File['/absent'] } }", "file { '/f': }"},
	"chain":        {"if $v == bad { @notify { $title: tag => t, nope => 1 } }", "Notify <| tag == t |> -> File['/absent']"},
	"tagged":       {"notify { $title: tag => $v }", "Notify <| tag == bad |> { message => 1 } Notify <| |> { message => 2 }"},
}

func poolCollector(body, site string) program {
	return program{"site": "define m($v) { if $v != idle { " + body + " } } M <<| |>> " + site}
}

func TestOnlyTheNewcomerAtFaultIsBlamed(t *testing.T) {
	for name, code := range interference {
		for _, culprit := range []string{"a", "z"} {
			t.Run(name+"/"+culprit, func(t *testing.T) {
				collector := poolCollector(code.body, code.site)
				accepted := collector.compile(t, given{cluster: pool("m=ok")}).Collected
				offered := pool("m=ok", culprit+"=bad", "b=ok", "y=ok")
				for range 2 {
					result := collector.compile(t, given{cluster: offered, accepted: accepted})
					wantPool(t, result, []string{"m=ok", "b=ok", "y=ok"}, culprit)
					if accepted = result.Collected; result.Stale(offered) || !result.Stale(pool("m=ok", "b=ok", "y=ok")) {
						t.Error("staleness does not follow the export that is left out")
					}
				}

				accepted = collector.compile(t, given{cluster: pool("m=ok", culprit+"=idle")}).Collected
				changed := collector.compile(t, given{cluster: offered, accepted: accepted})
				wantPool(t, changed, []string{"m=ok", "b=ok", "y=ok", culprit + "=idle"}, culprit)
			})
		}
	}
}

const includeOrDeclare = "if $v == bad { include k } elsif $title == m { class { 'k': p => $v } }"

func TestANewcomerThatIncludesAClassTooEarlyIsBlamed(t *testing.T) {
	collector := poolCollector(includeOrDeclare, "class k($p = 0) {}")
	accepted := collector.compile(t, given{cluster: pool("m=ok")}).Collected
	result := collector.compile(t, given{cluster: pool("a=bad", "m=ok", "z=bad"), accepted: accepted})
	wantPool(t, result, []string{"m=ok", "z=bad"}, "a")
	mentions(t, errors.Join(result.Faults...), "it breaks M[m]", "Class[K]")
}

func TestNewcomersDoNotHideBrokenCodeHere(t *testing.T) {
	accepted := poolCollector("notify { $title: }", "").compile(t, given{cluster: pool("m=ok")}).Collected
	for _, offered := range []*cluster{pool("a=ok", "m=ok"), pool("a=ok", "m=changed"), pool("a=idle", "m=ok")} {
		_, err := poolCollector("fial()", "").try(t, given{cluster: offered, accepted: accepted})
		mentions(t, err, "M[m]", "unknown function 'fial'")
	}
}

func TestCodeThatBreaksOnEveryExportIsNotBlamedOnThem(t *testing.T) {
	others := offers(t, "a/test: @@host { 'a': tag => pool }", "b/test: @@host { 'b': tag => pool }", "c/test: @@notify { 'c': }")
	const sound = "Notify <<| |>> "
	for _, accepted := range [][]*graph.Resource{nil, program{"site": sound}.compile(t, given{cluster: others}).Collected} {
		_, err := program{"site": sound + "Host <<| tag == pool |>> { ip => '1' } Host <<| |>> { ip => '2' }"}.
			try(t, given{cluster: others, accepted: accepted})
		mentions(t, err, "two collectors disagree")
	}
}

func TestAHeldValueIsTakenOnlyByTheQueriesThatMatchIt(t *testing.T) {
	collector := program{"site": "Host <<| tag == one |>> { ip => '1' } Host <<| tag == two |>> { ip => '2' }"}
	accepted := collector.compile(t, given{cluster: offers(t, "a/test: @@host { 'a': tag => one }")}).Collected
	others := offers(t, "a/test: @@host { 'a': tag => [one, two] }", "b/test: @@host { 'b': tag => one }")
	result := collector.compile(t, given{cluster: others, accepted: accepted})
	wantResources(t, result, "Host", "Host[a] ip='1' tag='one'", "Host[b] ip='1' tag='one'")
	mentions(t, errors.Join(result.Faults...), "exported by a", "two collectors disagree")
}

func TestAFileThatFailsToLoadFailsEveryTrial(t *testing.T) {
	collector := poolCollector("notify { $title: }", "define late() { include twice } late { 'l': }")
	collector["twice"] = "class twice {} class twice {}"
	_, err := collector.try(t, given{cluster: pool("a=ok")})
	mentions(t, err, "twice is already defined")
}

func TestANewcomerMayTakeWhatAnotherGivesUp(t *testing.T) {
	collector := poolCollector("if $v == bad { include k } else { notify { $v: } }", interference["defined"].site)
	accepted := collector.compile(t, given{cluster: pool("z=one")}).Collected
	result := collector.compile(t, given{cluster: pool("a=one", "b=bad", "z=two"), accepted: accepted})
	wantPool(t, result, []string{"a=one", "z=two"}, "b")
}

func TestANewcomerThatThisNodeNeedsComesInBesideABadOne(t *testing.T) {
	for _, name := range []string{"class", "collectors"} {
		code := interference[name]
		accepted := poolCollector(code.body, code.site).compile(t, given{cluster: pool("m=ok")}).Collected
		result := poolCollector(code.body, code.site+" notify { 'own': require => M['b'] }").
			compile(t, given{cluster: pool("a=bad", "b=ok", "m=ok"), accepted: accepted})
		wantPool(t, result, []string{"b=ok", "m=ok"}, "a")
	}
}

func TestAChangeOfTagsCanBeAtFault(t *testing.T) {
	collector := program{"site": "Host <<| |>> { ip => '1' } Host <| tag == other |> { ip => '2' }"}
	accepted := collector.compile(t, given{cluster: offers(t, "a/test: @@host { 'h': }")}).Collected
	result := collector.compile(t, given{cluster: offers(t, "a/test: @@host { 'h': tag => other }"), accepted: accepted})
	wantResources(t, result, "Host", "Host[h] ip='1'")
	mentions(t, errors.Join(result.Faults...), "exported by a", "two collectors disagree")
}

func TestPassesAreBoundedForAThousandNewcomers(t *testing.T) {
	for _, test := range []struct {
		name, body, site     string
		badEvery, mostPasses int
	}{
		{"class", interference["class"].body, interference["class"].site, 2, 50},
		{"include", includeOrDeclare, "class k($p = 0) {}", 2, 50},
		{"collectors", interference["collectors"].body, interference["collectors"].site, 2, 50},
		{"ensure", interference["ensure"].body, interference["ensure"].site, 2, 50},
		{"one untraced", interference["defined"].body, interference["defined"].site, 1000, 30},
		{"ten untraced", interference["defined"].body, interference["defined"].site, 100, 200},
	} {
		t.Run(test.name, func(t *testing.T) {
			good, offered := []string{"m=ok"}, []string{"m=ok"}
			var bad []string
			for i := range 1000 {
				if node := fmt.Sprintf("a%03d", i); i%test.badEvery == 0 {
					bad, offered = append(bad, node), append(offered, node+"=bad")
				} else {
					good, offered = append(good, node+"=ok"), append(offered, node+"=ok")
				}
			}
			collector, c := poolCollector(test.body, test.site), pool(offered...)
			accepted := collector.compile(t, given{cluster: pool("m=ok")}).Collected
			wantPool(t, collector.compile(t, given{cluster: c, accepted: accepted}), good, bad...)
			if t.Logf("%d passes", len(c.asked)); len(c.asked) > test.mostPasses {
				t.Errorf("want at most %d", test.mostPasses)
			}
		})
	}
}

func TestNewcomersThatCannotAllBeTriedAreHeld(t *testing.T) {
	collector, offered := poolCollector(interference["defined"].body, interference["defined"].site), []string{"m=ok"}
	var bad []string
	for i := range 1000 {
		bad, offered = append(bad, fmt.Sprintf("a%03d", i)), append(offered, fmt.Sprintf("a%03d=bad", i))
	}
	c := pool(offered...)
	result := collector.compile(t, given{cluster: c, accepted: collector.compile(t, given{cluster: pool("m=ok")}).Collected})
	wantPool(t, result, []string{"m=ok"}, bad...)
	mentions(t, result.Faults[0], "too many")
	if len(c.asked) > 210 {
		t.Errorf("%d passes", len(c.asked))
	}
}
