package admit

import (
	"slices"
	"time"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/resource"
)

// A Pause is what the machine keeps of one.
type Pause struct {
	api.Pause
	// Ends is Until by the clock that the machine is told, which is never stepped.
	Ends time.Time `json:"-"`
	// Things are all that the target has meant since it was paused. They stay held whatever becomes of the target.
	Things []Thing `json:"things,omitempty"`
	// IsGroup says that the target is a class or another container.
	IsGroup bool `json:"is_group,omitempty"`

	// holds is nil until the pause has been worked out for the plan in force. It is never changed, only replaced.
	holds Selection
}

// A Thing is something on the machine that a pause keeps as it is. It is stored, and has its fields from a
// resource.Footprint.
type Thing struct {
	Name string `json:"name"`
	// Path is a file of which every writer is held. With Beneath, so is all that writes in that folder, but for
	// the Spared, which other resources declared there at the time.
	Path    string   `json:"path,omitempty"`
	Beneath bool     `json:"beneath,omitempty"`
	Spared  []string `json:"spared,omitempty"`
	// The rest count only while no resource has the Name. They hold whatever may have taken its place.
	Likeness string   `json:"likeness,omitempty"`
	Purger   string   `json:"purger,omitempty"`
	Edits    []string `json:"edits,omitempty"`
}

// FileThing is the file at a path.
func FileThing(path string) Thing { return Thing{Name: "File[" + path + "]", Path: path} }

// PauseOfPath returns a pause of a file or a folder, which nothing need write yet.
func (l *Layout) PauseOfPath(path string) Pause {
	pause := Pause{Pause: api.Pause{Target: FileThing(path).Name, Path: path}}
	if owner := l.Owner(path); owner != nil {
		pause.Target = owner.Ref.String()
	}
	// A link may be changed while the pause lasts, so both of its ends are kept.
	for _, spelling := range l.followed(path) {
		thing := FileThing(spelling)
		thing.Beneath = true
		pause.Things = append(pause.Things, thing)
	}
	return pause
}

// PauseOf returns a pause of what a reference means, which need not be in the catalog yet.
func (l *Layout) PauseOf(ref graph.Ref) Pause {
	pause := Pause{Pause: api.Pause{Target: ref.String()}}
	l.learn(&pause)
	return pause
}

// learn adds the things that a pause's target means in this plan.
func (l *Layout) learn(pause *Pause) {
	ref, _ := graph.ParseRef(pause.Target) // no resource has the zero Ref
	target := l.Index.Find(ref)
	if target == nil || pause.Path != "" {
		return
	}
	pause.IsGroup = l.Index.IsContainer(target)
	pause.Things = slices.Clip(pause.Things)
	known := make(map[string]bool, len(pause.Things))
	for _, thing := range pause.Things {
		known[thing.Name] = true
	}
	brought := l.Index.BroughtBy(target)
	for i := range l.footprints {
		footprint := &l.footprints[i]
		if !brought[footprint.Declaration] {
			continue
		}
		if !known[footprint.Name] {
			known[footprint.Name] = true
			pause.Things = append(pause.Things, l.thingOf(footprint))
		}
		for _, joined := range footprint.Feeds {
			if thing := FileThing(joined); !known[thing.Name] {
				known[thing.Name] = true
				pause.Things = append(pause.Things, thing)
			}
		}
	}
}

func (l *Layout) thingOf(footprint *resource.Footprint) Thing {
	if footprint.Path == "" || footprint.Reach == resource.Tidying || footprint.Reach == resource.Mounting {
		return Thing{Name: footprint.Name, Likeness: footprint.Likeness, Purger: footprint.Purger, Edits: footprint.Edits}
	}
	thing := Thing{Name: footprint.Name, Path: footprint.Path, Edits: footprint.Edits}
	if footprint.Reach != resource.Itself {
		thing.Beneath, thing.Spared = true, l.declaredBeneath(footprint.Path)
	}
	return thing
}

// holders returns every resource that could change one of the things.
func (l *Layout) holders(things []Thing) Selection {
	chosen := Selection{}
	for _, thing := range things {
		chosen.add(l.byName[thing.Name]...)
		if thing.Path != "" {
			chosen.add(l.mayEditAnything...)
			for _, spelling := range l.spellings(thing.Path) {
				l.selectWriters(chosen, spelling)
				if thing.Beneath {
					l.selectBeneath(chosen, spelling, thing.Spared)
				}
			}
		}
		if l.byName[thing.Name] == nil {
			chosen.add(l.byName[thing.Likeness]...)
			chosen.add(l.byName[thing.Purger]...)
			for _, edited := range thing.Edits {
				for _, spelling := range l.followed(edited) {
					l.selectWriters(chosen, spelling)
				}
			}
		}
	}
	return chosen
}

// IsOfTheSame reports whether two pauses are of one target, however each of them named it. A class is not the
// same as its only member, nor a file as an entry in it.
func (p Pause) IsOfTheSame(other Pause) bool {
	if p.Target == other.Target {
		return true
	}
	if p.IsGroup || other.IsGroup {
		return false
	}
	return slices.ContainsFunc(p.Things, func(thing Thing) bool {
		return slices.ContainsFunc(other.Things, func(theirs Thing) bool { return thing.Name == theirs.Name })
	})
}
