package facts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tautcm/taut/lang/internal/environment"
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

// externalDirs lists the facts.d folders, weakest first.
func externalDirs(env *environment.Environment) ([]string, error) {
	modules, err := env.Modules()
	var dirs []string
	for _, module := range modules {
		dirs = append(dirs, module.Path("facts.d"))
	}
	if os.Geteuid() == 0 {
		return append(dirs, "/opt/puppetlabs/facter/facts.d", "/etc/facter/facts.d", "/etc/puppetlabs/facter/facts.d"), err
	}
	if home, _ := os.UserHomeDir(); home != "" {
		dirs = append(dirs, home+"/.puppetlabs/opt/facter/facts.d", home+"/.facter/facts.d")
	}
	return dirs, err
}

// external stops at a file that it cannot read: a node that lost a fact could get another node's role.
func (g *Gatherer) external(ctx context.Context, files *source.Reader, dirs []string, warn func(string)) (*value.Hash, error) {
	all := value.NewHash(0)
	for _, dir := range dirs {
		paths, err := files.Glob(dir, "*")
		if err != nil {
			return nil, fmt.Errorf("external facts: %w", err)
		}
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
	}
	return all, nil
}

func (g *Gatherer) externalFile(ctx context.Context, files *source.Reader, path string, warn func(string)) (*value.Hash, error) {
	if !files.IsFile(path) {
		return nil, nil
	}
	switch filepath.Ext(path) {
	case ".txt":
		data, err := files.Read(path)
		return parseAssignments(data), err
	case ".yaml", ".json":
		return source.Parse(files, "external facts", path, func(data []byte) (*value.Hash, error) { return parseStructured(path, data) })
	}
	if !files.IsExecutable(path) {
		if filepath.Ext(path) == ".yml" {
			warn(path + " is ignored, as Facter ignores it: rename it to end in .yaml")
		}
		return nil, nil
	}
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
		facts = parseAssignments(output)
	}
	g.outputs[program{path, digest}] = facts
	return facts, nil
}

func parseAssignments(data []byte) *value.Hash {
	facts := value.NewHash(0)
	for line := range strings.FieldsFuncSeq(string(source.TrimBOM(data)), func(r rune) bool { return r == '\r' || r == '\n' }) {
		name, text, _ := strings.Cut(line, "=")
		name, text = strings.TrimSpace(name), strings.TrimSpace(text)
		if name != "" && name[0] != '#' && text != "" {
			facts.Set(value.String(name), value.String(text))
		}
	}
	return facts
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
