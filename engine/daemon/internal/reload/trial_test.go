package reload

import (
	"errors"
	"testing"
	"time"
)

func (b *bench) askTrial() {
	b.t.Helper()
	if err := b.AskTrial(Wish{Environment: "branch", Length: time.Hour}); err != nil {
		b.t.Fatal(err)
	}
}

// onTrial is a bench on which a trial of an hour has just begun.
func onTrial(t *testing.T, config Config) *bench {
	b := started(t, config)
	b.askTrial()
	b.run(Try, Outcome{})
	if b.startsNothing(); !b.last.TrialAnswer || b.last.TrialRefusal != nil {
		t.Fatalf("got %+v", b.last)
	}
	return b
}

func TestATrialThatFailsLeavesNoTrouble(t *testing.T) {
	b := started(t, Config{})
	b.askTrial()
	b.run(Try, Outcome{Result: Failed, Err: errBroken})
	if task := b.run(Look, Outcome{}); !task.AtInputs || !errors.Is(b.last.TrialRefusal, errBroken) {
		t.Errorf("got %+v", b.last)
	}
	if b.startsNothing(); b.Standing().Stale != nil || !b.NextAlarm().IsZero() {
		t.Errorf("got %+v, and an alarm at %v", b.Standing(), b.NextAlarm())
	}
}

func TestATrialEndsOnTimeThoughACompileHangs(t *testing.T) {
	b := onTrial(t, Config{})
	if want := b.now.Add(time.Hour); !b.NextAlarm().Equal(want) {
		t.Errorf("the alarm is at %v, want %v", b.NextAlarm(), want)
	}
	b.Edited()
	b.pass(settle)
	b.begin(Current)
	b.pass(time.Hour)
	if !b.Dispatch().Cancel {
		t.Fatal("the compile goes on")
	}
	b.Finish(Outcome{Result: Cancelled})
	b.begin(Return)
	b.Finish(Outcome{CanRestore: true})

	// So does the compile of the node's own environment, which gives way to its last revision.
	b.begin(Current)
	b.pass(firstCompilePatience)
	if !b.Dispatch().Cancel {
		t.Fatal("the trial's revision stays in force")
	}
	b.Finish(Outcome{Result: Cancelled})
	b.begin(Restore)
}

func TestWhoEndsATrialIsAnsweredOnceTheNodeIsBack(t *testing.T) {
	b := onTrial(t, Config{})
	b.AskReturn(false)
	b.begin(Return)
	b.Finish(Outcome{CanRestore: true})
	b.run(Current, Outcome{Result: Failed, Err: errBroken})
	if b.run(Restore, Outcome{}); b.last.Answer {
		t.Error("the answer came first")
	}
	if effects := b.Dispatch(); !effects.Answer || !errors.Is(effects.Refusal, errBroken) {
		t.Errorf("got %+v", effects)
	}
}

func TestATrialThatIsWithdrawnTooLateEndsAtOnce(t *testing.T) {
	b := started(t, Config{})
	b.askTrial()
	b.begin(Try)
	b.WithdrawTrial()
	b.Finish(Outcome{SwappedAt: b.now})
	b.begin(Return)
}

func TestAFloodOfRemoteReloadsCostsOneCompile(t *testing.T) {
	b := started(t, Config{OnSignal: true})
	const limit = 10 * time.Second
	b.AskRemotely(8*time.Second, limit)
	for range 79 {
		b.pass(100 * time.Millisecond)
		if b.AskRemotely(0, limit) {
			t.Fatal("a second request is news")
		}
		b.startsNothing()
	}
	b.pass(100 * time.Millisecond)
	if task := b.run(Current, Outcome{}); !task.Asked || task.Frozen || task.Forced {
		t.Errorf("got %+v", task)
	}
	if b.startsNothing(); !b.NextAlarm().IsZero() {
		t.Errorf("an alarm is set for %v", b.NextAlarm())
	}

	// With no splay, they are paced.
	b.AskRemotely(0, 0)
	b.pass(remotePace - 1)
	b.startsNothing()
	b.pass(1)
	b.run(Current, Outcome{})
}

func TestARemoteReloadLetsEditsSettle(t *testing.T) {
	b := started(t, Config{})
	b.AskRemotely(time.Hour, time.Hour)
	b.Edited()
	b.AskRemotely(0, 0) // the shorter limit counts
	b.startsNothing()
	b.pass(settle)
	if task := b.run(Current, Outcome{}); !task.Asked {
		t.Errorf("got %+v", task)
	}
}
