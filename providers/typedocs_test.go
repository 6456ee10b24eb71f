package providers

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
)

var update = flag.Bool("update", false, "write docs/types from the schemas")

const regenerate = "go test ./providers -run TestTypeDocs -update"

func typePages() map[string]string {
	const notice = "<!-- Generated from graph/builtin*.go by `" + regenerate + "`. -->\n"
	cell := strings.NewReplacer("|", `\|`).Replace
	var index strings.Builder
	index.WriteString(notice + "# Resource types\n\nThese types need neither Ruby nor a module. Every other type is " +
		"[synced through Puppet](../fallback.md).\n\n| Type | Manages |\n|---|---|\n")
	pages, schemas := map[string]string{}, graph.Builtins()
	slices.SortFunc(schemas, func(a, b *graph.Schema) int { return strings.Compare(a.Name, b.Name) })
	for _, schema := range schemas {
		fmt.Fprintf(&index, "| [%s](%[1]s.md) | %s |\n", schema.Name, cell(schema.Doc))
		var page strings.Builder
		fmt.Fprintf(&page, "%s# %s\n\n%s\n\n", notice, schema.Name, schema.Doc)
		if schema.Module != "" {
			fmt.Fprintf(&page, "**Module:** `%s`. taut stands in for [the releases that it knows](../builtins.md#resource-types), "+
				"and needs no module.\n\n", schema.Module)
		}
		if schema.Watches != "" {
			fmt.Fprintf(&page, "**Watches:** %s\n\n", schema.Watches)
		}
		page.WriteString("| Attribute | Meaning |\n|---|---|\n")
		for _, attribute := range schema.Attributes {
			doc := attribute.Doc
			if attribute.Name == schema.Namevars[0] {
				doc += " The title by default."
			}
			if attribute.Since != "" {
				doc += fmt.Sprintf(" Added in %s %s.", cmp.Or(schema.Module, "OpenVox"), attribute.Since)
			}
			if attribute.Fallback {
				doc += " Setting it [leaves the resource to Puppet](../fallback.md)."
			}
			fmt.Fprintf(&page, "| `%s` | %s |\n", attribute.Name, cell(doc))
		}
		pages[schema.Name+".md"] = page.String()
	}
	fmt.Fprintf(&index, "\nEach also takes the metaparameters `%s`.\n", strings.Join(graph.Metaparameters(), "`, `"))
	pages["README.md"] = index.String()
	return pages
}

func TestTypeDocs(t *testing.T) {
	folder, pages := testenv.Path("docs", "types"), typePages()
	if *update {
		testenv.WriteFiles(t, folder, pages)
	}
	for name, want := range pages {
		if got, _ := os.ReadFile(filepath.Join(folder, name)); string(got) != want {
			t.Errorf("docs/types/%s is out of date; run %s", name, regenerate)
		}
	}
	if files, err := os.ReadDir(folder); err != nil || len(files) != len(pages) {
		t.Errorf("docs/types has %d files for %d pages (%v)", len(files), len(pages), err)
	}
}

func TestEveryBuiltinTypeIsNative(t *testing.T) {
	registry := NewRegistry(Settings{})
	defer registry.Close()
	for _, schema := range graph.Builtins() {
		if registry.native[graph.Capitalize(schema.Name)] == nil && schema.Name != "stage" {
			t.Errorf("%s has a schema and no provider", schema.Name)
		}
	}
}
