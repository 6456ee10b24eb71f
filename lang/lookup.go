package lang

import (
	"context"
	"errors"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/eval"
	"github.com/tautcm/taut/lang/internal/hiera"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// A Query asks Hiera for the value of the first key that has one.
type Query struct {
	Keys []string
	// Merge is a strategy's name, or empty to leave it to lookup_options. The next three are for "deep".
	Merge                             string
	KnockoutPrefix                    string
	SortMergedArrays, MergeHashArrays bool
	// Default, unless nil, is the value if no key has one.
	Default *string
	// Type, unless empty, is the source of a type that the value must have.
	Type string
	// Compile evaluates the manifest first, so that the hierarchy sees its top-scope variables.
	Compile bool
	// Explain asks for the story of the lookup, and ExplainOptions for that of its lookup_options.
	Explain, ExplainOptions bool
}

// Lookup returns the explanation, if one was asked for, with an error too.
func (c *Compiler) Lookup(ctx context.Context, q Query) (found Data, explanation string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errOutOfTime)
	defer cancel()
	n, err := c.openClassified(ctx, source.NewReader(c.cache), nil)
	if err != nil {
		return Data{}, "", err
	}
	scope := call.Context(n.topScope(ctx))
	if q.Compile {
		if scope, err = eval.EvaluatedScope(ctx, n.config); err != nil {
			return Data{}, "", err
		}
	}
	why := &hiera.Explanation{}
	v, err := q.answer(scope, n.data, why)
	if n.classified != nil && q.Explain {
		explanation = n.classified.Story
	}
	return Data{v}, explanation + why.String(), err
}

func (q Query) answer(scope call.Context, data *hiera.Hiera, why *hiera.Explanation) (value.Value, error) {
	args, err := q.arguments(scope)
	if err != nil {
		return nil, err
	}
	if q.ExplainOptions {
		// With no key, this shows the options that no module adds to.
		if err := data.ExplainOptions(scope, append(q.Keys[:len(q.Keys):len(q.Keys)], "")[0], why); err != nil || !q.Explain {
			return nil, err
		}
	}
	if !q.Explain {
		why = nil
	}
	return data.Query(&call.Call{Context: scope}, args, why)
}

func (q Query) arguments(scope call.Context) (*value.Hash, error) {
	args := value.HashFrom(value.String("name"), value.Strings(q.Keys))
	switch {
	case q.Merge == "deep":
		merge := value.HashFrom(value.String("strategy"), value.String(q.Merge),
			value.String("sort_merged_arrays"), value.Bool(q.SortMergedArrays),
			value.String("merge_hash_arrays"), value.Bool(q.MergeHashArrays))
		if q.KnockoutPrefix != "" {
			merge.Set(value.String("knockout_prefix"), value.String(q.KnockoutPrefix))
		}
		args.Set(value.String("merge"), merge)
	case q.KnockoutPrefix != "" || q.SortMergedArrays || q.MergeHashArrays:
		return nil, errors.New("a knockout prefix, sorting arrays and merging arrays of hashes need the merge 'deep'")
	case q.Merge != "":
		args.Set(value.String("merge"), value.String(q.Merge))
	}
	if q.Default != nil {
		args.Set(value.String("default_value"), value.String(*q.Default))
	}
	if q.Type == "" {
		return args, nil
	}
	expected, err := scope.ResolveType(q.Type)
	args.Set(value.String("value_type"), expected)
	return args, err
}
