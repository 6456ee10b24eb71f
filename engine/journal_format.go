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
	// Damage is kept from when damage is found until an operator has dealt with it.
	Damage string `json:"damage,omitempty"`
}

type journalLine struct {
	Identity string `json:"identity"`
	sched.Record
}

// journalContent is what a journal holds.
type journalContent struct {
	records map[string]sched.Record
	damage  string
}

var errLostRecords = errors.New("a refresh that was owed when taut last stopped may be missing from it")

func writeJournal(path string, content journalContent) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, identity := range slices.Sorted(maps.Keys(content.records)) {
		if err := encoder.Encode(journalLine{identity, content.records[identity]}); err != nil {
			return err
		}
	}
	return statefile.Write(path, journalHeader{journalVersion, len(content.records), content.damage}, lines.Bytes())
}

// readJournal gives what can be read of a damaged journal, and says whether that damage is news.
func readJournal(path string, readOnly bool) (content journalContent, isNewDamage bool, err error) {
	content.records = map[string]sched.Record{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err != nil && readOnly {
		return content, false, nil
	}
	if err != nil {
		return content, false, err
	}
	var header journalHeader
	lines, err := statefile.Decode(path, data, journalVersion, &header)
	if _, newer := errors.AsType[*statefile.NewerError](err); newer {
		return content, false, err
	}
	for text := range bytes.Lines(lines) {
		var line journalLine
		if json.Unmarshal(text, &line) == nil && line.Identity != "" {
			content.records[line.Identity] = line.Record
		}
	}
	if isWhole := err == nil && len(content.records) == header.Records; isWhole || readOnly {
		content.damage = header.Damage
		return content, false, nil
	}
	content.damage = statefile.KeepCopy(path, data, errLostRecords).Error()
	return content, true, nil
}
