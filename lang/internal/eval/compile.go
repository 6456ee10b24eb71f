// Package eval evaluates Puppet code, in Puppet's order, into a catalog.
package eval

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/plural"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// Config is everything that one compile may read.
type Config struct {
	Files       *source.Reader
	Environment *environment.Environment
	// Code, if set, takes the place of the environment's main manifest.
	Code string
	Node Node
	// Settings are read as $settings::name.
	Settings *value.Hash
	// PuppetVersion is 7 or 8.
	PuppetVersion int

	// Functions are searched in order, before any that the environment or a module defines.
	Functions []call.Registry
	// RubyFunction and RubyType return nil for a name that no module defines in Ruby.
	RubyFunction func(ctx call.Context, name string) (call.Function, error)
	RubyType     func(name string) (*graph.Schema, error)
	// RubyResult gives the type that a Ruby function declares as its result for these arguments, or nil.
	RubyResult func(ctx call.Context, name string, args value.Array) (value.Type, error)
	// DefaultFunction, if set, is asked last, for a function that a site's own may replace. It returns nil for none.
	DefaultFunction func(name string) call.Function
	// RubyDataTypes may be nil.
	RubyDataTypes call.DataTypes
	// Lookup finds the data for a class's parameter, by a key such as "ntp::servers".
	Lookup func(ctx call.Context, key string) (v value.Value, found bool, err error)

	// Cluster is nil for a node that collects only its own exports.
	Cluster graph.Cluster
	// LastWins turns collectors that disagree from an error into a warning.
	LastWins bool
	Log      func(level call.Level, message string)
}

// nodeName picks the node definition and names the catalog. Other nodes always know this one by Node.Name.
func (c *Config) nodeName() string {
	if name, _ := c.Settings.At("node_name_value").(value.String); name != "" {
		return string(name)
	}
	return c.Node.Name
}

// storesConfigs is false if the setting storeconfigs turns exporting and collecting off.
func (c *Config) storesConfigs() bool { return c.Settings.At("storeconfigs") != value.Bool(false) }

// A Node is the machine that a catalog is for.
type Node struct {
	Name  string
	Facts Facts
	// FactReads, if set, is told which facts the code and its data read.
	FactReads *factreads.Record
	Trusted   *value.Hash
	// Variables are in the top scope from the start. Bound ones are too, but code may assign their names.
	Variables, Bound *value.Hash
	// Classes maps each class that a classifier chose to a hash of parameters, or to undef.
	Classes *value.Hash
}

// Facts gives facts on demand, since a custom one costs a Ruby process.
type Facts interface {
	Get(name string) (v value.Value, found bool, err error)
	All() (*value.Hash, error)
}

// A Result is what a compile gave. If it failed, it has no Catalog.
type Result struct {
	Catalog *graph.Catalog
	// Collects is set if the code asks about other nodes.
	Collects bool

	questions []question
}

// maxPasses bounds how often late contributions make the compile start again.
const maxPasses = 10

// Compile evaluates the main manifest for the node. The Result is never nil. An error is a *graph.Failures
// if evaluation could go on past it, and each failure that came with an export is a *graph.ExportError.
func Compile(ctx context.Context, config *Config) (*Result, error) {
	last, catalog, err := newJob(ctx, config).settle()
	last.flushLog()
	result := &Result{Collects: last.collects, questions: last.questions}
	if err == nil {
		result.Catalog = catalog
	}
	return result, err
}

// settle makes passes until one of them has known in time all that it came to find, and returns that one.
func (j *job) settle() (*pass, *graph.Catalog, error) {
	var previous *pass
	for passes := 1; ; {
		p := j.newPass()
		catalog, err := p.run()
		var late []lateAttribute
		if !p.hopeless {
			// Adding the contributions up may meet a limit too.
			err = cmp.Or(p.try(func() { late = p.lateContributions() }), err)
		}
		misjudged := p.misjudgedSelf()
		switch {
		case p.hopeless:
		case p.foundRedundant:
			continue
		case len(late) == 0 && misjudged == nil:
		case passes < maxPasses:
			passes, previous = passes+1, p
			j.expected, j.expectedClasses = p.contributions(), p.classes
			continue
		case len(late) > 0:
			err = contributionLoop([]*pass{previous, p})
		case err == nil:
			err = syntax.Errorf(misjudged.pos, "whether this node has the class %s depends on what this call returns", misjudged.class)
		}
		return p, catalog, err
	}
}

// TopScope gives access to facts, functions and data, with no manifest evaluated.
func TopScope(ctx context.Context, config *Config) call.Context {
	p := newJob(ctx, config).newPass()
	p.logsAtOnce = true
	return &site{scope: p.top}
}

// A job is one compile: what its passes share.
type job struct {
	*Config
	library
	ctx    context.Context
	origin graph.Origin
	// The contributions and classes that the previous pass found are known from the start of the next.
	expectedClasses []string
	expected        map[graph.Ref][]*amendedAttribute
	// redundant holds the exports that are left out because this node goes on to declare the same.
	redundant map[graph.Ref][]*graph.Resource
}

func newJob(ctx context.Context, config *Config) *job {
	return &job{
		Config: config, library: newLibrary(), ctx: ctx, redundant: map[graph.Ref][]*graph.Resource{},
		origin: graph.Origin{Node: config.Node.Name, Environment: config.Environment.Name},
	}
}

// A pass is one evaluation of the whole program.
type pass struct {
	*job
	table
	progress
	top    *scope
	scopes []*scope
	// changes are those that Ruby code has made in place.
	changes     []*call.Change
	classScopes map[string]*scope
	classes     []string
	inclusions  inclusions
	catalogTags tagSet
	mainStage   *resource
	hasDefaults map[string]bool // by type, in any scope

	unevaluated []*resource // instances of defined types
	collectors  []*collector
	chains      []*chain
	overrides   []*override // of resources that were not yet declared
	// overriders are the definitions whose collectors have changed a resource. As in Puppet, that
	// lets all their code change any resource from then on.
	overriders map[*definition]bool
	amended    []*resource
	unsettled  []*resource

	collects  bool
	questions []question
	// lastFactRead is set while the value that was last looked up or indexed is a fact, or a part of one.
	lastFactRead *factreads.Record
	// foundRedundant is set if the pass has added to the job's redundant exports.
	foundRedundant bool

	// Both are in the order in which they came. Only the first of this node's own is sure to be no echo of another.
	failures, exportFailures []error

	hopeless bool // a limit was met, so another pass is of no use
	spent    int  // bytes, since memory was last checked
	// addedRelationships and tagBytes count what is made before the catalog can be measured.
	addedRelationships, tagBytes int
	logBytes                     int
	ruler                        value.Ruler
	reads                        int // of variables and functions, to tell whether a type expression is constant
	done                         map[string]bool
	messages                     []message
	logsAtOnce                   bool
}

func (j *job) newPass() *pass {
	p := &pass{
		job: j, table: newTable(), classScopes: map[string]*scope{},
		overriders: map[*definition]bool{}, done: map[string]bool{}, hasDefaults: map[string]bool{},
	}
	p.setUpTopScope()
	return p
}

func (p *pass) run() (*graph.Catalog, error) {
	var catalog *graph.Catalog
	err := p.try(func() {
		p.loadMainManifest()
		p.enter(p.top.resource, func() {
			for _, file := range p.mainFiles {
				p.top.block(file.Body)
			}
		})
		p.declareNodeClasses(p.evaluateNode())
		p.generate()
		if len(p.failures) == 0 {
			catalog = p.finish()
		}
	})
	if err != nil {
		p.failures = append(p.failures, err)
	}
	return catalog, graph.JoinFailures(slices.Concat(p.failures, p.exportFailures), 1)
}

// generate alternates collectors and defined types until neither finds more to do.
func (p *pass) generate() {
	for round := 0; ; round++ {
		collected := p.runCollectors()
		ready := p.takeReadyInstances()
		if !collected && len(ready) == 0 {
			return
		}
		if round > graph.MaxNesting {
			pos := syntax.Pos{}
			if len(ready) > 0 {
				p.current, pos = ready[0], ready[0].pos
			}
			p.exceed(pos, "defined types nest deeper than the limit of %d levels; look for one that declares itself", graph.MaxNesting)
		}
		for _, r := range ready {
			p.isolate(r, func() { p.evaluate(r, r.pos) })
		}
	}
}

func (p *pass) takeReadyInstances() []*resource {
	var ready, waiting []*resource
	for _, r := range p.unevaluated {
		if r.virtual {
			waiting = append(waiting, r)
		} else {
			ready = append(ready, r)
		}
	}
	p.unevaluated = waiting
	return ready
}

type message struct {
	level call.Level
	text  string
}

// log holds a message back until the pass is known to be the last. Nothing counts after a failure.
func (p *pass) log(level call.Level, text string) {
	switch {
	case p.logsAtOnce:
		p.Log(level, text)
	case len(p.failures) == 0 && p.logBytes <= maxLogBytes:
		p.logBytes += len(text) + messageBytes
		p.messages = append(p.messages, message{level, text})
	}
}

// flushLog gives only the first messages of a pass that met a limit, since runaway code may have made millions.
func (p *pass) flushLog() {
	const runawayBytes = 64 << 10
	written := 0
	for i, m := range p.messages {
		if written += len(m.text) + messageBytes; p.hopeless && written > runawayBytes {
			p.Log(call.Warning, "left out "+plural.Count(len(p.messages)-i, "further message"))
			return
		}
		p.Log(m.level, m.text)
	}
}

func (p *pass) once(key string) bool {
	first := !p.done[key]
	p.done[key] = true
	return first
}

func (p *pass) warn(pos syntax.Pos, format string, args ...any) {
	if text := pos.String() + ": " + fmt.Sprintf(format, args...); p.once(text) {
		p.log(call.Warning, text)
	}
}
