package origin

import (
	"fmt"
	"testing"

	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang"
)

// BenchmarkAfterAnExport times all that stands around a compile which reads what the last one did, on 500 manifests.
func BenchmarkAfterAnExport(b *testing.B) {
	code := files{"facts.json": "{}", "site.pp": ""}
	for i := range 500 {
		code["site.pp"] += fmt.Sprintf("include m%d\n", i)
		code[fmt.Sprintf("modules/m%d/manifests/init.pp", i)] = fmt.Sprintf("class m%d {}", i)
	}
	dir := testenv.WriteFiles(b, b.TempDir(), code)
	input := Input{Code: lang.Options{Manifest: dir + "/site.pp", FactsFile: dir + "/facts.json"}}
	origin, err := New(input, lang.NewCompiler(input.Code))
	must(b, err)
	compile := func() (Draft, *Compiled) {
		draft := origin.Current(false)
		compiled, err := draft.Compile(b.Context(), nil)
		must(b, err)
		return draft, compiled
	}
	pins := pinned.Open(b.TempDir()).NewSet().Manifest()
	first, compiled := compile()
	newest := first.Revision(compiled, pins, nil, 1)
	second, compiled := compile()
	for name, step := range map[string]func(){
		"compile":    func() { compile() },
		"id":         func() { stampOf(dir) },
		"Same":       func() { Same(first.Inputs(), second.Inputs()) },
		"Revision":   func() { second.Revision(compiled, pins, newest, 2) },
		"Unfinished": func() { Unfinished(second.Inputs(), dir, newest) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				step()
			}
		})
	}
}
