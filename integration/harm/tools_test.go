package harm

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

var (
	toolRounds = flag.Int("rounds", 2, "how often to run each tool")
	toolSeed   = flag.Uint64("seed", 1, "the seed of the tools' texts, pauses and order")
	toolFilter = flag.String("tools", "", "a regular expression for the tools to run")
	recordTool = flag.Bool("record", false, "run the tools with no daemon and then Puppet, and record the answers")
)

const (
	// roundsAtOnce share one daemon, and toolsAtOnce of their scripts run side by side.
	roundsAtOnce = 10
	toolsAtOnce  = 10
)

// TestToolsEndAsWithPuppet runs real tools on what the daemon manages. Each must exit and print as it does
// with no daemon, and the machine must end as it does after the tool and then a run of Puppet.
//
//	go test ./integration/harm -run ToolsEnd -timeout 1h -rounds 200 -seed 7
//	go test ./integration/harm -run ToolsEnd -record
func TestToolsEndAsWithPuppet(t *testing.T) {
	testenv.Programs(t, "vim", "perl", "ed", "patch", "gzip", "logrotate", "visudo", "rsync", "git", "dpkg", "ssh-keygen", "crontab", "service")
	answersFile := testenv.Path("integration", "harm", "testdata", "tools.json")
	var options []string
	if *recordTool {
		testenv.Programs(t, "puppet")
		options = []string{"--bind", filepath.Dir(answersFile)}
	}
	if !testenv.InHost(t, options...) {
		return
	}
	answers := map[string][]string{}
	if err := json.Unmarshal([]byte(harness.ContentOf(answersFile)), &answers); err != nil {
		t.Fatal(err)
	}
	random, ran, differed := rand.New(rand.NewPCG(*toolSeed, 0)), 0, 0
	if *recordTool {
		recordAnswers(t, newToolRuns(t, random, 0, *toolRounds), answers, answersFile)
		return
	}
	for first := 0; first < *toolRounds; first += roundsAtOnce {
		runs := newToolRuns(t, random, first, min(roundsAtOnce, *toolRounds-first))
		ran, differed = ran+len(runs), differed+compareWithAnswers(t, runs, answers)
	}
	t.Logf("%d of %d runs differed, in %d rounds with the seed %d", differed, ran, *toolRounds, *toolSeed)
}

// compareWithAnswers runs the tools beside a daemon, and returns how many ended otherwise than recorded.
func compareWithAnswers(t *testing.T, runs []*toolRun, answers map[string][]string) (differed int) {
	daemon := harness.StartDaemon(t, t.TempDir(), prepareTools(t, runs))
	daemon.Wait()
	runTools(runs)
	isRight := func(r *toolRun) bool { return slices.Equal(r.outcome(), answers[r.name]) }
	// A tidy looks some seconds after a change, and nothing can wait for that.
	pending := slices.Clone(runs)
	for deadline := time.Now().Add(harness.Patience); len(pending) > 0 && time.Now().Before(deadline); time.Sleep(harness.QuietSpell) {
		daemon.Ask("wait")
		pending = slices.DeleteFunc(pending, isRight)
	}
	if result := daemon.Ask("wait"); result.Status != 0 {
		t.Errorf("taut wait: %v", result)
	}
	for _, r := range runs {
		if got, want := r.outcome(), answers[r.name]; !slices.Equal(got, want) {
			differed++
			about := regexp.MustCompile(`(?m)^.*\b`+r.id+`\b.*\n`).FindAllString(daemon.Log(), -1)
			t.Errorf("%s, as %s with a nap of %v:\n%s%s", r.name, r.id, r.nap,
				udiff.Unified("puppet", "taut", strings.Join(want, "\n")+"\n", strings.Join(got, "\n")+"\n"), strings.Join(about, ""))
		}
	}
	daemon.Stop()
	clearTools(t)
	return differed
}

func recordAnswers(t *testing.T, runs []*toolRun, answers map[string][]string, answersFile string) {
	manifest := prepareTools(t, runs)
	puppet := func() {
		if result := harness.Run(t, "puppet", "apply", "--detailed-exitcodes", manifest); result.Status != 0 && result.Status != 2 {
			t.Fatal(result)
		}
	}
	puppet()
	runTools(runs)
	puppet()
	for _, r := range runs {
		answers[r.name] = r.outcome()
	}
	for _, r := range runs {
		if got := r.outcome(); !slices.Equal(got, answers[r.name]) || got[0] != "exit 0" {
			t.Errorf("%s fails, or its rounds disagree:\n%q\n%q", r.name, got, answers[r.name])
		}
	}
	if t.Failed() {
		return
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(answers); err != nil {
		t.Fatal(err)
	}
	harness.WriteFile(t, answersFile, text.String())
}

// toolsFolder is one where a package operation holds the daemon back, as it does in /etc.
const toolsFolder = "/opt/tools"

// A toolRun is one round of one case.
type toolRun struct {
	toolCase
	id, text string
	nap      time.Duration
	// ending is the script's exit status and output.
	ending string
}

// newToolRuns returns some rounds of every case, in the order in which they are to run.
func newToolRuns(t *testing.T, random *rand.Rand, first, count int) (runs []*toolRun) {
	wanted := regexp.MustCompile(*toolFilter)
	for round := first; round < first+count; round++ {
		for i, c := range toolCases {
			if !wanted.MatchString(c.name) {
				continue
			}
			lines := 1 << random.IntN(14)
			r := &toolRun{
				toolCase: c, id: fmt.Sprintf("tool%02d-%03d", i, round),
				text: "begin\n" + strings.Repeat(fmt.Sprintf("%016x\n", random.Uint64()), lines) + "end\n",
				nap:  time.Duration(random.IntN(1<<random.IntN(10))) * time.Millisecond,
			}
			harness.WriteFile(t, r.dir()+".new", r.text)
			runs = append(runs, r)
		}
	}
	random.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	return runs
}

func (r *toolRun) dir() string { return filepath.Join(toolsFolder, r.id) }

// shell returns a script's exit status and output.
func (r *toolRun) shell(script string) (status int, output string) {
	functions := fmt.Sprintf(`nap() { sleep %f; }; locked() { flock %s "$@"; }; `, r.nap.Seconds(), toolsFolder)
	command := exec.Command("bash", "-ec", functions+script)
	command.Dir, command.Env = r.dir(), append(os.Environ(), "id="+r.id, "new="+r.dir()+".new", "LC_ALL=C")
	printed, err := command.CombinedOutput()
	if command.ProcessState == nil {
		return -1, err.Error()
	}
	return command.ProcessState.ExitCode(), string(printed)
}

// prepareTools runs the setups, and returns the path of one manifest for all the runs.
func prepareTools(t *testing.T, runs []*toolRun) string {
	var code strings.Builder
	for _, r := range runs {
		if err := os.Mkdir(r.dir(), 0o755); err != nil {
			t.Fatal(err)
		}
		if status, output := r.shell(r.setup); status != 0 {
			t.Fatalf("the setup of %s: %s", r.name, output)
		}
		fmt.Fprintf(&code, "with('%s', '%s') |$dir, $id| {\n%s\n}\n", r.dir(), r.id, r.manifest)
	}
	harness.Must(t, "systemctl", "daemon-reload")
	manifest := filepath.Join(t.TempDir(), "site.pp")
	harness.WriteFile(t, manifest, code.String())
	return manifest
}

func runTools(runs []*toolRun) {
	run := func(r *toolRun) {
		status, output := r.shell(r.script)
		r.ending = fmt.Sprintf("exit %d\n%s", status, output)
	}
	var running sync.WaitGroup
	turns := make(chan struct{}, toolsAtOnce)
	for _, r := range runs {
		if !r.alone {
			turns <- struct{}{}
			running.Go(func() {
				run(r)
				<-turns
			})
		}
	}
	running.Wait()
	for _, r := range runs {
		if r.alone {
			run(r)
		}
	}
}

// clearTools keeps a long test from filling the host's memory, or slowing its systemd.
func clearTools(t *testing.T) {
	harness.Shell(t, "systemctl stop 'tool*'; rm -rf /etc/init.d/tool* /etc/systemd/system/{,*/}tool* "+toolsFolder)
}

// puppetHeader is the one thing that Puppet writes and taut does not.
var puppetHeader = regexp.MustCompile(`(?m)^# HEADER.*\n`)

// outcome describes how the tool ended and what it has left, in lines that are the same for every round.
func (r *toolRun) outcome() []string {
	var text strings.Builder
	text.WriteString(r.ending)
	err := filepath.Walk(r.dir(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == r.dir() {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		fmt.Fprintf(&text, "%s %v %s:%s", path[len(r.dir())+1:], info.Mode(), describeID(stat.Uid), describeID(stat.Gid))
		if target, err := os.Readlink(path); err == nil {
			text.WriteString(" -> " + target)
		} else if info.Mode().IsRegular() {
			content := puppetHeader.ReplaceAllString(harness.ContentOf(path), "")
			fmt.Fprintf(&text, " %.300q", strings.ReplaceAll(content, r.text, "<new>"))
		}
		text.WriteString("\n")
		return nil
	})
	if err != nil {
		fmt.Fprintln(&text, err)
	}
	if r.probe != "" {
		_, output := r.shell(r.probe)
		text.WriteString(output)
	}
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(text.String(), r.id, "<id>")), "\n")
}

// describeID hides the numbers that each round's user happens to get.
func describeID(id uint32) string {
	if id >= 1000 {
		return "user"
	}
	return fmt.Sprint(id)
}
