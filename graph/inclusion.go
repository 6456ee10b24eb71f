package graph

import (
	"slices"
	"strings"
)

// BroughtBy returns a declaration with all that it contains and every class that it includes, at any depth.
func (x *Index) BroughtBy(root *Resource) map[*Resource]bool {
	brought := map[*Resource]bool{root: true}
	if !x.IsContainer(root) {
		return brought
	}
	members := map[*Resource][]*Resource{}
	for member, containers := range x.containers {
		for _, container := range containers {
			members[container] = append(members[container], member)
		}
	}
	for _, inclusion := range x.Catalog.Inclusions {
		if includer, class := x.Find(inclusion.Container), x.Find(inclusion.Member); includer != nil && class != nil {
			members[includer] = append(members[includer], class)
		}
	}
	for queue := []*Resource{root}; len(queue) > 0; queue = queue[1:] {
		next := members[queue[0]]
		if len(x.Catalog.Inclusions) == 0 {
			next = append(next, x.includedByTags(queue[0])...)
		}
		for _, member := range next {
			if !brought[member] {
				brought[member] = true
				queue = append(queue, member)
			}
		}
	}
	return brought
}

// includedByTags reads inclusions from a catalog that lists none. A class comes after the class or node that
// included it first, and has all of its tags. The name alone would not do, since role::web is tagged web too.
// What remains in doubt counts as included.
func (x *Index) includedByTags(includer *Resource) []*Resource {
	if includer.Ref.Type != "Class" && includer.Ref.Type != "Node" {
		return nil
	}
	name := strings.ToLower(includer.Ref.Title)
	later := x.byType["Class"][slices.Index(x.byType["Class"], includer)+1:]
	var included []*Resource
	for _, class := range later {
		nameAt := slices.Index(class.Tags, name)
		disagrees := func(tag string) bool {
			at := slices.Index(class.Tags, tag)
			// Tags are in order of nearness, so a name that follows role::web is only a part of that.
			return at < 0 || at < nameAt && tag != name && slices.Contains(strings.Split(tag, "::"), name)
		}
		if nameAt >= 0 && !slices.ContainsFunc(includer.Tags, disagrees) {
			included = append(included, class)
		}
	}
	return included
}
