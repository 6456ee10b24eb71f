package source

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// A snapshot is stored as this index on one line. Each distinct content follows, after a line with its length.
// Whoever stores it gives it a version.
type snapshotIndex struct {
	Files    map[string]storedFile `json:"files"`
	Kinds    map[string]Kind       `json:"kinds"`
	Globs    map[string]storedGlob `json:"globs"`
	Programs map[string]bool       `json:"programs"`
}

type storedFile struct {
	SHA256  []byte  `json:"sha256"`
	Failure failure `json:"failure,omitzero"`
	Stream  bool    `json:"stream,omitempty"`
}

type storedGlob struct {
	Matches []string `json:"matches,omitempty"`
	Listed  []string `json:"listed,omitempty"`
	Probed  []string `json:"probed,omitempty"`
	Failure failure  `json:"failure,omitzero"`
}

// Encode returns the snapshot's stored form.
func (s *Snapshot) Encode() ([]byte, error) {
	contents, err := s.loadContents()
	if err != nil {
		return nil, err
	}
	index := snapshotIndex{Files: map[string]storedFile{}, Kinds: s.answers.kinds, Globs: map[string]storedGlob{}, Programs: s.answers.programs}
	for path, file := range s.answers.files {
		index.Files[path] = storedFile{SHA256: file.digest[:], Failure: file.failure, Stream: file.stream}
	}
	for pattern, g := range s.answers.globs {
		index.Globs[pattern] = storedGlob{Matches: g.matches, Listed: g.listed, Probed: g.probed, Failure: failureOf(g.err)}
	}
	encoded, err := json.Marshal(index)
	encoded = append(encoded, '\n')
	for _, data := range contents {
		encoded = append(fmt.Appendf(encoded, "%d\n", len(data)), data...)
	}
	return encoded, err
}

// DecodeSnapshot reads what Encode gave. The snapshot keeps none of data, and calls stored to have it again.
func DecodeSnapshot(data []byte, stored func() ([]byte, error)) (*Snapshot, error) {
	line, _, _ := bytes.Cut(data, []byte("\n"))
	var index snapshotIndex
	if err := json.Unmarshal(line, &index); err != nil {
		return nil, err
	}
	a := &answers{files: map[string]fingerprint{}, kinds: index.Kinds, globs: map[string]globbed{}, programs: index.Programs}
	for path, file := range index.Files {
		if len(file.SHA256) != sha256.Size {
			return nil, fmt.Errorf("%s has no digest", path)
		}
		a.files[path] = fingerprint{digest: [sha256.Size]byte(file.SHA256), failure: file.Failure, stream: file.Stream}
	}
	for pattern, g := range index.Globs {
		a.globs[pattern] = globbed{matches: g.Matches, listed: g.Listed, probed: g.Probed, err: g.Failure.err()}
	}
	return &Snapshot{answers: a, stored: stored}, nil
}

// decodeContents files each content under the digest that it has now, so a damaged one is never served.
func decodeContents(body []byte) (map[[sha256.Size]byte][]byte, error) {
	contents := map[[sha256.Size]byte][]byte{}
	for len(body) > 0 {
		line, rest, _ := bytes.Cut(body, []byte("\n"))
		size, err := strconv.Atoi(string(line))
		if err != nil || size < 0 || size > len(rest) {
			return nil, errors.New("the copy of the code is cut short")
		}
		// A parse that is cached may point into its file, which must not hold all the others in memory.
		contents[sha256.Sum256(rest[:size])] = bytes.Clone(rest[:size])
		body = rest[size:]
	}
	return contents, nil
}
