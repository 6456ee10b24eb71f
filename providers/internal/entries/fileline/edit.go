package fileline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tautcm/taut/engine/resource"
	"github.com/tautcm/taut/providers/internal/entries"
)

type file = entries.Opened[*entries.Lines]

func (d *declared) edit(ctx context.Context, session *entries.Session[*entries.Lines]) ([]resource.Change, error) {
	f, err := session.Open(ctx, d.file)
	if err != nil {
		return nil, err
	}
	// Under noop, whatever would have made the file has not.
	if f.Missing && !d.noop {
		return nil, fmt.Errorf("%s does not exist; have a file resource make it first", d.file.Path)
	}
	var exact []int
	for i, line := range f.Document.All {
		if d.hasText && entries.Chomp(line) == d.text {
			exact = append(exact, i)
		}
	}
	if d.absent {
		return d.remove(f, exact)
	}
	if exact != nil && !d.replaceAll {
		return nil, nil
	}
	return d.add(f, exact)
}

// find lists the lines that a pattern matches, each with its ending, as Ruby reads them.
func (d *declared) find(p *pattern, f *file, skipped []int) (found []int, err error) {
	if p == nil {
		return nil, nil
	}
	for i, line := range f.Document.All {
		matches, err := p.Matches(line)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.attribute, err)
		}
		if matches && !slices.Contains(skipped, i) {
			found = append(found, i)
		}
	}
	return found, nil
}

func (d *declared) allowed(p *pattern, found []int) error {
	if len(found) > 1 && !d.multiple {
		return fmt.Errorf("%s finds %d lines of %s, first %d and %d; narrow it, or set multiple => true",
			p.attribute, len(found), d.file.Path, found[0]+1, found[1]+1)
	}
	return nil
}

func (d *declared) remove(f *file, doomed []int) (changes []resource.Change, err error) {
	if d.matchForAbsence && d.match != nil {
		if doomed, err = d.find(d.match, f, nil); err != nil {
			return nil, err
		}
		if err := d.allowed(d.match, doomed); err != nil {
			return nil, err
		}
	}
	if doomed == nil {
		return nil, nil
	}
	lines := f.Edit()
	for _, i := range slices.Backward(doomed) {
		lines.All = slices.Delete(lines.All, i, i+1)
	}
	return entries.Removed(), nil
}

func (d *declared) add(f *file, exact []int) ([]resource.Change, error) {
	matched, err := d.find(d.match, f, exact)
	switch {
	case err != nil:
		return nil, err
	case matched == nil && (exact != nil || d.match != nil && !d.appendUnmatched), matched != nil && !d.replace:
		return nil, nil
	}
	if err := cmp.Or(entries.OneLine("line", d.text), d.allowed(d.match, matched)); err != nil {
		return nil, err
	}
	if matched == nil {
		return d.insert(f)
	}
	lines := f.Edit()
	lines.Terminate()
	for _, i := range matched {
		lines.All[i] = d.text + "\n"
	}
	return []resource.Change{{Property: "line", Message: "differed from the declared line"}}, nil
}

func (d *declared) insert(f *file) ([]resource.Change, error) {
	anchors, err := d.find(d.after, f, nil)
	if err != nil {
		return nil, err
	}
	if d.match != nil {
		anchors = anchors[:min(len(anchors), 1)]
	}
	if err := d.allowed(d.after, anchors); err != nil {
		return nil, err
	}
	lines := f.Edit()
	if len(anchors) == 0 {
		lines.Insert(len(lines.All), d.text)
	}
	for _, i := range slices.Backward(anchors) {
		lines.Insert(i+1, d.text)
	}
	return entries.Created(), nil
}
