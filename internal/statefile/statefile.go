// Package statefile reads and writes the files in which taut keeps its state.
//
// A state file begins with one JSON object, its header, which has a "version". Anything may follow on
// the next line. A file is replaced whole and durably, and only its owner can read it. Reading has four
// outcomes, which callers must keep apart: the file is read, it is missing, it is from a newer taut and
// is left alone, or it is damaged and is kept under another name.
package statefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/tautcm/taut/internal/safefile"
)

// A NewerError says that a file has a format which only a later release knows.
type NewerError struct {
	Path    string
	Version int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s has format %d, from a newer taut; upgrade, or use another --vardir", e.Path, e.Version)
}

// A DamagedError says that a file cannot be understood.
type DamagedError struct {
	Path string
	// Copy is where the file is now. It is empty if the file could not be moved.
	Copy  string
	Cause error
}

func (e *DamagedError) Error() string {
	if e.Copy == "" {
		return fmt.Sprintf("%s is damaged: %v", e.Path, e.Cause)
	}
	return fmt.Sprintf("%s is damaged, and is kept as %s: %v", e.Path, e.Copy, e.Cause)
}

func (e *DamagedError) Unwrap() error { return e.Cause }

// Write replaces a file with a header, which must have a "version", and a body, which may be empty.
func Write(path string, header any, body []byte) error {
	line, err := json.Marshal(header)
	if err != nil {
		return err
	}
	return safefile.WriteState(path, bytes.Join([][]byte{line, body}, []byte("\n")))
}

// Read decodes the header of a file whose version is at most newest, and returns the body. For a missing
// file the error is fs.ErrNotExist. A file whose header is damaged is set aside.
func Read(path string, newest int, header any) (body []byte, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	body, err = Decode(path, data, newest, header)
	if damaged, is := errors.AsType[*DamagedError](err); is {
		return nil, SetAside(path, damaged.Cause)
	}
	return body, err
}

// Decode is Read for a file's bytes, and changes nothing on disk. Even with a *DamagedError it returns
// what follows the first line, for a format whose lines stand alone.
func Decode(path string, data []byte, newest int, header any) (body []byte, err error) {
	line, body, _ := bytes.Cut(data, []byte("\n"))
	var stamp struct {
		Version int `json:"version"`
	}
	err = json.Unmarshal(line, &stamp)
	switch {
	case err != nil:
	case stamp.Version > newest:
		return nil, &NewerError{Path: path, Version: stamp.Version}
	case stamp.Version < 1:
		err = errors.New("it has no format version")
	default:
		err = json.Unmarshal(line, header)
	}
	if err != nil {
		return body, &DamagedError{Path: path, Cause: err}
	}
	return body, nil
}

// SetAside moves a damaged file out of the way of the next write, and returns a *DamagedError.
func SetAside(path string, cause error) error {
	aside := path + ".damaged"
	if err := os.Rename(path, aside); err != nil {
		return &DamagedError{Path: path, Cause: errors.Join(cause, err)}
	}
	return &DamagedError{Path: path, Copy: aside, Cause: cause}
}

// KeepCopy is SetAside for a file of which a part is still in use, and which therefore stays.
func KeepCopy(path string, data []byte, cause error) error {
	aside := path + ".damaged"
	if err := safefile.WriteState(aside, data); err != nil {
		return &DamagedError{Path: path, Cause: errors.Join(cause, err)}
	}
	return &DamagedError{Path: path, Copy: aside, Cause: cause}
}
