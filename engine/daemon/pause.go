package daemon

import (
	"os"
	"path/filepath"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/cluster"
	"github.com/tautcm/taut/engine/daemon/internal/gate"
	"github.com/tautcm/taut/engine/daemon/internal/server"
	"github.com/tautcm/taut/engine/daemon/internal/status"
)

// DescribeBusPause gives a pause on the bus as its admin sees it, with its scope as the target.
func DescribeBusPause(pause bus.Pause) api.Pause {
	described := cluster.DescribePause(pause)
	described.Target = described.Scope
	return described
}

// PauseUnattended stores a pause in a vardir that no daemon is using, as on a node that only applies.
func PauseUnattended(vardir string, log *zap.Logger, request api.PauseRequest) (api.Pause, error) {
	return unattended(vardir, log, func(s *server.Server) (api.Pause, error) { return s.Pause(request) })
}

// ResumeUnattended ends pauses in such a vardir.
func ResumeUnattended(vardir string, log *zap.Logger, ref, id string) (api.Resumed, error) {
	return unattended(vardir, log, func(s *server.Server) (api.Resumed, error) { return s.Resume(ref, id) })
}

// unattended stands in for a daemon that has no catalog, for one request.
func unattended[T any](vardir string, log *zap.Logger, serve func(*server.Server) (T, error)) (reply T, err error) {
	// A folder that taut has never used is more likely a slip than a place where a pause would hold.
	if _, err := os.Stat(filepath.Join(vardir, "lock")); err != nil {
		return reply, &api.NotRunningError{Vardir: vardir}
	}
	unlock, err := engine.LockVardir(vardir)
	if err != nil {
		return reply, err
	}
	defer unlock()
	pauses, err := gate.Open(gate.Config{Vardir: vardir, Log: log})
	if err != nil {
		return reply, err
	}
	defer pauses.Close()
	return serve(&server.Server{Parts: status.Parts{Gate: pauses}})
}
