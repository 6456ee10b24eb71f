package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"go.yaml.in/yaml/v3"

	"github.com/tautcm/taut/bus/internal/record"
)

const policyVersion = 1

// A policy says what each certificate name may do. Names are matched as shell patterns.
type policy struct {
	Version int      `yaml:"version"`
	Admins  []string `yaml:"admins"`
	// MaxSize is for the nodes whose entry gives none.
	MaxSize size `yaml:"max_size"`
	// Nodes are tried in order, and the first that matches counts.
	Nodes []rule `yaml:"nodes"`
}

type rule struct {
	Names   []string `yaml:"names"`
	Publish []string `yaml:"publish"`
	Read    []string `yaml:"read"`
	// MaxSize bounds all of one node's records together.
	MaxSize size `yaml:"max_size"`
}

var everyEnvironment = []string{"*"}

// defaultPolicy is as open as PuppetDB is to a signed node.
func defaultPolicy(admin string) *policy {
	return &policy{Admins: []string{admin}, Nodes: []rule{{Names: []string{"*"}, Publish: everyEnvironment, Read: everyEnvironment}}}
}

func loadPolicy(file string) (*policy, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var p policy
	if err = decoder.Decode(&p); err == nil || errors.Is(err, io.EOF) {
		err = p.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the policy %s: %w", file, err)
	}
	return &p, nil
}

func (p *policy) check() error {
	if p.Version != policyVersion {
		return fmt.Errorf("it must say `version: %d`", policyVersion)
	}
	patterns := slices.Clone(p.Admins)
	for i, r := range p.Nodes {
		if len(r.Names) == 0 {
			return fmt.Errorf("entry %d of nodes has no names", i+1)
		}
		patterns = append(patterns, r.Names...)
		for _, environment := range slices.Concat(r.Publish, r.Read) {
			if environment == "" || environment != "*" && strings.ContainsAny(environment, "*?[, ") {
				return fmt.Errorf("entry %d of nodes: %q is neither one environment's name nor '*'", i+1, environment)
			}
		}
	}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
	}
	return nil
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// permissions gives what a name may do, or nil if it may not connect.
func (p *policy) permissions(name string) *server.Permissions {
	if name == "" {
		return nil
	}
	if matchesAny(p.Admins, name) {
		return adminPermissions()
	}
	if r, listed := p.entry(name); listed {
		return r.permissions(record.Name(name))
	}
	return nil
}

func (p *policy) entry(name string) (rule, bool) {
	for _, r := range p.Nodes {
		if matchesAny(r.Names, name) {
			return r, true
		}
	}
	return rule{}, false
}

func readSubject(filter record.Key) string {
	return record.API + "CONSUMER.CREATE." + record.Stream + ".*." + filter.String()
}

func commonSubjects() []string {
	return []string{
		record.API + "STREAM.INFO." + record.Stream,
		record.Pull + record.Stream + ".*",
		record.API + "CONSUMER.DELETE." + record.Stream + ".*",
		record.API + "DIRECT.GET." + record.Stream + "." + record.Pauses.String(),
		record.NudgeSubject(record.Any),
	}
}

func adminPermissions() *server.Permissions {
	everything := record.Key{Writer: record.Any, Environment: record.Any, Type: record.Any, Node: record.Any}
	return &server.Permissions{
		Publish: &server.SubjectPermission{Allow: append(commonSubjects(), record.NoticeSubject, everything.String(), readSubject(everything))},
	}
}

func (r rule) permissions(node record.Token) *server.Permissions {
	allowed := append(commonSubjects(), readSubject(record.OwnKeys(node)))
	if len(r.Publish) > 0 {
		allowed = append(allowed, record.HomeKey(node).String())
	}
	for _, environment := range environmentTokens(r.Publish) {
		allowed = append(allowed, record.Key{Writer: record.ByNode, Environment: environment, Type: record.Any, Node: node}.String())
	}
	readable := append(environmentTokens(r.Read), record.Public)
	if slices.Contains(r.Read, record.UnknownName) {
		readable = append(readable, record.Unknown)
	}
	for _, environment := range readable {
		allowed = append(allowed, readSubject(record.Key{Writer: record.Any, Environment: environment, Type: record.Any, Node: record.Any}))
	}
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: allowed},
		Subscribe: &server.SubjectPermission{Allow: []string{record.InboxPrefix(node) + ".>", record.NudgeSubject(node), record.NoticeSubject}},
	}
}

func environmentTokens(names []string) []record.Token {
	tokens := make([]record.Token, len(names))
	for i, name := range names {
		tokens[i] = record.Environment(name)
		if name == "*" {
			tokens[i] = record.Any
		}
	}
	return tokens
}
