package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"
)

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestSurroundings(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DROPPED", "x")
	t.Setenv("NOTIFY_SOCKET", "@x")
	result, err := Command{
		Argv: Shell(`echo "$(pwd) $(umask) $A [$DROPPED$NOTIFY_SOCKET] $(cat)"; echo oops >&2; exit 3`),
		Dir:  dir, Umask: "027", Env: []string{"A=1", "A=2", "DROPPED"}, Stdin: []byte("in"), SplitStderr: true,
	}.Run(t.Context())
	if want := (Result{Status: 3, Output: dir + " 0027 2 [] in\n", Stderr: "oops\n"}); err != nil || result != want {
		t.Errorf("got %+v, %v; want %+v", result, err, want)
	}
}

func TestUserAndGroup(t *testing.T) {
	testenv.Root(t)
	closed := t.TempDir()
	if err := os.Chmod(closed, 0o700); err != nil {
		t.Fatal(err)
	}
	output, err := Command{Argv: Shell("id -Gn; readlink /proc/self/cwd"), User: "daemon", Group: "bin", Dir: closed}.Output(t.Context())
	if ours, _ := syscall.Getwd(); err != nil || output != "bin daemon\n"+closed+"\n" || ours == closed {
		t.Errorf("got %q, %v, and we are in %s", output, err, ours)
	}
}

func TestTimeoutKillsTheGroupEvenIfItIgnoresTerm(t *testing.T) {
	result, err := Command{Argv: Shell(`trap "" TERM; sleep 600 & echo $!; wait`), Timeout: time.Second}.Run(t.Context())
	if !errors.Is(err, ErrTimeout) {
		t.Fatalf("got %v, want a timeout", err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(result.Output))
	if err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the grandchild to die", func() bool { return !alive(pid) })
}

func TestBackgroundProcessIsNotWaitedFor(t *testing.T) {
	output, err := Command{Argv: Shell("sleep 600 & echo $!")}.Output(t.Context())
	pid, _ := strconv.Atoi(strings.TrimSpace(output))
	if err != nil || !alive(pid) {
		t.Fatalf("got %q, %v; want the pid of a live process", output, err)
	}
	_ = syscall.Kill(pid, syscall.SIGKILL)
}

func TestUninterruptibleOutlivesItsContext(t *testing.T) {
	dir := t.TempDir()
	exists := func(name string) func() bool {
		return func() bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil }
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() {
		script := "touch began; until [ -e go ]; do sleep 0.01; done; echo still heard && touch done"
		_, err := Command{Argv: Shell(script), Dir: dir, Uninterruptible: true}.Run(ctx)
		ended <- err
	}()
	testenv.Eventually(t, "it to begin", exists("began"))
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "it to finish", exists("done"))
}

func TestOutputKeepsBothEnds(t *testing.T) {
	output, err := Command{Argv: []string{"seq", "100000"}, MaxOutput: 14}.Output(t.Context())
	if want := "1\n2\n3\n4\n[588881 bytes left out]\n100000\n"; err != nil || output != want {
		t.Errorf("got %q, %v; want %q", output, err, want)
	}
}

func TestSecretLineIsNotAnArgument(t *testing.T) {
	output, err := Command{Argv: Shell(`: hunter2; cat /proc/$$/cmdline; env`), Secret: true}.Output(t.Context())
	if err != nil || !strings.Contains(output, "eval") || strings.Contains(output, "hunter2") {
		t.Errorf("got %q, %v", output, err)
	}
}

func TestFailuresToStartNameTheCause(t *testing.T) {
	for want, c := range map[string]Command{
		"tt-missing is not installed": {Argv: []string{"tt-missing"}},
		"working folder /tt-missing":  {Argv: []string{"true"}, Dir: "/tt-missing"},
		"user tt-missing does not":    {Argv: []string{"true"}, User: "tt-missing"},
	} {
		if _, err := c.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLine(t *testing.T) {
	if got := Line(" echo  -e\ta=b"); !slices.Equal(got, []string{"echo", "-e", "a=b"}) {
		t.Errorf("plain words gave %q", got)
	}
	for _, line := range []string{"A=1 env", "exit 3", "a | b", "echo $A", "a\nb", ""} {
		if got := Line(line); !slices.Equal(got, Shell(line)) {
			t.Errorf("%q gave %q, want the shell", line, got)
		}
	}
}
