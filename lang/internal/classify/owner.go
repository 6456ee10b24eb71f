package classify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tautcm/taut/lang/internal/hiera"
)

// An exclusion is a top directory that takes no part in classifying this node.
type exclusion struct {
	directory hiera.Directory
	// because is the file of a higher top directory that names the node.
	because string
}

// excludeLowerDirectories finds the top directories that a higher one outranks by naming this node, and
// drops their levels. It reads nothing in them, so no file there can change the outcome or make it fail.
func (c *classifier) excludeLowerDirectories() ([]exclusion, error) {
	var exclusions []exclusion
	all := c.levels
	for _, l := range all {
		if !l.namesNode || isExcluded(l, exclusions) {
			continue
		}
		lower := slices.DeleteFunc(directoriesBelow(l, all), func(d hiera.Directory) bool {
			return slices.ContainsFunc(exclusions, func(e exclusion) bool { return e.directory.Holds(d) })
		})
		if len(lower) == 0 {
			continue
		}
		trial := slices.Clone(exclusions)
		for _, directory := range lower {
			trial = append(trial, exclusion{directory: directory})
		}
		c.exclude(all, trial)
		file, err := c.fileNamingNode(l)
		if err != nil {
			return nil, err
		}
		if file == "" {
			continue
		}
		for _, directory := range lower {
			exclusions = append(exclusions, exclusion{directory, file})
		}
	}
	c.exclude(all, exclusions)
	return exclusions, nil
}

func (c *classifier) exclude(all []level, exclusions []exclusion) {
	c.levels = slices.DeleteFunc(slices.Clone(all), func(l level) bool { return isExcluded(l, exclusions) })
	var directories []hiera.Directory
	for _, e := range exclusions {
		directories = append(directories, e.directory)
	}
	c.data.BeginClassifying(directories)
}

func isExcluded(l level, exclusions []exclusion) bool {
	return slices.ContainsFunc(exclusions, func(e exclusion) bool { return e.directory.Holds(l.Directory()) })
}

// directoriesBelow lists the top directories that can name nodes, and that rank below the one of a level.
// A directory has the rank of its first level that can name nodes.
func directoriesBelow(l level, all []level) []hiera.Directory {
	if l.Directory() == nil {
		return nil
	}
	naming := slices.DeleteFunc(slices.Clone(all), func(other level) bool { return !other.namesNode || other.Directory() == nil })
	var lower []hiera.Directory
	for _, directory := range slices.Concat(lowerDatadirs(l, naming), lowerPaths(l, naming, all)) {
		if !slices.ContainsFunc(lower, func(d hiera.Directory) bool { return d.Holds(directory) }) {
			lower = append(lower, directory)
		}
	}
	return lower
}

// lowerPaths compares the first directories of paths. A name means one owner in every datadir and layer,
// or the nonprod of a backend for secrets would outrank the prod of the next backend.
func lowerPaths(l level, naming, all []level) []hiera.Directory {
	var ranked []string
	for _, other := range naming {
		if name := firstDirectory(other); !slices.Contains(ranked, name) {
			ranked = append(ranked, name)
		}
	}
	lowerNames := ranked[slices.Index(ranked, firstDirectory(l))+1:]
	var lower []hiera.Directory
	for _, other := range all {
		if name := firstDirectory(other); name != "" && slices.Contains(lowerNames, name) {
			lower = append(lower, slices.Concat(other.Datadir(), hiera.Directory{name}))
		}
	}
	return slices.DeleteFunc(lower, func(d hiera.Directory) bool { return d.Holds(l.Directory()) })
}

// firstDirectory is "" for a file that is right in its datadir.
func firstDirectory(l level) string {
	if depth := len(l.Datadir()); len(l.Directory()) > depth {
		return l.Directory()[depth]
	}
	return ""
}

// lowerDatadirs compares the datadirs of one backend, by the first directory in which they differ.
// Another backend's datadir holds another format, such as secrets, and says nothing about its owner.
func lowerDatadirs(l level, naming []level) []hiera.Directory {
	rank := func(d hiera.Directory) int {
		return slices.IndexFunc(naming, func(other level) bool { return d.Holds(other.Datadir()) })
	}
	var lower []hiera.Directory
	for _, other := range naming {
		ours, theirs := l.Datadir(), other.Datadir()
		shared := 0
		for shared < len(ours) && shared < len(theirs) && ours[shared] == theirs[shared] {
			shared++
		}
		if shared == len(theirs) || !l.SharesBackend(other.Place) {
			continue
		}
		ours, theirs = ours[:min(shared+1, len(ours))], theirs[:shared+1]
		if rank(ours) < rank(theirs) && !theirs.Holds(l.Directory()) {
			lower = append(lower, theirs)
		}
	}
	return lower
}

// fileNamingNode returns a file of a level that names this node, or "".
func (c *classifier) fileNamingNode(l level) (string, error) {
	// Any value of the variables will do, since data must not be able to steer the node away from its file.
	matches, err := l.Match(c.scope(nil), l.free)
	if err != nil {
		return "", err
	}
	if len(matches) > 0 {
		return matches[0].File, nil
	}
	// A path cannot give every value, such as one with a slash, so try those that the remaining data gives.
	// A fault in that data comes up again when the node is classified, if it is one for this node.
	bindings, _ := c.bind()
	if len(unbound(l.free, bindings)) > 0 {
		return "", nil
	}
	files, err := l.Files(c.scope(bindings))
	if len(files) == 0 {
		return "", err
	}
	return files[0], err
}

// overruledFiles warns of each excluded file that names this node, since its author expects it to count.
// Faults there are left to ordinary lookups.
func (c *classifier) overruledFiles(all []level, exclusions []exclusion) []string {
	var warnings []string
	for _, e := range exclusions {
		var files []string
		for _, l := range all {
			if !l.namesNode || !e.directory.Holds(l.Directory()) {
				continue
			}
			matches, _ := l.Match(c.scope(nil), l.free)
			for _, match := range matches {
				files = append(files, match.File)
			}
		}
		if len(files) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s takes no part in classifying this node, since %s names it from a higher top directory",
				strings.Join(slices.Compact(files), " and "), e.because))
		}
	}
	return warnings
}
