package service

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sync/singleflight"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// processes are those that a service's pattern matches. They are polled in the place of a status command, which
// may be slow or leave traces in the logs: when they come or go, the command is run.
type processes struct {
	poller *watchers.Poller
	// pattern is nil if the processes are not polled.
	pattern *regexp.Regexp

	// hasActed is set from our start, stop or restart until the service is seen in the declared state.
	hasActed bool
	// wereThere is whether any process matched when the service was last acted on or checked.
	wereThere bool
}

func newProcesses(settings kit.Settings, declaration *graph.Resource) *processes {
	params := declaration.Params
	text := cmp.Or(params.Text("pattern"), params.Text("binary"), declaration.Name())
	// Puppet matches whole lines of ps, which do not start with the command.
	isAnchored := strings.HasPrefix(text, "^") || strings.HasPrefix(text, `\A`)
	isSecret := graph.HasSensitive(params.Get("pattern")) || graph.HasSensitive(params.Get("binary"))
	if !settings.Daemon || settings.Files == nil || isAnchored || isSecret {
		return &processes{}
	}
	pattern, _ := regexp.Compile(text) // One that only Ruby can read is not polled.
	return &processes{poller: settings.Files.Poller(), pattern: pattern}
}

// watches names what decides the service's state, if that is more than its processes.
func (p *processes) watches(decider string) kit.Watches {
	if p.pattern == nil {
		return kit.Watches{kit.Unwatched(cmp.Or(decider, "its processes"))}
	}
	watches := kit.Watches{kit.WatchProbe(p.poller, "the processes that match "+p.pattern.String(), p.fingerprint)}
	if decider != "" {
		watches = append(watches, kit.Unwatched(decider))
	}
	return watches
}

// fingerprint lists the processes that match, but for their children: a server's workers come and go.
func (p *processes) fingerprint(context.Context) (string, error) {
	table, err, _ := tableReads.Do("", func() (any, error) { return readProcessTable() })
	if err != nil {
		return "", err
	}
	var matching []string
	isMatch := map[string]bool{}
	for _, process := range table.([]process) {
		if p.pattern.Match(process.commandLine) {
			matching = append(matching, process.pid)
			isMatch[process.pid] = true
		}
	}
	var leaders []string
	for _, pid := range matching {
		if !isMatch[parentOf(pid)] {
			leaders = append(leaders, pid)
		}
	}
	return strings.Join(leaders, " "), nil
}

func (p *processes) areThere(ctx context.Context) bool {
	fingerprint, _ := p.fingerprint(ctx)
	return fingerprint != ""
}

// noteAction follows a start, stop or restart that succeeded. It may be called on nil.
func (p *processes) noteAction(ctx context.Context) {
	if p != nil && p.pattern != nil {
		p.hasActed, p.wereThere = true, p.areThere(ctx)
	}
}

// isSettling reports whether a wrong state is only our own action, not yet in effect. A slow server's status says
// no for a while after its start, and starting it again, which Puppet would not, may do harm. It is drift once
// the processes have gone the wrong way, or at the next full check. It may be called on nil.
func (p *processes) isSettling(ctx context.Context, scope resource.Scope, state, ensure string) bool {
	if p == nil || !p.hasActed {
		return false
	}
	areThere := p.areThere(ctx)
	wentWrong := areThere != p.wereThere && stateWord(areThere) != ensure
	p.wereThere = areThere
	p.hasActed = state != ensure && scope == resource.Noticed && !wentWrong
	return p.hasActed
}

type process struct {
	pid         string
	commandLine []byte
}

// tableReads lets all the probes of one round share one reading.
var tableReads singleflight.Group

// readProcessTable leaves out kernel threads, zombies and taut, whose arguments may hold a manifest.
func readProcessTable() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var table []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err != nil || pid == os.Getpid() {
			continue
		}
		arguments, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline") // It may have ended.
		if line := bytes.TrimRight(arguments, "\x00"); len(line) > 0 {
			table = append(table, process{entry.Name(), bytes.ReplaceAll(line, []byte{0}, []byte{' '})})
		}
	}
	return table, nil
}

func parentOf(pid string) string {
	// The line is "pid (name) state parent ...", and the name may hold anything.
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return ""
	}
	return string(fields[1])
}
