package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tautcm/taut/bus/internal/record"
)

func wantView(t *testing.T, w *world, node record.Token, want string) {
	t.Helper()
	if got := w.view(node); got != want {
		t.Fatalf("the view of %s is %q, want %q", node, got, want)
	}
}

// wantFaults checks that there is one fault for each text, and no other.
func wantFaults(t *testing.T, faults []error, texts ...string) {
	t.Helper()
	if !slices.EqualFunc(faults, texts, func(fault error, text string) bool { return strings.Contains(fault.Error(), text) }) {
		t.Fatalf("the faults are %q, want %q", faults, texts)
	}
}

func TestANewNodeThatMovesBeforeItsHomeArrivesIsSeenOnce(t *testing.T) {
	for commitBetween, want := range map[bool]string{false: "b/host/x", true: "a/host/x"} {
		w := newWorld()
		for _, environment := range []string{"a", "b"} {
			w.put(setKey("new", environment, "host"), encodeSet(environment, "host", "x"), 0)
		}
		if commitBetween {
			w.deliverAll()
		} else {
			w.connect()
		}
		wantView(t, w, "new", want)
	}
}

func TestANodeThatIsHalfwayHoldsBackOnlyItself(t *testing.T) {
	w := newWorld()
	w.publish("stuck", "a", "1", "file", "host")
	w.putSets("stuck", "a", "2", "file")
	w.publish("other", "a", "1", "host")
	for _, feed := range []record.Token{"host", "file", record.HomeType, "file"} {
		w.deliver(feed)
	}
	w.deliverAll()
	wantView(t, w, "other", "a/host/1")
	wantFaults(t, w.reader.Faults(""))

	w.runOutOfPatience()
	wantView(t, w, "stuck", "a/file/1 a/host/1")
	wantFaults(t, w.reader.Faults(""), `node "stuck" is halfway through a change`)

	w.publish("stuck", "a", "2", "file", "host")
	w.deliverAll()
	wantView(t, w, "stuck", "a/file/2 a/host/2")
	wantFaults(t, w.reader.Faults(""))
}

func TestAFirstViewWaitsAMinuteForANodeThatIsHalfway(t *testing.T) {
	w := newWorld()
	w.replace(nil)
	scope := Scope{"host", record.Any}
	w.reader.Scopes()[scope].Complete = false
	w.publish("stuck", "a", "1", "file", "host")
	w.putSets("stuck", "a", "2", "file")
	w.connect()
	w.reader.Await()
	w.runOutOfPatience()
	if awaits, _ := w.reader.Awaits(scope); !awaits {
		t.Fatal("a view without the node would count as complete")
	}

	w.now = w.now.Add(abandonAfter)
	w.runOutOfPatience()
	if awaits, _ := w.reader.Awaits(scope); awaits {
		t.Fatal("a dead node keeps the view from being complete")
	}
	wantView(t, w, "stuck", "a/file/2 a/host/1")
	wantFaults(t, w.reader.Faults(""), `node "stuck" is halfway`)
}

func TestWhatTheBrokerHasLostIsAFaultUntilItIsWrittenAgain(t *testing.T) {
	for _, isRestored := range []bool{false, true} {
		w := newWorld()
		write := func(title, pause string) {
			w.publish("web", "a", title, "host")
			w.putImport("legacy", title)
			w.putPause(pause)
		}
		write("old", "")
		w.publish("gone", "a", "old", "host")
		w.publish("same", "a", "old", "host")
		backup := maps.Clone(w.stored)
		write("new", "release")
		w.publish("same", "a", "old", "host")
		w.retire("gone")
		w.deliverAll()
		wantFaults(t, w.ahead())

		want := []string{"latest import of legacy,", "latest records of same, web,", "latest pause record of the fleet,"}
		if isRestored {
			want = []string{"lost the retirement of gone,", want[0], "latest records of web,", want[2]}
			w.replace(backup)
		} else {
			w.replace(nil)
		}
		w.connect()
		wantFaults(t, w.ahead(), want...)

		write("new", "release")
		w.retire("gone")
		w.retire("same")
		w.deliverAll()
		wantFaults(t, w.ahead())
	}
}

func TestAnUnreadableHomeOrListOfImportsEmptiesNoPool(t *testing.T) {
	for _, payload := range []string{"junk", ""} {
		for _, isFirstView := range []bool{false, true} {
			t.Run(fmt.Sprintf("%q, first view %v", payload, isFirstView), func(t *testing.T) {
				w := newWorld()
				w.publish("web", "a", "x", "file", "host")
				w.put(setKey("new", "a", "host"), encodeSet("a", "host", "x"), 0)
				w.putImport("legacy", "x")
				if !isFirstView {
					w.deliverAll()
				}
				for _, key := range []record.Key{record.HomeKey("web"), record.HomeKey("new"), record.ImportsKey} {
					w.put(key, []byte(payload), 0)
				}
				w.connect()
				wantView(t, w, "web", "a/file/x a/host/x")
				wantView(t, w, "new", "a/host/x")
				wantView(t, w, "legacy", "/host/x")
				wantFaults(t, w.reader.Faults(""), `home record of node "new"`, `home record of node "web"`, "list of imported records")
				wantFaults(t, w.ahead())
			})
		}
	}
}

func TestAnUnreadableSetHoldsBackNoOtherAndStaysInNoPoolThatWasLeft(t *testing.T) {
	w := newWorld()
	spoil := func(environment, title string) {
		home := w.putSets("web", environment, title, "file", "host")
		w.put(setKey("web", environment, "file"), []byte("junk"), 0)
		w.putHome("web", home)
		w.connect()
	}
	w.publish("web", "a", "1", "file", "host")
	w.deliverAll()
	spoil("a", "2")
	wantView(t, w, "web", "a/file/1 a/host/2")
	wantFaults(t, w.reader.Faults(""), `"File" exports from node "web" in environment "a"`)
	if w.reader.NoneReadable("file", "") {
		t.Error("the last good value does not count")
	}

	spoil("b", "3")
	wantView(t, w, "web", "b/host/3")
	if !w.reader.NoneReadable("file", "") || w.reader.NoneReadable("host", "") {
		t.Error("only the File exports are all unreadable")
	}
}

// beat writes the status of a node that connected at a time on the broker's clock, and so long ago by its own.
func (w *world) beat(node record.Token, connectedAt record.Stamp, connected time.Duration) {
	status := record.Status{Environment: "a", ConnectedAt: connectedAt, Connected: connected}
	w.put(setKey(node, "a", record.StatusType), must(record.Encode(status)), 0)
	w.putHome(node, record.Home{State: record.Active, Environment: "a"})
	w.connect()
}

func TestOnlyAWitnessedSilenceCounts(t *testing.T) {
	for name, c := range map[string]struct {
		// The witness was connected for before and after the last heartbeat of the other node, or for just after.
		before, outage, after, step time.Duration
		isSilent                    bool
	}{
		"an outage":                       {outage: 5 * time.Hour, after: time.Minute},
		"silence after an outage":         {outage: 5 * time.Hour, after: 61 * time.Minute, isSilent: true},
		"silence":                         {before: time.Hour, after: 61 * time.Minute, isSilent: true},
		"a clock that is stepped forward": {before: 2 * time.Hour, after: time.Minute, step: 5 * time.Hour},
		"silence over such a step":        {before: 2 * time.Hour, after: 61 * time.Minute, step: 5 * time.Hour, isSilent: true},
		"a clock that is stepped back":    {before: 2 * time.Hour, after: time.Minute, step: -5 * time.Hour},
	} {
		w := newWorld()
		w.reader.Want(Scope{record.StatusType, record.Any})
		connectedAt := w.clock().Add(c.outage - c.before)
		w.beat("other", w.clock(), 0)
		w.now, w.skew = w.now.Add(c.outage+c.after), c.step
		w.beat("witness", connectedAt, c.before+c.after)
		if silent := w.reader.SilentBeforeWitness(time.Hour); slices.Equal(silent, []record.Token{"other"}) != c.isSilent {
			t.Errorf("%s: silent are %v", name, silent)
		}
	}
}

func TestOnlyANewHeartbeatRevivesANode(t *testing.T) {
	w := newWorld()
	w.reader.Want(Scope{record.StatusType, record.Any})
	w.beat("web", w.clock(), 0)
	backup := maps.Clone(w.stored)
	w.beat("web", w.clock(), time.Minute)
	w.reader.Expire("web")
	wantNodes := func(after string, want int) {
		if got := len(w.reader.Records(record.StatusType)); got != want {
			t.Fatalf("after %s, the view has %d nodes", after, got)
		}
	}
	w.connect()
	wantNodes("the same heartbeat", 0)
	w.replace(backup)
	w.connect()
	wantNodes("an older one", 0)
	w.skew = -time.Hour
	w.beat("web", w.clock(), 0)
	wantNodes("a new one on a slower clock", 1)
}

func TestAHugeHomeIsRefusedAlone(t *testing.T) {
	w := newWorld()
	w.publish("web", "a", "x", "host")
	w.deliverAll()
	w.putHome("web", record.Home{State: record.Active, Environment: "a", Types: slices.Repeat([]string{"Host"}, 100_000)})
	w.deliverAll()
	wantView(t, w, "web", "a/host/x")
	wantFaults(t, w.reader.Faults(""), "over the limit")
}

func TestARetirementThatAnImportDidNotKnowOfIsAFault(t *testing.T) {
	w := newWorld()
	w.retire("gone")
	w.deliverAll()
	w.replace(nil)
	w.putImport("gone", "x")
	w.connect()
	wantView(t, w, "gone", "")
	wantFaults(t, w.ahead(), "lost the retirement of gone,")
}

func TestAWitnessFromTheFutureExpiresNobody(t *testing.T) {
	w := newWorld()
	w.reader.Want(Scope{record.StatusType, record.Any})
	w.beat("other", w.clock(), 0)
	w.skew = 5 * time.Hour
	w.beat("liar", w.clock(), 5*time.Hour)
	w.skew = 0
	w.connect()
	if silent := w.reader.SilentBeforeWitness(time.Hour); silent != nil {
		t.Errorf("silent are %v", silent)
	}
}

func TestALostPauseIsAFaultOnlyWhereAndWhileItHolds(t *testing.T) {
	w := newWorld()
	until := w.now.Add(time.Hour)
	w.put(record.PauseKey("test"), must(record.Encode(record.Pause{Environment: "test", PauseEntry: record.PauseEntry{Until: until}})), 0)
	w.deliverAll()
	w.replace(nil)
	w.connect()
	wantFaults(t, w.reader.PausesAhead("Test", w.now), "environment test")
	wantFaults(t, w.reader.PausesAhead("production", w.now))
	wantFaults(t, w.reader.PausesAhead("test", until))
}
