package facts

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/subprocess"
	"github.com/tautcm/taut/lang/internal/value"
)

// trustedExternal gives $trusted['external']: what trusted_external_command prints or, if that is a
// directory, what each program in it prints, by the program's name.
func (g *Gatherer) trustedExternal(ctx context.Context, files *source.Reader, command, certname string) (value.Value, error) {
	if command == "" {
		return value.NewHash(0), nil
	}
	if !files.IsDir(command) {
		return g.trustedOutput(ctx, files, command, certname)
	}
	paths, err := files.Glob(command, "*")
	if err != nil {
		return nil, err
	}
	byName := value.NewHash(len(paths))
	for _, path := range paths {
		if !files.IsFile(path) || !files.IsExecutable(path) {
			continue
		}
		name := value.String(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		if byName.Has(name) {
			return nil, fmt.Errorf("%s has two programs named %s", command, name)
		}
		data, err := g.trustedOutput(ctx, files, path, certname)
		if err != nil {
			return nil, err
		}
		byName.Set(name, data)
	}
	return byName, nil
}

func (g *Gatherer) trustedOutput(ctx context.Context, files *source.Reader, path, certname string) (value.Value, error) {
	// A program that is too large to read can still be run.
	digest, _ := files.Digest(path)
	if data, ok := g.trusted[program{path, digest}]; ok {
		return data, nil
	}
	output, err := subprocess.Output(ctx, programTimeout, path, certname)
	if err != nil {
		return nil, err
	}
	data, err := datafile.ParseJSON("the output of "+path, output)
	if err != nil {
		return nil, err
	}
	if g.trusted == nil {
		g.trusted = map[program]value.Value{}
	}
	g.trusted[program{path, digest}] = data
	return data, nil
}
