package graph

import (
	"slices"
	"strings"
	"testing"
)

func TestTagsStandInForInclusions(t *testing.T) {
	class := func(name, tags string) *Resource {
		return &Resource{Ref: NewRef("Class", name), Tags: strings.Fields("class " + tags)}
	}
	// As Puppet tags them when role::web includes web and tools, web includes base, and profile::web stands alone.
	index, err := NewIndex(&Catalog{Resources: []*Resource{
		class("role::web", "role::web role web"),
		class("web", "web role::web role"),
		class("base", "base web role::web role"),
		class("tools", "tools role::web role web"),
		class("profile::web", "profile::web profile web"),
	}})
	if err != nil {
		t.Fatal(err)
	}
	for root, want := range map[string]string{"role::web": "Base Role::Web Tools Web", "web": "Base Web", "base": "Base"} {
		var got []string
		for brought := range index.BroughtBy(index.Find(NewRef("Class", root))) {
			got = append(got, brought.Ref.Title)
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s brings %v, want %s", root, got, want)
		}
	}
}
