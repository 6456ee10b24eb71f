package differential

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

const catalogsPerRound = 25

func TestRandomProgramsGivePuppetsCatalogs(t *testing.T) {
	testenv.Programs(t, "ruby", "puppet", "python3")
	eachRound(t, func(t *testing.T, d dice) {
		dir, cases := t.TempDir(), make([]string, catalogsPerRound)
		for i := range cases {
			cases[i] = filepath.Join(dir, strconv.Itoa(i))
			harness.WriteFile(t, filepath.Join(cases[i], "site.pp"), randomProgram(d))
		}
		answers := harness.Must(t, testenv.Path("integration/tools/puppet-oracle"), cases...)
		valid := strings.Count(answers, " resources\n")
		if t.Logf("Puppet accepts %d of %d", valid, len(cases)); valid < len(cases)/2 {
			t.Errorf("most programs should be valid:\n%s", answers)
		}
		result := harness.Run(t, testenv.Path("integration/tools/conform"), append([]string{harness.Taut}, cases...)...)
		if result.Status == 0 {
			return
		}
		t.Error(result)
		for line := range strings.Lines(result.Stdout) {
			name, _, _ := strings.Cut(line, ":")
			if code := harness.ContentOf(filepath.Join(dir, name, "site.pp")); code != "" {
				t.Logf("program %s:\n%s", name, code)
			}
		}
	})
}

// A program is a manifest being made up. Every class is declared in the end, so a resource in any
// class can be referred to from anywhere.
type program struct {
	dice
	classes, defines int
	titles           int
	plain, virtual   []string
}

// A body is the code of a class, a defined type, a node or the top scope.
type body struct {
	// suffix makes titles differ between the instances of a defined type.
	suffix string
	// firstDefine is the first defined type that it may use, which rules out recursion.
	firstDefine int
	parent      *body
	own         []string
	used        map[string]bool
}

// once reports whether this is the body's first use of something that it may do only once.
func (b *body) once(what string) bool {
	if b.used == nil {
		b.used = map[string]bool{}
	}
	first := !b.used[what]
	b.used[what] = true
	return first
}

func randomProgram(d dice) string {
	p := &program{dice: d, classes: 2 + d.IntN(4), defines: 1 + d.IntN(2), plain: []string{"Notify['base']"}, virtual: []string{"Notify['spare']"}}
	var names []string
	parts := []string{"function declares() { include c1; [$v, tagged('c0')] }\n"}
	top := &body{used: map[string]bool{"$v": true}}
	start := "$v = 'top'\nstage { 'early': before => Stage['main'] }\nnotify { 'base': }\n@notify { 'spare': tag => 'red' }\n" +
		"notify { 'named': name => 'other name' }\nfile { 'short': path => '/real', alias => '/aliased' }\n"
	bodies := make([]*body, p.classes)
	for i := range bodies {
		bodies[i] = &body{}
		name, head := className(i), p.sometimes(2, "($a = 'own', $b = [$a, $title])", "(Optional[String] $a = undef, $b = $v)")
		if i > 0 && p.oneIn(3) {
			parent := p.IntN(i)
			bodies[i].parent = bodies[parent]
			head += " inherits " + className(parent)
		} else if p.oneIn(3) {
			attributes := p.sometimes(3, "stage => 'early', ") + p.metaparameters()
			if strings.HasPrefix(head, "(") {
				attributes += p.sometimes(2, "a => 'given'", "a => undef", "b => {'k' => 1}")
			}
			start += fmt.Sprintf("class { '%s': %s }\n", name, attributes)
		}
		parts = append(parts, fmt.Sprintf("class %s %s {\n%s}\n", name, head, p.statements(bodies[i], "  ", 5)))
		names = append(names, name)
	}
	for i := range p.defines {
		code := p.statements(&body{suffix: "-${title}", firstDefine: i + 1}, "  ", 3)
		parts = append(parts, fmt.Sprintf("define d%d ($message = %s, $a = undef, $b = $name) {\n%s  notify { \"in-${title}\": message => [$message, $a, $b] }\n}\n",
			i, p.pick("'default'", "undef", "$title"), code))
	}
	rest := "include " + strings.Join(p.shuffled(names), ", ") + "\n"
	if p.oneIn(4) {
		rest = "node default {\n" + p.statements(&body{}, "  ", 3) + "  " + rest + "}\n"
	}
	return start + strings.Join(parts, "") + p.statements(top, "", 4) + rest + p.statements(top, "", 3)
}

func className(i int) string { return []string{"c0", "c1", "c0::inner", "c3", "c1::deep::er"}[i] }

func (p *program) class() string { return className(p.IntN(p.classes)) }

func (p *program) statements(b *body, indent string, most int) string {
	var code strings.Builder
	for range 1 + p.IntN(most) {
		if statement := p.statement(b); statement != "" {
			code.WriteString(indent + statement + "\n")
		}
	}
	return code.String()
}

func (p *program) statement(b *body) string {
	switch p.IntN(16) {
	case 0, 1:
		return p.pick("include", "include", "contain", "require") + " " + p.class() + p.sometimes(4, ", "+p.class())
	case 2:
		if kind := p.kind(b); b.once("defaults " + kind) {
			return fmt.Sprintf("%s { %s }", capitalized(kind), p.attributes(kind))
		}
	case 3:
		return p.override(b)
	case 4, 5:
		return p.collector(true)
	case 6:
		return p.operand(b) + p.pick(" -> ", " ~> ", " <- ", " <~ ") + p.operand(b) + p.sometimes(3, " -> "+p.reference(), " <~ "+p.reference())
	case 7:
		return p.pick("tag('"+p.tag()+"')", "realize(["+p.pick(p.virtual...)+", "+p.pick(p.plain...)+"])", "realize("+p.pick(p.virtual...)+")")
	case 8:
		if b.once("$v") {
			return fmt.Sprintf("$v = \"v%d%s\"", p.IntN(100), b.suffix)
		}
	case 9:
		p.titles++
		one := fmt.Sprintf("notify { \"if%d-${i}%s\": %s }", p.titles, b.suffix, p.attributes("notify"))
		return fmt.Sprintf("[1, 2].each |$i| { if %s { %s } else { include %s } }", p.value(), one, p.class())
	}
	return p.declaration(b, p.pick("", "", "", "", "", "@", "@", "@", "@@", "create_resources"))
}

func (p *program) kind(b *body) string {
	if b.firstDefine < p.defines && p.oneIn(3) {
		return "d" + strconv.Itoa(b.firstDefine+p.IntN(p.defines-b.firstDefine))
	}
	return p.pick("notify", "notify", "file")
}

func capitalized(kind string) string { return strings.ToUpper(kind[:1]) + kind[1:] }

func (p *program) declaration(b *body, form string) string {
	kind := p.kind(b)
	if form == "@@" {
		kind = "notify"
	}
	first, second := p.attributes(kind), p.attributes(kind)
	title := func() string {
		p.titles++
		text := fmt.Sprintf(`"r%d%s"`, p.titles, b.suffix)
		if kind == "file" {
			text = `"/` + text[1:]
		}
		reference := capitalized(kind) + "[" + text + "]"
		b.own = append(b.own, reference)
		if b.suffix == "" && form == "@" {
			p.virtual = append(p.virtual, reference)
		} else if b.suffix == "" && form != "@@" {
			p.plain = append(p.plain, reference)
		}
		return text
	}
	if form == "create_resources" {
		return fmt.Sprintf("create_resources('%s', {%s => {%s}}, {%s})", kind, title(), first, second)
	}
	if p.oneIn(6) {
		return fmt.Sprintf("%s%s { default: %s; %s: %s; %s: }", form, kind, first, title(), second, title())
	}
	if p.oneIn(6) {
		return fmt.Sprintf("%s%s { [%s, %s]: * => {%s} }", form, kind, title(), title(), first)
	}
	return fmt.Sprintf("%s%s { %s: %s }", form, kind, title(), first)
}

// freeAttribute names the attribute of a type that may hold anything at compile time.
func freeAttribute(kind string) string {
	if strings.EqualFold(kind, "file") {
		return "ignore"
	}
	return "message"
}

func (p *program) attributes(kind string) string {
	return p.sometimes(2, freeAttribute(kind)+" => "+p.value()+", ") + p.metaparameters()
}

func (p *program) metaparameters() string {
	relation := p.pick("require", "before", "notify", "subscribe") + " => "
	return p.sometimes(3, "tag => '"+p.tag()+"', ", "tag => ['"+p.tag()+"', '"+p.tag()+"'], ") +
		p.sometimes(4, relation+p.reference()+", ", relation+"["+p.reference()+", ["+p.reference()+"]], ", relation+"undef, ", relation+"'Notify[base]', ", relation+"[], ") +
		p.sometimes(6, "noop => true, ", "noop => false, ", "loglevel => 'info', ", "schedule => 'daily', ")
}

func (p *program) tag() string { return p.pick("red", "blue", "Green", "x::y") }

func (p *program) reference() string {
	if p.oneIn(4) {
		return "Class['" + p.sometimes(4, "::") + p.class() + "']"
	}
	if p.oneIn(10) {
		return p.pick("Notify['other name']", "File['/aliased']", "File['/real']", "File['short']", "Stage['early']", "Notify['base', 'other name']")
	}
	return p.pick(p.plain...)
}

// value gives an expression, which often shows what has been evaluated so far.
func (p *program) value() string {
	return p.pick("'x'", "'X'", "['x', 'y']", "undef", "1", "false", "{'k' => [1.5, undef]}", "[]", "''", "$v", "$::v", "$a", `"${title}/${name}"`,
		"$"+p.class()+"::v", "$"+p.class()+"::b", "defined("+p.pick(p.plain...)+")", "defined(Class['"+p.class()+"'])", "defined("+p.pick(p.virtual...)+")", "defined('$v')",
		"tagged('"+p.pick(p.tag(), p.class())+"')", "Notify['spare']['message']", p.reference(),
		p.pick("$noop", "$tag", "$require", "$stage", "$loglevel", "$module_name"), p.pick("Sensitive('s')", "[Sensitive(1)]", "/x/", "Integer[1]", "default", "{1 => 2}", "[undef]", "[['x']]"),
		p.pick(p.plain...)+p.pick("['tag']", "['noop']", "['require']", "['before']"), "declares()")
}

func (p *program) override(b *body) string {
	owner, attribute := b, p.pick("loglevel => 'debug'", "audit => 'all'", "audit +> 'all'")
	if b.parent != nil {
		owner = b.parent
	}
	if len(owner.own) == 0 {
		return ""
	}
	target := p.pick(owner.own...)
	kind, _, _ := strings.Cut(target, "[")
	if !owner.once("override " + target) {
		return ""
	}
	if b.parent != nil || p.oneIn(4) {
		attribute = p.pick(freeAttribute(kind)+p.pick(" => ", " +> ")+p.value(), "tag +> 'blue'", "tag => 'blue'", "require +> "+p.reference(), "noop => undef")
	}
	return fmt.Sprintf("%s { %s }", target, attribute)
}

// collector keeps clear of what differs on purpose: no two set an attribute to different values, and
// none adds to an instance of a defined type.
func (p *program) collector(mayChange bool) string {
	kind := p.kind(&body{})
	code := fmt.Sprintf("%s <| %s |>", capitalized(kind), p.pick("", p.query(kind), p.query(kind), p.query(kind)))
	if kind == "notify" && p.oneIn(4) {
		code = strings.NewReplacer("<|", "<<|", "|>", "|>>").Replace(code)
	}
	if !mayChange || p.oneIn(2) {
		return code
	}
	changes := []string{freeAttribute(kind) + " => 'collected'", "loglevel => 'err'", "noop => undef", "tag => 'blue'"}
	if kind[0] != 'd' {
		changes = append(changes, freeAttribute(kind)+" +> '"+p.tag()+"'", "tag +> '"+p.tag()+"'", "require +> "+p.reference())
	}
	return code + " { " + p.pick(changes...) + " }"
}

func (p *program) query(kind string) string {
	if p.oneIn(4) {
		return "(" + p.query(kind) + p.pick(" and ", " or ") + p.query(kind) + ")"
	}
	test := p.pick(" == ", " == ", " != ")
	return p.pick("tag"+test+"'"+p.tag()+"'", "tag"+test+"'"+p.pick(p.class(), "d0", "inner", "class")+"'", "title"+test+"'r"+strconv.Itoa(p.IntN(p.titles+1))+"'",
		freeAttribute(kind)+test+p.pick("'x'", "undef", "1", "false", "'collected'", "'default'"), "noop"+test+"true")
}

func (p *program) operand(b *body) string {
	switch p.IntN(6) {
	case 0:
		return p.collector(false)
	case 1:
		return p.declaration(b, "")
	case 2:
		return "[" + p.reference() + ", " + p.reference() + "]"
	}
	return p.reference()
}
