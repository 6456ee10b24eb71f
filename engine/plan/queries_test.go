package plan

import (
	"slices"
	"strings"
	"testing"
)

// integration/puppetdb holds these rules against Puppet and a real PuppetDB.
func TestOthersExportsAreComparedAsPuppetDBDoes(t *testing.T) {
	const item = "define item($v = undef) {} "
	exports := func(who string) string {
		return item + strings.ReplaceAll(`@@item {
			'WHO-lower': v => 'text', tag => 'Pool'; 'WHO-upper': v => 'Text'; 'WHO-list': v => ['text', 'other'];
			'WHO-float': v => 1.0; 'WHO-none': ; }`, "WHO", who)
	}
	others := offers(t, "other/production: "+exports("x"))
	for query, want := range map[string]string{
		`v == 'text'`: "own-list own-lower own-upper x-lower",
		`v != 'text'`: "own-float own-list own-none x-float x-list x-none x-upper",
		`title == 'X-lower' or title == 'OWN-lower'`: "own-lower",
		`tag == 'POOL'`: "own-lower x-lower",
		`v == $list`:    "x-list",
		`v == 1`:        "own-float",
		`v == undef`:    "own-none",
	} {
		code := exports("own") + " $list = ['text', 'other'] Item <<| " + query + " |>>"
		var titles []string
		for _, r := range (program{"site": code}).compile(t, given{cluster: others}).Catalog.Resources {
			if r.Ref.Type == "Item" {
				titles = append(titles, r.Ref.Title)
			}
		}
		if got := strings.Join(slices.Sorted(slices.Values(titles)), " "); got != want {
			t.Errorf("<<| %s |>> collects %q, want %q", query, got, want)
		}
	}
}
