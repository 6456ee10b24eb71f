package differential

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang"

	"github.com/tautcm/taut/integration/internal/harness"
)

const expressionsPerRound = 800

// A grammar gives the choices of each rule.
type grammar map[string][]string

var ruleUse = regexp.MustCompile(`<[a-z]+>`)

func readGrammar(path string) grammar {
	rules, name := grammar{}, ""
	for _, line := range strings.Split(harness.ContentOf(path), "\n") {
		if choices, isIndented := strings.CutPrefix(line, "  "); isIndented {
			rules[name] = append(rules[name], strings.Split(choices, " ¦ ")...)
		} else {
			name = "<" + line + ">"
		}
	}
	return rules
}

// expand replaces each use of a rule in the text. Past the depth it prefers choices that use no rule.
func (g grammar) expand(d dice, text string, depth int) string {
	return ruleUse.ReplaceAllStringFunc(text, func(name string) string {
		choices := g[name]
		if depth <= 0 {
			if plain := slices.DeleteFunc(slices.Clone(choices), ruleUse.MatchString); len(plain) > 0 {
				choices = plain
			}
		}
		return g.expand(d, d.pick(choices...), depth-1)
	})
}

var answeredExpression = regexp.MustCompile(`(?m)^(.+)\n  => (.+)$`)

func TestRandomExpressionsGivePuppetsValues(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	rules := readGrammar("testdata/expressions.grammar")
	eachRound(t, func(t *testing.T, d dice) {
		expressions := make([]string, expressionsPerRound)
		for i := range expressions {
			expressions[i] = rules.expand(d, "<top>", 2+d.IntN(3))
		}
		questions, manifest := filepath.Join(t.TempDir(), "random.txt"), filepath.Join(t.TempDir(), "site.pp")
		harness.WriteFile(t, questions, strings.Join(expressions, "\n"))
		harness.Must(t, testenv.Path("integration/tools/expression-oracle"), questions)
		// A process for each expression would take most of the time.
		compiler := lang.NewCompiler(lang.Options{
			Manifest: manifest, Certname: "web01.example.com", FactsFile: testenv.Path("integration/conformance/facts.json"),
		})
		defer compiler.Close()
		valid := 0
		for _, line := range answeredExpression.FindAllStringSubmatch(harness.ContentOf(questions), -1) {
			var want string
			isValid := json.Unmarshal([]byte(line[2]), &want) == nil
			got, err := evaluateExpression(t, compiler, manifest, line[1])
			if isValid != (err == nil) || got != want {
				t.Errorf("%s\nwant %s\n got %q, error %v", line[1], line[2], got, err)
			}
			if isValid {
				valid++
			}
		}
		if t.Logf("Puppet accepts %d of %d", valid, len(expressions)); valid < len(expressions)/2 {
			t.Error("most expressions should be valid")
		}
	})
}

func evaluateExpression(t *testing.T, compiler *lang.Compiler, manifest, expression string) (string, error) {
	t.Helper()
	code := "notify { 'answer': message => String([with() || { " + expression + " }])[1, -2] }"
	if err := os.WriteFile(manifest, []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
	result, err := compiler.Compile(t.Context(), lang.Request{})
	if err != nil {
		return "", err
	}
	resources := result.Catalog.Resources
	return graph.Text(resources[len(resources)-1].Params.Get("message")), nil
}
