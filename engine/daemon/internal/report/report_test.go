package report

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tautcm/taut/engine/api"
)

// stuckLog takes no line until it is released.
type stuckLog struct {
	released chan struct{}
	lines    []string
}

func (l *stuckLog) Write(line []byte) (int, error) {
	<-l.released
	l.lines = append(l.lines, strings.TrimRight(string(line), "x\n"))
	return len(line), nil
}

func TestALogThatNobodyReadsStallsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &stuckLog{released: make(chan struct{})}
		encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message"})
		log := QueueLog(zap.New(zapcore.NewCore(encoder, zapcore.AddSync(out), zap.InfoLevel)))
		log.Info("first")
		synctest.Wait()
		const megabytes = logQueueBytes >> 20
		filler := strings.Repeat("x", 1<<20)
		for i := range megabytes + 5 {
			log.Info(fmt.Sprint(i, " ", filler))
		}
		_ = log.Sync()
		if dropped := droppedLines(log); dropped != 5 {
			t.Errorf("%d lines are counted as dropped, want 5", dropped)
		}

		close(out.released)
		synctest.Wait()
		log.Info("last")
		_ = log.Sync()
		if len(out.lines) != megabytes+3 {
			t.Fatalf("got %q", out.lines)
		}
		for i, line := range out.lines[1 : megabytes+1] {
			if !strings.HasPrefix(line, fmt.Sprint(i, " ")) {
				t.Errorf("line %d is %q", i, line)
			}
		}
		if end := out.lines[megabytes+1:]; !strings.Contains(end[0], "lost 5 lines") || end[1] != "last" {
			t.Errorf("the log ends in %q", end)
		}
	})
}

func TestASlowFollowerLosesOnlyItsOwnEvents(t *testing.T) {
	reporter := New(t.TempDir(), zap.NewNop())
	defer reporter.Close()
	ctx, cancel := context.WithCancel(t.Context())
	_, future := reporter.Follow(ctx, 0)
	const events = followerQueue + 100
	for i := range events {
		reporter.Announce(zap.InfoLevel, api.Event{Kind: api.EventReloaded, Message: fmt.Sprint(i)})
	}
	for len(future) > 0 {
		<-future
	}
	reporter.Announce(zap.InfoLevel, api.Event{Kind: api.EventReloaded, Message: "after"})
	cancel()
	if notice, next := <-future, <-future; notice.Kind != api.EventMissed || next.Message != "after" {
		t.Errorf("the follower got %v, then %v", notice, next)
	}
	if kept := reporter.Last(2*events, func(api.Event) bool { return true }); len(kept) != events+1 {
		t.Errorf("the history has %d events, want %d", len(kept), events+1)
	}
}

func TestAHungDiskLeavesTheNewestEventsWaiting(t *testing.T) {
	h := newHistory(t.TempDir(), zap.NewNop())
	h.disk.Lock()
	for i := range maxUnwritten + 10 {
		h.add(api.Event{Message: fmt.Sprint(i)})
	}
	h.mu.Lock()
	waiting, oldest := len(h.pending), h.pending[0].Message
	h.pending = nil
	h.mu.Unlock()
	h.disk.Unlock()
	if waiting != maxUnwritten || oldest != "10" {
		t.Errorf("%d events wait, from %s on", waiting, oldest)
	}
}
