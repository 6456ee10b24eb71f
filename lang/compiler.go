// Package lang compiles Puppet code, data and facts into a catalog.
package lang

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/puppetconf"
	"github.com/tautcm/taut/lang/internal/eval"
	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/facts"
	"github.com/tautcm/taut/lang/internal/puppetdb"
	"github.com/tautcm/taut/lang/internal/rubyhost"
	"github.com/tautcm/taut/lang/internal/source"
)

// Options say what to compile, and for whom. Most are Puppet's settings of the same names.
type Options struct {
	// Manifest is a file or folder, and Code is a program. With neither, the environment's manifest is used.
	Manifest, Code  string
	Environment     string
	EnvironmentPath []string
	Modulepath      []string
	HieraConfig     string
	// Certname, if empty, comes from FactsFile or else from the host's name.
	Certname string
	// Vardir keeps the schemas of Ruby types between runs.
	Vardir string
	// FactsFile, in JSON or YAML, replaces the gathering of facts.
	FactsFile string
	// NodeTerminus is "plain" or empty, "hiera", or "exec", which runs ExternalNodes.
	NodeTerminus, ExternalNodes string
	// Conflicts is "error" or empty, or "last-wins".
	Conflicts string
	Noop      bool
	// PuppetVersion is 7 or 8, and picks whose defaults apply. Zero means 7.
	PuppetVersion int
	// Settings are the texts of Puppet's others, such as strict and ssldir. One that is absent has its
	// default. Code reads them as $settings::name.
	Settings map[string]string
	// PuppetConf is the path of the node's puppet.conf, or empty if it has none.
	PuppetConf string
	// ChosenEnvironment is Environment if the node's own configuration names it, and otherwise empty.
	ChosenEnvironment string
	// PinEnvironment keeps the node in Environment, whichever a classifier chooses.
	PinEnvironment bool
	// ClassifyIn, with PinEnvironment and the terminus "hiera", is another environment whose data is asked first.
	ClassifyIn string
	Log        *zap.Logger
}

// A Compiler keeps parsed files, facts and the Ruby process from one compile to the next. Its methods
// may be called from any goroutine, and run one at a time.
type Compiler struct {
	options Options
	// earlySettings are those that can be known before the node's name is.
	earlySettings map[string]string
	// release is the Puppet that the version facts describe. It needs mu.
	release func() puppetconf.Release

	// outdated is set when facts are to be gathered, even if the compile that asked never has its turn.
	outdated atomic.Bool
	// renewalDue is the same for RenewFacts, and checkDue for RenewFactsIfOutdated.
	renewalDue, checkDue atomic.Bool
	// advice holds the warnings that are given only once.
	advice sync.Map

	mu       turn
	cache    *source.Cache
	gatherer facts.Gatherer
	ruby     *rubyhost.Host
	answers  puppetdb.Answers
}

// NewCompiler reads no code and starts nothing.
func NewCompiler(options Options) *Compiler {
	if options.Log == nil {
		options.Log = zap.NewNop()
	}
	options.PuppetVersion = cmp.Or(options.PuppetVersion, 7)
	options.Settings = withDefaults(options.PuppetVersion, options.Settings)
	var schemas, factValues string
	if options.Vardir != "" {
		schemas = filepath.Join(options.Vardir, "schemas")
		factValues = filepath.Join(options.Vardir, "fact-values")
	}
	return &Compiler{
		options:       options,
		earlySettings: withoutCertname(options.Settings),
		release:       releaseOnDemand(options.PuppetVersion),
		mu:            newTurn(),
		cache:         source.NewCache(),
		gatherer:      facts.Gatherer{AnswersFile: factValues, ResolvedFile: resolvedFile(options.Vardir)},
		ruby:          rubyhost.New(schemas),
	}
}

func releaseOnDemand(version int) func() puppetconf.Release {
	return sync.OnceValue(func() puppetconf.Release { return puppetconf.ReleaseOf(version) })
}

// Close ends the Ruby process, if there is one.
func (c *Compiler) Close() { c.ruby.Close() }

// A Request is what differs from one compile to the next.
type Request struct {
	// Cluster is nil for a node that collects only its own exports.
	Cluster graph.Cluster
	// GatherFacts discards the facts, and the answers from PuppetDB, of earlier compiles.
	GatherFacts bool
	// Files is what the compile reads through. Nil is the disk as it is now.
	Files *Files
	// FactReads, if set, gains the facts that the compile reads.
	FactReads *FactReads
}

// Inputs are the files that a compile read or looked for.
type Inputs interface {
	// Paths lists files and folders, missing ones too, with their links unresolved.
	Paths() []string
	// Listed returns those of Paths that are folders whose entries matter.
	Listed() []string
	// Changed names an input whose content is no longer what the compile saw.
	Changed() (what string, changed bool)
}

// A Result is what a compile gave, and what it depended on.
type Result struct {
	// Catalog is nil if the compile failed.
	Catalog     *graph.Catalog
	Environment string
	Modulepath  []string
	Inputs      Inputs
	Layout      Layout
	// Collects is set if the code asks about other nodes.
	Collects bool
	// Faults describes each fact program that is held at its last values.
	Faults []error
	// Matches lists, for each export query, the other nodes' exports that it found. A failed compile has them too.
	Matches [][]*graph.Resource

	evaluated *eval.Result
}

// Stale reports whether any export query or taut::nodes call would now give another result.
func (r *Result) Stale(cluster graph.Cluster) bool {
	return r.evaluated != nil && r.evaluated.Stale(cluster)
}

const timeLimit = 10 * time.Minute

var errOutOfTime = errors.New("the compile has run past the limit of 10 minutes")

// Compile returns a Result even with an error, so that the inputs of a failed compile can be watched.
// It ends soon after ctx does, and kills whatever it runs.
func (c *Compiler) Compile(ctx context.Context, request Request) (*Result, error) {
	files := request.Files
	if files == nil {
		files = c.NewFiles()
	}
	if request.GatherFacts {
		c.outdated.Store(true)
	}
	if err := c.mu.LockUnlessDone(ctx); err != nil {
		return &Result{Inputs: files.Record()}, err
	}
	defer c.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errOutOfTime)
	defer cancel()
	c.forgetOutdated(ctx)
	files.Begin(ctx)
	result := &Result{}
	reads := cmp.Or(request.FactReads, &FactReads{})
	// A compile that is repeated for another node's export must be quick, so Ruby stays as the first one left it.
	c.ruby.TrustsHost = reads.hasCompiled && reads.baseline == c.gatherer.Baseline()
	err := c.compile(ctx, files, &reads.record, request.Cluster, result)
	c.ruby.TrustsHost = false
	reads.record.Add(c.ruby.AskedOfFacter())
	reads.finish(c.gatherer.Baseline())
	result.Inputs = files.Record()
	if lack := files.Lack(); lack != nil {
		result.Catalog, err = nil, lack
	}
	if err == nil {
		c.keepFactValues()
	}
	return result, err
}

func (c *Compiler) forgetOutdated(ctx context.Context) {
	baseline := c.gatherer.Baseline()
	isRenewalDue, isCheckDue := c.renewalDue.Swap(false), c.checkDue.Swap(false)
	if isRenewalDue || isCheckDue && baseline != nil && baseline.IsOutdated(ctx) {
		c.gatherer.Renew()
	}
	if !c.outdated.Swap(false) {
		return
	}
	c.gatherer.Forget()
	c.answers = puppetdb.Answers{}
	if baseline == nil {
		return
	}
	// A catalog may well upgrade Puppet or Facter.
	earlier := c.release()
	if c.release = releaseOnDemand(c.options.PuppetVersion); c.release() != earlier {
		c.ruby.Restart()
	}
}

func (c *Compiler) compile(ctx context.Context, files *source.Reader, reads *factreads.Record, cluster graph.Cluster, result *Result) error {
	n, err := c.openClassified(ctx, files, reads)
	if err != nil {
		// The node's own environment may still show that a deploy is under way.
		own, _ := c.openEnvironment(files, c.options.Environment)
		result.Layout = c.layoutOf(own)
		return err
	}
	result.Layout = c.layoutOf(n.config.Environment)
	if err := errors.Join(c.needCode(n), c.checkEnvironment(n), c.checkRoutes(files.Machine())); err != nil {
		return err
	}
	result.Environment, result.Modulepath = n.config.Environment.Name, n.config.Environment.ModulePath
	n.config.Cluster, n.config.Log = cluster, logFor(ctx, n.config.Log)
	evaluated, err := eval.Compile(ctx, n.config)
	result.evaluated, result.Collects, result.Matches, result.Faults = evaluated, evaluated.Collects, evaluated.Matches(), n.faults
	if err != nil {
		return err
	}
	n.readDeferredFunctions(ctx, evaluated.Catalog)
	// config_version would describe the deploy on disk. The version of a kept one is known to whoever kept it.
	if !files.IsKept() {
		if evaluated.Catalog.Version, err = catalogVersion(ctx, n.config.Environment); err != nil {
			return err
		}
	}
	if evaluated.Catalog.Types, err = n.types.Table(evaluated.Catalog); err != nil {
		return err
	}
	result.Catalog = evaluated.Catalog
	return nil
}
