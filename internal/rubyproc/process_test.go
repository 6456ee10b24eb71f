package rubyproc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"go.uber.org/goleak"

	"github.com/tautcm/taut/internal/testenv"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// evaluator answers each line of Ruby with its value.
func evaluator(t *testing.T) *Process {
	testenv.Programs(t, "ruby")
	p := New(Config{Name: "the evaluator", Script: &Script{Main: "main.rb", Files: fstest.MapFS{
		"main.rb":     {Data: []byte(`Taut.load('lib/loop.rb')`)},
		"lib/loop.rb": {Data: []byte(`Taut::INPUT.each_line { |line| Taut::OUTPUT.puts %({"v":"#{eval(line)}"}) }`)},
	}}})
	t.Cleanup(p.Close)
	return p
}

func ask(t *testing.T, p *Process, code string) string {
	t.Helper()
	reply, err := p.Request(t.Context(), "the test", []byte(code))
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(strings.TrimPrefix(string(reply), `{"v":"`), `"}`)
}

func TestNoiseCostsNothing(t *testing.T) {
	p := evaluator(t)
	pid := ask(t, p, "$$")
	for _, noise := range []string{`puts '{"v":"no"}'`, `print "x"`, `warn "x" * 1e6`, `system "echo {}; cat"`, `Taut::OUTPUT.puts "{oops"`} {
		if got := ask(t, p, noise+"; $$"); got != pid {
			t.Errorf("after %s: got %q, want %q", noise, got, pid)
		}
	}
}

func TestMishapCostsOneRequest(t *testing.T) {
	for code, want := range map[string]string{
		`abort "last words"`:                   "died (exit status 1); its last output was:\nlast words",
		`exit`:                                 "exited without answering",
		`Process.kill(9, $$)`:                  "signal: killed",
		`fork { sleep }; exit!(3)`:             "exit status 3",
		`loop { warn "x" * 100_000 }`:          "printed more than 64 MB",
		`loop { Taut::OUTPUT.puts "x" * 1e5 }`: "printed more than 64 MB",
		`"x" * (65 << 20)`:                     "line longer than the limit",
	} {
		p := evaluator(t)
		before := ask(t, p, "$$")
		if _, err := p.Request(t.Context(), "the test", []byte(code)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %.200v, want %q", code, err, want)
		}
		if ask(t, p, "$$") == before {
			t.Errorf("%s: the process was not replaced", code)
		}
	}
}

func TestHang(t *testing.T) {
	p := New(Config{Name: "it", Command: []string{"sleep", "1000"}, Timeout: 50 * time.Millisecond})
	defer p.Close()
	for _, size := range []int{1, 1 << 20} {
		_, err := p.Request(t.Context(), "the test", bytes.Repeat([]byte("x"), size))
		if err == nil || !strings.Contains(err.Error(), "no answer in 50ms") {
			t.Errorf("a request of %d bytes: %v", size, err)
		}
	}
}

func TestCancelAndClose(t *testing.T) {
	p := evaluator(t)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := p.Request(ctx, "the test", []byte("sleep")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	time.AfterFunc(100*time.Millisecond, p.Close)
	for range 2 {
		if _, err := p.Request(t.Context(), "the test", []byte("sleep")); !errors.Is(err, ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
}

func TestMissing(t *testing.T) {
	p := evaluator(t)
	var missing *MissingError
	_, err := p.Request(t.Context(), "the type cron", []byte(`def Taut.require(f) = f == 'puppet' && ($:.clear; gem_original_require f) || super; Taut.require_puppet`))
	if !errors.As(err, &missing) || !missing.Puppet || !strings.Contains(err.Error(), "the type cron") {
		t.Errorf("without Puppet: %v", err)
	}
	t.Setenv("TAUT_RUBY", "/no/such/ruby")
	if _, err := p.Request(t.Context(), "the template a.erb", nil); err == nil || !strings.Contains(err.Error(), "a.erb needs Ruby") {
		t.Errorf("without Ruby: %v", err)
	}
}

// The guard is checked by looking at it, so that a broken one still sends nothing.
func TestFacterCannotReachMetadata(t *testing.T) {
	testenv.Programs(t, "puppet")
	got := ask(t, evaluator(t), `Taut.require_puppet; require 'facter'; http = Facter::Util::Resolvers::Http; `+
		`http.singleton_methods(false).sort.map { |name| [name, http.method(name).owner] }.join(' ')`)
	if want := "get_request Taut::NoMetadata put_request Taut::NoMetadata"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoneOutlivesAKilledParent(t *testing.T) {
	if os.Getenv("RUBYPROC_PARENT") != "" {
		p := New(Config{Command: []string{"sh", "-c", `sleep 1000 & echo "{\"pid\":$!}"; wait`}})
		reply, _ := p.Request(t.Context(), "the test", nil)
		fmt.Printf("%s\n", reply)
		time.Sleep(time.Minute)
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "RUBYPROC_PARENT=1")
	stdout, _ := parent.StdoutPipe()
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	var pid int
	if _, err := fmt.Fscanf(stdout, `{"pid":%d}`, &pid); err != nil {
		t.Fatal(err)
	}
	_ = parent.Process.Kill()
	_ = parent.Wait()
	testenv.Eventually(t, "the grandchild to end", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || bytes.Contains(stat, []byte(") Z "))
	})
}
