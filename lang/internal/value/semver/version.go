// Package semver reads and compares semantic versions, and ranges of them in npm's notation.
package semver

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Version is a semantic version.
type Version struct {
	Major, Minor, Patch int64
	Prerelease, Build   string
}

const (
	number     = `0|[1-9]\d{0,17}`
	identifier = `[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`
	qualifiers = `(?:-(` + identifier + `))?(?:\+(` + identifier + `))?`
)

var (
	versionPattern = regexp.MustCompile(`^(` + number + `)\.(` + number + `)\.(` + number + `)` + qualifiers + `\n?$`)
	paddedNumber   = regexp.MustCompile(`(?:^|\.)0\d+(?:\.|$)`)
)

// Parse reads a version such as 1.2.3-rc.1+build5.
func Parse(text string) (Version, error) {
	parts := versionPattern.FindStringSubmatch(text)
	if parts == nil || paddedNumber.MatchString(parts[4]) {
		return Version{}, fmt.Errorf("%q is not a semantic version such as 1.2.3", text)
	}
	version, _ := fromParts(parts[1:])
	return version, nil
}

// fromParts also tells how many of the three numbers were given; the rest are zero.
func fromParts(parts []string) (version Version, given int) {
	for _, field := range []*int64{&version.Major, &version.Minor, &version.Patch} {
		n, err := strconv.ParseInt(parts[given], 10, 64)
		if err != nil {
			return version, given
		}
		*field, given = n, given+1
	}
	version.Prerelease, version.Build = parts[3], parts[4]
	return version, given
}

func (v Version) String() string {
	text := fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch)
	if v.Prerelease != "" {
		text += "-" + v.Prerelease
	}
	if v.Build != "" {
		text += "+" + v.Build
	}
	return text
}

// Compare orders versions by precedence, in which the build plays no part.
func (v Version) Compare(other Version) int {
	if order := v.compareNumbers(other); order != 0 {
		return order
	}
	if v.Prerelease == "" || other.Prerelease == "" {
		return cmp.Compare(len(other.Prerelease), len(v.Prerelease))
	}
	return slices.CompareFunc(strings.Split(v.Prerelease, "."), strings.Split(other.Prerelease, "."), compareIdentifiers)
}

func (v Version) compareNumbers(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

func compareIdentifiers(a, b string) int {
	isNumber := func(text string) bool { return strings.Trim(text, "0123456789") == "" }
	switch {
	case isNumber(a) && isNumber(b):
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	case isNumber(a):
		return -1
	case isNumber(b):
		return 1
	}
	return cmp.Compare(a, b)
}
