package daemon

import (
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
		log.Warn("some files are polled every " + watchers.PollIntervalText + ": " + blind.Error())
	}
}
