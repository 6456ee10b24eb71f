package facts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/subprocess"
	"github.com/tautcm/taut/lang/internal/value"
)

const programTimeout = 2 * time.Minute

// A program is one version of an executable fact.
type program struct {
	path   string
	digest [sha256.Size]byte
}

// A programResult is a program's facts. With a fault, they are those that it gave before it began to fail.
type programResult struct {
	facts *value.Hash
	fault error
}

// ErrProgram marks the fault of a fact program that used to answer and now fails.
var ErrProgram = errors.New("its facts keep their last values")

// An externalFile is a file of external facts, with the reader of the deploy or the machine that it belongs to.
type externalFile struct {
	path  string
	files *source.Reader
}

func (f externalFile) name() string { return filepath.Base(f.path) }

// imposed returns the external facts, and over them the FACTER_* variables.
func (g *Gatherer) imposed(ctx context.Context, files *source.Reader, conf *conf, o Options) (*value.Hash, error) {
	found, err := externalFiles(files, conf, o)
	if err != nil {
		return nil, fmt.Errorf("external facts: %w", err)
	}
	found = slices.DeleteFunc(found, func(file externalFile) bool { return conf.blocklist.blocksFile(file.name()) })
	all, err := g.external(ctx, found, o.Warn)
	if err != nil {
		return nil, err
	}
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		if name, ok := strings.CutPrefix(strings.ToLower(name), "facter_"); ok && name != "" {
			all.Set(value.String(name), value.String(text))
		}
	}
	allowed := value.NewHash(all.Len())
	for name, v := range all.All() {
		if !conf.blocklist.blocks(value.ToString(name)) {
			allowed.Set(name, v)
		}
	}
	return allowed, nil
}

// externalFiles lists the files of external facts, weakest first.
func externalFiles(files *source.Reader, conf *conf, o Options) ([]externalFile, error) {
	modules, err := o.Environment.Modules()
	if err != nil {
		return nil, err
	}
	var moduleDirs []string
	for _, module := range modules {
		moduleDirs = append(moduleDirs, module.Path("facts.d"))
	}
	ofModules, modulesErr := filesIn(files, moduleDirs...)
	ofMachine, machineErr := filesIn(files.Machine(), machineDirs(conf)...)
	synced, syncedErr := filesIn(files.Machine(), o.Settings["pluginfactdest"])
	if isUnavailable(syncedErr) {
		syncedErr = nil // the directory is root's alone
	}
	// What an agent once copied from a module gives way to the module itself.
	synced = slices.DeleteFunc(synced, func(copied externalFile) bool {
		return slices.ContainsFunc(ofModules, func(file externalFile) bool { return file.name() == copied.name() })
	})
	return slices.Concat(synced, ofModules, ofMachine), errors.Join(modulesErr, machineErr, syncedErr)
}

// machineDirs lists the machine's own directories of external facts, weakest first.
func machineDirs(conf *conf) []string {
	if len(conf.externalDirs) > 0 {
		dirs := slices.Clone(conf.externalDirs)
		slices.Reverse(dirs)
		return dirs
	}
	if os.Geteuid() == 0 {
		return []string{"/opt/puppetlabs/facter/facts.d", "/etc/facter/facts.d", "/etc/puppetlabs/facter/facts.d"}
	}
	if home, _ := os.UserHomeDir(); home != "" {
		return []string{home + "/.puppetlabs/opt/facter/facts.d", home + "/.facter/facts.d"}
	}
	return nil
}

func filesIn(files *source.Reader, dirs ...string) ([]externalFile, error) {
	var all []externalFile
	for _, dir := range dirs {
		if dir == "" {
			continue
		}
		paths, err := files.Glob(dir, "*")
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			all = append(all, externalFile{path, files})
		}
	}
	return all, nil
}

// external stops at a file that it cannot read: a node that lost a fact could get another node's role.
func (g *Gatherer) external(ctx context.Context, found []externalFile, warn func(string)) (*value.Hash, error) {
	all := value.NewHash(0)
	g.externalPaths, g.faults = nil, nil
	for _, file := range found {
		g.externalPaths = append(g.externalPaths, file.path)
		facts, err := g.factsOf(ctx, file.files, file.path, warn)
		if err != nil {
			return nil, fmt.Errorf("external facts: %w", err)
		}
		for name, v := range facts.All() {
			if v != nil {
				all.Set(value.String(strings.ToLower(value.ToString(name))), v)
			}
		}
	}
	return all, nil
}

func (g *Gatherer) factsOf(ctx context.Context, files *source.Reader, path string, warn func(string)) (*value.Hash, error) {
	if !files.IsFile(path) {
		return nil, nil
	}
	extension := strings.ToLower(filepath.Ext(path))
	switch extension {
	case ".txt":
		data, err := files.Read(path)
		if err != nil {
			return nil, err
		}
		return parseAssignments(path, data, warn)
	case ".yaml", ".json":
		return source.Parse(files, "external facts", path, func(data []byte) (*value.Hash, error) { return parseStructured(path, data) })
	case ".bat", ".cmd", ".com", ".exe": // a module's programs for Windows
		return nil, nil
	}
	if files.IsExecutable(path) {
		return g.programFacts(ctx, files, path, warn)
	}
	if extension == ".yml" {
		warn(path + " is ignored, as Facter ignores it: rename it to end in .yaml")
	}
	return nil, nil
}

func (g *Gatherer) programFacts(ctx context.Context, files *source.Reader, path string, warn func(string)) (*value.Hash, error) {
	// A program that is too large to read can still be run.
	digest, _ := files.Digest(path)
	result, isKnown := g.outputs[program{path, digest}]
	if !isKnown {
		err := files.Lend(path)
		if err == nil {
			result, err = g.run(ctx, path, warn)
		}
		if err != nil {
			return nil, err
		}
		if g.outputs == nil {
			g.outputs = map[program]programResult{}
		}
		g.outputs[program{path, digest}] = result
	}
	if result.fault != nil {
		g.faults = append(g.faults, result.fault)
	}
	return result.facts, nil
}

// run holds a program that fails at its last values. If it has none, its output counts whatever its exit
// status, as in Facter.
func (g *Gatherer) run(ctx context.Context, path string, warn func(string)) (programResult, error) {
	output, err := subprocess.Output(ctx, programTimeout, path)
	if err == nil {
		facts, err := parseOutput(path, output, warn)
		if err == nil {
			g.answers.note(path, output)
		}
		return programResult{facts: facts}, err
	}
	if ctx.Err() != nil {
		return programResult{}, err
	}
	if last, _ := parseOutput(path, g.answers.Outputs[path], func(string) {}); last.Len() > 0 {
		return programResult{facts: last, fault: fmt.Errorf("a fact program fails, so %w: %w", ErrProgram, err)}, nil
	}
	if _, ranToItsEnd := errors.AsType[*subprocess.ExitError](err); !ranToItsEnd {
		return programResult{}, err
	}
	warn("external facts: " + err.Error())
	facts, err := parseOutput(path, output, warn)
	return programResult{facts: facts}, err
}

func parseOutput(path string, output []byte, warn func(string)) (*value.Hash, error) {
	if facts, _ := parseStructured(path, output); facts != nil {
		return facts, nil
	}
	return parseAssignments("the output of "+path, output, warn)
}

var assignment = regexp.MustCompile(`\A(.+?)=(.+)\z`)

// parseAssignments reads name=value lines. Like Facter it keeps spaces, which are seldom meant, so it warns of them.
func parseAssignments(origin string, data []byte, warn func(string)) (*value.Hash, error) {
	data, err := source.Text(origin, data)
	if err != nil {
		return nil, err
	}
	facts := value.NewHash(0)
	for i, line := range strings.Split(string(data), "\n") {
		parts := assignment.FindStringSubmatch(strings.TrimSuffix(line, "\r"))
		if parts == nil {
			continue
		}
		name, text := parts[1], parts[2]
		facts.Set(value.String(name), value.String(text))
		switch {
		case strings.HasPrefix(strings.TrimSpace(name), "#"): // meant as a comment, and harmless
		case name != strings.TrimSpace(name) || text != strings.TrimSpace(text):
			warn(fmt.Sprintf("%s:%d: the spaces around the name or the value of %q are part of the fact, as in Facter; remove them", origin, i+1, name))
		case strings.Contains(text, "\r"):
			warn(fmt.Sprintf("%s:%d: a carriage return alone does not end the value of %q, as in Facter; use LF or CRLF", origin, i+1, name))
		}
	}
	return facts, nil
}
