package file

import (
	"bytes"
	"context"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/internal/writers"
	"github.com/tautcm/taut/providers/resource"
)

// writerGrace is how long a program that was still writing a displaced file gets to finish.
const writerGrace = 100 * time.Millisecond

// A held file is about to be displaced. It is read only afterwards: the repair is then not delayed, and
// an edit that was under way, such as a shell's truncate and write, is kept whole.
type held struct {
	owner *file
	old   *os.File
}

// hold returns nil if there is nothing to keep, or nowhere to keep it.
func (f *file) hold(at *safefile.Place, found kind) *held {
	if found != regular || f.provider.settings.Displaced == nil {
		return nil
	}
	old, err := at.Open()
	if err != nil {
		return nil
	}
	return &held{f, old}
}

// release keeps the old content if it was displaced. Failing to is no reason to fail the repair.
func (h *held) release(ctx context.Context, path string, next content, wasDisplaced bool) *resource.Displaced {
	if h == nil {
		return nil
	}
	defer h.old.Close()
	if !wasDisplaced {
		return nil
	}
	writers.Outlast(h.old, time.Now().Add(writerGrace))
	settings := &h.owner.provider.settings
	displaced := &resource.Displaced{Path: h.owner.redact(path), Private: !h.owner.showDiff || h.owner.isSensitive(path)}
	info, err := h.old.Stat()
	if next == nil && (err != nil || info.Mode()&0o004 == 0) {
		displaced.Private = true // No declaration says whether it was a secret, but its mode suggests so.
	}
	if displaced.Old, err = settings.Displaced.Keep(h.old, displaced.Private); err != nil {
		settings.Log.Warn("the displaced content was not kept", zap.String("path", displaced.Path), zap.Error(err))
		return nil
	}
	if displaced.Private {
		return displaced
	}
	if data, known := smallContent(ctx, next); known {
		displaced.New, _ = settings.Displaced.Keep(bytes.NewReader(data), false) // It serves only to show a diff.
	}
	return displaced
}
