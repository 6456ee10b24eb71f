package lang

import (
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

// compileWithSettings gives the number of warnings, and the error.
func compileWithSettings(t *testing.T, code string, puppetVersion int, settings map[string]string) (int, error) {
	t.Helper()
	core, warnings := observer.New(zap.WarnLevel)
	options := program{"site": code}.options(t)
	options.PuppetVersion, options.Settings, options.Log = puppetVersion, settings, zap.New(core)
	compiler := NewCompiler(options)
	defer compiler.Close()
	_, err := compiler.Compile(t.Context(), Request{})
	return warnings.Len(), err
}

func TestStrictDecidesAboutDoubtfulCode(t *testing.T) {
	for name, c := range map[string]struct{ code, want string }{
		"unknown variable":   {"notice($absent)", "unknown variable $absent"},
		"qualified variable": {"notice($a::absent)", "unknown variable $a::absent"},
		"string in a sum":    {"notice(1 + '2')", "used as a number"},
		"negated string":     {"notice(-'2')", "used as a number"},
		"string as an index": {"notice([1]['0'])", "used as a number"},
		"repeated key":       {"function f() { notice(a => 1, 'a' => 2) }", "already in the hash"},
		"late override":      {"define d {} D[a] { noop => true } d { a: }", "already been evaluated"},
		"late collector":     {"define d($x = 1) {} d { a: } D <| x == 1 |> { noop => true }", "already been evaluated"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, version := range []int{7, 8} {
				for strict, wantWarnings := range map[string]int{"off": 0, "warning": 1} {
					warnings, err := compileWithSettings(t, c.code, version, map[string]string{"strict": strict, "strict_variables": "false"})
					if err != nil || warnings != wantWarnings {
						t.Errorf("Puppet %d, strict = %s: got %d warnings and the error %v", version, strict, warnings, err)
					}
				}
				_, err := compileWithSettings(t, c.code, version, map[string]string{"strict": "error", "strict_variables": "false"})
				mentions(t, err, c.want)
			}
		})
	}
}

func TestStrictVariablesOutranksStrict(t *testing.T) {
	settings := map[string]string{"strict": "off", "strict_variables": "true"}
	_, err := compileWithSettings(t, "notice(1 + '2') notice($absent)", 7, settings)
	mentions(t, err, "unknown variable $absent")
}
