package lang

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
)

func TestExpressionsGiveWhatPuppetRecorded(t *testing.T) {
	files, _ := filepath.Glob(testenv.Path("integration/conformance/expressions/*.txt"))
	if len(files) == 0 {
		t.Fatal("found no expressions")
	}
	for _, path := range files {
		t.Run(filepath.Base(path), func(t *testing.T) { checkExpressions(t, path) })
	}
}

var (
	definitionLine = regexp.MustCompile(`(?m)^(?:type|function) .*\n`)
	answeredLine   = regexp.MustCompile(`(?m)^(.+)\n  => (.+)$`)
)

// checkExpressions compiles each line of a file that expression-oracle has answered.
func checkExpressions(t *testing.T, path string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	manifest := filepath.Join(t.TempDir(), "site.pp")
	compiler := NewCompiler(Options{
		Manifest: manifest, Modulepath: []string{testenv.SystemModules},
		Certname: "web01.example.com", FactsFile: testenv.Path("integration/conformance/facts.json"),
	})
	defer compiler.Close()
	definitions := strings.Join(definitionLine.FindAllString(string(content), -1), "")
	lines := answeredLine.FindAllStringSubmatch(string(content), -1)
	if len(lines) == 0 {
		t.Fatal("the file has no answers")
	}
	for _, line := range lines {
		expression, answer := line[1], line[2]
		code := definitions + "notify { 'answer': message => String([with() || { " + expression + " }])[1, -2] }"
		if err := os.WriteFile(manifest, []byte(code), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := messageOf(t, compiler)
		var want string
		switch isValue := json.Unmarshal([]byte(answer), &want) == nil; {
		case err != nil && (isValue || strings.Contains(err.Error(), "needs Ruby")):
			t.Errorf("%s\nwant %s\n got %v", expression, answer, err)
		case err == nil && (got != want || !isValue):
			t.Errorf("%s\nwant %s\n got %q", expression, answer, got)
		}
	}
}

func messageOf(t *testing.T, compiler *Compiler) (string, error) {
	t.Helper()
	result, err := compiler.Compile(t.Context(), Request{})
	if err != nil {
		return "", err
	}
	for _, resource := range result.Catalog.Resources {
		if resource.Ref == graph.NewRef("notify", "answer") {
			return graph.Text(resource.Params.Get("message")), nil
		}
	}
	t.Fatal("the catalog lacks the answer")
	return "", nil
}
