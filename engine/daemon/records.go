package daemon

import (
	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/report"
)

// QueueLog returns a logger that a stuck reader cannot hold up. Call its Sync before exiting.
func QueueLog(log *zap.Logger) *zap.Logger { return report.QueueLog(log) }

// ReadHistory returns the events in a vardir, oldest first, with no need of a daemon. With an error, they are
// those that could be read. The error is fs.ErrNotExist if there is no history.
func ReadHistory(vardir string) ([]api.Event, error) { return report.ReadHistory(vardir) }

// HistoryIsFull reports whether a vardir's history has grown enough to lose its oldest events.
func HistoryIsFull(vardir string) bool { return report.HistoryIsFull(vardir) }
