// Package facts gathers what Facter would, from files and system calls. It starts no program but the executable
// external facts, getent if only the resolver can know the host's full name, and lsb_release on the rarer
// distributions. It follows facter.conf, and says which core facts are left for Facter itself; package rubyhost
// asks for those, and runs custom facts.
//
// The facts about addresses, routes, the host name, mounts and the time zone are live: a Baseline can tell
// cheaply whether those that a compile read still hold.
package facts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/internal/puppetconf"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// Options describe the node whose facts are gathered.
type Options struct {
	Certname string // "" for the host's name and domain, in lower case
	Noop     bool
	// Environment has the modules, for their facts.d and stdlib's facts.
	Environment *environment.Environment
	// ChosenEnvironment is the one that the node's own configuration names, if any.
	ChosenEnvironment string
	// Settings are Puppet's.
	Settings map[string]string
	Release  puppetconf.Release
	Warn     func(message string)
}

// Gathered are the facts that need no Ruby, and the rules for those that do.
type Gathered struct {
	Facts *value.Hash
	// Imposed are the external facts and variables among them, which outrank custom facts too.
	Imposed *value.Hash
	// FacterFacts are the core facts that Facter is asked for when code reads them.
	FacterFacts []FacterFact
	// Replaced are the files of custom facts whose facts are among Facts already.
	Replaced []string
	// CustomDirs hold custom facts, besides the modules. SyncedDirs do too, but may have an agent's copies of the modules' files.
	CustomDirs, SyncedDirs []string
	// ConfFiles are the facter.conf files that were read.
	ConfFiles []string

	blocklist blocklist
}

// A Gatherer keeps what the machine and the programs said, so that a recompile neither waits for them
// nor sees memory and uptime move. Its zero value is ready.
type Gatherer struct {
	// Root is where the machine's file system starts. Empty means /.
	Root string
	// AnswersFile keeps the last values of fact programs. If it is empty, only memory does.
	AnswersFile string
	// ResolvedFile does the same for the resolver's last answer about the host's name.
	ResolvedFile string

	answers *lastAnswers
	// externalPaths and faults are those of the last Gather.
	externalPaths []string
	faults        []error

	machine tree
	live    state
	// baseline goes with last.
	baseline *Baseline
	// measured is the machine of an earlier gathering, whose measurements the next is to keep.
	measured tree
	// skipped is the blocklist under which machine was gathered.
	skipped blocklist
	outputs map[program]programResult
	trusted map[program]value.Value
	last    *Gathered
}

// Forget makes the next Gather start afresh.
func (g *Gatherer) Forget() {
	*g = Gatherer{Root: g.Root, AnswersFile: g.AnswersFile, ResolvedFile: g.ResolvedFile, answers: g.answers}
}

// Renew is Forget, but for measurements such as free memory, uptime and the room on a mount.
func (g *Gatherer) Renew() {
	measured := g.machine
	if measured == nil {
		measured = g.measured
	}
	g.Forget()
	g.measured = measured
}

// Baseline returns the live facts of the last Gather, or nil if none has succeeded. It is the same until they are
// gathered anew, or other facts are imposed.
func (g *Gatherer) Baseline() *Baseline { return g.baseline }

// Faults names each program that the last Gather had to hold at its last values.
func (g *Gatherer) Faults() []error { return slices.Clone(g.faults) }

// Gather returns the machine's facts, then the external ones, then FACTER_* variables, each over those
// before. It returns the same value as last time if nothing differs.
func (g *Gatherer) Gather(ctx context.Context, files *source.Reader, o Options) (*Gathered, error) {
	m := machine{root: cmp.Or(g.Root, "/")}
	conf, err := m.readConf(files.Machine())
	if err != nil {
		return nil, err
	}
	blocked := &conf.blocklist
	if g.machine == nil || !blocked.equal(g.skipped) {
		live := m.readState(ofAnything, m.lookup(ctx, g.ResolvedFile, freshAnswer))
		if ctx.Err() != nil { // the resolver was cut short, and its silence must not be kept
			return nil, context.Cause(ctx)
		}
		g.machine, g.live, g.skipped = m.gather(blocked, live, o.Release.Facter), live, *blocked
		g.machine.keepMeasurements(g.measured)
		g.measured, g.baseline = nil, nil
	}
	certname := cmp.Or(o.Certname, certnameOf(g.live.names.hostname, g.live.names.domain))
	if g.answers == nil {
		g.answers = loadAnswers(g.AnswersFile, certname, o.Warn)
	}
	imposed, err := g.imposed(ctx, files, &conf, o)
	if err != nil {
		return nil, err
	}
	withLegacy := o.Settings["include_legacy_facts"] != "false"
	gathered := &Gathered{
		Imposed:     imposed,
		FacterFacts: facterFacts(m.cloud(), blocked, withLegacy),
		CustomDirs:  slices.Concat(conf.customDirs, filepath.SplitList(os.Getenv("FACTERLIB"))),
		SyncedDirs:  filepath.SplitList(o.Settings["factpath"]),
		ConfFiles:   conf.paths,
		blocklist:   *blocked,
	}

	added := tree{"puppetversion": o.Release.Puppet, "facterversion": o.Release.Facter}
	added.put("agent_specified_environment", o.ChosenEnvironment)
	for _, file := range m.stdlibStandIns(files, g.machine, imposed, o) {
		gathered.Replaced = append(gathered.Replaced, file.path)
		maps.Copy(added, file.facts)
	}
	maps.DeleteFunc(added, func(name string, _ any) bool { return blocked.blocks(name) })

	// Puppet adds these after Facter's work, so nothing blocks or overrides them.
	client := tree{"clientcert": certname, "clientnoop": o.Noop, "clientversion": o.Release.Puppet}
	client.put("implementation", o.Release.Implementation)

	gathered.Facts = g.machine.visible(blocked, withLegacy).hash().Merge(added.hash()).Merge(imposed).Merge(client.hash())
	if g.last == nil || !g.last.equal(gathered) {
		g.last, g.baseline = gathered, nil
	}
	if g.baseline == nil {
		partitions, _ := g.machine["partitions"].(tree)
		g.baseline = &Baseline{
			machine:      m,
			resolvedFile: g.ResolvedFile,
			state:        g.live,
			partitions:   partitions.names(),
			blocked:      g.skipped,
			imposed:      imposed,
		}
	}
	return g.last, nil
}

func (g *Gathered) equal(other *Gathered) bool {
	return value.Same(g.Facts, other.Facts) && value.Same(g.Imposed, other.Imposed) && g.blocklist.equal(other.blocklist) &&
		slices.Equal(g.Replaced, other.Replaced) && slices.Equal(g.CustomDirs, other.CustomDirs) && slices.Equal(g.ConfFiles, other.ConfFiles)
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
	if strings.EqualFold(filepath.Ext(path), ".json") {
		parse = datafile.ParseJSON
	}
	v, err := parse(path, data)
	facts, ok := v.(*value.Hash)
	if err == nil && !ok && v != nil {
		err = fmt.Errorf("%s holds %s, not a hash of fact names and values", path, v.Kind())
	}
	return facts, err
}
