package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	policyVersion = 1
	// every stands in a list for all environments, or all types.
	every = "*"
)

// A policy says what each certificate name may do. Names are matched as shell patterns.
type policy struct {
	Version int      `yaml:"version"`
	Admins  []string `yaml:"admins"`
	// MaxSize is for the nodes whose entry gives none.
	MaxSize size `yaml:"max_size"`
	// Nodes are tried in order, and the first that matches counts.
	Nodes []entry `yaml:"nodes"`
}

type entry struct {
	Names []string `yaml:"names"`
	// Publish and Read are environments.
	Publish []string `yaml:"publish"`
	Read    []string `yaml:"read"`
	// PublishTypes and ReadTypes are resource types. Nil allows all, and an empty list none.
	PublishTypes []string `yaml:"publish_types"`
	ReadTypes    []string `yaml:"read_types"`
	// MaxSize bounds all of one node's records together.
	MaxSize size `yaml:"max_size"`
}

func loadPolicy(file string) (*policy, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("the policy: %w", err)
	}
	p, err := parsePolicy(data)
	if err != nil {
		return nil, fmt.Errorf("the policy %s: %w", file, err)
	}
	return p, nil
}

func parsePolicy(data []byte) (*policy, error) {
	var document, another yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, explainSyntax(err)
	}
	if err := decoder.Decode(&another); err == nil && another.Content[0].ShortTag() != "!!null" {
		return nil, fmt.Errorf("line %d: a second document starts here, and would not count", another.Line)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, explainSyntax(err)
	}
	var p policy
	if len(document.Content) > 0 {
		if err := checkShape(document.Content[0], policyKeys); err != nil {
			return nil, err
		}
		if err := document.Decode(&p); err != nil {
			return nil, err
		}
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	return &p, nil
}

var typeName = regexp.MustCompile(`^(?i)(::)?[a-z][a-z0-9_]*(::[a-z0-9_]+)*$`)

func (p *policy) check() error {
	if p.Version != policyVersion {
		return fmt.Errorf("it must say `version: %d`", policyVersion)
	}
	for i, e := range p.Nodes {
		if err := e.check(); err != nil {
			return fmt.Errorf("entry %d of nodes: %w", i+1, err)
		}
	}
	return checkPatterns(p.Admins)
}

func (e entry) check() error {
	if len(e.Names) == 0 {
		return errors.New("it has no names")
	}
	for _, environment := range slices.Concat(e.Publish, e.Read) {
		if environment != every && !isOneEnvironment(environment) {
			return fmt.Errorf("%q is neither one environment's name nor '*'", environment)
		}
	}
	for _, name := range slices.Concat(e.PublishTypes, e.ReadTypes) {
		if name != every && !typeName.MatchString(name) {
			return fmt.Errorf("%q is neither one type's name nor '*'", name)
		}
	}
	return checkPatterns(e.Names)
}

func isOneEnvironment(name string) bool { return name != "" && !strings.ContainsAny(name, "*?[, ") }

func checkPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
	}
	return nil
}

// matchesAny ignores the case of the patterns, since no name with capitals is let in.
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), name)
		return matched
	})
}

func (p *policy) entry(name string) (entry, bool) {
	for _, e := range p.Nodes {
		if matchesAny(e.Names, name) {
			return e, true
		}
	}
	return entry{}, false
}
