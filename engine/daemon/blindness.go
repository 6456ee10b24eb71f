package daemon

import (
	"cmp"
	"errors"

	"go.uber.org/zap"

	"github.com/tautcm/taut/watchers"
)

// logBlindness returns what tells the log when the file watcher falls back to polling, and when that ends.
func logBlindness(log *zap.Logger) func(blind error) {
	return func(blind error) {
		if blind == nil {
			log.Info("files are watched by events again")
			return
		}
		// The folder is left out, since a resource's path may be Sensitive.
		cause := cmp.Or(errors.Unwrap(blind), blind)
		log.Warn("some files give no events, and are polled every " + watchers.PollIntervalText + ": " + cause.Error())
	}
}
