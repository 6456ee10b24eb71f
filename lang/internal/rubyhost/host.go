// Package rubyhost runs the parts of Puppet code that are written in Ruby: ERB templates, functions, Hiera
// backends, custom facts and type definitions. One subprocess serves every compile, and starts on first need.
//
// Ruby code sees stand-ins for Puppet's scope, compiler, catalog and resources, which ask the evaluator for each
// answer. A call gives what Puppet would give, or an error that names it. Values cross as JSON, but an array or
// hash keeps its identity, and what Ruby changes in place reaches everything that holds it: see collections.go.
package rubyhost

import (
	"bytes"
	"context"
	"embed"
	"path/filepath"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/environment"
	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/facts"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

//go:embed ruby
var script embed.FS

// silenceLimit is how long Ruby code may run without a word to the compiler.
const silenceLimit = 2 * time.Minute

// A Host keeps the subprocess from one compile to the next. It serves one compile at a time.
type Host struct {
	// TrustsHost spares a session from looking whether the machine is still as the subprocess knows it.
	TrustsHost bool

	process  *rubyproc.Process
	cacheDir string

	// setup and loaded are what the subprocess was told of the environment, and the files that it has run.
	setup  value.Array
	loaded map[string]string
	// required are those that this life of the subprocess has opened by itself.
	required map[string]bool
	// hostState is the machine's as the subprocess knows it.
	hostState rubyproc.HostState
	facts     *factAnswers
	// askedOfFacter has what Ruby code has asked Facter for since the facts in gathered were. A compile that
	// gets a custom fact from an earlier one rests on that too.
	gathered      *facts.Gathered
	askedOfFacter factreads.Record
	// facterIsStale is set from when the facts differ until Facter has been told to forget what it found out.
	facterIsStale bool
	schemas       map[string]cachedSchema
	// templateVariables holds the names that each template reads, by its key.
	templateVariables map[value.String]value.Array
}

// New starts nothing. Type schemas are kept in cacheDir, if it is given and can be written.
func New(cacheDir string) *Host {
	process := rubyproc.New(rubyproc.Config{
		Name:    "the Ruby compile process",
		Script:  &rubyproc.Script{Files: script, Main: "ruby/main.rb"},
		Timeout: silenceLimit,
		Reply: func(line []byte) []byte {
			if bytes.HasPrefix(line, []byte(`["`)) {
				return line
			}
			return nil
		},
	})
	return &Host{
		process: process, cacheDir: cacheDir, loaded: map[string]string{}, schemas: map[string]cachedSchema{},
		required: map[string]bool{}, templateVariables: map[value.String]value.Array{},
	}
}

// Close ends the subprocess.
func (h *Host) Close() { h.process.Close() }

// Restart has the next compile that needs Ruby start another subprocess.
func (h *Host) Restart() { h.setup = nil }

// AskedOfFacter returns the facts that Ruby code has asked Facter for since facts were last gathered.
func (h *Host) AskedOfFacter() *factreads.Record { return &h.askedOfFacter }

// A Session is one compile's use of the Host.
type Session struct {
	// Log receives what Ruby code logs outside any function call, as a custom fact may.
	Log func(level call.Level, message string)
	// Facts are those that were gathered or given.
	Facts *value.Hash
	// Imposed are those of them that no custom fact replaces.
	Imposed *value.Hash
	// Settings are those of $settings, which Ruby code reads as Puppet[:name].
	Settings *value.Hash
	// PuppetVersion is what Puppet.version gives. If it is empty, the installed library answers.
	PuppetVersion string
	// Debug is set if debug messages are shown. Otherwise Ruby does not send them.
	Debug bool

	host  *Host
	ctx   context.Context
	files *source.Reader
	env   *environment.Environment

	checked, begun, passBegun bool
	// conn is set while an exchange is under way; callers are the scopes of its nested requests.
	conn    *rubyproc.Conn
	callers []call.Context
	// mixed is set once Ruby has run a file that belongs to another deploy than the one being compiled.
	mixed error
	// depth counts the requests that are under way.
	depth int

	// These are what Ruby knows by number.
	shared      []value.Value
	failures    []error
	collections collectionTable
	scopes      numbering[call.Scope]
	resources   numbering[call.Resource]
	// rubyObjects holds Ruby's number for each object that was made there.
	rubyObjects map[*value.Object]graph.Int

	dispatchers map[string]*dispatcher
	ruler       value.Ruler
	// definedFunctions gives the file for each function that a loaded file of the older interface defines.
	definedFunctions map[string]string

	functionFiles, typeFiles map[string]string
	legacyFiles              map[string]string
	respelt                  *value.Hash
	factFiles                []*factFile
	customFacts              *CustomFacts
}

// Begin starts a compile. Every Ruby file that the compile depends on is read through files.
func (h *Host) Begin(ctx context.Context, files *source.Reader, env *environment.Environment) *Session {
	return &Session{
		host: h, ctx: ctx, files: files, env: env, Log: func(call.Level, string) {},
		collections: newCollectionTable(), rubyObjects: map[*value.Object]graph.Int{},
		dispatchers: map[string]*dispatcher{}, definedFunctions: map[string]string{},
	}
}

// libs lists the lib folders of the environment and its modules, in the order that they are searched.
func (s *Session) libs() ([]string, error) {
	modules, err := s.env.Modules()
	var libs []string
	if lib := filepath.Join(s.env.Dir, "lib"); s.env.Dir != "" && s.files.IsDir(lib) {
		libs = append(libs, lib)
	}
	for _, module := range modules {
		if lib := module.Path("lib"); s.files.IsDir(lib) {
			libs = append(libs, lib)
		}
	}
	return libs, err
}

// dropStale ends the subprocess if it has run code that has since changed, since Ruby cannot unload any,
// or if it has learnt something of the machine that no longer holds, such as its time zone.
func (s *Session) dropStale() error {
	if s.checked {
		return nil
	}
	libs, err := s.libs()
	if err != nil {
		return err
	}
	// Ruby resolves links when it requires a file, so a link that is flipped to a new release counts as a change.
	resolved := value.NewHash(len(libs))
	for _, lib := range libs {
		target, err := filepath.EvalSymlinks(lib)
		if source.IsMissing(err) {
			target = lib // a kept revision may have a module that the disk has lost
		} else if err != nil {
			return err
		}
		resolved.Set(value.String(lib), value.String(target))
	}
	setup := value.Array{value.String(s.env.Name), value.Strings(s.env.ModulePath), resolved}
	h := s.host
	if !h.TrustsHost || h.hostState == (rubyproc.HostState{}) {
		if hostState := rubyproc.ReadHostState(); hostState != h.hostState {
			h.process.Restart()
			h.hostState = hostState
		}
	}
	if value.ToString(setup) != value.ToString(h.setup) || !s.unchanged(h.loaded) {
		h.process.Restart()
		h.setup, h.facts = setup, nil
		clear(h.loaded)
	}
	s.checked = true
	return nil
}

// noteRequired follows a file that Ruby read from the disk, which a kept revision may no longer match.
func (s *Session) noteRequired(path string) {
	s.noteLoaded(path)
	if s.host.required[path] {
		return
	}
	s.host.required[path] = true
	if err := s.env.FilesFor(path).Lend(path); err != nil {
		s.mixed = err
		s.host.setup = nil // the next compile gets another subprocess
	}
}

func (s *Session) noteLoaded(path string) {
	if _, known := s.host.loaded[path]; !known {
		s.host.loaded[path] = s.digest(path)
	}
}
