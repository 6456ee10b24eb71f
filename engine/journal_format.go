package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/internal/statefile"
)

const journalVersion = 1

// The journal is a header and a line for each record, so that damage costs only the lines that it hits.
type journalHeader struct {
	Version int `json:"version"`
	Records int `json:"records"`
}

type journalLine struct {
	Identity string `json:"identity"`
	sched.Record
}

var errLostRecords = errors.New("a refresh that was owed when taut last stopped may be missing from it")

func writeJournal(path string, records map[string]sched.Record) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, identity := range slices.Sorted(maps.Keys(records)) {
		if err := encoder.Encode(journalLine{identity, records[identity]}); err != nil {
			return err
		}
	}
	return statefile.Write(path, journalHeader{journalVersion, len(records)}, lines.Bytes())
}

// readJournal returns no records only if the journal must not be used at all.
func readJournal(path string, readOnly bool) (map[string]sched.Record, error) {
	records := map[string]sched.Record{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err != nil && readOnly {
		return records, nil
	}
	if err != nil {
		return nil, err
	}
	var header journalHeader
	lines, err := statefile.Decode(path, data, journalVersion, &header)
	if _, newer := errors.AsType[*statefile.NewerError](err); newer {
		return nil, err
	}
	for text := range bytes.Lines(lines) {
		var line journalLine
		if json.Unmarshal(text, &line) == nil && line.Identity != "" {
			records[line.Identity] = line.Record
		}
	}
	if err == nil && len(records) == header.Records || readOnly {
		return records, nil
	}
	return records, statefile.KeepCopy(path, data, errLostRecords)
}
