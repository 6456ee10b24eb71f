package fileline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/resource"
)

type file = entries.Opened[*entries.Lines]

func (d *declared) edit(ctx context.Context, session *entries.Session[*entries.Lines]) ([]resource.Change, error) {
	f, err := session.Open(ctx, d.file)
	if err != nil {
		return nil, err
	}
	if f.IsAwaited() {
		return []resource.Change{{Property: "path", Message: "is missing", Kind: resource.Missing}}, nil
	}
	// Under noop, whatever would have made the file has not.
	if f.Missing && !d.noop {
		return nil, fmt.Errorf("%s does not exist; have a file resource make it first", d.file.Path)
	}
	if err := d.match.flaw(); err != nil {
		return nil, err
	}
	if d.absent {
		return d.remove(f, d.equalLines(f))
	}
	exact := d.writtenLines(f)
	if exact != nil && !d.replaceAll {
		return nil, nil
	}
	return d.add(f, exact)
}

// equalLines lists the lines that are the text. As in Puppet, none is if that has a line break.
func (d *declared) equalLines(f *file) (found []int) {
	for i, line := range f.Document.All {
		if d.hasText && entries.Chomp(line) == d.text {
			found = append(found, i)
		}
	}
	return found
}

// writtenLines lists the lines of each copy of the text. Puppet cannot find a block of several lines, and
// adds it again on every run.
func (d *declared) writtenLines(f *file) (found []int) {
	all := f.Document.All
	same := func(line, wanted string) bool { return entries.Chomp(line) == entries.Chomp(wanted) }
	for start := 0; start+len(d.lines) <= len(all); start++ {
		if slices.EqualFunc(all[start:start+len(d.lines)], d.lines, same) {
			for offset := range d.lines {
				found = append(found, start+offset)
			}
		}
	}
	return found
}

// find lists the lines that a pattern matches, each with its ending, as Ruby reads them.
func (d *declared) find(p *pattern, f *file, skipped []int) (found []int, err error) {
	if p == nil || p.err != nil {
		return nil, p.flaw()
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
	if err := cmp.Or(d.after.flaw(), d.allowed(d.match, matched)); err != nil {
		return nil, err
	}
	if matched == nil {
		return d.insert(f)
	}
	lines := f.Edit()
	lines.Terminate()
	for _, i := range slices.Backward(matched) {
		// What is left of a block after the matched line is replaced with it, or each repair would add a copy.
		end := i + 1
		for end-i < len(d.lines) && end < len(lines.All) && entries.Chomp(lines.All[end]) == entries.Chomp(d.lines[end-i]) {
			end++
		}
		lines.All = slices.Delete(lines.All, i, end)
		lines.Insert(i, d.lines...)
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
		lines.Insert(len(lines.All), d.lines...)
	}
	for _, i := range slices.Backward(anchors) {
		lines.Insert(i+1, d.lines...)
	}
	return entries.Created(), nil
}
