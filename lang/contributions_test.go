package lang

import (
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

const plan = "define plan($dirs = [], $keep = 1) { notify { $title: message => $dirs } }\n"

func TestContributionsFromAnyDepthReachTheBody(t *testing.T) {
	for _, order := range []string{"backup, web, mail", "mail, web, backup"} {
		wantResources(t, program{
			"site":   plan + "include " + order,
			"backup": `class backup { @plan { 'host': dirs => ['/own'] } }`,
			"web":    "class web {\n Plan <| title == 'host' |> { dirs +> ['/www'] }\n Plan <| |> { dirs +> '/log' } }",
			"mail": `class mail { mail::outer { ['b', 'a']: } }
				define mail::outer() { mail::inner { $title: } }
				define mail::inner() { Plan <| |> { dirs +> ["/mail/${title}"] } }`,
		}.compile(t, Request{}), "Notify", "Notify[host] message=['/own', '/www', '/log', '/mail/a', '/mail/b']")
	}
}

func TestASetValueComesBeforeContributionsWheneverItArrives(t *testing.T) {
	wantResources(t, program{"site": plan + `
		plan { 'p': dirs => ['declared'] }
		Plan <| |> { dirs +> ['added'] }
		define late() { Plan <| |> { dirs => ['set'] } }
		late { 'x': }`,
	}.compile(t, Request{}), "Notify", "Notify[p] message=['set', 'added']")
}

func TestABodyThatFailsWithoutALateContributionIsTriedAgain(t *testing.T) {
	wantResources(t, program{"site": `
		define plan(Array[String, 1] $dirs) { notify { $title: message => $dirs } }
		define late() { Plan <| |> { dirs +> ['/x'] } }
		plan { 'p': }
		late { 'x': }`,
	}.compile(t, Request{}), "Notify", "Notify[p] message=['/x']")
}

func TestContributionsCascade(t *testing.T) {
	wantResources(t, program{"site": plan + `
		define relay($dirs) { Plan <| |> { dirs +> $dirs } }
		define late() { Relay <| |> { dirs +> ['late'] } }
		plan { 'p': dirs => ['own'] }
		relay { 'r': dirs => ['relayed'] }
		late { 'x': }`,
	}.compile(t, Request{}), "Notify", "Notify[p] message=['own', 'relayed', 'late']")
}

func TestContributionsThatNeverSettleShowTheLoop(t *testing.T) {
	program{"site": `define grow($items) {
		Grow <| |> { items +> $items } }
		grow { 'g': items => [1] }`,
	}.fails(t, "have not settled after 10 passes", "Grow[g] gets 'items' at", "site.pp:2:16, in Grow[g]")
}

func TestOtherTypesKeepPuppetsOrder(t *testing.T) {
	wantResources(t, program{"site": `
		class z { User <| |> { groups +> z } }
		class a { User <| |> { groups +> a } }
		user { 'u': groups => own }
		include z, a`,
	}.compile(t, Request{}), "User", "User[u] groups=['own', 'z', 'a']")
}

func TestCollectorsThatDisagree(t *testing.T) {
	code := "file { '/f': mode => '0600' }\nFile <| |> { mode => '0640' }\nFile <| |> { mode => '0644' }"
	program{"site": code}.fails(t, "'0640' at", "site.pp:2:14", "'0644' at", "site.pp:3:14", "--conflicts=last-wins")
	wantResources(t, program{"site": strings.ReplaceAll(code, "0640", "0644")}.compile(t, Request{}), "File", "File[/f] mode='0644'")

	core, logs := observer.New(zap.WarnLevel)
	options := program{"site": code}.options(t)
	options.Conflicts, options.Log = "last-wins", zap.New(core)
	result, err := NewCompiler(options).Compile(t.Context(), Request{})
	if err != nil {
		t.Fatal(err)
	}
	wantResources(t, result, "File", "File[/f] mode='0644'")
	if logs.FilterMessageSnippet("two collectors disagree").Len() != 1 {
		t.Errorf("want one warning, got %v", logs.All())
	}
}

func TestMessagesComeOnceHoweverManyPassesRun(t *testing.T) {
	core, logs := observer.New(zap.InfoLevel)
	options := program{"site": plan + `notice('hello')
		define late() { Plan <| |> { dirs +> ['/x'] } }
		plan { 'p': } late { 'x': }`}.options(t)
	options.Log = zap.New(core)
	if _, err := NewCompiler(options).Compile(t.Context(), Request{}); err != nil || logs.Len() != 1 {
		t.Errorf("got %v and %v", err, logs.All())
	}
}
