// Package facts gathers what Facter would, from files and system calls alone: it uses no network, not
// even DNS, and starts no program but the executable external facts.
package facts

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// The releases whose behaviour taut follows. Modules compare these facts with what they need.
const (
	puppetVersion = "7.23.0"
	facterVersion = "4.3.0"
)

// Options describe the node whose facts are gathered.
type Options struct {
	Certname    string // "" for the fqdn, in lower case
	Noop        bool
	Environment *environment.Environment // for its modules' facts.d, and stdlib's facts
	Settings    map[string]string        // Puppet's, a few of which stdlib shows as facts
	Warn        func(message string)
}

// A Gatherer keeps what the machine and the executable facts said, so that a recompile neither waits
// for them nor sees memory and uptime move. Its zero value is ready; assign that to gather afresh.
type Gatherer struct {
	machine tree
	outputs map[program]*value.Hash
	last    *value.Hash
	imposed *value.Hash
}

// Imposed returns the external facts and variables of the last Gather, which outrank custom facts too.
func (g *Gatherer) Imposed() *value.Hash { return g.imposed }

// Gather returns the machine's facts, then the external ones, then FACTER_* variables, each over those
// before. It returns the same hash as last time if nothing differs.
func (g *Gatherer) Gather(ctx context.Context, files *source.Reader, o Options) (*value.Hash, error) {
	m := machine{root: "/"}
	if g.machine == nil {
		g.machine, g.outputs = m.gather(), map[program]*value.Hash{}
	}
	facts := g.machine.hash()
	if o.Environment.Module("stdlib") != nil {
		facts = facts.Merge(m.stdlib(facts, o.Settings).hash())
	}
	dirs, err := externalDirs(o.Environment)
	if err != nil {
		return nil, err
	}
	external, err := g.external(ctx, files, dirs, o.Warn)
	if err != nil {
		return nil, err
	}
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		if name, ok := strings.CutPrefix(strings.ToLower(name), "facter_"); ok && name != "" {
			external.Set(value.String(name), value.String(text))
		}
	}
	facts, g.imposed = facts.Merge(external), external
	facts = facts.Merge(tree{
		"clientcert": Certname(o.Certname, facts), "clientnoop": o.Noop, "clientversion": puppetVersion,
	}.hash())
	if g.last == nil || !value.Same(g.last, facts) {
		g.last = facts
	}
	return g.last, nil
}

// Certname returns the given name, or else the one that the facts imply.
func Certname(given string, facts *value.Hash) string {
	if given != "" {
		return given
	}
	networking, _ := facts.At("networking").(*value.Hash)
	for _, v := range []value.Value{facts.At("clientcert"), networking.At("fqdn"), facts.At("fqdn"), facts.At("hostname")} {
		if name, ok := v.(value.String); ok && name != "" {
			return strings.ToLower(string(name))
		}
	}
	hostname, _ := os.Hostname()
	return strings.ToLower(hostname)
}

// Load reads facts from JSON or YAML: a hash of them, or Puppet's own form with "name" and "values".
func Load(files *source.Reader, path string) (*value.Hash, error) {
	facts, err := source.Parse(files, "facts", path, func(data []byte) (*value.Hash, error) {
		facts, err := parseStructured(path, data)
		if values, ok := facts.At("values").(*value.Hash); ok && facts.At("name") != nil {
			return values, nil
		}
		if err == nil && facts == nil {
			err = fmt.Errorf("%s is empty; write {} for a node with no facts", path)
		}
		return facts, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the facts: %w", err)
	}
	return facts, nil
}

// parseStructured gives nil for an empty document.
func parseStructured(path string, data []byte) (*value.Hash, error) {
	parse := datafile.ParseFactsYAML
	if strings.HasSuffix(path, ".json") {
		parse = datafile.ParseJSON
	}
	v, err := parse(path, data)
	facts, ok := v.(*value.Hash)
	if err == nil && !ok && v != nil {
		err = fmt.Errorf("%s holds %s, not a hash of fact names and values", path, v.Kind())
	}
	return facts, err
}
