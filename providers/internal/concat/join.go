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

// A joined file is built in memory, so one fragment's source is bounded. So are all of its fragments from the
// web together, since a few small replies may expand to that much.
const (
	maxSource  = 64 << 20
	maxFetched = 256 << 20
)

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
			_, _ = fmt.Fprintf(sum, "%q %q %t", source.Name, source.URL, f.origin != nil)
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
	fetchedSize := 0
	for i, f := range j.fragments {
		if pieces[i], err = j.read(ctx, f); err != nil {
			return "", j.blame(f, err)
		}
		if f.sources.Fetches() {
			fetchedSize += len(pieces[i])
		}
		if fetchedSize > maxFetched {
			j.fetched = nil
			return "", j.blame(f, fmt.Errorf("the fragments from the web come to more than the %d MB that a file may have of them", maxFetched>>20))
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
	var text strings.Builder
	if err := copySource(ctx, &text, source); err != nil {
		return "", err
	}
	if source.URL != "" && len(f.sources) == 1 {
		if j.fetched == nil {
			j.fetched = map[*fragment]string{}
		}
		j.fetched[f] = text.String()
	}
	return text.String(), nil
}

func copySource(ctx context.Context, to io.Writer, source *sources.Found) error {
	stream, err := source.OpenFinished(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	size, err := io.Copy(to, io.LimitReader(stream, maxSource+1))
	if size > maxSource {
		return fmt.Errorf("%s is larger than the %d MB that a fragment may be", source.Name, maxSource>>20)
	}
	return err
}
