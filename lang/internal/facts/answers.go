package facts

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/tautcm/taut/internal/statefile"
)

const answersVersion = 1

// lastAnswers are what each fact program printed when it last succeeded. A node whose program fails for
// a while must not lose a fact, and with it perhaps its role.
type lastAnswers struct {
	Version int `json:"version"`
	// Certname keeps a machine that was cloned from taking on the facts of its original.
	Certname string            `json:"certname"`
	Outputs  map[string][]byte `json:"outputs"`

	unsaved bool
	// isNewer is set if the file is a later release's, and so is left alone.
	isNewer bool
}

// loadAnswers starts afresh if there is no file that it can use.
func loadAnswers(path, certname string, warn func(string)) *lastAnswers {
	answers := &lastAnswers{Version: answersVersion, Certname: certname, Outputs: map[string][]byte{}}
	if path == "" {
		return answers
	}
	var stored lastAnswers
	_, err := statefile.Read(path, answersVersion, &stored)
	_, answers.isNewer = errors.AsType[*statefile.NewerError](err)
	switch {
	case err == nil && stored.Certname == certname:
		maps.Copy(answers.Outputs, stored.Outputs)
	case err != nil && !isUnavailable(err):
		warn("the last values of fact programs are lost: " + err.Error())
	}
	return answers
}

func (a *lastAnswers) note(program string, output []byte) {
	if !bytes.Equal(a.Outputs[program], output) {
		a.Outputs[program], a.unsaved = output, true
	}
}

// keepOnly forgets the programs that have been removed.
func (a *lastAnswers) keepOnly(paths []string) {
	for program := range a.Outputs {
		if !slices.Contains(paths, program) {
			delete(a.Outputs, program)
			a.unsaved = true
		}
	}
}

// SaveAnswers makes the last values of the fact programs outlast this process. Call it after a compile that
// succeeded: half a deploy may lack a program that is about to come back.
func (g *Gatherer) SaveAnswers() error {
	if g.answers == nil {
		return nil
	}
	g.answers.keepOnly(g.externalPaths)
	if !g.answers.unsaved || g.answers.isNewer || g.AnswersFile == "" {
		return nil
	}
	// After a failure, the next change tries again. No compile for an export waits for the disk.
	g.answers.unsaved = false
	if err := statefile.Write(g.AnswersFile, g.answers, nil); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}
