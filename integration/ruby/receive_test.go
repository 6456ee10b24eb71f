package ruby

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

func receiveCommand(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	return exec.Command(harness.Taut, append([]string{"receive", "--vardir", tb.TempDir(), "--config", "/dev/null"}, args...)...)
}

// startSpeaker starts a speaker of the protocol, and returns it with a function that sends a request and awaits its reply.
func startSpeaker(tb testing.TB, command *exec.Cmd) (*harness.Process, func(request string) string) {
	tb.Helper()
	requests, err := command.StdinPipe()
	if err != nil {
		tb.Fatal(err)
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		tb.Fatal(err)
	}
	p := harness.Start(tb, "", command)
	stdout.(*os.File).Fd() // makes reads block, so that waking through Go's poller is not timed as the speaker's
	replies := bufio.NewReader(stdout)
	return p, func(request string) string {
		_, _ = io.WriteString(requests, request+"\n")
		reply, err := replies.ReadString('\n')
		if err != nil {
			tb.Fatalf("no reply to %s: %v\n%s", request, err, p.Log())
		}
		return reply
	}
}

func TestReceiveServesRubyTypes(t *testing.T) {
	testenv.Programs(t, "puppet")
	p, ask := startSpeaker(t, receiveCommand(t, "--modulepath", testenv.Path("integration", "conformance", "apply", "custom-type-refresh", "modules")))
	path := t.TempDir() + "/tally"
	for _, step := range [][2]string{
		{"starship enterprise { warp: 9 }", `"error":true,"exception":"Starship[enterprise]: no module`},
		{"tally " + path + " { ensure: present, value: ONE }", `"failed":false,"changed":true`},
		{"tally " + path + " { ensure: present, value: ONE }", `"failed":false,"changed":false`},
		{"tally " + path + " { value: two }", `"failed":false,"changed":true`},
	} {
		if reply := ask(step[0]); !strings.Contains(reply, step[1]) {
			t.Errorf("%s: got %s, want %s", step[0], reply, step[1])
		}
	}
	harness.WantContent(t, path, "two\n")
	p.Signal(syscall.SIGTERM)
	testenv.Eventually(t, "SIGTERM to end the wait for input", func() bool { return p.Command.Process.Signal(syscall.Signal(0)) != nil })
}

func TestSyncCommandMayBeReceive(t *testing.T) {
	testenv.Programs(t, "puppet")
	dir := t.TempDir()
	harness.WriteFile(t, dir+"/catalog.json", fmt.Sprintf(`{"resources": [{"type": "Mailalias", "title": "ops",
		"parameters": {"recipient": "root", "target": "%s/aliases"}}]}`, dir))
	testenv.Modules(t, "mailalias")
	harness.Shell(t, "cd "+dir+"; mkdir modules; ln -s "+testenv.SystemModules+"/mailalias modules")
	modulepath := "--modulepath=" + dir + "/modules"
	result := harness.Run(t, harness.Taut, "apply", "--detailed-exitcodes", "--vardir", dir+"/var", modulepath, "--catalog", dir+"/catalog.json",
		"--sync-command", harness.Taut+" receive --vardir "+dir+"/var "+modulepath)
	if result.Status != 2 || !strings.Contains(harness.ContentOf(dir+"/aliases"), "ops: root\n") {
		t.Errorf("%v\nthe aliases are %q", result, harness.ContentOf(dir+"/aliases"))
	}
}

// puppetLoop does for each request what `puppet yamlresource receive` does: it saves one resource through Puppet.
const puppetLoop = `
require 'puppet'; require 'json'
Puppet.initialize_settings(['--confdir', ARGV[0], '--vardir', ARGV[0], '--statettl', '1'])
FileUtils.mkdir_p(Puppet[:statedir])
Puppet.push_context(current_environment: Puppet::Node::Environment.create(:production, []))
$stdout.sync = true
$stdin.each_line do |line|
  request = JSON.parse(line)
  resource = Puppet::Resource.new(request['type'], request['title'], parameters: YAML.safe_load(request['params']))
  _, report = Puppet::Resource.indirection.save(resource, "#{request['type']}/#{request['title']}")
  status = report.resource_statuses[resource.ref]
  puts({ failed: status.failed, changed: status.changed }.to_json)
end`

// BenchmarkReceive times the round trip for a file that is in sync, beside a minimal long-lived Puppet
// loop, and beside taut's own Ruby subprocess, to which an empty audit list sends the same file.
func BenchmarkReceive(b *testing.B) {
	testenv.Programs(b, "puppet")
	dir := b.TempDir()
	harness.WriteFile(b, dir+"/file", "text")
	request := fmt.Sprintf(`{"type": "file", "title": "%s/file", "params": "{ensure: file, content: text, mode: \"0644\"}"}`, dir)
	each := func(count int, command *exec.Cmd) time.Duration {
		_, ask := startSpeaker(b, command)
		ask(request)
		began := time.Now()
		for range count {
			if reply := ask(request); !strings.Contains(reply, `"failed":false,"changed":false`) {
				b.Fatalf("%s answered %s", command.Path, reply)
			}
		}
		return time.Since(began) / time.Duration(count)
	}
	ours := each(10_000, receiveCommand(b))
	harness.ReportBeside(b, "request", ours, "puppet", each(300, exec.Command("ruby", "-e", puppetLoop, dir)))
	request = strings.Replace(request, "{ensure:", "{audit: [], ensure:", 1)
	harness.ReportBeside(b, "request", ours, "fallback", each(50, receiveCommand(b)))
}
