package bus

import (
	"errors"
	"io/fs"
	"slices"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/statefile"
)

const (
	pastFileVersion = 1
	// maxPast bounds the home of a node that goes through many short-lived environments.
	maxPast = 64
)

// A past is the environments that a node has been in. The broker tells a collector of a move only if the node
// has been in one that the collector may read, and a wiped broker has the node's word for that alone.
// It belongs to the publisher of each session in turn.
type past struct {
	// path is empty for a client that keeps nothing on disk.
	path string
	log  *zap.Logger
	// environments has the latest last.
	environments []record.Token
}

type pastFile struct {
	Version      int            `json:"version"`
	Environments []record.Token `json:"environments"`
}

// open reads what the last process kept beside its view.
func (p *past) open(viewFile string, log *zap.Logger) {
	p.path, p.log = viewFile+".environments", log
	var saved pastFile
	_, err := statefile.Read(p.path, pastFileVersion, &saved)
	if isNewer(err) {
		p.path = ""
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Warn("cannot read which environments this node has been in", zap.Error(err))
	}
	p.environments = saved.Environments
}

// before lists the environments other than the present one that the node, or its stored home, knows of.
func (p *past) before(present string, stored record.Home) (former []record.Token) {
	known := slices.Concat(stored.Former, p.environments)
	if stored.Environment != "" {
		known = append(known, record.Environment(stored.Environment))
	}
	for _, environment := range slices.Backward(known) {
		if environment != record.Environment(present) && !slices.Contains(former, environment) && len(former) < maxPast {
			former = append(former, environment)
		}
	}
	slices.Reverse(former)
	return former
}

// note keeps the environments of a home that the broker has taken.
func (p *past) note(home record.Home) {
	environments := append(slices.Clone(home.Former), record.Environment(home.Environment))
	if slices.Equal(environments, p.environments) {
		return
	}
	p.environments = environments
	if p.path == "" {
		return
	}
	if err := statefile.Write(p.path, pastFile{pastFileVersion, environments}, nil); err != nil {
		p.log.Warn("could not store which environments this node has been in", zap.Error(err))
	}
}
