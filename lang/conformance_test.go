package lang

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
)

// A recordedCatalog is a case's expected.json, or a catalog of ours in the same form.
type recordedCatalog struct {
	Resources, Exports []struct {
		Type, Title string
		Tags        []string
		Exported    bool
		Parameters  map[string]any
		Sensitive   []string `json:"sensitive_parameters"`
	}
	Edges []struct{ Source, Target string }
	Error string
	Line  int
}

func readRecorded(t *testing.T, data []byte) (catalog recordedCatalog) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&catalog); err != nil {
		t.Fatal(err)
	}
	return catalog
}

// canonical spells each float in one way, and keeps it apart from an integer.
func canonical(v any) any {
	switch v := v.(type) {
	case json.Number:
		if f, _ := v.Float64(); strings.ContainsAny(string(v), ".eE") {
			return json.Number(fmt.Sprintf("%.17e", f))
		}
	case []any:
		for i := range v {
			v[i] = canonical(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = canonical(v[key])
		}
	}
	return v
}

// lines lists all that is compared, in the order that must hold.
func (c recordedCatalog) lines() []string {
	var lines, edges []string
	for i, r := range slices.Concat(c.Resources, c.Exports) {
		ref := r.Type + "[" + r.Title + "]"
		if i >= len(c.Resources) {
			ref = "@@" + ref
		}
		own := []string{fmt.Sprintln(ref, "(tags)", slices.Sorted(slices.Values(r.Tags)), r.Exported, slices.Sorted(slices.Values(r.Sensitive)))}
		for name, v := range r.Parameters {
			if slices.Contains([]string{"before", "require", "notify", "subscribe"}, name) {
				var refs []string
				items, listed := v.([]any)
				if !listed {
					items = []any{v}
				}
				for _, item := range items {
					refs = append(refs, fmt.Sprint(item))
				}
				v = slices.Compact(slices.Sorted(slices.Values(refs)))
			}
			if text, _ := json.Marshal(canonical(v)); v != nil {
				own = append(own, fmt.Sprintln(ref, name, string(text)))
			}
		}
		lines = append(lines, slices.Sorted(slices.Values(own))...)
	}
	for _, edge := range c.Edges {
		edges = append(edges, fmt.Sprintln(edge.Source, "contains", edge.Target))
	}
	return append(lines, slices.Sorted(slices.Values(edges))...)
}

func TestLanguageCases(t *testing.T) {
	cases, _ := filepath.Glob(testenv.Path("integration/conformance/language/*"))
	if len(cases) < 172 {
		t.Fatalf("found only %d cases", len(cases))
	}
	for _, dir := range cases {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Run("7", func(t *testing.T) { checkCaseUnder(t, 7, dir, "") })
			t.Run("8", func(t *testing.T) { checkCaseUnder(t, 8, dir, "") })
		})
	}
}

// expectedAnswer reads a case's answer. A case has one for Puppet 8 only if that differs from Puppet 7's.
func expectedAnswer(t *testing.T, puppetVersion int, dir string) recordedCatalog {
	t.Helper()
	recorded, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("expected-%d.json", puppetVersion)))
	if errors.Is(err, fs.ErrNotExist) {
		recorded, err = os.ReadFile(filepath.Join(dir, "expected.json"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return readRecorded(t, recorded)
}

func checkCase(t *testing.T, dir, vardir string) {
	t.Helper()
	checkCaseUnder(t, 7, dir, vardir)
}

func checkCaseUnder(t *testing.T, puppetVersion int, dir, vardir string) {
	t.Helper()
	want := expectedAnswer(t, puppetVersion, dir)
	compiler := NewCompiler(Options{
		Manifest: filepath.Join(dir, "site.pp"), Modulepath: []string{filepath.Join(dir, "modules"), testenv.SystemModules},
		Certname: "web01.example.com", FactsFile: testenv.Path("integration/conformance/facts.json"),
		Vardir: vardir, PuppetVersion: puppetVersion,
	})
	defer compiler.Close()
	result, err := compiler.Compile(t.Context(), Request{})
	if want.Error != "" {
		if err == nil {
			t.Fatalf("compiled, but Puppet says: %s", want.Error)
		}
		if want.Line > 0 && !regexp.MustCompile(fmt.Sprintf(`\.e?pp:%d\b`, want.Line)).MatchString(err.Error()) {
			t.Fatalf("%v\ndoes not name line %d; Puppet says: %s", err, want.Line, want.Error)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	var written bytes.Buffer
	if err := graph.WriteCatalog(&written, result.Catalog); err != nil {
		t.Fatal(err)
	}
	wanted, got := want.lines(), readRecorded(t, written.Bytes()).lines()
	if slices.Equal(wanted, got) {
		return
	}
	report := ""
	for _, line := range wanted {
		if !slices.Contains(got, line) {
			report += "want " + line
		}
	}
	for _, line := range got {
		if !slices.Contains(wanted, line) {
			report += "got  " + line
		}
	}
	t.Errorf("the catalog differs from Puppet's, in order if in nothing else:\n%s", report)
}
