package inisetting

import (
	"context"
	"crypto/md5" //nolint:gosec // show_diff => md5 asks for it, and nothing relies on its strength.
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/resource"
)

type file = entries.Opened[*entries.Lines]

func (d *declared) edit(ctx context.Context, session *entries.Session[*entries.Lines]) ([]resource.Change, error) {
	f, err := session.Open(ctx, d.file)
	if err != nil {
		return nil, err
	}
	lines := f.Document.All
	start, end, found := d.section(lines, d.sectionName)
	var existing []occurrence
	if found {
		existing = d.occurrences(lines, start, end)
	}
	switch {
	case d.absent:
		return d.remove(f, existing, start, end), nil
	case d.key == "" && found, d.key != "" && !found && !d.addSection:
		return nil, nil
	case existing != nil && (!d.hasValue || existing[len(existing)-1].value == d.value):
		return nil, nil
	}
	if err := d.writable(); err != nil {
		return nil, err
	}
	edited := f.Edit()
	edited.Terminate()
	if existing == nil {
		d.add(edited, start, end, found)
		return entries.Created(), nil
	}
	for _, old := range slices.Backward(existing) {
		edited.All = slices.Delete(edited.All, old.start, old.end)
		edited.Insert(old.start, strings.Split(old.lead+d.value, "\n")...)
	}
	current := existing[len(existing)-1].value
	return []resource.Change{{Property: "value", From: d.shown(current), To: d.shown(d.value)}}, nil
}

// An occurrence is the range of lines where a section sets the key.
type occurrence struct {
	start, end  int
	lead, value string
}

// occurrences takes as part of a setting the lines behind it that are the further lines of the declared
// value. Puppet reads only the first line, and so writes the others again on every run.
func (d *declared) occurrences(lines []string, start, end int) (found []occurrence) {
	further := strings.Split(d.value, "\n")[1:]
	for i := start; i < end; i++ {
		if !strings.Contains(lines[i], d.key) {
			continue
		}
		parsed, ok := d.setting(lines[i])
		if !ok || parsed.key != d.key {
			continue
		}
		o := occurrence{start: i, end: i + 1, lead: parsed.lead, value: parsed.rest}
		for _, line := range further {
			if o.end == len(lines) || strings.TrimSuffix(lines[o.end], "\n") != line {
				break
			}
			o.end++
			o.value += "\n" + line
		}
		found, i = append(found, o), o.end-1
	}
	return found
}

// writable refuses a setting that would not be found again, and so would be added at every check.
func (d *declared) writable() error {
	if err := errors.Join(entries.OneLine("section", d.sectionName), entries.OneLine("setting", d.key)); err != nil {
		return err
	}
	lines := strings.Split(d.key+d.written+d.value, "\n")
	if parsed, _ := d.setting(lines[0]); d.key != "" && parsed.key != d.key {
		return fmt.Errorf("the setting %q could not be read back: it must not start a comment or hold the separator %q", d.key, d.written)
	}
	if _, _, reopens := d.section(lines[1:], d.sectionName); reopens && d.sectionName != "" {
		return fmt.Errorf("the setting %q could not be read back: a line of its value is the heading of its own section", d.key)
	}
	return nil
}

func (d *declared) shown(value string) string {
	switch d.show {
	case "true":
		return value
	case "md5":
		return fmt.Sprintf("{md5}%x", md5.Sum([]byte(value))) //nolint:gosec // See the import.
	}
	return graph.Redacted
}

func (d *declared) remove(f *file, existing []occurrence, start, end int) []resource.Change {
	if existing == nil {
		return nil
	}
	var doomed []int
	for _, old := range existing {
		doomed = append(doomed, old.start)
	}
	if d.sectionName != "" && d.removesHeading(f.Document.All[start:end], len(doomed)) {
		doomed = slices.Insert(doomed, 0, start-1)
	}
	lines := f.Edit()
	for _, i := range slices.Backward(doomed) {
		lines.All = slices.Delete(lines.All, i, i+1)
	}
	lines.Terminate()
	return entries.Removed()
}

// removesHeading reports whether a section's heading goes when this many settings of its body do.
func (d *declared) removesHeading(body []string, removed int) bool {
	remaining := len(body) - removed
	if d.emptySections == removedIfOnlyNewlines {
		for _, line := range body {
			if line == "\n" {
				remaining--
			}
		}
	}
	return remaining == 0 && d.emptySections != kept
}

func (d *declared) add(lines *entries.Lines, start, end int, found bool) {
	if !found {
		if len(lines.All) > 0 {
			lines.Insert(len(lines.All), "")
		}
		lines.Insert(len(lines.All), d.prefix+d.sectionName+d.suffix)
		start, end = len(lines.All), len(lines.All)
	}
	if d.key == "" {
		return
	}
	body := lines.All[start:end]
	added := strings.Split(strings.Repeat(d.indentChar, d.indent(body))+d.key+d.written+d.value, "\n")
	if at := slices.IndexFunc(body, func(line string) bool { return d.commentedOut(line, d.key) }); at >= 0 {
		lines.Insert(start+at+1, added...)
		return
	}
	if end == 0 && len(lines.All) > 0 {
		lines.Insert(0, append(added, "")...)
		return
	}
	for end > start && strings.Trim(lines.All[end-1], space) == "" {
		end--
	}
	lines.Insert(end, added...)
}

func (d *declared) indent(body []string) int {
	if d.indentWidth >= 0 {
		return d.indentWidth
	}
	least := -1
	for _, line := range body {
		if parsed, ok := d.setting(line); ok && (least < 0 || parsed.indent < least) {
			least = parsed.indent
		}
	}
	return max(least, 0)
}
