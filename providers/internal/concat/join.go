package concat

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/file"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/sources"
	"github.com/tautcm/taut/providers/resource"
)

// maxSource bounds one fragment's source, since a joined file is built in memory.
const maxSource = 64 << 20

// A join makes the text of one file.
type join struct {
	fragments            []*fragment
	format               string
	ensureNewline, force bool
	inputs               sources.List
	sensitive            bool
	// text is kept if it cannot change, and fetched holds the fragments that came from the web.
	text    *string
	fetched map[*fragment]string
}

func newJoin(params graph.Params, fragments []*fragment) (*join, error) {
	j := &join{fragments: fragments}
	order, orderErr := kit.Choice(params, "order", "numeric", "numeric", "alpha")
	var formatErr, newlineErr, forceErr error
	j.format, formatErr = kit.Choice(params, "format", "plain", "plain", "yaml", "json", "json-pretty", "json-array", "json-array-pretty")
	j.ensureNewline, newlineErr = params.Bool("ensure_newline", false)
	j.force, forceErr = params.Bool("force", false)
	if err := errors.Join(orderErr, formatErr, newlineErr, forceErr); err != nil {
		return nil, err
	}
	if order == "alpha" {
		slices.SortStableFunc(fragments, compareAlpha)
	} else {
		slices.SortStableFunc(fragments, compareNumeric)
	}
	for _, f := range fragments {
		// Any other error is the fragment's to report, so that a bad export is not blamed on the file.
		if f.isUnsupported() {
			return nil, fmt.Errorf("in its fragment %q: %w", f.name, f.err)
		}
		j.inputs, j.sensitive = append(j.inputs, f.sources...), j.sensitive || f.sensitive
	}
	return j, nil
}

// isLeftOut reports whether the file is to be absent because its text is empty and create_empty_file is false.
func (j *join) isLeftOut(params graph.Params) (bool, error) {
	createsEmptyFile, err := params.Bool("create_empty_file", true)
	if createsEmptyFile || err != nil {
		return false, err
	}
	addsText := func(f *fragment) bool { return f.content != "" || j.ensureNewline }
	if j.format != "plain" || slices.ContainsFunc(j.fragments, addsText) {
		return false, nil
	}
	if len(j.inputs) > 0 {
		return false, kit.Unsupported("create_empty_file => false where all the text comes from sources")
	}
	return true, nil
}

func (j *join) generated() *file.Generated {
	return &file.Generated{Text: j.build, Inputs: j.inputs, Sensitive: j.sensitive}
}

// digest changes with whatever the text is made from.
func (j *join) digest() string {
	sum := sha256.New()
	for _, f := range j.fragments {
		_, _ = fmt.Fprintf(sum, "%t %d %s", f.sensitive, len(f.content), f.content)
		for _, source := range f.sources {
			_, _ = fmt.Fprintf(sum, "%q %q", source.Name, source.URL)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func (j *join) build(ctx context.Context, scope resource.Scope) (text string, err error) {
	if j.text != nil {
		return *j.text, nil
	}
	if scope == resource.Everything {
		j.fetched = nil
	}
	pieces := make([]string, len(j.fragments))
	for i, f := range j.fragments {
		if pieces[i], err = j.read(ctx, f); err != nil {
			return "", j.blame(f, err)
		}
		if j.ensureNewline && !strings.HasSuffix(pieces[i], "\n") {
			pieces[i] += "\n"
		}
	}
	if j.format == "plain" {
		text = strings.Join(pieces, "")
	} else if text, err = j.mergeAll(pieces); err != nil {
		return "", err
	}
	if len(j.inputs) == 0 {
		j.text = &text
	}
	return text, nil
}

type fragmentError struct {
	error
	fragment *fragment
}

func (e *fragmentError) Unwrap() error { return e.error }

// blame names the fragment at fault, and says no more if that could give away a secret.
func (j *join) blame(f *fragment, err error) error {
	name := strconv.Quote(f.name)
	if f.origin != nil {
		name += fmt.Sprintf(" from %s (environment %s)", f.origin.Node, cmp.Or(f.origin.Environment, "unknown"))
	}
	if f.sensitive {
		return &fragmentError{fmt.Errorf("the Sensitive fragment %s cannot be read, or merged as %s", name, j.format), f}
	}
	return &fragmentError{fmt.Errorf("in the fragment %s: %w", name, err), f}
}

func (j *join) read(ctx context.Context, f *fragment) (string, error) {
	if f.sources == nil {
		return f.content, f.err
	} else if text, ok := j.fetched[f]; ok {
		return text, nil
	}
	source, err := f.sources.First(ctx, true)
	if err != nil {
		return "", err
	}
	stream, err := source.OpenFinished(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, maxSource+1))
	if err != nil {
		return "", err
	} else if len(data) > maxSource {
		return "", fmt.Errorf("%s is larger than the %d MB that a fragment may be", source.Name, maxSource>>20)
	}
	if source.URL != "" && len(f.sources) == 1 {
		if j.fetched == nil {
			j.fetched = map[*fragment]string{}
		}
		j.fetched[f] = string(data)
	}
	return string(data), nil
}
