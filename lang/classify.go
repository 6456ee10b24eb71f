package lang

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/classify"
	"github.com/tautcm/taut/lang/internal/factreads"
	"github.com/tautcm/taut/lang/internal/source"
)

// openClassified opens the node in the environment that its classifier chooses. reads may be nil.
func (c *Compiler) openClassified(ctx context.Context, files *source.Reader, reads *factreads.Record) (*node, error) {
	n, err := c.classify(ctx, files, reads)
	if err != nil {
		return nil, err
	}
	for _, warning := range n.config.Environment.Warnings {
		c.log(call.Warning, warning)
	}
	return n, nil
}

func (c *Compiler) classify(ctx context.Context, files *source.Reader, reads *factreads.Record) (*node, error) {
	n, err := c.open(ctx, files, reads, cmp.Or(c.options.ClassifyIn, c.options.Environment))
	if err != nil {
		return nil, err
	}
	var classified *classify.Node
	switch c.options.NodeTerminus {
	case "", "plain":
		return n, nil
	case "hiera":
		classified, err = classify.FromData(n.topScope(ctx), n.data)
	case "exec":
		command := strings.TrimSpace(c.options.ExternalNodes)
		classified, err = classify.FromProgram(ctx, n.config.Environment.FilesFor(command), command, n.name())
	default:
		err = fmt.Errorf("the node terminus '%s' is not supported; use plain, exec or hiera", c.options.NodeTerminus)
	}
	if err != nil {
		return nil, err
	}
	name := classified.Environment
	if c.options.PinEnvironment {
		name = c.options.Environment
	}
	if name != "" && name != n.config.Environment.Name {
		if n, err = c.open(ctx, files, reads, name); err != nil {
			return nil, err
		}
		if classified, err = c.reclassify(ctx, n, classified); err != nil {
			return nil, err
		}
	}
	for _, warning := range classified.Warnings {
		c.log(call.Warning, warning)
	}
	for _, name := range classified.Unbound {
		c.log(call.Warning, "the hierarchy uses %{"+name+"}, which is not a fact, and no data sets it for this node")
	}
	n.classified = classified
	n.config.Node.Classes, n.config.Node.Variables, n.config.Node.Bound = classified.Classes, classified.Parameters, classified.Variables()
	n.data.Confine(classified.Origins())
	return n, nil
}

// reclassify lets the environment that the data picked speak for the node, if its data agrees that the
// node is there. So a branch can change its nodes' classes, and an environment needs no data of its own.
func (c *Compiler) reclassify(ctx context.Context, n *node, first *classify.Node) (*classify.Node, error) {
	if c.options.NodeTerminus != "hiera" {
		return first, nil
	}
	second, err := classify.FromData(n.topScope(ctx), n.data)
	if err != nil || second.Environment == first.Environment || second.Environment == n.config.Environment.Name {
		return second, err
	}
	return first, nil
}
