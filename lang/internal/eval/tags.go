package eval

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tautcm/taut/lang/internal/syntax"
	"github.com/tautcm/taut/lang/internal/value"
)

// A tagSet keeps tags in the order of their arrival, and only ever grows.
type tagSet struct {
	list  []string
	index map[string]struct{} // only once scanning is too slow
	// inherited is how many of donor's tags are already here.
	donor     *tagSet
	inherited int
}

func (t *tagSet) has(tag string) bool {
	if t.index == nil {
		return slices.Contains(t.list, tag)
	}
	_, found := t.index[tag]
	return found
}

func (t *tagSet) add(tag string) {
	const worthIndexing = 32
	if t.index == nil && len(t.list) > worthIndexing {
		t.index = make(map[string]struct{}, 2*len(t.list))
		for _, known := range t.list {
			t.index[known] = struct{}{}
		}
	}
	if !t.has(tag) {
		if t.list = append(t.list, tag); t.index != nil {
			t.index[tag] = struct{}{}
		}
	}
}

// addQualified adds a tag and, if it has any, the parts between its "::".
func (t *tagSet) addQualified(tag string) {
	t.add(tag)
	if strings.Contains(tag, "::") {
		for part := range strings.SplitSeq(strings.TrimSuffix(tag, "::"), "::") {
			t.add(part)
		}
	}
}

// unseen lists the tags that donor has got since t last inherited from it.
func (t *tagSet) unseen(donor *tagSet) []string {
	if t.donor == donor {
		return donor.list[t.inherited:]
	}
	return donor.list
}

func (p *pass) inheritTags(r, container *resource) {
	p.countTags(r.pos, r.tags.unseen(&container.tags)...)
	r.tags.inherit(&container.tags)
}

// inherit adds a container's tags. In a long chain of classes these are many and a resource's own
// are few, so they are compared with those alone.
func (t *tagSet) inherit(donor *tagSet) {
	tags := t.unseen(donor)
	if own := t.list; t.index == nil && len(own) < 16 {
		t.list = slices.Grow(own, len(tags))
		for _, tag := range tags {
			if !slices.Contains(own, tag) {
				t.list = append(t.list, tag)
			}
		}
	} else {
		for _, tag := range tags {
			t.add(tag)
		}
	}
	t.donor, t.inherited = donor, len(donor.list)
}

func isValidTag(tag string) bool {
	for i, r := range strings.TrimSuffix(tag, "\n") {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && (i == 0 || !strings.ContainsRune(":.-", r)) {
			return false
		}
	}
	return tag != "" && tag != "\n"
}

func (p *pass) addTags(r *resource, tags value.Value, pos syntax.Pos) {
	for _, v := range value.Flatten(tags) {
		if v == nil {
			continue
		}
		tag := strings.ToLower(value.ToString(v))
		p.countTags(pos, tag)
		if !isValidTag(tag) {
			p.fail(pos, "'%s' is not a valid tag; use letters, digits and _, and after the first also : . and -", tag)
		}
		r.tags.addQualified(tag)
	}
}

// isTagged also counts the tags of whatever declared the resource, which it has yet to inherit.
func (r *resource) isTagged(tag string) bool {
	for ; r != nil; r = r.declarer() {
		if r.tags.has(tag) {
			return true
		}
	}
	return false
}
