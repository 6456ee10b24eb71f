package graph

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestValuesSurviveJSON(t *testing.T) {
	for text, want := range map[string]Value{
		`null`:                   nil,
		`"a\"\\\n\u0001\u007fé"`: String("a\"\\\n\x01\x7fé"),
		`[1,1.0,1e+20,true]`:     Array{Int(1), Float(1), Float(1e20), Bool(true)},
		`{"b":1,"a":null}`:       Hash{{String("b"), Int(1)}, {String("a"), nil}},

		`{"__ptype":"Hash","__pvalue":[1,"a"]}`:                  Hash{{Int(1), String("a")}},
		`{"__ptype":"Hash","__pvalue":["__ptype","Sensitive"]}`:  Hash{{String("__ptype"), String("Sensitive")}},
		`{"__ptype":"Binary","__pvalue":"/w=="}`:                 Binary{0xff},
		`{"__ptype":"Sensitive","__pvalue":"x"}`:                 Sensitive{String("x")},
		`{"__ptype":"Deferred","name":"join","arguments":[[1]]}`: Deferred{"join", Array{Array{Int(1)}}},
		`{"__ptype":"Regexp","__pvalue":"a+"}`:                   Rich{"Regexp", Hash{{String("__pvalue"), String("a+")}}},
	} {
		if got, err := ParseValue([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %#v, %v", text, got, err)
		}
		if got := string(AppendValue(nil, want)); got != text {
			t.Errorf("%s is written as %s", text, got)
		}
	}
}

func TestSensitiveValuesAreNotPrinted(t *testing.T) {
	v := Hash{{String("password"), Sensitive{String("hunter2")}}}
	if shown := fmt.Sprintf("%v %+v %#v %s", v, v, v, Describe(v)); strings.Contains(shown, "hunter2") {
		t.Fatal(shown)
	}
}

const sampleCatalog = `{"name": "web01", "version": 7, "environment": "production", "classes": ["web"],
"resources": [
  {"type": "Class", "title": "Web", "kind": "class"},
  {"type": "File", "title": "key", "tags": ["file"], "file": "site.pp", "line": 3,
   "parameters": {"path": "/etc/key", "content": "hunter2", "mode": null}, "sensitive_parameters": ["content"]}],
"edges": [{"source": "Class[Web]", "target": "File[key]"}]}`

func TestCatalogSurvivesJSON(t *testing.T) {
	catalog, err := ReadCatalog(strings.NewReader("\ufeff" + strings.ReplaceAll(sampleCatalog, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	want := Params{{"path", String("/etc/key")}, {"content", Sensitive{String("hunter2")}}}
	if file := catalog.Resources[1]; !reflect.DeepEqual(file.Params, want) || file.Describe() != "File[key] at site.pp:3" {
		t.Fatalf("read %+v", file)
	}
	var written bytes.Buffer
	if err := WriteCatalog(&written, catalog); err != nil {
		t.Fatal(err)
	}
	if again, err := ReadCatalog(&written); err != nil || !reflect.DeepEqual(again, catalog) {
		t.Fatalf("read back as %+v, %v", again, err)
	}
}

func TestBadCatalogsAreRefused(t *testing.T) {
	for end := range len(sampleCatalog) {
		if _, err := ReadCatalog(strings.NewReader(sampleCatalog[:end])); err == nil {
			t.Fatalf("the first %d bytes were taken for a catalog", end)
		}
	}
	for text, want := range map[string]string{
		sampleCatalog + "{}":                                               "text follows",
		`{"catalog_format": 3, "resources": []}`:                           "newer",
		`{"resources": [{"type": "File"}]}`:                                `resource 1 of the catalog: a resource needs`,
		`{"resources": [], "edges": [{}]}`:                                 "edge 1",
		strings.Repeat("[", 1_000_000):                                     "limit of 1000 levels",
		`{"resources": [{"__ptype": "Hash"}]}`:                             "in pairs",
		`{"resources": [{"type": "File", "title": "a", "parameters": 1}]}`: `File[a]: "parameters"`,
	} {
		if _, err := ReadCatalog(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

// catalogOf takes lines such as "File[a] require=File[b] in=Class[C]".
func catalogOf(t *testing.T, lines ...string) *Index {
	t.Helper()
	catalog := &Catalog{}
	for _, line := range lines {
		words := strings.Split(line, " ")
		ref, _ := ParseRef(words[0])
		r := &Resource{Ref: ref}
		for _, word := range words[1:] {
			name, value, _ := strings.Cut(word, "=")
			if container, _ := ParseRef(value); name == "in" {
				catalog.Edges = append(catalog.Edges, Containment{container, ref})
			} else {
				r.Params = append(r.Params, Param{name, String(value)})
			}
		}
		catalog.Resources = append(catalog.Resources, r)
	}
	index, err := NewIndex(catalog)
	if err != nil {
		t.Fatal(err)
	}
	return index
}

func dagOf(t *testing.T, index *Index, automatic ...Dependency) (*DAG, string) {
	t.Helper()
	dag, err := NewDAG(index, automatic)
	if err != nil {
		t.Fatal(err)
	}
	var titles []string
	for _, v := range dag.Vertices {
		if v.Role == Leaf {
			titles = append(titles, v.Resource.Ref.Title)
		}
	}
	return dag, strings.Join(titles, " ")
}

func TestOrderFollowsEdgesThenTheManifest(t *testing.T) {
	_, order := dagOf(t, catalogOf(t,
		"Exec[by-path] require=File[/etc/conf/]", "Exec[by-alias] subscribe=Service[nick]", "Exec[free]",
		"Class[Late] require=Class[early]", "Exec[late] in=Class[Late]", "Class[Early]", "Exec[early] in=Class[Early]",
		"File[conf] path=/etc/conf", "Service[web] alias=nick"))
	if want := "free early late conf by-path web by-alias"; order != want {
		t.Fatalf("the order is %q, want %q", order, want)
	}
}

func TestAnExplicitEdgeOverrulesAnAutomaticOne(t *testing.T) {
	index := catalogOf(t, "File[/a] require=File[/a/b]", "File[/a/b]")
	parent, child := index.Catalog.Resources[0], index.Catalog.Resources[1]
	if _, order := dagOf(t, index, Dependency{Before: parent, After: child}); order != "/a/b /a" {
		t.Fatalf("the order is %q", order)
	}
}

func TestAMergedResourceGoesAheadOfAContainerThatWaitsForItAutomatically(t *testing.T) {
	index := catalogOf(t, "Exec[after] require=Class[Outer]",
		"Class[Outer] require=Class[User] subscribe=Exec[mount]", "Class[B] in=Class[Outer] require=Exec[repo]", "Class[A]", "Class[User]",
		"File[/d] in=Class[A] in=Class[B]", "File[/d/x] in=Class[User]", "Exec[mount]", "Exec[repo]")
	folder, leaf := index.Find(Ref{"File", "/d"}), index.Find(Ref{"File", "/d/x"})
	dag, order := dagOf(t, index, Dependency{Before: folder, After: leaf})
	if want := "mount repo /d /d/x after"; order != want {
		t.Errorf("the order is %q, want %q", order, want)
	}
	refreshes := map[string]bool{}
	for _, edge := range dag.Vertices[slices.IndexFunc(dag.Vertices, func(v Vertex) bool { return v.Resource == folder })].In {
		refreshes[dag.Vertices[edge.Vertex].Resource.Ref.String()] = edge.Refresh
	}
	if want := map[string]bool{"Class[A]": true, "Exec[mount]": true, "Exec[repo]": false}; !reflect.DeepEqual(refreshes, want) {
		t.Errorf("the edges to the merged resource are %v, want %v", refreshes, want)
	}

	for _, declaration := range []string{"File[/d] in=Class[B]", "File[/d] in=Class[A] in=Class[B] require=Class[User]"} {
		index = catalogOf(t, "Class[A]", "Class[B] require=Class[User]", "Class[User]", declaration, "File[/d/x] in=Class[User]")
		_, err := NewDAG(index, []Dependency{{Before: index.Find(folder.Ref), After: index.Find(leaf.Ref)}})
		if _, isCycle := errors.AsType[*CycleError](err); !isCycle {
			t.Errorf("%s: got %v, want a cycle", declaration, err)
		}
	}
}

func TestACycleNamesOnlyItsLoop(t *testing.T) {
	_, err := NewDAG(catalogOf(t, "Exec[behind] require=Exec[b]", "Exec[a] before=Class[C]", "Class[C]", "Exec[b] in=Class[C] notify=Exec[a]"), nil)
	cycle, ok := errors.AsType[*CycleError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	var loop []string
	for _, r := range cycle.Loop {
		loop = append(loop, r.Ref.String())
	}
	if want := []string{"Exec[a]", "Class[C]", "Exec[b]"}; !slices.Equal(loop, want) {
		t.Fatalf("the loop is %v, want %v", loop, want)
	}
}

func TestDrawingByClassFoldsResources(t *testing.T) {
	index := catalogOf(t, "Class[A]", "Class[B]", "My::Site[s] in=Class[A]", "File[/f] in=My::Site[s] notify=Service[w]",
		"File[/g] in=Class[A] before=File[/f]", "Service[w] in=Class[B]")
	dag, _ := dagOf(t, index)
	states := map[*Resource]string{index.Find(Ref{"File", "/f"}): "failed", index.Find(Ref{"File", "/g"}): "fine"}
	got := Draw(dag, DrawOptions{ByClass: true, States: states, Urgency: []string{"failed", "fine"}})
	want := Drawing{
		Nodes: []DrawnNode{
			{ID: "n0", Ref: Ref{"Class", "A"}, Container: true, Resources: 2, State: "failed"},
			{ID: "n1", Ref: Ref{"Class", "B"}, Container: true, Resources: 1},
		},
		Edges: []DrawnEdge{{"n0", "n1", EdgeNotifies}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v", got)
	}
}

func TestTitlesStayTextInDrawings(t *testing.T) {
	dag, _ := dagOf(t, catalogOf(t, "Exec[\"];<b>\\N&lt;\n`x`]"))
	drawing := Draw(dag, DrawOptions{})
	if got, want := drawing.DOT(), `n0 [label="Exec[\"];<b>\\N&amp;lt;\\x0a`+"`x`"+`]", shape=box];`; !strings.Contains(got, want) {
		t.Errorf("DOT is %s", got)
	}
	if got, want := drawing.Mermaid(), `n0["Exec[#34;]#59;#60;b#62;#92;N#38;lt#59;#92;x0a#96;x#96;]"]`; !strings.Contains(got, want) {
		t.Errorf("Mermaid is %s", got)
	}
}
