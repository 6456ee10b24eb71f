package faults

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// generations gives a generation for each exporter. The first is 1.
type generations map[string]int

// An export is one resource, which becomes one line of a pool.
type export struct {
	typeName, title string
	generation      int
}

func (e export) line() string { return fmt.Sprint(e.title, " ", e.generation) }

// The two exported types. Each is a record of its own on the bus.
const (
	fragmentType = "concat_fragment"
	backendType  = "backend"
)

// pooledEnvironment is the one from which the collectors collect.
const pooledEnvironment = "production"

// environmentOf is where an exporter is at a generation. One leaves the pools in this way, and returns.
func environmentOf(exporter string, generation int) string {
	if exporter == "web4" && generation%4 >= 2 {
		return "staging"
	}
	return pooledEnvironment
}

// exportsOf is what an exporter exports at a generation.
func exportsOf(exporter string, generation int) []export {
	fragment := export{fragmentType, exporter + "/fragment", generation}
	backend := export{backendType, exporter + "/backend", generation}
	switch {
	case exporter == retiree && generation > 1:
		return nil
	case exporter == "web1" && generation%4 == 0: // withdraws everything, and returns
		return nil
	case exporter == "web2" && generation%3 == 0: // withdraws one type, and changes the other
		return []export{fragment}
	case exporter == "web7", exporter == "web8":
		return []export{fragment}
	}
	return []export{backend, fragment}
}

// linesOf is exportsOf as it shows in a pool, sorted.
func linesOf(exporter string, generation int) []string {
	if environmentOf(exporter, generation) != pooledEnvironment {
		return nil
	}
	var lines []string
	for _, e := range exportsOf(exporter, generation) {
		lines = append(lines, e.line())
	}
	slices.Sort(lines)
	return lines
}

// A write is one pool that a collector wrote.
type write struct {
	pool string
	// newest is how far the exporters' code had come by then.
	newest generations
	// forgotAfter is nil unless the collector lost its vardir before this write. It cannot then know
	// what it wrote last, and must only be no older than this.
	forgotAfter generations
}

// The ways in which a pool can be wrong.
var (
	errEmpty   = errors.New("the pool is empty")
	errPartial = errors.New("the pool is partial")
	errOlder   = errors.New("the pool is older than an earlier one")
	errForeign = errors.New("the pool has a line that nobody exported")
)

// check judges the pools that one collector wrote, in order. It returns the first wrong one's index and fault.
//
// A pool is right if each exporter's lines in it are exactly those of one generation, which is no lower than
// in the pool before. Where several generations look alike, as withdrawals do, the lowest that fits is taken.
func check(writes []write) (int, error) {
	reached := generations{}
	for i, w := range writes {
		if w.forgotAfter != nil {
			reached = maps.Clone(w.forgotAfter)
		}
		if strings.TrimSpace(w.pool) == "" {
			return i, errEmpty
		}
		if !strings.HasSuffix(w.pool, "\n") {
			return i, fmt.Errorf("%w: its last line is cut short", errPartial)
		}
		found := linesByExporter(w.pool)
		for _, exporter := range slices.Sorted(maps.Keys(w.newest)) {
			generation, err := identify(exporter, found[exporter], max(reached[exporter], 1), w.newest[exporter])
			if err != nil {
				return i, err
			}
			reached[exporter] = generation
			delete(found, exporter)
		}
		if len(found) > 0 {
			return i, fmt.Errorf("%w: %q", errForeign, found)
		}
	}
	return 0, nil
}

// identify finds the lowest generation, from lowest to newest, at which an exporter has just these lines.
func identify(exporter string, lines []string, lowest, newest int) (int, error) {
	for generation := lowest; generation <= newest; generation++ {
		if slices.Equal(lines, linesOf(exporter, generation)) {
			return generation, nil
		}
	}
	var everExported []string
	for generation := 1; generation <= newest; generation++ {
		exported := linesOf(exporter, generation)
		if len(lines) > 0 && slices.Equal(lines, exported) {
			return 0, fmt.Errorf("%w: %s went from generation %d back to %d", errOlder, exporter, lowest, generation)
		}
		everExported = append(everExported, exported...)
	}
	for _, line := range lines {
		if !slices.Contains(everExported, line) {
			return 0, fmt.Errorf("%w: %q", errForeign, line)
		}
	}
	return 0, fmt.Errorf("%w: of %s it has %q, which is no generation from %d to %d", errPartial, exporter, lines, lowest, newest)
}

// behind lists the exporters whose lines in a pool are not those of their newest generation.
func behind(pool string, newest generations) []string {
	var complaints []string
	found := linesByExporter(pool)
	for _, exporter := range slices.Sorted(maps.Keys(newest)) {
		if want := linesOf(exporter, newest[exporter]); !slices.Equal(found[exporter], want) {
			complaints = append(complaints, fmt.Sprintf("%s as %q, want %q", exporter, found[exporter], want))
		}
	}
	return complaints
}

func linesByExporter(pool string) map[string][]string {
	found := map[string][]string{}
	for _, line := range slices.Sorted(strings.Lines(pool)) {
		exporter, _, _ := strings.Cut(line, "/")
		found[exporter] = append(found[exporter], strings.TrimSuffix(line, "\n"))
	}
	return found
}
