package lang

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/eval"
	"github.com/tautcm/taut/lang/internal/functions"
)

// PreprocessesDeferred reports whether Deferred values are to be computed before anything is applied.
// Otherwise each waits for its resource.
func (c *Compiler) PreprocessesDeferred() bool {
	return c.options.Settings["preprocess_deferred"] != "false"
}

// ResolveDeferred returns a catalog in which each Deferred value has become its result. It changes
// nothing in the one that it is given, and needs no earlier compile.
// Functions come from the snapshot, unless that is nil. They may read files that no compile did, and those come from the disk.
func (c *Compiler) ResolveDeferred(ctx context.Context, catalog *graph.Catalog, code *Snapshot) (*graph.Catalog, error) {
	if !slices.ContainsFunc(catalog.Resources, eval.HasDeferred) {
		return catalog, nil
	}
	if err := c.mu.LockUnlessDone(ctx); err != nil {
		return nil, err
	}
	defer c.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errOutOfTime)
	defer cancel()
	files, err := c.filesForDeferred(code)
	if err != nil {
		return nil, err
	}
	files.Begin(ctx)
	n, err := c.openClassified(ctx, files, nil)
	if err == nil {
		catalog, err = eval.ResolveDeferred(ctx, n.config, catalog, !c.PreprocessesDeferred())
	}
	if err = cmp.Or(files.Lack(), err); err != nil {
		return nil, err
	}
	return catalog, nil
}

func (c *Compiler) filesForDeferred(code *Snapshot) (*Files, error) {
	if code == nil {
		return c.NewFiles(), nil
	}
	files, err := c.KeptFiles(code)
	if err != nil {
		return nil, fmt.Errorf("cannot read the revision's code: %w", err)
	}
	files.ReadOn()
	return files, nil
}

// readDeferredFunctions makes the code of the functions that a catalog defers a part of the deploy, although
// the compile did not call them. Any fault in them is for the call to report.
func (n *node) readDeferredFunctions(ctx context.Context, catalog *graph.Catalog) {
	names := deferredFunctions(catalog)
	if len(names) == 0 {
		return
	}
	files, top := n.config.Files, eval.TopScope(ctx, n.config).(call.Scope)
	for name := range names {
		if !top.HasFunction(name) {
			continue
		}
		path, _ := n.ruby.FindFunction(name)
		end := strings.LastIndex(path, "/lib/puppet/")
		if end < 0 {
			continue
		}
		_, _ = files.Digest(path)
		// This is where a module keeps what its functions require.
		helpers, _ := files.Glob(path[:end], "lib/puppet_x/**/*.rb")
		for _, helper := range helpers {
			_, _ = files.Digest(helper)
		}
	}
}

// deferredFunctions leaves out those that are built in, and variables.
func deferredFunctions(catalog *graph.Catalog) map[string]bool {
	names := map[string]bool{}
	note := func(v graph.Value) (stop bool) {
		if deferred, is := v.(graph.Deferred); is && functions.Core[deferred.Name] == nil && !strings.HasPrefix(deferred.Name, "$") {
			names[deferred.Name] = true
		}
		return false
	}
	for _, r := range catalog.Resources {
		for _, param := range r.Params {
			graph.Contains(param.Value, note)
		}
	}
	return names
}
