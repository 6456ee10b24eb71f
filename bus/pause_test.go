package bus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/record"
)

// reasons returns a function that lists why a client is paused.
func reasons(client *Client, environments ...string) func() string {
	return func() string {
		var all []string
		for _, pause := range client.Pauses(environments...) {
			all = append(all, pause.Reason)
		}
		slices.Sort(all)
		return strings.Join(all, " ")
	}
}

func addPause(t *testing.T, admin *Admin, scope PauseScope, name string, duration time.Duration) Pause {
	t.Helper()
	return must(admin.AddPause(t.Context(), PauseRequest{Scope: scope, ID: name, Reason: name, For: duration}))
}

func TestPausesStackWithinTheirScopes(t *testing.T) {
	s := newSite(t)
	web, db, admin := s.join("Web"), s.join("db"), s.admin("ops")
	test := PauseScope{Environment: "test"}
	addPause(t, admin, test, "long", 0)
	addPause(t, admin, test, "short", time.Hour)
	addPause(t, admin, test, "over", time.Nanosecond)
	addPause(t, admin, PauseScope{Node: "WEB"}, "own", time.Hour)
	eventually(t, "long own short", reasons(web, "TEST"))
	eventually(t, "own", reasons(web, "production"))
	eventually(t, "long short", reasons(db, "branch", "test"))
	eventually(t, "", reasons(db, "production"))

	if ended := must(admin.EndPauses(t.Context(), test, "short")); len(ended) != 1 || ended[0].By != "ops" {
		t.Errorf("ended %v", ended)
	}
	addPause(t, admin, PauseScope{}, "fleet", time.Hour)
	eventually(t, "fleet long", reasons(db, "test"))
	if pauses, _, err := admin.Pauses(t.Context()); err != nil || len(pauses) != 3 {
		t.Errorf("pauses in force: %v, %v", pauses, err)
	}
	must(admin.EndPauses(t.Context(), test, ""))
	eventually(t, "fleet own", reasons(web, "test"))
}

func TestAPauseSetAfterAWipeEndsNoOther(t *testing.T) {
	s := newSite(t)
	node := s.join("web")
	addPause(t, s.admin("ops"), PauseScope{}, "long", 0)
	eventually(t, "long", reasons(node))

	s.wipe()
	s.start()
	wantFault(t, node, "the broker lacks the latest pause record of the fleet")
	admin := s.admin("ops")
	addPause(t, admin, PauseScope{}, "short", time.Hour)
	eventually(t, "long short", reasons(node))
	must(admin.EndPauses(t.Context(), PauseScope{}, "short"))
	eventually(t, "long", reasons(node))
	must(admin.EndPauses(t.Context(), PauseScope{}, ""))
	eventually(t, "", reasons(node))
}

func TestANodeThatMissedAResumeDropsWhatThatEnded(t *testing.T) {
	s := newSite(t)
	viewFile := filepath.Join(t.TempDir(), "view")
	keepsView := func(o *Options) { o.ViewFile = viewFile }
	node, admin := s.join("web", keepsView), s.admin("ops")
	old := addPause(t, admin, PauseScope{}, "old", 0)
	eventually(t, "old", reasons(node))
	node.Close()

	must(admin.EndPauses(t.Context(), PauseScope{}, ""))
	addPause(t, admin, PauseScope{}, "new", 0)
	if err := admin.ExtendPause(t.Context(), old, time.Hour); !errors.Is(err, ErrResumed) {
		t.Errorf("extending a pause that was resumed gave %v", err)
	}
	eventually(t, "new", reasons(s.join("web", keepsView)))
}

func TestALeaseIsExtended(t *testing.T) {
	s := newSite(t)
	node, admin := s.join("web"), s.admin("ops")
	check(t, admin.ExtendPause(t.Context(), addPause(t, admin, PauseScope{}, "lease", time.Minute), 2*time.Hour))
	eventually(t, "true", func() string {
		pauses := node.Pauses()
		return fmt.Sprint(len(pauses) == 1 && pauses[0].Left > time.Hour)
	})
}

func TestTheFirstReleaseAndThisOneObeyEachOthersPauses(t *testing.T) {
	type firstFormat struct {
		Environment string    `json:"environment,omitempty"`
		Reason      string    `json:"reason,omitempty"`
		Since       time.Time `json:"since"`
		Until       time.Time `json:"until,omitzero"`
	}
	s := newSite(t)
	node, admin := s.join("web"), s.admin("ops")
	overwrite(t, admin, record.PauseKey(""), must(record.Encode(firstFormat{Reason: "old", Since: time.Now()})))
	addPause(t, admin, PauseScope{}, "short", time.Minute)
	eventually(t, "old short", reasons(node))
	if read := must(record.Decode[firstFormat](stored(t, admin, record.PauseKey("")).Payload)); read.Reason != "old" || !read.Until.IsZero() {
		t.Errorf("the first release would read %+v", read)
	}
	addPause(t, admin, PauseScope{Node: "db"}, "other", 0)
	if read := must(record.Decode[firstFormat](stored(t, admin, record.NodePauseKey("db")).Payload)); read.Environment == "" {
		t.Error("the first release would take a node's pause for the fleet's")
	}
}

func TestPausesEndByTheBrokersClockThroughARestart(t *testing.T) {
	t.Parallel()
	viewFile := filepath.Join(t.TempDir(), "view")
	// By this machine's clock, the pause ended an hour ago.
	broker := time.Now().Add(-2 * time.Hour)
	held := []record.Pause{{PauseEntry: record.PauseEntry{ID: "a", Since: broker, Until: broker.Add(time.Hour)}}}
	wantInForce := func(when string) *brokerClock {
		t.Helper()
		clock := &brokerClock{}
		clock.open(viewFile, held, zap.NewNop())
		if when == "at first" {
			clock.set(broker, held)
		}
		if pauses := pausesIn(held, clock.now()); len(pauses) != 1 || pauses[0].Left > time.Hour || pauses[0].Left < 50*time.Minute {
			t.Fatalf("%s: %+v", when, pauses)
		}
		return clock
	}
	wantInForce("at first")
	wantInForce("after a restart with no broker")
	check(t, os.WriteFile(viewFile+".clock", []byte("{"), 0o600))
	clock := wantInForce("with the clock's file damaged")
	if !clock.set(broker.Add(time.Hour), held) || len(pausesIn(held, clock.now())) > 0 {
		t.Error("the pause outlasts its end on the broker's clock")
	}
}
