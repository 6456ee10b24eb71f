package lang

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
)

func TestErrorsShowTheLineTheTrailAndTheNearMiss(t *testing.T) {
	program{
		"site": "include web",
		"web":  "class web {\n  web::site { 'x': }\n}\ndefine web::site() {\n  file { '/f': mdoe => '1' }\n}",
	}.fails(t, "init.pp:5:3: File[/f] has no attribute 'mdoe'; did you mean 'mode'?", "5 |   file { '/f': mdoe => '1' }",
		"in Web::Site[x], declared at", "init.pp:2:3", "in Class[Web], declared at", "site.pp:1:1")
	for code, hint := range map[string]string{
		"include wbe": "web", "fiel { 'a': }": "file", "notice(upcsae('a'))": "upcase", "notice(1 =~ Integre)": "Integer",
		"file { '/etc/motd': } notify { 'n': require => File['/etc/mtod'] }": "/etc/motd",
	} {
		program{"site": code, "web": "class web {}"}.fails(t, "did you mean '"+hint+"'?")
	}
}

func TestRunawayCodeMeetsALimit(t *testing.T) {
	for _, code := range []string{
		"function f() { f() } f()",
		"function f() { " + strings.Repeat("[", 900) + "f()" + strings.Repeat("]", 900) + " } f()",
		"function f($a = f()) {} f()",
		"$t = '<%= inline_epp($t) %>' inline_epp($t)",
		"$t = '<% |$a = (inline_epp($t))| %>' inline_epp($t)",
		`define d() { d { "${title}x": } } d { 'x': }`,
		"class a inherits b {} class b inherits a {} include a",
		"notify { 'n': message => Integer[1, 5000].reduce([]) |$all, $i| { [$all] } }",
	} {
		program{"site": code}.fails(t, "limit")
	}
}

func TestRecursionUpToTheLimitWorks(t *testing.T) {
	code := "function down($n) { if $n > 1 { [1].map |$x| { down($n - 1) }[0] } else { 'bottom' } } notify { down(1000): }"
	wantResources(t, program{"site": code}.compile(t, Request{}), "Notify", "Notify[bottom]")
	if got := len(program{"site": classChain(1000)}.compile(t, Request{}).Catalog.Classes); got != 1001 {
		t.Errorf("got %d classes", got)
	}
}

func TestACompileCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := NewCompiler(program{"site": "Integer[1, 1000000000000].each |$i| { $j = $i }"}.options(t)).Compile(ctx, Request{})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAFailedCompileReportsWhatItLookedFor(t *testing.T) {
	options := program{"site": "include web::missing", "web": "class web {}"}.options(t)
	compiler := NewCompiler(options)
	result, err := compiler.Compile(t.Context(), Request{})
	missing := filepath.Join(filepath.Dir(options.Manifest), "modules/web/manifests/missing.pp")
	if err == nil || !slices.Contains(result.Inputs.Paths(), missing) {
		t.Fatalf("got %v and %q", err, result.Inputs.Paths())
	}
	if err := os.WriteFile(missing, []byte("class web::missing {}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, changed := result.Inputs.Changed(); !changed {
		t.Error("the new file is not a change")
	}
	if _, err := compiler.Compile(t.Context(), Request{}); err != nil {
		t.Error(err)
	}
}

func TestResolveDeferred(t *testing.T) {
	p := program{"site": `notify { 'n': message => [Deferred('upcase', [Deferred('$facts', ['kernel'])]), Sensitive(Deferred('join', [[a, b]]))] }`}
	compiled := p.compile(t, Request{})
	resolved, err := NewCompiler(p.options(t)).ResolveDeferred(t.Context(), compiled.Catalog, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := graph.Array{graph.String("LINUX"), graph.Sensitive{Value: graph.String("ab")}}
	if got := resolved.Resources[3].Params.Get("message"); !graph.Equal(got, want) {
		t.Errorf("got %s", graph.Describe(got))
	}
	if !graph.HasDeferred(compiled.Catalog.Resources[3].Params.Get("message")) {
		t.Error("the compiled catalog was changed")
	}
	broken := program{"site": "notify { 'n': message => Deferred('nope') }"}.compile(t, Request{})
	_, err = NewCompiler(p.options(t)).ResolveDeferred(t.Context(), broken.Catalog, nil)
	mentions(t, err, "Notify[n]", "unknown function 'nope'")
}

func classChain(n int) string {
	var code strings.Builder
	for i := 1; i < n; i++ {
		fmt.Fprintf(&code, "class c%d { include c%d file { '/f%[1]d': } }\n", i, i+1)
	}
	fmt.Fprintf(&code, "class c%d {} include c1", n)
	return code.String()
}
