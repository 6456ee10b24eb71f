package admit

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// resolve knows one link, from /link to /etc.
func resolve(path string) string {
	if rest, isLinked := strings.CutPrefix(path, "/link"); isLinked {
		return "/etc" + rest
	}
	return path
}

func layoutOf(t *testing.T, catalog *graph.Catalog, footprints []resource.Footprint) *Layout {
	t.Helper()
	for _, footprint := range footprints {
		catalog.Resources = append(catalog.Resources, footprint.Declaration)
	}
	index, err := graph.NewIndex(catalog)
	if err != nil {
		t.Fatal(err)
	}
	return NewLayout(index, footprints, resolve)
}

func declared(title string) *graph.Resource {
	return &graph.Resource{Ref: graph.NewRef("Thing", title)}
}

func file(title, path string, reach resource.Reach) resource.Footprint {
	return resource.Footprint{Declaration: declared(title), Name: "File[" + path + "]", Path: path, Reach: reach}
}

func entry(title, path string) resource.Footprint {
	return resource.Footprint{Declaration: declared(title), Name: title, Edits: []string{path}, Purger: "purger"}
}

// heldAfter starts a pause under one plan, and lists what it holds under the next.
func heldAfter(t *testing.T, target string, first, second []resource.Footprint) string {
	t.Helper()
	layout := layoutOf(t, &graph.Catalog{}, first)
	var machine Machine
	if strings.HasPrefix(target, "/") {
		machine.Pause(layout.PauseOfPath(target))
	} else {
		machine.Pause(layout.PauseOf(declared(target).Ref))
	}
	machine.Replan(len(second))
	machine.Survey(layoutOf(t, &graph.Catalog{}, second))
	var held []string
	for _, footprint := range second {
		if machine.Verdict().WhyPaused(nil, footprint.Declaration) != "" {
			held = append(held, footprint.Declaration.Ref.Title)
		}
	}
	return strings.Join(held, " ")
}

func TestAPathHoldsAllThatWouldWriteOrPurgeIt(t *testing.T) {
	site := []resource.Footprint{
		file("tree", "/etc/app", resource.Tree),
		file("conf", "/etc/app/conf", resource.Itself),
		entry("line", "/link/app/conf"),
		file("inner", "/etc/app/inner", resource.Tree),
		file("tidy", "/etc/app", resource.Tidying),
		file("neighbour", "/etc/apple", resource.Itself),
		file("removal", "/old", resource.Removal),
		entry("spool", "/spool"),
	}
	site[4].Name = "tidy"
	for path, want := range map[string]string{
		"/etc/app/conf":       "conf line",
		"/link/app/conf":      "conf line",
		"/etc/app/loose":      "tree tidy",
		"/etc/app/inner/leaf": "inner tidy",
		"/etc/app":            "tree conf line inner tidy",
		"/old/deep/file":      "removal",
		"/spool/root":         "spool",
		"/etc/other":          "",
	} {
		if got := heldAfter(t, path, site, site); got != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
}

func TestWhatTakesAPausedResourcesPlaceIsHeld(t *testing.T) {
	type plan = []resource.Footprint
	tree, conf := file("tree", "/d", resource.Tree), file("conf", "/d/conf", resource.Itself)
	line, sibling := entry("line", "/f"), entry("sibling", "/f")
	purger := resource.Footprint{Declaration: declared("purger"), Name: "purger"}
	command := func(title, likeness string) resource.Footprint {
		return resource.Footprint{Declaration: declared(title), Name: title, Likeness: likeness}
	}
	for name, c := range map[string]struct {
		target        string
		first, second plan
		want          string
	}{
		"an entry that stays":    {"line", plan{line, sibling}, plan{line, sibling, purger}, "line"},
		"an entry retitled":      {"line", plan{line}, plan{entry("renamed", "/f"), entry("other", "/g")}, "renamed"},
		"an entry made a file":   {"line", plan{line}, plan{file("whole", "/f", resource.Itself)}, "whole"},
		"an entry left to purge": {"line", plan{line}, plan{purger}, "purger"},
		"a file left to a tree":  {"conf", plan{tree, conf}, plan{tree}, "tree"},
		"a file out of a tree":   {"tree", plan{tree, conf}, plan{tree, conf, file("new", "/d/new", resource.Itself)}, "tree new"},
		"a command with a twin":  {"a", plan{command("a", "x")}, plan{command("a", "x"), command("b", "x")}, "a"},
		"a command retitled":     {"a", plan{command("a", "x")}, plan{command("b", "x"), command("c", "y")}, "b"},
	} {
		if got := heldAfter(t, c.target, c.first, c.second); got != c.want {
			t.Errorf("%s: holds %q, want %q", name, got, c.want)
		}
	}
}

// A deploy is a random plan over a few files. Class a includes class b in some.
type deploy struct {
	layout *Layout
	// managers and classes give each file that is in the plan its resource and its class.
	managers  map[string]*graph.Resource
	classes   map[string]string
	aIncludes bool
}

var paths = []string{"/etc/0", "/etc/1", "/etc/2", "/etc/3"}

func randomDeploy(t *testing.T, random *rand.Rand) deploy {
	d := deploy{managers: map[string]*graph.Resource{}, classes: map[string]string{}, aIncludes: random.IntN(2) == 0}
	a, b := graph.NewRef("Class", "A"), graph.NewRef("Class", "B")
	catalog := &graph.Catalog{Resources: []*graph.Resource{{Ref: a}, {Ref: b}, {Ref: graph.NewRef("Class", "C")}}}
	if d.aIncludes {
		catalog.Inclusions = []graph.Containment{{Container: a, Member: b}}
	}
	var footprints []resource.Footprint
	for i, path := range paths {
		if random.IntN(4) == 0 {
			continue
		}
		footprint := file(fmt.Sprint(i, "-", random.IntN(3)), path, resource.Itself)
		class := catalog.Resources[random.IntN(3)].Ref
		catalog.Edges = append(catalog.Edges, graph.Containment{Container: class, Member: footprint.Declaration.Ref})
		footprints = append(footprints, footprint)
		d.managers[path], d.classes[path] = footprint.Declaration, class.String()
	}
	d.layout = layoutOf(t, catalog, footprints)
	return d
}

// A modelPause is all that the model knows of a pause: when it ends, and each file that it has ever meant.
type modelPause struct {
	source api.PauseSource
	target string
	ends   time.Time
	files  map[string]bool
}

func (p modelPause) learn(d deploy) {
	for path, class := range d.classes {
		isIncluded := p.target == "Class[A]" && class == "Class[B]" && d.aIncludes
		if isIncluded || p.target == class || p.target == d.managers[path].Ref.String() {
			p.files[path] = true
		}
	}
}

// A history feeds the machine and a plain model alike.
type history struct {
	*testing.T
	random  *rand.Rand
	now     time.Time
	machine Machine
	deploy  deploy

	pauses      map[string]modelPause
	lockedSince time.Time
}

func (h *history) newPause(id string, source api.PauseSource) Pause {
	model := modelPause{source: source, files: map[string]bool{}}
	var pause Pause
	switch path := paths[h.random.IntN(len(paths))]; {
	case source != api.PausedHere || h.random.IntN(8) == 0:
	case h.random.IntN(3) == 0:
		pause, model.files[path] = h.deploy.layout.PauseOfPath(strings.Replace(path, "/etc", "/link", h.random.IntN(2))), true
		model.target = "a path"
	default:
		resources := h.deploy.layout.Index.Catalog.Resources
		ref := resources[h.random.IntN(len(resources))].Ref
		pause, model.target = h.deploy.layout.PauseOf(ref), ref.String()
	}
	if minutes := h.random.IntN(12) - 1; minutes != 0 {
		model.ends = h.now.Add(time.Duration(minutes) * time.Minute)
	}
	pause.ID, pause.Source, pause.Ends = id, source, model.ends
	h.pauses[id] = model
	return pause
}

// step lets time pass only up to the machine's own alarms, so a missing alarm shows as a verdict that is out of date.
func (h *history) step(id string) {
	switch h.random.IntN(10) {
	case 0, 1:
		h.machine.Advance(h.now)
		h.machine.Pause(h.newPause(id, api.PausedHere))
	case 2:
		maps.DeleteFunc(h.pauses, func(_ string, pause modelPause) bool { return pause.source == api.PausedByBus })
		var mirrored []Pause
		if h.random.IntN(3) == 0 {
			mirrored = []Pause{h.newPause(id, api.PausedByBus)}
		}
		h.machine.Advance(h.now)
		h.machine.Mirror(api.PausedByBus, mirrored)
	case 3:
		if ids := slices.Sorted(maps.Keys(h.pauses)); len(ids) > 0 {
			ended := ids[h.random.IntN(len(ids))]
			h.machine.Resume(func(pause Pause) bool { return pause.ID == ended })
			delete(h.pauses, ended)
		}
	case 4, 5:
		h.deploy = randomDeploy(h.T, h.random)
		h.machine.Replan(len(h.deploy.managers))
	case 6:
		h.machine.Advance(h.now)
		h.machine.Lock("dpkg", true)
		if h.lockedSince.IsZero() {
			h.lockedSince = h.now
		}
	case 7:
		h.machine.Unlock()
		h.lockedSince = time.Time{}
	default:
		h.now = h.now.Add(time.Duration(h.random.IntN(8)) * time.Minute)
		for alarm := h.machine.NextAlarm(); !alarm.IsZero() && !alarm.After(h.now); alarm = h.machine.NextAlarm() {
			h.machine.Advance(alarm)
		}
	}
	if h.machine.NeedsSurvey() {
		h.machine.Survey(h.deploy.layout)
	}
	maps.DeleteFunc(h.pauses, func(_ string, pause modelPause) bool { return !pause.ends.IsZero() && !pause.ends.After(h.now) })
	for _, pause := range h.pauses {
		pause.learn(h.deploy)
	}
}

func (h *history) compare(verdict Verdict) error {
	wantHeld, wantNodePaused := map[string]bool{}, false
	for _, shown := range verdict.Pauses {
		pause, count := h.pauses[shown.ID], 0
		wantNodePaused = wantNodePaused || pause.target == ""
		for path := range h.deploy.managers {
			if pause.target == "" || pause.files[path] {
				wantHeld[path] = true
				count++
			}
		}
		if *shown.Resources != count {
			return fmt.Errorf("%v holds %d resources, want %d", shown, *shown.Resources, count)
		}
	}
	if len(verdict.Pauses) != len(h.pauses) || verdict.NodePaused() != wantNodePaused {
		return fmt.Errorf("the verdict has %v, want %v", verdict.Pauses, h.pauses)
	}
	for path, manager := range h.deploy.managers {
		if why := verdict.WhyPaused(nil, manager); (why != "") != wantHeld[path] {
			return fmt.Errorf("%s is %q under %v", path, why, h.pauses)
		}
	}
	isLocked := !h.lockedSince.IsZero()
	wantHold := isLocked && h.now.Sub(h.lockedSince) < LockPatience
	if (verdict.Hold != "") != wantHold || verdict.Overdue != (isLocked && !wantHold) {
		return fmt.Errorf("%+v, locked for %v", verdict, h.now.Sub(h.lockedSince))
	}
	return nil
}

func TestRandomHistories(t *testing.T) {
	for seed := range uint64(300) {
		h := &history{T: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), pauses: map[string]modelPause{}}
		h.deploy = randomDeploy(t, h.random)
		h.machine.Replan(len(h.deploy.managers))
		// told is what an owner that only follows PausesSince believes.
		told := map[string]bool{}
		var verdict Verdict
		for step := range 100 {
			h.step(strconv.Itoa(step))
			earlier := verdict
			verdict = h.machine.Verdict()
			started, ended := verdict.PausesSince(earlier)
			for _, pause := range started {
				told[pause.ID] = true
			}
			for _, pause := range ended {
				delete(told, pause.ID)
			}
			if !slices.Equal(slices.Sorted(maps.Keys(told)), slices.Sorted(maps.Keys(h.pauses))) {
				t.Fatalf("seed %d, step %d: told of %v, want %v", seed, step, told, h.pauses)
			}
			if err := h.compare(verdict); err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
		}
	}
}
