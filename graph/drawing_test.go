package graph

import "testing"

func TestAContainerHasTheWorstStateOfAllThatItHolds(t *testing.T) {
	index := catalogOf(t, "Class[Outer]", "Class[Inner] in=Class[Outer]", "My::Site[a] in=Class[Inner]",
		"File[/bad] in=My::Site[a]", "File[/good] in=My::Site[a]",
		"Class[Other] in=Class[Outer]", "File[/other] in=Class[Other]", "Class[Empty] in=Class[Outer]")
	dag, _ := dagOf(t, index)
	options := DrawOptions{Urgency: []string{"failed", "fine"}, States: map[*Resource]string{
		index.Find(Ref{"File", "/bad"}):   "failed",
		index.Find(Ref{"File", "/good"}):  "fine",
		index.Find(Ref{"File", "/other"}): "fine",
	}}
	want := map[string]string{
		"Class[Outer]": "failed", "Class[Inner]": "failed", "My::Site[a]": "failed", "Class[Other]": "fine", "Class[Empty]": "",
	}
	for _, options.ByClass = range []bool{false, true} {
		for _, node := range Draw(dag, options).Nodes {
			if node.Container && node.State != want[node.Ref.String()] {
				t.Errorf("by class %v: %s is %q, want %q", options.ByClass, node.Ref, node.State, want[node.Ref.String()])
			}
		}
	}
}
