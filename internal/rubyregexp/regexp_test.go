package rubyregexp

import (
	"flag"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The seed is fixed unless -rapid.seed is given.
func init() { _ = flag.Set("rapid.seed", "1") }

func mustCompile(tb testing.TB, source string) *Regexp {
	tb.Helper()
	re, err := Compile(source)
	if err != nil {
		tb.Fatal(err)
	}
	return re
}

func TestRunawayBacktrackingStopsAndHidesTheSubject(t *testing.T) {
	defer func(usual time.Duration) { matchLimit = usual }(matchLimit)
	matchLimit = 100 * time.Millisecond
	_, err := mustCompile(t, `^(?=a)(a+)+$`).Matches(strings.Repeat("a", 80) + "hunter2")
	if err == nil || !strings.Contains(err.Error(), "limit") || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
}

func TestNestedRepeatsAloneNeedNoBacktracking(t *testing.T) {
	for _, ending := range []string{"!", "!\n"} {
		if matched, err := mustCompile(t, `^(a+)+$`).Matches(strings.Repeat("a", 10_000) + ending); matched || err != nil {
			t.Fatalf("got %v, %v", matched, err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for source, want := range map[string]string{
		strings.Repeat("(", 100_000):       "nests deeper",
		strings.Repeat(`\p{L}`, 100_000):   "written out in full",
		strings.Repeat("[", 100_000):       "nests deeper",
		"a" + strings.Repeat("{1}", 5_000): "nests deeper",
		`(?<a>x\g<a>?)`:                    "recursion",
		`(?~ab)`:                           "unsupported",
		`\X`:                               "not supported",
		"\xff":                             "UTF-8",
	} {
		if _, err := Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %.300v, want %q", source, err, want)
		}
	}
}

// The backtracking engine gets Ruby's meaning spelled out, so the shortcuts through Go's must agree with it.
func TestBothEnginesAgree(t *testing.T) {
	atoms := []string{"a", "b+", "a*", "é", `\n`, "^", "$", `\Z`, `\z`, `\A`, `\b`, `\B`, ".", "[^a]", "(a)?", "(b|a)", "|", `\s`, `\W`, "(?i)", "(?m)", "a{,2}?"}
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(atoms), 1, 4).Draw(t, "atoms"), "")
		subject := rapid.StringOfN(rapid.RuneFrom([]rune("aAbé \n")), 0, 5, -1).Draw(t, "subject")
		re, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := re.FindAll(subject, -1)
		want, _ := re.backtrack(subject, -1)
		matched, _ := re.Matches(subject)
		if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) || matched != (len(want) > 0) {
			t.Fatalf("/%s/ on %q: got %v and %v, want %v", source, subject, got, matched, want)
		}
	})
}

func FuzzCompile(f *testing.F) {
	for _, source := range []string{`(?<n>a)\k<n>\g<n>`, `[a-c&&[^b][:alpha:]]{2,}?`, `(?x-i: a # b`, `\u{e9}\xC3\xA9\101\K(?(1)a|b)`} {
		f.Add(source, "abé\n")
	}
	f.Fuzz(func(t *testing.T, source, subject string) {
		re, err := Compile(source)
		if err != nil {
			return
		}
		matches, _ := re.FindAll(subject, 3)
		for _, match := range matches {
			if match[0] > match[1] || match[1] > len(subject) {
				t.Fatalf("the match %v is outside the subject", match)
			}
		}
	})
}

func BenchmarkMatches(b *testing.B) {
	re := mustCompile(b, `\A\/([^\n\/\0]+\/*)*\z`)
	for b.Loop() {
		_, _ = re.Matches("/etc/apache2/sites-available/25-example.conf")
	}
}
