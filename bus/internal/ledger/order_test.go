package ledger

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tautcm/taut/bus/internal/record"
)

// A history is the states that one writer has meant, in order. A state may recur.
type history struct {
	states []string
	// reached is the earliest of them that the reader can be at.
	reached  int
	believed func() string
}

func (h *history) check(t *rapid.T, name string) {
	steps := slices.Index(h.states[h.reached:], h.believed())
	if steps < 0 {
		t.Fatalf("%s: the reader believes %q, which is older or partial: it had come to %q of %q",
			name, h.believed(), h.states[h.reached:], h.states)
	}
	h.reached += steps
}

// A trial has two nodes, an import and a pause, whose states come from a few so that they recur.
type trial struct {
	*world
	histories map[string]*history
	backups   []store
}

func newTrial() *trial {
	w := newWorld()
	tr := &trial{world: w, backups: []store{{}}, histories: map[string]*history{"pause": {states: []string{""}, believed: w.pause}}}
	for _, node := range []record.Token{"one", "two", "imported"} {
		tr.histories[string(node)] = &history{states: []string{""}, believed: func() string { return w.view(node) }}
	}
	return tr
}

func (tr *trial) write(t *rapid.T, name string) {
	title, state := rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "title"), ""
	isEmpty := rapid.IntRange(0, 3).Draw(t, "empty") == 0
	switch {
	case name == "imported":
		tr.putImport("imported", title)
		state = "/host/" + title
	case name == "pause":
		if !isEmpty {
			state = title
		}
		tr.putPause(state)
	case isEmpty:
		tr.retire(record.Token(name))
	default:
		environment := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "environment")
		exported := rapid.SampledFrom([][]record.Token{{"file"}, {"host"}, {"file", "host"}}).Draw(t, "types")
		tr.publish(record.Token(name), environment, title, exported...)
		for _, typeToken := range exported {
			state = strings.TrimSpace(fmt.Sprintf("%s %s/%s/%s", state, environment, typeToken, title))
		}
	}
	tr.histories[name].states = append(tr.histories[name].states, state)
}

func (tr *trial) names() []string { return slices.Sorted(maps.Keys(tr.histories)) }

func (tr *trial) check(t *rapid.T) {
	for name, h := range tr.histories {
		h.check(t, name)
	}
}

func (tr *trial) wantLatest(t *rapid.T, name string) {
	if h := tr.histories[name]; h.believed() != h.states[len(h.states)-1] {
		t.Fatalf("%s: the reader believes %q, and not the last of %q", name, h.believed(), h.states)
	}
}

// finish has every writer write once more, which must be believed and end every fault.
func (tr *trial) finish(t *rapid.T) {
	for _, name := range tr.names() {
		tr.write(t, name)
	}
	if tr.feeds == nil {
		tr.connect()
	}
	tr.deliverAll()
	tr.runOutOfPatience()
	for _, name := range tr.names() {
		tr.wantLatest(t, name)
	}
	if faults := append(tr.reader.Faults(""), tr.ahead()...); faults != nil {
		t.Fatalf("faults remain: %v", faults)
	}
}

// With right clocks nothing else matters: the reader may lag, be away, or never have seen what a backup holds.
func TestTheViewNeverGoesBackOrShowsHalfAChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tr := newTrial()
		t.Repeat(map[string]func(*rapid.T){
			"write":      func(t *rapid.T) { tr.write(t, rapid.SampledFrom(tr.names()).Draw(t, "writer")) },
			"write more": func(t *rapid.T) { tr.write(t, "one") },
			"die halfway": func(t *rapid.T) {
				tr.putSets("one", "a", "half", rapid.SampledFrom(types).Draw(t, "type"))
			},
			"deliver": func(t *rapid.T) {
				tr.deliver(rapid.SampledFrom([]record.Token{"host", "file", record.HomeType, record.PauseType}).Draw(t, "feed"))
			},
			"catch up":            func(*rapid.T) { tr.deliverAll() },
			"run out of patience": func(*rapid.T) { tr.runOutOfPatience() },
			"back up":             func(*rapid.T) { tr.backups = append(tr.backups, maps.Clone(tr.stored)) },
			"wipe or restore":     func(t *rapid.T) { tr.replace(rapid.SampledFrom(tr.backups).Draw(t, "backup")) },
			"restart":             func(*rapid.T) { tr.restartReader() },
			"connect":             func(*rapid.T) { tr.connect() },
			"":                    tr.check,
		})
		tr.finish(t)
	})
}

// Each broker has a clock of its own, hours from the last. The reader may be away when news is written.
func TestNewsIsToldFromABackupWhateverTheBrokersClock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tr := newTrial()
		writers := rapid.SampledFrom(tr.names())
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				name := writers.Draw(t, "writer")
				if len(tr.histories[name].states) > remembered/2 {
					t.Skip("the reader would not remember every backup")
				}
				tr.write(t, name)
				if tr.feeds == nil {
					tr.connect()
				}
				tr.deliverAll()
				tr.wantLatest(t, name)
			},
			"back up": func(*rapid.T) { tr.backups = append(tr.backups, maps.Clone(tr.stored)) },
			"wipe or restore": func(t *rapid.T) {
				tr.replace(rapid.SampledFrom(tr.backups).Draw(t, "backup"))
				tr.skew = time.Duration(rapid.IntRange(-3, 3).Draw(t, "hours")) * time.Hour
			},
			"restart": func(*rapid.T) { tr.restartReader() },
			"connect": func(*rapid.T) { tr.connect() },
			"":        tr.check,
		})
		tr.finish(t)
	})
}

func TestABackupThatTheReaderNeverSawIsOldOnASlowerClockToo(t *testing.T) {
	for name, step := range map[string]time.Duration{"to the time of the backup": -time.Hour, "to before it": -2 * time.Hour} {
		w := newWorld()
		w.replace(nil)
		w.publish("web", "a", "unseen", "host")
		w.now = w.now.Add(time.Minute)
		backup := maps.Clone(w.stored)
		w.now = w.now.Add(time.Hour)
		w.publish("web", "a", "held", "host")
		w.connect()

		w.replace(backup)
		w.skew = step
		for range 3 { // the clock passes the backup's stamps again
			w.connect()
			if got := w.view("web"); got != "a/host/held" {
				t.Fatalf("with the clock set back %s, the view is %q", name, got)
			}
			w.now = w.now.Add(40 * time.Minute)
		}
	}
}

func TestStepsOfTheReadersOwnClockLetNothingOldIn(t *testing.T) {
	w := newWorld()
	w.replace(nil)
	w.publish("web", "a", "unseen", "host")
	backup := maps.Clone(w.stored)
	w.publish("web", "a", "held", "host")
	w.connect()

	w.restartReader()
	w.replace(backup)
	w.now, w.skew = w.now.Add(time.Hour), -time.Hour // the broker's clock runs on as it did
	w.connect()
	if got := w.view("web"); got != "a/host/held" {
		t.Fatalf("the view is %q", got)
	}
}

func TestALiveWriteIsNewsThoughAnExternalServersClockWasSteppedBack(t *testing.T) {
	w := newWorld()
	w.putPause("first")
	w.deliverAll()
	w.skew = -time.Hour
	w.putPause("second")
	w.feeds[record.PauseType][0].Live = true
	if w.deliverAll(); w.pause() != "second" {
		t.Fatalf("the pause is %q", w.pause())
	}
}

func TestAViewFromBeforeThereWereStampsKnowsWhatIsOlder(t *testing.T) {
	w := newWorld()
	key := setKey("web", "a", "host")
	w.put(key, encodeSet("a", "host", "old"), 0)
	backup := maps.Clone(w.stored)
	w.put(key, encodeSet("a", "host", "held"), 0)
	var saved Saved
	text := fmt.Sprintf(`{"version": 1, "complete": [{"type": "host", "environment": "*"}],
		"nodes": {"web": {"records": [{"subject": "%s", "message": %s, "stored": %s}]}}}`,
		key, must(json.Marshal(w.stored[key].Payload)), must(json.Marshal(w.stored[key].Stored)))
	if err := json.Unmarshal([]byte(text), &saved); err != nil {
		t.Fatal(err)
	}
	w.reader = must(Load(saved))
	w.replace(backup)
	w.connect()
	wantView(t, w, "web", "a/host/held")
}
