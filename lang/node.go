package lang

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/classify"
	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/eval"
	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/facts"
	"github.com/tautcm/taut/lang/internal/functions"
	"github.com/tautcm/taut/lang/internal/hiera"
	"github.com/tautcm/taut/lang/internal/rubyhost"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/subprocess"
	"github.com/tautcm/taut/lang/internal/typetable"
	"github.com/tautcm/taut/lang/internal/value"
)

// A node is this machine in one environment, ready to be compiled for or to look data up.
type node struct {
	config *eval.Config
	data   *hiera.Hiera
	types  *typetable.Chooser
	ruby   *rubyhost.Session
	// gathered are the facts without the custom ones.
	gathered *value.Hash
	// faults are those of fact programs.
	faults []error
	// classified is nil without a classifier.
	classified *classify.Node
}

func (n *node) topScope(ctx context.Context) classify.Scope {
	return eval.TopScope(ctx, n.config).(classify.Scope)
}

// needCode keeps an environment that is absent, perhaps in mid-deploy, from giving an empty catalog.
func (c *Compiler) needCode(n *node) error {
	if env := n.config.Environment; env.Dir == "" && env.Manifest == "" && c.options.Code == "" && n.classified == nil {
		return fmt.Errorf("there is no environment '%s' in the environment path (%s); name a manifest, or set --environmentpath",
			env.Name, strings.Join(c.options.EnvironmentPath, ":"))
	}
	return nil
}

func (c *Compiler) openEnvironment(files *source.Reader, name string) (*environment.Environment, error) {
	o := &c.options
	return environment.Open(files, environment.Settings{
		Name: name, Manifest: o.Manifest, EnvironmentPath: o.EnvironmentPath, ModulePath: o.Modulepath,
		BaseModulePath:  slices.Concat(filepath.SplitList(o.Settings["basemodulepath"]), filepath.SplitList(o.Settings["vendormoduledir"])),
		DefaultManifest: o.Settings["default_manifest"], Variables: c.earlySettings,
	})
}

// Modulepath finds the modules for a catalog that was compiled elsewhere: those of its environment
// if this node has it, and otherwise those of the node's own.
func (c *Compiler) Modulepath(environmentName string) ([]string, error) {
	env, err := c.openEnvironment(source.NewReader(nil), environmentName)
	if err != nil || env.Dir == "" || environmentName == "" {
		env, err = c.openEnvironment(source.NewReader(nil), c.options.Environment)
	}
	if err != nil {
		return nil, err
	}
	return env.ModulePath, nil
}

func (c *Compiler) open(ctx context.Context, files *source.Reader, reads *factreads.Record, environmentName string) (*node, error) {
	o := &c.options
	env, err := c.openEnvironment(files, environmentName)
	if err != nil {
		return nil, err
	}
	ruby := c.ruby.Begin(ctx, files, env)
	ruby.Log = c.log
	ruby.Debug = o.Log.Core().Enabled(zap.DebugLevel)
	ruby.PuppetVersion = c.release().Puppet
	types := c.newTypeChooser(files, ruby)
	data := hiera.New(files, env, o.HieraConfig)
	data.Settings = hiera.SettingsFrom(o.PuppetVersion, o.Settings)
	data.BackendClass = ruby.AskHiera3Backend
	config := &eval.Config{
		Files: files, Environment: env, Code: o.Code, LastWins: o.Conflicts == "last-wins", Log: c.log,
		PuppetVersion: o.PuppetVersion,
		Functions:     []call.Registry{functions.Core, data.Functions(), ruby.Functions()},
		Lookup:        data.Lookup, RubyType: types.Installed,
		RubyFunction: c.newFunctionChooser(files, ruby).Find,
		RubyResult:   ruby.ResultType, RubyDataTypes: ruby.DataTypes(),
	}
	config.Node.FactReads = reads
	n := &node{config: config, data: data, types: types, ruby: ruby}
	if err := c.findFacts(ctx, n, ruby); err != nil {
		return nil, err
	}
	config.Node.Name = facts.Certname(o.Certname, n.gathered)
	settings, values := c.settingsOf(n)
	config.Settings = values
	ruby.Settings = config.Settings
	config.DefaultFunction = c.answers.Supply(files.Machine(), puppethttp.Options{Settings: settings, PuppetVersion: c.options.PuppetVersion, Log: c.options.Log})
	if err := n.nameByFact(settings["node_name_fact"]); err != nil {
		return nil, err
	}
	config.Node.Trusted, err = c.gatherer.Trusted(ctx, files.Machine(), o.PuppetVersion, settings)
	return n, err
}

// name is what node definitions and a classifier know the node by. On the bus it is known by its certname.
func (n *node) name() string { return value.ToString(n.config.Settings.At("node_name_value")) }

// nameByFact follows node_name_fact. A fact with no value is an error: node default is not meant for the node.
func (n *node) nameByFact(fact string) error {
	if fact == "" {
		return nil
	}
	n.config.Node.FactReads.Read(fact)
	v, _, err := n.config.Node.Facts.Get(fact)
	if err != nil {
		return err
	}
	if name, _ := v.(value.String); name == "" {
		return fmt.Errorf("node_name_fact names the fact '%s', which is %s and so cannot name the node", fact, value.Describe(v))
	}
	n.config.Settings = n.config.Settings.Merge(value.HashFrom(value.String("node_name_value"), v))
	n.ruby.Settings = n.config.Settings
	return nil
}

// checkEnvironment follows strict_environment_mode, under which a classifier cannot move the node.
func (c *Compiler) checkEnvironment(n *node) error {
	own, chosen := cmp.Or(c.options.Environment, "production"), n.config.Environment.Name
	if c.options.Settings["strict_environment_mode"] == "true" && chosen != own {
		return fmt.Errorf("the classifier puts this node in the environment '%s', but strict_environment_mode keeps it in '%s'", chosen, own)
	}
	return nil
}

func (c *Compiler) log(level call.Level, message string) {
	switch level {
	case call.Debug, "info":
		c.options.Log.Debug(message)
	case "notice":
		c.options.Log.Info(message)
	case call.Warning:
		c.options.Log.Warn(message)
	case call.Advice:
		if _, isRepeated := c.advice.LoadOrStore(message, true); !isRepeated {
			c.options.Log.Warn(message)
		}
	default:
		c.options.Log.Error(message)
	}
}

// A Layout is where a compile looked for its code.
type Layout struct {
	// Environment is empty if the compile did not get as far as finding one.
	Environment string `json:"environment"`
	// Dir is the environment's folder, if it has one.
	Dir string `json:"dir,omitempty"`
	// Manifest is the main manifest, a file or folder. It is empty if there is none, or it has no file.
	Manifest string `json:"manifest,omitempty"`
	// HasConfigVersion is set if the catalog's version is the output of config_version.
	HasConfigVersion bool `json:"has_config_version,omitempty"`
}

func (c *Compiler) layoutOf(env *environment.Environment) Layout {
	if env == nil {
		return Layout{}
	}
	layout := Layout{Environment: env.Name, Dir: env.Dir, HasConfigVersion: env.ConfigVersion != ""}
	if c.options.Code != "" {
		return layout
	}
	// A folder that cannot be listed fails the compile, with a better message than that it is gone.
	if manifests, err := env.Manifests(); len(manifests) > 0 || err != nil {
		layout.Manifest = env.Manifest
	}
	return layout
}

// catalogVersion is what the environment's config_version command prints, or else the time, as in Puppet.
func catalogVersion(ctx context.Context, env *environment.Environment) (string, error) {
	if env.ConfigVersion == "" {
		return strconv.FormatInt(time.Now().Unix(), 10), nil
	}
	command := env.ConfigVersion
	if !filepath.IsAbs(command) {
		command = env.Dir + "/" + command
	}
	version, err := subprocess.Output(ctx, time.Minute, "/bin/sh", "-c", command)
	if err != nil {
		return "", fmt.Errorf("the environment's config_version command failed: %w", err)
	}
	return strings.TrimSpace(string(version)), nil
}
