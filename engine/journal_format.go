package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/internal/safefile"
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

// A DamagedJournalError says that part of the journal could not be read.
type DamagedJournalError struct{ Path, Copy string }

func (e *DamagedJournalError) Error() string {
	return fmt.Sprintf("%s is damaged, and is kept as %s; a refresh that was owed when taut last stopped may be missing from it", e.Path, e.Copy)
}

func encodeJournal(records map[string]sched.Record) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	err := encoder.Encode(journalHeader{journalVersion, len(records)})
	for _, identity := range slices.Sorted(maps.Keys(records)) {
		err = errors.Join(err, encoder.Encode(journalLine{identity, records[identity]}))
	}
	return data.Bytes(), err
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
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	var header journalHeader
	intact := json.Unmarshal(first, &header) == nil && header.Version > 0
	if header.Version > journalVersion {
		return nil, fmt.Errorf("%s has format %d, from a newer taut; upgrade, or use another --vardir", path, header.Version)
	}
	for text := range bytes.Lines(rest) {
		var line journalLine
		if json.Unmarshal(text, &line) == nil && line.Identity != "" {
			records[line.Identity] = line.Record
		}
	}
	if intact && len(records) == header.Records || readOnly {
		return records, nil
	}
	damage := &DamagedJournalError{path, path + ".damaged"}
	return records, errors.Join(damage, safefile.WriteState(damage.Copy, data))
}
