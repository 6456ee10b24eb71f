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

// imposed returns the external facts, and over them the FACTER_* variables.
func (g *Gatherer) imposed(ctx context.Context, files *source.Reader, conf *conf, o Options) (*value.Hash, error) {
	paths, err := externalFiles(files, conf, o)
	if err != nil {
		return nil, fmt.Errorf("external facts: %w", err)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return conf.blocklist.blocksFile(filepath.Base(path)) })
	all, err := g.external(ctx, files, paths, o.Warn)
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
func externalFiles(files *source.Reader, conf *conf, o Options) ([]string, error) {
	modules, err := o.Environment.Modules()
	if err != nil {
		return nil, err
	}
	var moduleDirs []string
	for _, module := range modules {
		moduleDirs = append(moduleDirs, module.Path("facts.d"))
	}
	ofModules, modulesErr := filesIn(files, moduleDirs...)
	ofMachine, machineErr := filesIn(files, machineDirs(conf)...)
	synced, syncedErr := filesIn(files, o.Settings["pluginfactdest"])
	if isUnavailable(syncedErr) {
		syncedErr = nil // the directory is root's alone
	}
	// What an agent once copied from a module gives way to the module itself.
	synced = slices.DeleteFunc(synced, func(copied string) bool {
		return slices.ContainsFunc(ofModules, func(path string) bool { return filepath.Base(path) == filepath.Base(copied) })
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

func filesIn(files *source.Reader, dirs ...string) ([]string, error) {
	var all []string
	for _, dir := range dirs {
		if dir == "" {
			continue
		}
		paths, err := files.Glob(dir, "*")
		if err != nil {
			return nil, err
		}
		all = append(all, paths...)
	}
	return all, nil
}

// external stops at a file that it cannot read: a node that lost a fact could get another node's role.
func (g *Gatherer) external(ctx context.Context, files *source.Reader, paths []string, warn func(string)) (*value.Hash, error) {
	all := value.NewHash(0)
	for _, path := range paths {
		facts, err := g.externalFile(ctx, files, path, warn)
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

func (g *Gatherer) externalFile(ctx context.Context, files *source.Reader, path string, warn func(string)) (*value.Hash, error) {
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
	if facts, ok := g.outputs[program{path, digest}]; ok {
		return facts, nil
	}
	output, err := run(ctx, path, warn)
	if err != nil {
		return nil, err
	}
	facts, _ := parseStructured(path, output)
	if facts == nil {
		if facts, err = parseAssignments("the output of "+path, output, warn); err != nil {
			return nil, err
		}
	}
	if g.outputs == nil {
		g.outputs = map[program]*value.Hash{}
	}
	g.outputs[program{path, digest}] = facts
	return facts, nil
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

// run takes what a program printed whatever its exit status, as Facter does.
func run(ctx context.Context, path string, warn func(string)) ([]byte, error) {
	output, err := subprocess.Output(ctx, programTimeout, path)
	var failed *subprocess.ExitError
	if errors.As(err, &failed) {
		warn("external facts: " + err.Error())
		return output, nil
	}
	return output, err
}
