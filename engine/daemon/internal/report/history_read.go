package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/tautcm/taut/engine/api"
)

// olderSuffix ends the name of the older of the history's two files.
const olderSuffix = ".1"

func historyPath(vardir string) string { return filepath.Join(vardir, "history.jsonl") }

// ReadHistory returns the events in a vardir, oldest first. With an error, they are those that could be read.
// The error is fs.ErrNotExist if there is no history.
func ReadHistory(vardir string) ([]api.Event, error) {
	path := historyPath(vardir)
	if _, err := os.Stat(path); err != nil && !HistoryIsFull(vardir) {
		return nil, err
	}
	return readLast(path, math.MaxInt, func(api.Event) bool { return true })
}

// HistoryIsFull reports whether a vardir's history has grown enough to lose its oldest events.
func HistoryIsFull(vardir string) bool {
	_, err := os.Stat(historyPath(vardir) + olderSuffix)
	return err == nil
}

// readLast returns the most recent events that match, oldest first. It passes over the lines that it cannot
// understand, and goes on after a file that it cannot read.
func readLast(path string, most int, matches func(api.Event) bool) (found []api.Event, err error) {
	for _, file := range []string{path, path + olderSuffix} {
		if len(found) >= most {
			break
		}
		data, readErr := os.ReadFile(file)
		if !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
		// A crash can leave zeros in place of a line's end.
		lines := bytes.FieldsFunc(data, func(r rune) bool { return r == '\n' || r == 0 })
		for _, text := range slices.Backward(lines) {
			var line historyLine
			if len(found) < most && json.Unmarshal(text, &line) == nil && line.Version == historyVersion && matches(line.Event) {
				found = append(found, line.Event)
			}
		}
	}
	slices.Reverse(found)
	return found, err
}
