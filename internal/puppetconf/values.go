package puppetconf

import (
	"errors"
	"iter"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A kind says how the text of a setting becomes its value.
type kind int

const (
	text kind = iota
	boolean
	integer
	duration   // seconds
	path       // made absolute
	pathList   // paths, separated by colons
	list       // separated by commas
	pairs      // a list whose items are split at colons
	terminus   // undef if empty
	priority   // a nice value, or a word for one
	revocation // a word, or false
)

// Values yields every setting of that version of Puppet with its value as code sees it: nil, a bool,
// an int64, a float64, a string or a []any. A text that does not fit its setting stays a string.
func Values(version int, texts map[string]string) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, d := range definitions {
			if !d.existsIn(version) {
				continue
			}
			var v any
			if written, ok := texts[d.name]; ok {
				var err error
				if v, err = d.kind.parse(written); err != nil {
					v = written
				}
			}
			if !yield(d.name, v) {
				return
			}
		}
	}
}

func (d definition) existsIn(version int) bool {
	return version >= 8 || !slices.Contains(addedIn8, d.name)
}

var priorities = map[string]int64{"high": -10, "normal": 0, "low": 10, "idle": 19}

func (k kind) parse(written string) (any, error) {
	switch k {
	case boolean:
		if written != "true" && written != "false" {
			return nil, errors.New("it must be true or false")
		}
		return written == "true", nil
	case integer:
		return strconv.ParseInt(written, 0, 64)
	case duration:
		return parseSeconds(written)
	case path:
		return absolute(written), nil
	case pathList:
		return absoluteList(written), nil
	case list, pairs:
		return parseList(written, k == pairs), nil
	case priority:
		if nice, ok := priorities[written]; ok {
			return nice, nil
		}
		return strconv.ParseInt(written, 10, 64)
	case terminus:
		if written == "" {
			return nil, nil
		}
	case revocation:
		if written == "true" {
			return "chain", nil
		}
	}
	if written == "true" || written == "false" {
		return written == "true", nil
	}
	return written, nil
}

var (
	puppetDuration = regexp.MustCompile(`\A(\d+)([ydhms]?)\z`)
	secondsIn      = map[string]int64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}
)

func parseSeconds(written string) (any, error) {
	if written == "unlimited" {
		return math.Inf(1), nil
	}
	if parts := puppetDuration.FindStringSubmatch(written); parts != nil {
		count, err := strconv.ParseInt(parts[1], 10, 64)
		return count * secondsIn[parts[2]], err
	}
	// taut's flags take Go's durations too.
	length, err := time.ParseDuration(written)
	return int64(length.Seconds()), err
}

var comma = regexp.MustCompile(`\s*,\s*`)

func parseList(written string, splitItems bool) []any {
	items := []any{}
	for _, item := range withoutEmptyTail(comma.Split(written, -1)) {
		if !splitItems {
			items = append(items, item)
			continue
		}
		parts := []any{}
		for _, part := range withoutEmptyTail(strings.Split(item, ":")) {
			parts = append(parts, part)
		}
		items = append(items, parts)
	}
	return items
}

// withoutEmptyTail drops what Ruby's split drops.
func withoutEmptyTail(items []string) []string {
	for len(items) > 0 && items[len(items)-1] == "" {
		items = items[:len(items)-1]
	}
	return items
}

// absolute leaves an empty path empty, where Puppet would take it for the working directory.
func absolute(name string) string {
	if name == "" {
		return ""
	}
	if name == "~" || strings.HasPrefix(name, "~/") {
		home, _ := os.UserHomeDir()
		name = home + name[1:]
	}
	if full, err := filepath.Abs(name); err == nil {
		return full
	}
	return name
}

func absoluteList(names string) string {
	paths := withoutEmptyTail(filepath.SplitList(names))
	for i, name := range paths {
		paths[i] = absolute(name)
	}
	return strings.Join(paths, ":")
}
