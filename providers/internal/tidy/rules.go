package tidy

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/internal/tree"
)

// unset is the age or size of rules that do not test it.
const unset = -1

// The rules say what is to be removed.
type rules struct {
	path            string
	depth, maxFiles int
	matches         tree.Patterns
	// age is in seconds, and size in bytes.
	age, size int64
	timestamp string
	rmdirs    bool
}

var (
	ageUnits  = map[string]int64{"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "": 86400}
	sizeUnits = map[string]int64{"b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "": 1 << 10}
	// Puppet takes the last digit of a longer number for its unit, so only a single digit can do without one.
	amount = regexp.MustCompile(`^(?:(\d+)([A-Za-z])\w*|(\d))$`)
)

func parse(declaration *graph.Resource) (r rules, err error) {
	params := declaration.Params
	if strings.HasPrefix(declaration.Name(), "~") {
		return r, kit.Unsupported("a path that starts with ~")
	}
	var pathErr, typeErr, depthErr, ageErr, sizeErr, rmdirsErr error
	r.path, pathErr = filepath.Abs(declaration.Name())
	r.timestamp, typeErr = kit.Choice(params, "type", "atime", "atime", "mtime", "ctime")
	r.depth, depthErr = parseDepth(params)
	r.age, ageErr = parseAmount(params, "age", ageUnits, "s, m, h, d or w")
	r.size, sizeErr = parseAmount(params, "size", sizeUnits, "b, k, m, g or t")
	r.rmdirs, rmdirsErr = kit.YesOrNo(params, "rmdirs", false)
	if err := errors.Join(pathErr, typeErr, depthErr, ageErr, sizeErr, rmdirsErr); err != nil {
		return r, err
	}
	if params.Has("max_files") {
		if r.maxFiles, err = strconv.Atoi(kit.Line(params.Text("max_files"))); err != nil || r.maxFiles < 0 {
			return r, fmt.Errorf("max_files must be a whole number, not %s", graph.Describe(params.Get("max_files")))
		}
	}
	if params.Has("matches") {
		if r.matches = tree.NewPatterns(params.Texts("matches")); r.depth == 0 {
			return r, errors.New("matches needs recurse; recurse => 1 covers one directory")
		}
	}
	r.depth = max(r.depth, 0)
	return r, nil
}

func parseDepth(params graph.Params) (int, error) {
	switch text := params.Text("recurse"); text {
	case "", "false":
		return 0, nil
	case "true", "inf":
		return math.MaxInt, nil
	default:
		if depth, err := strconv.Atoi(kit.Line(text)); err == nil && (depth >= 0 || !kit.IsString(params.Get("recurse"))) {
			return depth, nil
		}
	}
	return 0, fmt.Errorf("recurse must be true, false, inf or a number of levels, not %s", graph.Describe(params.Get("recurse")))
}

func parseAmount(params graph.Params, name string, units map[string]int64, choices string) (int64, error) {
	if !params.Has(name) {
		return unset, nil
	}
	if parts := amount.FindStringSubmatch(kit.Line(params.Text(name))); parts != nil && kit.IsString(params.Get(name)) {
		number, _ := strconv.ParseInt(parts[1]+parts[3], 10, 64) // A huge one is the largest.
		if unit := units[strings.ToLower(parts[2])]; unit > 0 {
			return min(number, math.MaxInt64/2/unit) * unit, nil
		}
	}
	return 0, fmt.Errorf("%s must be a string of a whole number followed by %s, not %s", name, choices, graph.Describe(params.Get(name)))
}

// due returns the second from which an entry is to be removed, or never.
func (r *rules) due(name string, stat *unix.Stat_t) int64 {
	switch {
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR && !r.rmdirs, r.matches != nil && !r.matches.Match(name):
		return never
	case r.age == unset && r.size == unset, r.size != unset && stat.Size >= r.size:
		return 0
	case r.age == unset:
		return never
	case r.timestamp == "mtime":
		return stat.Mtim.Sec + r.age
	case r.timestamp == "ctime":
		return stat.Ctim.Sec + r.age
	}
	return stat.Atim.Sec + r.age
}

const never = math.MaxInt64
