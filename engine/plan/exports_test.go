package plan

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
)

type cluster struct {
	exports []*graph.Resource
	nodes   []graph.Node
	asked   [][]string
}

func (c *cluster) Exports(typeName string, environments []string) ([]*graph.Resource, error) {
	c.asked = append(c.asked, environments)
	return slices.DeleteFunc(slices.Clone(c.exports), func(r *graph.Resource) bool { return r.Ref.Type != typeName }), nil
}

func (c *cluster) Nodes([]string) ([]graph.Node, error) {
	if c.nodes == nil {
		return nil, errors.New("no view yet")
	}
	return c.nodes, nil
}

func (*cluster) Incomplete() error { return nil }

// offers gives what nodes export, each written as "name/environment: code".
func offers(t *testing.T, nodes ...string) *cluster {
	t.Helper()
	c := &cluster{}
	for _, node := range nodes {
		who, code, _ := strings.Cut(node, ": ")
		name, environment, _ := strings.Cut(who, "/")
		for _, export := range (program{"site": code}).compile(t, given{}).Catalog.Exports {
			export.Origin, export.Position = &graph.Origin{Node: name, Environment: environment}, graph.Position{}
			c.exports = append(c.exports, export)
		}
	}
	return c
}

func TestExportQueries(t *testing.T) {
	others := offers(t,
		"p1/production: @@notify { 'p1': tag => [web, x] }", "t1/test: @@notify { 't1': tag => web }",
		"old/: @@notify { 'old': }", "tagged/: @@notify { 'tagged': tag => env_test }", "me/production: @@notify { 'stale': }")
	for query, want := range map[string]string{
		``:                            "old own p1 t1 tagged",
		`tag == "env_${environment}"`: "old own p1",
		`tag == 'env_test'`:           "old t1 tagged",
		`tag == 'env_'`:               "",
		`tag != 'env_test'`:           "old own p1",
		`tag != 'x'`:                  "old own t1 tagged",
		`tag == web and catalog_environment == 'TEST'`:             "t1",
		`catalog_environment == 'production'`:                      "old own p1",
		`catalog_environment != 'production'`:                      "old t1 tagged",
		`catalog_environment == '*'`:                               "old own p1 t1 tagged",
		`catalog_certname != 'me' and catalog_certname != 'old'`:   "p1 t1 tagged",
		`catalog_certname == 'me' or catalog_environment == 'dev'`: "old own",
		`environment == 'production'`:                              "",
	} {
		result := program{"site": "@@notify { 'own': } Notify <<| " + query + " |>>"}.compile(t, given{cluster: others})
		var titles []string
		for _, r := range result.Catalog.Resources[3:] {
			titles = append(titles, r.Ref.Title)
		}
		if got := strings.Join(slices.Sorted(slices.Values(titles)), " "); got != want || !result.Collects {
			t.Errorf("<<| %s |>> collects %q, want %q", query, got, want)
		}
	}
}

func TestOnlyAnEnvironmentTestNarrowsWhatIsAskedFor(t *testing.T) {
	c := &cluster{}
	program{"site": `Notify <<| tag == a and (catalog_environment == b or catalog_environment == a) |>>
		Notify <<| tag == env_a |>> Notify <<| catalog_environment == a or title == b |>>`}.compile(t, given{cluster: c})
	if want := [][]string{{"a", "b"}, nil, nil}; !slices.EqualFunc(c.asked, want, slices.Equal) {
		t.Errorf("asked for %q", c.asked)
	}
}

const member = "define member(Integer $port = 80, $extra = []) { notify { \"m ${title}\": message => [$port, $extra] } }\n"

func TestCollectedResourcesTakeOverridesAndChains(t *testing.T) {
	result := program{"site": member + `notify { 'after': } Member <<| |>> { extra +> 'x' } ~> Notify['after']`}.
		compile(t, given{cluster: offers(t, "a/production: "+member+"@@member { 'a': port => 1, extra => [own] }")})
	wantResources(t, result, "Member", "Member[a] extra=['own', 'x'] notify=['Notify[after]'] port=1")
	wantResources(t, result, "Notify", "Notify[after]", "Notify[m a] message=[1, ['own', 'x']]")
	for _, r := range result.Catalog.Resources {
		if fromA := r.Origin != nil && r.Origin.Node == "a"; fromA != strings.HasSuffix(r.Ref.Title, " a") && r.Ref.Type != "Member" || r.Exported {
			t.Errorf("%s: origin %v, exported %v", r.Ref, r.Origin, r.Exported)
		}
	}
}

func TestEqualExportsAreOne(t *testing.T) {
	const host = "@@host { 'h': ip => '10.0.0.1' }"
	others := offers(t, "a/production: "+host, "b/test: "+host)
	for _, site := range []string{"Host <<| |>> Host <<| |>>", host + " Host <<| |>>", "Host <<| |>> define d() { " + host + " } d { 'd': }"} {
		result := program{"site": site}.compile(t, given{cluster: others})
		wantResources(t, result, "Host", "Host[h] ip='10.0.0.1'")
		if len(result.Faults) > 0 {
			t.Error(result.Faults)
		}
	}
}

func TestABadExportHarmsOnlyItself(t *testing.T) {
	const loose = "define member($port = 0, $nope = 0, $extra = []) {} "
	collector := program{"site": member + "Member <<| |>> notify { 'm taken': }"}
	good := offers(t, "a/production: "+loose+"@@member { 'a': port => 1 }", "b/test: "+loose+"@@member { 'b': port => 2 }")
	accepted := collector.compile(t, given{cluster: good}).Collected
	for code, cause := range map[string]string{
		"@@member { 'b': port => 'text' }":                                 "expects an Integer",
		"@@member { 'b': nope => 1 }":                                      "has no attribute 'nope'",
		"@@member { 'b': require => File['/absent'] }":                     "never declared",
		"@@member { 'b': extra => [Deferred('generate', ['/bin/true'])] }": "Deferred",
	} {
		bad := offers(t, "a/production: "+loose+"@@member { 'a': port => 3 }", "b/test: "+loose+code)
		cold := collector.compile(t, given{cluster: bad})
		wantResources(t, cold, "Notify", "Notify[m a] message=[3, []]", "Notify[m taken]")
		mentions(t, errors.Join(cold.Faults...), "Member[b], exported by b (environment test)", cause)

		warm := collector.compile(t, given{cluster: bad, accepted: accepted})
		warm = collector.compile(t, given{cluster: bad, accepted: warm.Collected})
		wantResources(t, warm, "Notify", "Notify[m a] message=[3, []]", "Notify[m b] message=[2, []]", "Notify[m taken]")
		if len(warm.Faults) != 1 || warm.Stale(bad) || !warm.Stale(good) {
			t.Errorf("%s: faults %v, stale %v and %v", code, warm.Faults, warm.Stale(bad), warm.Stale(good))
		}
	}
	inside := collector.compile(t, given{cluster: offers(t, "c/test: "+loose+"@@member { ['taken', 'fine']: }"), accepted: accepted})
	wantResources(t, inside, "Member", "Member[fine] extra=[] port=80")
	mentions(t, errors.Join(inside.Faults...), "Member[taken], exported by c", "is already declared")
}

func TestExportsThatClash(t *testing.T) {
	collector := program{"site": "Host <<| |>>"}
	a, b, c := "a/production: @@host { 'h': ip => '1' }", "b/test: @@host { 'h': ip => '2' }", "c/test: @@host { 'other': }"
	cold := collector.compile(t, given{cluster: offers(t, a, b, c)})
	wantResources(t, cold, "Host", "Host[other]")
	mentions(t, errors.Join(cold.Faults...), "a (environment production)", "b (environment test)", "clashes")

	for first, want := range map[string]string{a: "Host[h] ip='1'", b: "Host[h] ip='2'"} {
		accepted := collector.compile(t, given{cluster: offers(t, first)}).Collected
		warm := collector.compile(t, given{cluster: offers(t, a, b, c), accepted: accepted})
		wantResources(t, warm, "Host", want, "Host[other]")
		mentions(t, errors.Join(warm.Faults...), "a (environment production)", "b (environment test)")
	}
	for _, own := range []string{"host { 'own': name => 'h' }", "define d() { host { 'own': name => 'h' } } d { 'd': }"} {
		result := program{"site": "Host <<| |>> " + own}.compile(t, given{cluster: offers(t, a)})
		wantResources(t, result, "Host", "Host[own] name='h'")
		mentions(t, errors.Join(result.Faults...), "exported by a", "clashes with Host[own]")
	}
}

func TestOnlyAChangedAnswerIsStale(t *testing.T) {
	web := "a/production: @@host { 'a': tag => web }"
	result := program{"site": "Host <<| tag == web |>>"}.compile(t, given{cluster: offers(t, web)})
	if result.Stale(offers(t, web, "b/production: @@host { 'b': } @@notify { 'n': tag => web }")) {
		t.Error("exports that do not match make it stale")
	}
	if !result.Stale(offers(t)) || !result.Stale(offers(t, "a/production: @@host { 'a': tag => web, ip => '1' }")) {
		t.Error("a withdrawal or a change goes unnoticed")
	}
}

func TestNodes(t *testing.T) {
	c := &cluster{nodes: []graph.Node{
		{Name: "b", Environment: "production", Classes: []string{"role::web"}},
		{Name: "a", Environment: "test", Classes: []string{"role::web"}}, {Name: "c", Environment: "test"},
		{Name: "me", Environment: "test", Classes: []string{"role::web"}},
	}}
	p := program{"site": `notify { 'n': message => [taut::nodes(), taut::nodes(class => 'Role::Web'), taut::nodes(class => 'role::web', environment => test)] }`}
	result := p.compile(t, given{cluster: c})
	wantResources(t, result, "Notify", "Notify[n] message=[['a', 'b', 'c', 'me'], ['a', 'b'], ['a']]")
	if !result.Collects || result.Stale(c) || !result.Stale(&cluster{nodes: c.nodes[1:]}) || result.Stale(&cluster{}) {
		t.Error("staleness does not follow the list of nodes")
	}
	blind, err := p.try(t, given{cluster: &cluster{}})
	mentions(t, err, "no view yet")
	if !blind.Stale(c) {
		t.Error("a first view does not make the failed compile stale")
	}
	alone := program{"site": "class web {} notify { 'n': message => taut::nodes(class => web) } include web"}
	wantResources(t, alone.compile(t, given{}), "Notify", "Notify[n] message=['me']")
	program{"site": "class web {} if taut::nodes(class => web).empty { include web }"}.fails(t, "depends on what this call returns")
	program{"site": "taut::nodes(role => web)"}.fails(t, "not by 'role'")
	program{"site": "puppetdb_query('nodes {}')"}.fails(t, "puppetdb_query", "taut::nodes")
}

func TestBrokenCodeHereNeverEmptiesAPool(t *testing.T) {
	others := offers(t, "a/production: "+member+"@@member { 'a': }")
	accepted := program{"site": member + "Member <<| |>>"}.compile(t, given{cluster: others}).Collected
	_, err := program{"site": "define member() { fial('typo') } Member <<| |>>"}.try(t, given{cluster: others, accepted: accepted})
	mentions(t, err, "Member[a], exported by a", "unknown function 'fial'")
}

func TestAnEstablishedExportOutlastsANewcomerThatClashesInsideIt(t *testing.T) {
	const slot = "define slot($n) { notify { $n: message => $title } } "
	collector, old := program{"site": slot + "Slot <<| |>>"}, "z/production: "+slot+"@@slot { 'z': n => one }"
	accepted := collector.compile(t, given{cluster: offers(t, old)}).Collected
	result := collector.compile(t, given{cluster: offers(t, "a/test: "+slot+"@@slot { 'a': n => one }", old), accepted: accepted})
	wantResources(t, result, "Notify", "Notify[one] message='z'")
	mentions(t, errors.Join(result.Faults...), "Slot[a], exported by a")
}

func TestAnExportThatNeedsAWithdrawnOneHarmsOnlyItself(t *testing.T) {
	collector, needy := program{"site": "Host <<| |>>"}, "a/test: @@host { 'a': require => Host['b']; 'c': }"
	accepted := collector.compile(t, given{cluster: offers(t, needy, "b/test: @@host { 'b': }")}).Collected
	result := collector.compile(t, given{cluster: offers(t, needy), accepted: accepted})
	wantResources(t, result, "Host", "Host[c]")
	mentions(t, errors.Join(result.Faults...), "Host[b], which is no longer collected")
}

// A confinedCluster may read only production, and answers with more than it was asked for.
type confinedCluster struct {
	cluster
	readable []graph.Node
}

func (c *confinedCluster) Nodes(environments []string) ([]graph.Node, error) {
	if environments == nil {
		return c.cluster.Nodes(nil)
	}
	if !slices.Equal(environments, []string{"production"}) {
		return nil, errors.New("denied")
	}
	return c.readable, nil
}

func TestNodesAsksOnlyForTheEnvironmentThatItNames(t *testing.T) {
	c := &confinedCluster{readable: []graph.Node{{Name: "a", Environment: "production"}, {Name: "b", Environment: "test"}}}
	result := program{"site": "notify { 'n': message => taut::nodes(environment => 'Production') }"}.compile(t, given{cluster: c})
	wantResources(t, result, "Notify", "Notify[n] message=['a', 'me']")
	if result.Stale(c) || !result.Stale(&confinedCluster{}) {
		t.Error("staleness does not follow the narrowed list")
	}
	for _, call := range []string{"taut::nodes()", "taut::nodes(environment => '*')"} {
		_, err := program{"site": call}.try(t, given{cluster: c})
		mentions(t, err, "no view yet")
	}
}

func TestTheCaseOfAnExportsTagDoesNotMatter(t *testing.T) {
	for _, tag := range []string{"imp", "IMP", "Imp"} {
		others := offers(t, "a/production: @@notify { 'n': }")
		others.exports[0].Tags = []string{"notify", tag}
		for query, want := range map[string]int{"== imp": 1, "== 'IMP'": 1, "!= imp": 0, "!= 'IMP'": 0, "!= other": 1} {
			result := program{"site": "Notify <<| tag " + query + " |>>"}.compile(t, given{cluster: others})
			if got := len(result.Collected); got != want {
				t.Errorf("tag %s collects %d exports tagged %s, want %d", query, got, tag, want)
			}
		}
	}
}

func TestEqualExportsHaveTheTagsOfAll(t *testing.T) {
	const own = "@@notify { 'n': tag => t0 }"
	others := offers(t, "a/production: @@notify { 'n': tag => t1 }", "b/test: @@notify { 'n': }", "c/test: @@notify { 'n': tag => [t1, t2] }")
	for site, tags := range map[string]string{
		"Notify <<| |>>": "'t1'",
		"Notify <<| catalog_certname == a |>> define d() { Notify <<| |>> } d { 'd': }": "'t1'",
		"Notify <<| |>> " + own:                                "'t0'",
		"Notify <<| |>> define d() { " + own + " } d { 'd': }": "'t0'",
	} {
		for _, tag := range []string{"t1", "t2"} {
			result := program{"site": site + " Notify <| tag == " + tag + " |> { message => 2 }"}.compile(t, given{cluster: others})
			wantResources(t, result, "Notify", "Notify[n] message=2 tag="+tags)
			for _, export := range result.Catalog.Exports {
				if slices.Contains(export.Tags, tag) {
					t.Errorf("%s: publishes another node's tag: %v", site, export.Tags)
				}
			}
		}
	}
}
