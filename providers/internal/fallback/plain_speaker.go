package fallback

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/providers/internal/kit"
)

// A speaker is the process behind --sync-command.
type speaker struct {
	command string
	vardir  string
	place   *workplace
	process *rubyproc.Process
	// served holds the types that the running process has synced.
	served map[string]bool

	mu   sync.Mutex
	said []string
}

type plainRequest struct {
	ref     graph.Ref
	params  string
	timeout time.Duration
	// freshState asks for a process that has not yet synced this type.
	freshState bool
}

type plainReply struct {
	Failed    bool   `json:"failed"`
	Changed   bool   `json:"changed"`
	Error     bool   `json:"error"`
	Exception string `json:"exception"`
	// said is what the process printed on either stream before it replied.
	said []string
}

func newSpeaker(settings kit.Settings, place *workplace) *speaker {
	s := &speaker{command: settings.SyncCommand, vardir: filepath.Join(settings.Vardir, "puppet"), place: place}
	// With one pipe for both streams, warnings are sure to be read before the reply that they belong to.
	argv := append([]string{"/bin/sh", "-c", "exec 2>&1\n" + strings.TrimSpace(s.command) + ` "$@"`, "sh"}, s.puppetFlags(place.modulepath)...)
	s.process = rubyproc.New(rubyproc.Config{Name: "the sync command", Command: argv, Env: []string{utf8Locale}, Reply: s.pickReply})
	return s
}

// puppetFlags completes `puppet yamlresource receive` with the settings that the command leaves open.
func (s *speaker) puppetFlags(modulepath []string) (flags []string) {
	if !strings.Contains(s.command, "yamlresource") {
		return nil
	}
	for _, setting := range [][2]string{
		{"--color", "false"},
		// Each request rewrites a state file, which would otherwise grow with every title.
		{"--statettl", "1"},
		{"--confdir", s.vardir},
		{"--vardir", s.vardir},
		{"--modulepath", strings.Join(modulepath, ":")},
	} {
		if setting[1] != "" && !strings.Contains(s.command, setting[0]) {
			flags = append(flags, setting[0]+"="+setting[1])
		}
	}
	return flags
}

func (s *speaker) close() { s.process.Close() }

var (
	colour     = regexp.MustCompile("\x1b\\[[0-9;]*m")
	logPrefix  = regexp.MustCompile(`^(Error|Warning|Notice): `)
	replyStart = regexp.MustCompile(`\{\s*"(resource|failed|changed|noop|error|exception)"`)
)

// pickReply finds a reply even behind what a plugin printed without a newline, and keeps other lines.
func (s *speaker) pickReply(line []byte) []byte {
	line = s.place.unmirror(colour.ReplaceAll(bytes.TrimRight(line, "\r"), nil))
	if at := replyStart.FindIndex(line); at != nil && !logPrefix.Match(line) {
		var required struct{ Failed, Changed *bool }
		if json.Unmarshal(line[at[0]:], &required) == nil && required.Failed != nil && required.Changed != nil {
			return line[at[0]:]
		}
	}
	const mostLines, longestLine = 200, 2000
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(line) > 0 {
		s.said = append(s.said[max(0, len(s.said)-mostLines):], strings.ToValidUTF8(string(line[:min(len(line), longestLine)]), "?"))
	}
	return nil
}

func (s *speaker) takeSaid() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	said := s.said
	s.said = nil
	return said
}

var errStale = errors.New("the sync command may remember old records")

func (s *speaker) ask(ctx context.Context, request plainRequest) (reply plainReply, err error) {
	if err := os.MkdirAll(s.vardir, 0o700); err != nil {
		return reply, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for {
		err = s.process.Exchange(ctx, request.ref.String(), func(conn *rubyproc.Conn) error {
			if conn.Fresh {
				if err := s.place.verifyRuby(ctx); err != nil {
					return err
				}
			}
			if !s.admit(request, conn.Fresh) {
				return errStale
			}
			defer startClock(request.timeout, cancel)()
			s.takeSaid()
			err := s.place.ask(conn, map[string]string{"type": strings.ToLower(request.ref.Type), "title": request.ref.Title, "params": request.params}, &reply)
			reply.said = s.takeSaid()
			return err
		})
		if !errors.Is(err, errStale) {
			return reply, err
		}
	}
}

func (s *speaker) admit(request plainRequest, fresh bool) bool {
	if fresh {
		s.served = map[string]bool{}
	}
	if !request.freshState {
		return true
	}
	served := s.served[request.ref.Type]
	s.served[request.ref.Type] = true
	return !served
}
