package fallback

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/providers/internal/kit"
)

//go:embed ruby
var script embed.FS

// A scriptSession is a process that runs the script in the ruby folder.
type scriptSession struct {
	place   *workplace
	process *rubyproc.Process
	// start is the request that sets a new process up.
	start []byte
	// loaded is the digest of the catalog that the process has.
	loaded string
	// settings are those that the daemon started with, and told holds the texts that the process has.
	settings kit.Settings
	told     map[string]string
}

func newScriptSession(settings kit.Settings, place *workplace) *scriptSession {
	start, _ := json.Marshal(map[string]any{ // Strings and a boolean always encode.
		"action": "start", "vardir": filepath.Join(settings.Vardir, "puppet"), "certname": settings.Certname,
		"environment": cmp.Or(place.code.environment, "production"), "modulepath": place.modulepath,
		"fileserverconfig": place.code.fileserver, "show_diff": settings.ShowDiff, "puppet": settings.Puppet, "config": settings.PuppetConf,
	})
	return &scriptSession{place: place, start: start, settings: settings, process: rubyproc.New(rubyproc.Config{
		Name:   "the Ruby sync process",
		Script: &rubyproc.Script{Files: script, Main: "ruby/main.rb"},
	})}
}

func (s *scriptSession) close() { s.process.Close() }

// exchange talks to the process, starting it again if a mishap has ended it.
func (s *scriptSession) exchange(ctx context.Context, neededBy graph.Ref, talk func(*rubyproc.Conn) error) error {
	return s.process.Exchange(ctx, fmt.Sprintf("the type of %s", neededBy), func(conn *rubyproc.Conn) error {
		if conn.Fresh {
			s.loaded = ""
			if err := s.place.verifyRuby(ctx); err != nil {
				return err
			}
			if err := conn.Send(s.start); err != nil {
				return err
			}
		}
		if err := s.followHTTPSettings(conn); err != nil {
			return err
		}
		return talk(conn)
	})
}

type logLine struct {
	Level   string `json:"level"`
	Message string `json:"message"`
}

type loadReply struct {
	Exception string                    `json:"exception"`
	Resources map[graph.Ref]description `json:"resources"`
	Logs      []logLine                 `json:"logs"`
}

func (s *scriptSession) load(conn *rubyproc.Conn, catalog *snapshot) (reply loadReply, err error) {
	for _, line := range catalog.declarations {
		if err := conn.Send(line); err != nil {
			return reply, err
		}
	}
	if err := s.place.ask(conn, map[string]string{"action": "load"}, &reply); err != nil {
		return reply, err
	}
	if reply.Exception != "" {
		return reply, fmt.Errorf("the catalog could not be given to Puppet: %s", reply.Exception)
	}
	s.loaded = catalog.digest
	return reply, nil
}
