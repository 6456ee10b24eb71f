package fallback

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/rubyproc"
)

// A session is one protocol's process, and what that has been told.
type session interface{ close() }

// A workplace is where a session finds its code.
type workplace struct {
	code       *code
	modulepath []string
	// mirror is nil if the modules are read where they are.
	mirror *pinned.Mirror
}

func openWorkplace(ctx context.Context, c *code) (*workplace, error) {
	if c.store == nil {
		return &workplace{code: c, modulepath: c.modulepath}, nil
	}
	mirror, err := c.store.OpenMirror(ctx, c.entries, c.modules.Folders)
	if err != nil {
		return nil, err
	}
	place := &workplace{code: c, mirror: mirror}
	for _, folder := range c.modulepath {
		folder, _ = filepath.Abs(folder)
		place.modulepath = append(place.modulepath, mirror.Prefix()+folder)
	}
	return place, nil
}

// verifyRuby is called as a process starts, which may be long after the Ruby was laid out.
func (p *workplace) verifyRuby(ctx context.Context) error {
	if p.mirror == nil {
		return nil
	}
	if err := p.mirror.Verify(ctx, p.code.modules.Others); err != nil {
		return err
	}
	return p.mirror.Verify(ctx, p.code.modules.Lib)
}

// verifySources fails rather than let a resource read anything but the files that it should.
func (p *workplace) verifySources(ctx context.Context, c *code, ref graph.Ref) error {
	if err := c.live[ref].Obstacle(ctx); err != nil || p.mirror == nil {
		return err
	}
	for _, entry := range c.sources[ref] {
		if entry.Problem != "" {
			return errors.New(entry.Problem)
		} else if entry.Loops {
			return fmt.Errorf("%s leads back to a directory that holds it", entry.Path)
		}
	}
	return p.mirror.Verify(ctx, c.sources[ref])
}

// isMakeshift reports whether the originals stand in for a mirror that could not be written.
func (p *workplace) isMakeshift() bool { return p.mirror != nil && p.mirror.Unwritable != nil }

// unmirror has a line from the process name the modules' files as the user knows them.
func (p *workplace) unmirror(line []byte) []byte {
	if p.mirror == nil || p.isMakeshift() {
		return line
	}
	return bytes.ReplaceAll(line, []byte(p.mirror.Prefix()), nil)
}

// ask exchanges one line of JSON for another.
func (p *workplace) ask(conn *rubyproc.Conn, request, reply any) error {
	line, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if err := conn.Send(line); err != nil {
		return err
	}
	if line, err = conn.Receive(); err != nil {
		return err
	}
	return json.Unmarshal(p.unmirror(line), reply)
}

// A worker runs one code. It lays that out and opens its session on first need.
type worker[S session] struct {
	code *code
	// busy holds a token while someone uses the fields below it.
	busy    chan struct{}
	place   *workplace
	session S
	retired bool
	// hostState is the machine's as of when the session was opened.
	hostState rubyproc.HostState

	// born is when the session was opened.
	born atomic.Pointer[time.Time]
}

func newWorker[S session](c *code) *worker[S] {
	return &worker[S]{code: c, busy: make(chan struct{}, 1)}
}

// longestLife is under the usual run interval, so that each periodic reload renews the facts and the
// choice of providers, which Puppet makes once in a process.
const longestLife = 20 * time.Minute

// suits reports whether a new catalog with this code can do without a new process.
func (w *worker[S]) suits(c *code) bool {
	if w == nil || w.code.id != c.id {
		return false
	}
	born := w.born.Load()
	return born == nil || time.Since(*born) < longestLife
}

func (w *worker[S]) tryAcquire() bool {
	select {
	case w.busy <- struct{}{}:
		return true
	default:
		return false
	}
}

func (w *worker[S]) release() { <-w.busy }

// ready is called with the token held.
func (w *worker[S]) ready(ctx context.Context, open func(*workplace) S) (err error) {
	// Ruby loads code late, so what is not mirrored is checked each time. If it has changed, there may be room by now.
	if w.place != nil && w.place.isMakeshift() && w.place.verifyRuby(ctx) != nil {
		w.shut()
	}
	// Ruby reads the time zone once in a process, and Facter the host's name.
	if state := rubyproc.ReadHostState(); state != w.hostState {
		w.shut()
		w.hostState = state
	}
	if w.place == nil {
		if w.place, err = openWorkplace(ctx, w.code); err != nil {
			return err
		}
		w.session = open(w.place)
		w.born.Store(new(time.Now()))
	}
	return nil
}

// shut is called with the token held.
func (w *worker[S]) shut() {
	if w.place == nil {
		return
	}
	w.session.close()
	if w.place.mirror != nil {
		w.place.mirror.Close()
	}
	w.place = nil
}
