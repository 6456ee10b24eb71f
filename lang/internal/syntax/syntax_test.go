package syntax

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tautcm/taut/internal/testenv"
)

func TestAcceptsEveryInstalledModule(t *testing.T) {
	testenv.Modules(t, "stdlib", "apache")
	modules, _ := filepath.Glob(testenv.SystemModules + "/*")
	parsers := map[string]func(string, string) (*File, error){".pp": Parse, ".epp": ParseTemplate}
	parsed := 0
	for _, module := range modules {
		err := filepath.WalkDir(module+"/", func(path string, _ fs.DirEntry, err error) error {
			parse := parsers[filepath.Ext(path)]
			if err != nil || parse == nil || strings.Contains(path, "/plans/") {
				return err
			}
			text, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			if _, err := parse(path, string(text)); err != nil {
				t.Error(err)
			}
			parsed++
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if parsed < 200 {
		t.Errorf("found only %d files", parsed)
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for _, c := range []struct{ code, want string }{
		{"file { 'a'\n mode => 1 }", "m.pp:2:2: syntax error: expected ':' after the title, found 'mode'\n    2 |  mode => 1 }\n      |  ^"},
		{"$é = 1", "m.pp:1:2: syntax error: 'é'"},
		{"$a = 'é' 09", "m.pp:1:10: 09 starts with 0"},
		{"\uFEFF$a = 1", "byte order mark"},
		{"$a = '\xe9'", "m.pp:1:7: this byte is not valid UTF-8"},
		{"$a = @(END)\ntext\n", "m.pp:2:1: the heredoc opened at m.pp:1:6 never ends"},
		{"$a = @(\"END\")\n  one\n  ${1 +}\n  | END\n", "m.pp:3:8: syntax error"},
		{"$a = @(END:json)\n{\nEND\n", "not valid json"},
		{"if true {", "expected '}', found the end of the file"},
		{"$a = Sensitive('hunter2') ]", "$a = Sensitive(*********) ]"},
		{"$a = " + strings.Repeat("[", 1e6), "limit of 1000 levels"},
		{"$a = " + strings.Repeat(`"${`, 1e6), "limit of 1000 levels"},
		{"$a = " + strings.Repeat("!", 1e6), "limit of 1000 levels"},
		{strings.Repeat("$a = ", 1e5), "limit of 1000 levels"},
		{strings.Repeat("@ ", 1e5), "limit of 1000 levels"},
		{"$a = 1" + strings.Repeat("+1", 1e5), "limit of 20000"},
		{strings.Repeat(" ", MaxSize+1), "limit of 64 MB"},
	} {
		if _, err := Parse("m.pp", c.code); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.code, err, c.want)
		}
	}
}

func TestNestingUpToTheLimitIsAccepted(t *testing.T) {
	if _, err := Parse("m.pp", "$a = "+strings.Repeat("[", 1000)+strings.Repeat("]", 1000)); err != nil {
		t.Error(err)
	}
}

func TestCRLFReadsAsLF(t *testing.T) {
	file, err := Parse("m.pp", "$a = @(END/L)\r\n  one\\\r\n  two\r\n  three\r\n  |- END\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if got := file.Body[0].(*Assignment).Value.(*Heredoc).Text.(*String).Value; got != "onetwo\nthree" {
		t.Errorf("got %q", got)
	}
}

func seed(f *testing.F, pattern string) {
	f.Helper()
	paths, _ := filepath.Glob(testenv.Path("integration/conformance/language", pattern))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
}

func FuzzLexer(f *testing.F) {
	seed(f, "[hil]*/site.pp")
	f.Fuzz(func(t *testing.T, text string) {
		var err error
		defer catch(&err)
		l := newLexer(&File{text: text})
		for count := 0; ; count++ {
			tok := l.next()
			if tok.offset > len(text) || count > 3*len(text) {
				t.Fatalf("token %d, %+v, is past the end", count, tok)
			}
			if tok.kind == tokEnd {
				return
			}
		}
	})
}

func fuzzParser(f *testing.F, parse func(string, string) (*File, error)) {
	f.Helper()
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse("fuzz", text); err != nil && !strings.HasPrefix(err.Error(), "fuzz:") {
			t.Errorf("the error has no position: %v", err)
		}
	})
}

func FuzzParser(f *testing.F) {
	seed(f, "*/site.pp")
	fuzzParser(f, Parse)
}

func FuzzTemplate(f *testing.F) {
	seed(f, "*/modules/*/templates/*.epp")
	fuzzParser(f, ParseTemplate)
}
