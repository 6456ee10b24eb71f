package lang

import (
	"errors"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/functions"
	"github.com/tautcm/taut/lang/internal/value"
)

// The seed is fixed unless -rapid.seed is given.
func init() { _ = flag.Set("rapid.seed", "1") }

func compileExpression(t *testing.T, expression string) error {
	compiler := NewCompiler(Options{
		Code:     "notify { 'x': message => [" + expression + "].then |$v| { [$v, \"${v}\", String($v)] } }",
		Certname: "web01.example.com", FactsFile: testenv.Path("integration/conformance/facts.json"),
	})
	defer compiler.Close()
	_, err := compiler.Compile(t.Context(), Request{})
	return err
}

var oddOperands = []string{
	"undef", "default", "''", "'a'", "'%'", "'%-5.2s'", "'1.0.0'", "0", "1", "(-1)", "2.5", "(-9223372036854775807 - 1)", "true", "[]", "[[]]",
	"[undef, 1]", "[[[], 1]]", "{}", "{a => [1]}", "{Integer => '%x'}", "/(a)?/", "Sensitive(sprintf('hunter%d', 2))", "Binary('YQ==')", "Timespan(1)",
	"Timestamp(1)", "URI('a:b')", "SemVer('1.0.0')", "Deferred(a)", "Error(a)", "[1].step(1)", "Integer", "Integer[1, 2]", "File[a]",
	"Variant", "Optional", "Callable", "Init[String]",
}

func TestNoOperandCrashesOrShowsASecret(t *testing.T) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(functions.Core)), func(name string) bool { return name == "generate" })
	forms := []string{"(A) + (B)", "(A) - (B)", "(A) * (B)", "(A) / (B)", "(A) % (B)", "(A) << (B)", "(A) < (B)", "(A) in (B)", "(A) =~ (B)", "-(A)", "with(A) |$a| { $a[LIST] }",
		"TYPE[LIST]", "TYPE[LIST]", "TYPE(LIST)", "TYPE(LIST)", "TYPE[LIST].new(A)", "(A) =~ TYPE[LIST]", "TYPE[A] <= TYPE[B]",
		"NAME(LIST)", "NAME(LIST)", "NAME(LIST)", "NAME(LIST)", "NAME(LIST) |$x| { A }", "NAME(LIST) |$x, $y| { A }"}
	operand := rapid.SampledFrom(oddOperands)
	rapid.Check(t, func(r *rapid.T) {
		for range 10 {
			expression := strings.NewReplacer(
				"NAME", rapid.SampledFrom(names).Draw(r, "function"), "TYPE", rapid.SampledFrom(value.BuiltinTypeNames()).Draw(r, "type"),
				"LIST", strings.Join(rapid.SliceOfN(operand, 1, 3).Draw(r, "arguments"), ", "), "A", operand.Draw(r, "a"), "B", operand.Draw(r, "b"),
			).Replace(rapid.SampledFrom(forms).Draw(r, "form"))
			r.Log(expression)
			err := compileExpression(t, expression)
			for _, sign := range []string{"hunter2", "runtime error", "%!"} {
				if err != nil && strings.Contains(err.Error(), sign) {
					r.Fatal(err)
				}
			}
		}
	})
}

func TestChainsThroughEmptyCollectorsEnd(t *testing.T) {
	result := program{"site": `notify { [a, b]: }
		$doubled = Integer[1, 60].reduce(Notify[a]) |$m, $i| { [($m -> Exec <||>), ($m -> Exec <||>)] }
		$looped = (Notify[b] -> Exec <||>)
		$looped -> $looped
		$doubled + $looped -> Notify[b]`}.compile(t, Request{})
	wantResources(t, result, "Notify", "Notify[a] before=['Notify[b]']", "Notify[b]")
}

func TestRunawayValuesMeetALimit(t *testing.T) {
	for _, expression := range []string{
		"Array(9000000000)", "Integer[1, 9000000000].reverse_each", "9000000000.slice(2)", "sprintf('%9000000000d', 1)",
		"Integer[1, 9000000000].reduce([]) |$memo, $i| { [$memo] }", "Integer[1, 9000000000].reduce(Any) |$memo, $i| { Array[$memo] }",
	} {
		if err := compileExpression(t, expression); err == nil || errors.Is(err, errOutOfTime) || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s: got %v", expression, err)
		}
	}
}
