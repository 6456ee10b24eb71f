// Package suggest finds the name that a misspelt one was probably meant to be.
package suggest

import "strings"

// Hint returns "; did you mean 'x'?" for the nearest candidate, or "" if none is near.
func Hint(name string, candidates []string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return "; did you mean '" + nearest + "'?"
	}
	return ""
}

// Nearest returns the candidate that the fewest edits lead to, or "" if all need too many.
func Nearest(name string, candidates []string) string {
	const longestWorthComparing = 256
	if len(name) > longestWorthComparing {
		return ""
	}
	best, fewest := "", max(len(name)/3, 1)+1
	for _, candidate := range candidates {
		if candidate == name || max(len(candidate)-len(name), len(name)-len(candidate)) > fewest {
			continue
		}
		n := edits(strings.ToLower(name), strings.ToLower(candidate))
		if n < fewest || n == fewest && best != "" && candidate < best {
			best, fewest = candidate, n
		}
	}
	return best
}

// edits counts insertions, deletions, replacements and swaps of neighbours.
func edits(a, b string) int {
	twoBack, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(previous[j], row[j-1], previous[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = previous[j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], twoBack[j-2]+1)
			}
		}
		twoBack, previous, row = previous, row, twoBack
	}
	return previous[len(b)]
}
