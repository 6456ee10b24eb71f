package datafile

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/rubydata"
	"github.com/tautcm/taut/internal/testenv"
	"github.com/tautcm/taut/lang/internal/value"
)

const scalars = `yes No oN OFF tRuE y n ~ null NULL nil 0 -0 +1 007 0644 08 0o17 0x1F -0x1f 0X1F 0b101 1_000 1,000 1__0 1_ 1, 0_7 0,8
	1.5 1. .5 -.5 +.5 . -. 1.e+3 1e3 1.0e3 1.0e+3 1.0E-3 .e+3x 1_0.5 1,0.5 1.5_0 1.2.3 3.0 1.10 .inf -.INF +.inf inf
	12:30 12:30:45 -1:30 1:60 1:2:3:4 1:30.5 00:11:22 00:11:22:33:44:55 80:8080 22:22 10.0.0.1 fe80::1 ::1 :name :"a" a:b
	2024-01-31 2024-1-1 2024-13-01 2024-01-31T10:00:00Z 20240131 '2024-01-31' "yes" '1' !!str\ 1 !!int\ "1" !!float\ 1 !!binary\ aGk= !odd\ 5
	0x_ 0b, .e+3 -.e-1 :a" :"a"b :':a' !!float\ 1e3 !!float\ x !!float\ ~ !float\ "2" !!binary\ aGk !ruby/string\ 1 !ruby/regexp\ /a/ !ruby/range\ 1..2
	!ruby/sym\ a !str:Foo\ a !!null\ a !!bool\ "yes" !!timestamp\ 2024-01-31 !!set\ {a} !!omap\ {a:\ 1} !!omap\ [a:\ 1,b:\ 2,a:\ 3] !!omap\ [a]
	!!pairs\ [a:\ 1] !!map\ {a:\ 1} !!seq\ [a] !seq:Foo\ [] !odd\ {a:\ 1} !ruby/object:Hash\ {a:\ 1} "it\'s" "a\\'" 'a\' [why\ ?] .nan
	9223372036854775807 -9223372036854775808 = << é "a\/b" "\u00e9\x41\e" 'it''s' a#b a\ #b -a ?a
	[a,b] [a:b] [http://h/p?q=1] {a:\ b?} [a?b] {a,b} {1:\ a,yes:\ b,~:\ c} {:k:\ v} [] {} [[1],[]]`

var documents = []string{
	"", "---\n", "# only a comment", "a: 1\n---\nb: 2\n", "a: 1\na: 2\nb: 3\n", "a: 1\n...\n", "%YAML 1.1\n---\na: 1",
	"a: |\r\n  one\r\n  two\r\nb: >-\r\n  x\r\n  y\r\n", "a: one\n  two\n\n  1", "a:\t1\t\n", "a: |\n  12\n", "a: >-\n  yes\n",
	"b: &b {x: 1, y: 2}\nc:\n  x: 0\n  <<: *b\n  y: 3\n", "a: &a {x: 1}\nb: &b {x: 2, y: 2}\nc: {<<: [*a, *b]}\nd: {<<: 1}\ne: {'<<': *a}",
	"a: &s [1]\nb: *s\nc: {<<: *s}", "a: *nowhere", "a:\n\tb: 1", "a: b: c", "a: %{x}", "a: !ruby/object:Foo {}", "? [1]\n: 2",
	"%YAML 1.2\n---\na: yes", "# note\r\n%YAML 1.2\r\n---\r\na: 010", "%YAML 2.0\n---\na: 1", "%TAG !y! tag:yaml.org,2002:\n---\na: !y!str 1",
	"a: 1\n---\n\"open", "# note\n---\na: 1\n...\n@", "---\n---\na: 1", "a: |\n  ---\n---b: 1", "a: &a {x: 1}\nb: {!!merge <<: *a}\nc: {!!str <<: *a}",
	"a: &a !!omap [x: 1]\nb: {<<: *a}", "a: &x 1\nb: &x 2\nc: *x",
	"a: 1\n\t\nb: 2", "a: 1\n\t# tabbed comment\nb: 2", "a:\n- 1\n-\n- 3", "a: [1,\n2]", `{a: [b?, '\/', "\\/\/?"], ? c: d}`, "a: \"x\n  y\"",
}

// show is written alike in Ruby below.
func show(v value.Value) string {
	var parts []string
	switch v := v.(type) {
	case value.Array:
		for _, item := range v {
			parts = append(parts, show(item))
		}
	case *value.Hash:
		for key, item := range v.All() {
			parts = append(parts, show(key), show(item))
		}
	default:
		parts = []string{value.ToString(v)}
	}
	return value.KindOf(v) + "(" + strings.Join(parts, " ") + ")"
}

const rubyReader = `
def show(v)
  kind = { NilClass => 'Undef', TrueClass => 'Boolean', FalseClass => 'Boolean', Psych::Omap => 'Hash' }.fetch(v.class, v.class)
  v = v.flat_map { |key, item| [key.is_a?(Symbol) ? key.to_s : key, item] } if v.is_a?(Hash)
  "#{kind}(#{v.is_a?(Array) ? v.map { |item| show(item) }.join(' ') : v})"
end
read = { 'yaml' => ->(text) { YAML.safe_load(text, permitted_classes: [Symbol], aliases: true) }, 'json' => ->(text) { JSON.parse(text) } }
puts JSON.generate(JSON.parse($stdin.read).map { |text| show(read[ARGV[0]].call(text)) rescue 'error' })`

func TestYAMLAgreesWithRuby(t *testing.T) {
	texts := documents
	for _, scalar := range strings.Fields(strings.ReplaceAll(scalars, `\ `, "\x00")) {
		texts = append(texts, "key: "+strings.ReplaceAll(scalar, "\x00", " "))
	}
	compareWithRuby(t, "yaml", ParseYAML, texts)
}

// Each text is one of a few documents with a random token or two put in.
func TestJSONAgreesWithRuby(t *testing.T) {
	seeds := []string{`{"a": [1, -2.5e3, "x\u00e9\n"], "b": {"c": null}, "a": true}`, `"cost in \$ \(net\)"`, `10`, `[0.1]`}
	tokens := append(strings.Fields(`, : " \ \u /* */ /**/ // - + 0 . e E NaN Infinity [ ] { } é ' null`), " ", "\t", "\n", "\f", "\x00", "//\n")
	texts := append([]string{"", `"\ud83d\ude00"`, "1e999", "-0", "-0.0"}, seeds...)
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		text := []rune(seeds[random.IntN(len(seeds))])
		for range 1 + random.IntN(2) {
			text = slices.Insert(text, random.IntN(len(text)+1), []rune(tokens[random.IntN(len(tokens))])...)
		}
		texts = append(texts, string(text))
	}
	compareWithRuby(t, "json", ParseJSON, texts)
}

func compareWithRuby(t *testing.T, format string, parse func(string, []byte) (value.Value, error), texts []string) {
	t.Helper()
	testenv.Programs(t, "ruby")
	input, _ := json.Marshal(texts)
	ruby := exec.Command("ruby", "-Eutf-8", "-ryaml", "-rjson", "-e", rubyReader, format)
	ruby.Stdin = strings.NewReader(string(input))
	output, err := ruby.Output()
	var answers []string
	if err != nil || json.Unmarshal(output, &answers) != nil {
		t.Fatalf("ruby: %v: %s", err, output)
	}
	for i, text := range texts {
		v, err := parse("f", []byte(text))
		got := show(v)
		if err != nil {
			got = "error"
		}
		if got != answers[i] {
			t.Errorf("%q: got %s (%v), Ruby has %s", text, got, err, answers[i])
		}
	}
}

func TestJSON(t *testing.T) {
	v, err := ParseJSON("f", []byte("\ufeff{\"z\": [1, 1.0, 1e2, null, true], // one \"\r\n \"a//\": /* two */ {}, \"big\": 123456789012345678901234}"))
	if got, want := value.Describe(v), "{'z' => [1, 1.0, 100.0, undef, true], 'a//' => {}, 'big' => '123456789012345678901234'}"; err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestFactsKeepDatesAndSymbolsAsText(t *testing.T) {
	v, err := ParseFactsYAML("f", []byte("--- !ruby/object:Puppet::Node::Facts\n:day: 2024-01-31\nip: ::1"))
	if got := value.Describe(v); err != nil || got != "{'day' => '2024-01-31', 'ip' => '::1'}" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestFormatYAMLReadsBack(t *testing.T) {
	texts := value.Strings(append(strings.Fields(scalars), "", " a", "two\nlines\n", "2024-01-31 10:00:00"))
	for _, v := range append(value.Array{texts, value.HashFrom(texts[:40]...), nil, value.Float(1), value.Array{}}, texts...) {
		text := rubydata.FormatYAML(ToRuby(v))
		if back, err := ParseYAML("f", []byte(text)); err != nil || !value.Same(v, back) {
			t.Errorf("%s became %q: %v", value.Describe(v), text, err)
		}
	}
}

func TestFaults(t *testing.T) {
	laughs, chain := "a0: &a0 [x]\n", "a0: &a0 [x]\n"
	for i := range 1100 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i+1, i)
	}
	deep := strings.Repeat("[", 2000) + strings.Repeat("]", 2000)
	for _, test := range []struct{ name, text, want string }{
		{"f.yaml", "a: 1\nb: 2024-01-31", "f.yaml:2:4: Puppet data cannot hold a date"},
		{"f.yaml", "a: 1\nb: %{x}", "f.yaml:2: not valid YAML"},
		{"f.yaml", "a: 1\nb: 2\n c: 3\n", "f.yaml:3: not valid YAML"},
		{"f.yaml", "a:\n  - 1\n  - 2\n b: 3\n", "f.yaml:4: not valid YAML"},
		{"f.yaml", "a: 1\nb:\u00a02\nc: 3", "no-break space"},
		{"f.yaml", "é: 1\né: caf\xe9", "f.yaml:2:7: this byte is not valid UTF-8"},
		{"f.yaml", "\xff\xfea\x00:\x00 \x001\x00", "f.yaml:1:1: this byte is not valid UTF-8"},
		{"f.yaml", "\ufeffa: 1\n\ufeffb: 2", "f.yaml:2:1: there is an invisible byte order mark"},
		{"f.yaml", "a: 1\nb: \x1b[0m", "f.yaml:2:4: not valid YAML: there is a control character"},
		{"f.yaml", "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 300) + "]", "more than 256 MB of text"},
		{"f.json", "{\"a\": \"s\xe9same\"}", "f.json:1:9: this byte is not valid UTF-8"},
		{"f.json", "{\n\"\ufeffa\": 1}", "f.json:2:2: there is an invisible byte order mark"},
		{"f.json", `["\ud83d"]`, "half of a surrogate pair"},
		{"f.yaml", "a: &a [*a]", "f.yaml:1:8: the alias *a is inside"},
		{"f.yaml", laughs, "the aliases expand to more than"},
		{"f.yaml", chain, "more than 1000 levels"},
		{"f.yaml", deep, "more than 1000 levels"},
		{"f.json", deep, "more than 1000 levels"},
		{"f.json", "{\n  \"a\": 1,\n}", "f.json:3:1: not valid JSON"},
		{"f.json", "", "f.json:1:1: not valid JSON"},
	} {
		parse := ParseYAML
		if test.name == "f.json" {
			parse = ParseJSON
		}
		if _, err := parse(test.name, []byte(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40q: got %v, want %s", test.text, err, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range documents {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, parse := range []func(string, []byte) (value.Value, error){ParseYAML, ParseJSON} {
			if _, err := parse("name", data); err != nil && !strings.HasPrefix(err.Error(), "name:") {
				t.Errorf("the error does not name the file: %v", err)
			}
		}
	})
}
