package rubydata

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

var pieces = append(strings.Fields(`a word yes No y n ~ null 0 1 08 0x1F 1_000 1,5 1.5 1e3 . .inf 12:30 2024-01-31 2024-02-31
	2024-01-31T10:00:00Z : :a - --- ... ? # , [ ] { } & * ! | > ' " % @ \ / = << _ é € 日本 😀 https://example.org/a?b=c`),
	" ", " ", " ", "  ", "\n", "\n", "\t", "\r", "\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "`",
	strings.Repeat("some words ", 7), strings.Repeat("x", 70))

var otherScalars = []Value{
	nil, Bool(true), Bool(false), Int(0), Int(-12), BigInt("123456789012345678901234"), Symbol("name"), String("\xff\xfe"),
	Float(1), Float(-2.5), Float(1e15), Float(1e15 + 0.5), Float(1234567890123456), Float(1e16), Float(0.0001), Float(1.5e-5), Float(math.Inf(-1)),
}

func randomValue(random *rand.Rand, depth int) Value {
	switch choice := random.IntN(10); {
	case choice < 2 && depth > 0:
		array := &Array{}
		for range random.IntN(4) {
			array.Items = append(array.Items, randomValue(random, depth-1))
		}
		return array
	case choice < 5 && depth > 0:
		hash := &Hash{}
		for i := range random.IntN(4) {
			keyDepth := 0
			if i == 0 && random.IntN(10) == 0 {
				keyDepth = 1
			}
			hash.Set(randomValue(random, keyDepth), randomValue(random, depth-1))
		}
		return hash
	case choice == 5:
		return otherScalars[random.IntN(len(otherScalars))]
	}
	var text strings.Builder
	for range random.IntN(1 + random.IntN(8)) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return String(text.String())
}

// rubyCode builds v in Ruby by means of neither format.
func rubyCode(v Value) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "nil"
	case String:
		return "s('" + hex.EncodeToString([]byte(v)) + "')"
	case Symbol:
		return ":" + string(v)
	case *Array:
		for _, item := range v.Items {
			parts = append(parts, rubyCode(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case *Hash:
		for _, entry := range v.Entries() {
			parts = append(parts, rubyCode(entry.Key)+" => "+rubyCode(entry.Value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	text, _ := Text(v)
	return text
}

const rubyWriter = `
Infinity = Float::INFINITY
def s(hex)
  text = [hex].pack('H*').force_encoding('UTF-8')
  text.valid_encoding? ? text : text.b
end
answers = $stdin.each_line.map do |code|
  v = eval(code)
  [v.to_yaml, (v.to_json rescue 'error'), (JSON.pretty_generate(v) rescue 'error')]
end
puts JSON.generate(answers)`

func TestWritersAgreeWithRuby(t *testing.T) {
	testenv.Programs(t, "ruby")
	if exec.Command("ruby", "-ryaml", "-e", "exit RUBY_VERSION.start_with?('3.1.') && Psych::LIBYAML_VERSION == '0.2.5'").Run() != nil {
		testenv.Skip(t, "needs Ruby 3.1 with libyaml 0.2.5")
	}
	random := rand.New(rand.NewPCG(1, 1))
	values := make([]Value, 3000)
	var code bytes.Buffer
	for i := range values {
		values[i] = randomValue(random, 4)
		code.WriteString(rubyCode(values[i]) + "\n")
	}
	ruby := exec.Command("ruby", "-Eutf-8", "-ryaml", "-rjson", "-e", rubyWriter)
	ruby.Stdin, ruby.Stderr = &code, os.Stderr
	output, err := ruby.Output()
	var answers [][3]string
	if err != nil || json.Unmarshal(output, &answers) != nil {
		t.Fatalf("ruby: %v: %.200s", err, output)
	}
	for i, v := range values {
		if got := FormatYAML(v); got != answers[i][0] {
			t.Errorf("got  %q\nwant %q", got, answers[i][0])
		}
		for j, format := range []func(Value) (string, error){FormatJSON, FormatPrettyJSON} {
			got, err := format(v)
			if err != nil && strings.Contains(err.Error(), "a key that is") {
				continue // Ruby writes such a key as it would inspect it, which depends on its version.
			} else if err != nil {
				got = "error"
			}
			if got != answers[i][j+1] {
				t.Errorf("got  %q\nwant %q", got, answers[i][j+1])
			}
		}
	}
}

func TestJSONIsWrittenToRubysDepth(t *testing.T) {
	var v Value = Int(1)
	for range 100 {
		v = &Array{Items: []Value{v}}
	}
	if _, err := FormatJSON(v); err != nil {
		t.Error(err)
	}
	if _, err := FormatJSON(&Array{Items: []Value{v}}); err == nil {
		t.Error("101 levels were written")
	}
}
