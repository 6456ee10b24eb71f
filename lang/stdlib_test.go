package lang

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/releases"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/stdlib"
)

// stdlibQuestions are the lines of a file in the stand-ins' testdata, as stdlib-oracle takes them.
type stdlibQuestions struct {
	Definitions string   `json:"definitions"`
	Expressions []string `json:"expressions"`
}

type stdlibAnswers struct {
	Puppet int `json:"puppet"`
	// ByStrict has an answer for each expression, which is nil for an error.
	ByStrict map[string][]*string `json:"by_strict"`
}

var (
	functionCall = regexp.MustCompile(`[a-z][\w:]*\(`)
	// movedFunction finds the calls that release 9 also has under stdlib::.
	movedFunction = regexp.MustCompile(`\b(ensure_packages|fqdn_rand_string|fqdn_rotate|merge|seeded_rand|shell_escape|to_json|to_json_pretty|to_yaml|type_of)\(`)
)

// readStdlibQuestions asks a line that calls a moved function under both names. In a line, NAME stands
// for a name that no other line has.
func readStdlibQuestions(t *testing.T, file string) stdlibQuestions {
	content, err := os.ReadFile(testenv.Path("lang/internal/stdlib/testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	var questions stdlibQuestions
	for line := range strings.SplitSeq(string(content), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		for _, variant := range slices.Compact([]string{line, movedFunction.ReplaceAllString(line, "stdlib::$0")}) {
			variant = strings.ReplaceAll(variant, "NAME", fmt.Sprint("name", len(questions.Expressions)))
			// A line may start with a class, which it then includes. Its calls stay in it as a comment, to be found.
			if class, expression, hasClass := strings.Cut(variant, " ;; "); hasClass {
				questions.Definitions += class + "\n"
				variant = expression + " /* " + class + " */"
			}
			questions.Expressions = append(questions.Expressions, variant)
		}
	}
	return questions
}

func askStdlibOracle(t *testing.T, modulepath string, questions stdlibQuestions) stdlibAnswers {
	input, err := json.Marshal(questions)
	if err != nil {
		t.Fatal(err)
	}
	oracle := exec.CommandContext(t.Context(), testenv.Path("integration/tools/stdlib-oracle"), modulepath)
	oracle.Stdin, oracle.Stderr = bytes.NewReader(input), os.Stderr
	output, err := oracle.Output()
	if err != nil {
		t.Fatal(err)
	}
	var answers stdlibAnswers
	if err := json.Unmarshal(output, &answers); err != nil {
		t.Fatal(err)
	}
	return answers
}

// An outcome is what taut and Puppet made of one expression.
type outcome struct {
	expression, strict string
	got                string
	err                error
	want               *string
}

func (o outcome) needsRuby() bool {
	_, isMissing := errors.AsType[*rubyproc.MissingError](o.err)
	return isMissing || o.err != nil && strings.Contains(o.err.Error(), " needs Ruby")
}

func (o outcome) agrees() bool {
	if o.want == nil {
		return o.err != nil
	}
	return o.err == nil && o.got == *o.want
}

func (o outcome) calls(name string) bool {
	return slices.Contains(functionCall.FindAllString(o.expression, -1), name+"(")
}

func (o outcome) String() string {
	want := "an error"
	if o.want != nil {
		want = fmt.Sprintf("%q", *o.want)
	}
	return fmt.Sprintf("%s\nwith strict = %s, want %s\ngot %q, %.300v", o.expression, o.strict, want, o.got, o.err)
}

func answerWithTaut(t *testing.T, modulepath string, questions stdlibQuestions, answers stdlibAnswers) []outcome {
	var outcomes []outcome
	for strict, wanted := range answers.ByStrict {
		manifest := filepath.Join(t.TempDir(), "site.pp")
		compiler := NewCompiler(Options{
			Manifest: manifest, Modulepath: []string{modulepath}, PuppetVersion: answers.Puppet, Settings: map[string]string{"strict": strict},
			Certname: "web01.example.com", FactsFile: testenv.Path("integration/conformance/facts.json"),
		})
		for i, expression := range questions.Expressions {
			code := questions.Definitions + "notify { 'answer': message => String([with() || { " + expression + " }])[1, -2] }"
			if err := os.WriteFile(manifest, []byte(code), 0o600); err != nil {
				t.Fatal(err)
			}
			got, err := messageOf(t, compiler)
			outcomes = append(outcomes, outcome{expression, strict, got, err, wanted[i]})
		}
		compiler.Close()
	}
	return outcomes
}

// agreeingFunctions compares the stand-ins with one release of stdlib, and returns the entries of those
// that agree. It runs taut without Ruby, so that every answer is a stand-in's.
func agreeingFunctions(t *testing.T, moduleDir string) (agreeing releases.Table) {
	questions := readStdlibQuestions(t, "native.txt")
	answers := askStdlibOracle(t, filepath.Dir(moduleDir), questions)
	candidates := stdlib.Candidates(source.NewReader(nil), moduleDir)
	t.Run(releases.ReadMetadata(source.NewReader(nil), moduleDir).Version, func(t *testing.T) {
		t.Setenv("PATH", t.TempDir())
		known := releases.Known
		releases.Known = func() releases.Table { return candidates }
		defer func() { releases.Known = known }()
		outcomes := slices.DeleteFunc(answerWithTaut(t, filepath.Dir(moduleDir), questions, answers), outcome.needsRuby)
		for _, o := range outcomes {
			if !o.agrees() {
				t.Error(o)
			}
		}
		for _, entry := range candidates {
			differs := slices.ContainsFunc(outcomes, func(o outcome) bool { return o.calls(entry.Name) && !o.agrees() })
			answered := slices.ContainsFunc(outcomes, func(o outcome) bool { return o.calls(entry.Name) && o.err == nil })
			if answered && !differs {
				agreeing = append(agreeing, entry)
			} else if !answered && answers.Puppet == 7 { // Puppet 8 has fewer stand-ins.
				t.Errorf("no expression gets a value from the stand-in for %s", entry.Name)
			}
		}
		t.Logf("%d of %d functions agree, over %d answers", len(agreeing), len(candidates), len(outcomes))
	})
	return agreeing
}

func TestStandInsAgreeWithStdlib(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	if *releasesToRecord != "" {
		recordReleases(t, func(dir string) releases.Table { return agreeingFunctions(t, dir) })
		return
	}
	testenv.Modules(t, "stdlib")
	dir := filepath.Join(testenv.SystemModules, "stdlib")
	for _, entry := range agreeingFunctions(t, dir) {
		known, _, found := releases.Known().Match(source.NewReader(nil), entry.Kind, entry.Name, dir+"/lib/"+entry.Files[0])
		if !found || known.Digest != entry.Digest {
			t.Errorf("known.txt lacks: %s", entry)
		}
	}
}

func TestWhatStandInsDeclineRunsInRuby(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	testenv.Modules(t, "stdlib")
	questions := readStdlibQuestions(t, "declined.txt")
	answers := askStdlibOracle(t, testenv.SystemModules, questions)
	delete(answers.ByStrict, "error")
	for _, o := range answerWithTaut(t, testenv.SystemModules, questions, answers) {
		if !o.agrees() {
			t.Error(o)
		}
	}
}

func TestOnlyKnownCodeHasAStandIn(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	modules := copyOfModules(t, []string{"stdlib"}, map[string]string{
		"stdlib/lib/puppet/parser/functions/pick.rb":     `Puppet::Parser::Functions.newfunction(:pick, type: :rvalue) { |_| 'patched' }`,
		"stdlib/lib/puppet/parser/functions/str2bool.rb": `Puppet::Parser::Functions.newfunction(:str2bool, type: :rvalue) { |_| true }`,
	})
	compiler, logs := compilerFor(t, modules, `notify { 'answer': message => "${pick(1)} ${bool2num('no')} ${basename('/a/b')}" }`)
	if got, err := messageOf(t, compiler); got != "patched 1 b" {
		t.Errorf("got %q, %.500v", got, err)
	}
	for _, choice := range []string{"pick runs in Ruby", "bool2num runs in Ruby", "basename is built in"} {
		if logs.FilterMessageSnippet(choice).Len() != 1 {
			t.Errorf("the log lacks %q: %v", choice, logs.All())
		}
	}

	patch(t, modules+"/stdlib/lib/puppet/parser/functions/dirname.rb", "# patched")
	t.Setenv("PATH", t.TempDir())
	const code = `notify { 'answer': message => "${dirname('/a/b')} ${dirname('/c/d')}" }`
	compiler, logs = compilerFor(t, modules, code)
	if got, err := messageOf(t, compiler); got != "/a /c" || logs.FilterLevelExact(zap.WarnLevel).Len() != 1 {
		t.Errorf("without Ruby, got %q, %.500v, and the log %v", got, err, logs.All())
	}
	testenv.WriteFiles(t, modules, map[string]string{"stdlib/metadata.json": `{"name": "puppetlabs-stdlib", "version": "8.5.0+local"}`})
	_, err := messageOf(t, compiler)
	mentions(t, err, "dirname needs Ruby")
}

func TestAFunctionThatAnotherModuleChangesHasNoStandIn(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet")
	modules := copyOfModules(t, []string{"stdlib"}, map[string]string{
		"early/lib/puppet/parser/functions/str2bool.rb": `Puppet::Parser::Functions.newfunction(:str2bool, type: :rvalue) { |_| true }`,
	})
	compiler, _ := compilerFor(t, modules, `notify { 'answer': message => "${bool2num('no')}" }`)
	if got, err := messageOf(t, compiler); got != "1" {
		t.Errorf("got %q, %.500v", got, err)
	}
}
