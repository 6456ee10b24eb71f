package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/broker/store"
	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
)

func storedHome(t *testing.T, node, environment string, sequence uint64) store.Record {
	payload, err := record.Encode(record.Home{State: record.Active, Environment: environment})
	if err != nil {
		t.Fatal(err)
	}
	return store.Record{Subject: record.HomeKey(record.Name(node)).String(), Payload: payload, Sequence: sequence}
}

// productionReader is the sight of a node that may read only that environment.
var productionReader = sight{reads: []record.Key{{Writer: record.Any, Environment: "production", Type: record.Any, Node: record.Any}}}

// shownToProduction gives what a reader of that environment is answered.
func shownToProduction(t *testing.T, d *directory, after uint64) record.HomesAnswer {
	listings, present, _ := d.after(after)
	answer, err := homesViewer{sight: productionReader}.answer(listings, present)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestALargeDirectoryIsAnsweredInParts(t *testing.T) {
	t.Parallel()
	const nodes = 1000
	d := newDirectory(store.Stream{})
	for i := range nodes {
		name := fmt.Sprintf("%02000d", i)
		d.take(storedHome(t, name, "production", 2))
		d.take(storedHome(t, name, "test", 1)) // older news that comes late
		d.take(storedHome(t, name+".test", "test", 1))
	}
	shown, parts := map[record.Key]bool{}, 0
	for answer := (record.HomesAnswer{More: true}); answer.More; parts++ {
		answer = shownToProduction(t, d, answer.Position)
		for _, r := range answer.Records {
			shown[r.Key] = true
		}
	}
	if len(shown) != nodes || parts < 2 {
		t.Errorf("%d homes were shown in %d parts, want %d in several", len(shown), parts, nodes)
	}
}

func TestADirectoryFindsWhatNoNewsToldOf(t *testing.T) {
	t.Parallel()
	b := startPlain(t)
	in, position := b.instance.Load(), uint64(0)
	// A wiped member may hear from the leader of a stream that is lost before the member has it.
	news, err := json.Marshal(storedHome(t, "web", "test", 1000))
	if err != nil {
		t.Fatal(err)
	}
	in.directory.receiveNews(&nats.Msg{Data: news})

	// As in a merge, these pass no intake.
	for _, step := range []struct {
		stored    store.Record
		wantShown int
	}{
		{storedHome(t, "web", "production", 0), 1},
		{storedHome(t, "mover", "test", 0), 0},
		{store.Record{Subject: "taut.node.production.host.mover"}, 1},
	} {
		if _, err := in.stream.Put(t.Context(), step.stored, 0); err != nil {
			t.Fatal(err)
		}
		if err := in.directory.catchUp(t.Context(), time.Now()); err != nil {
			t.Fatal(err)
		}
		answer := shownToProduction(t, in.directory, position)
		if position = answer.Position; len(answer.Records) != step.wantShown {
			t.Errorf("after %s, %d homes were shown, want %d", step.stored.Subject, len(answer.Records), step.wantShown)
		}
	}
}

func TestAFeedGetsAHomeWhoseNewsWasLost(t *testing.T) {
	t.Parallel()
	b, err := Start(Config{Listen: "127.0.0.1:0", StoreDir: t.TempDir(), Log: zap.NewNop()})
	check(t, err)
	defer b.Close()
	<-b.Ready()
	in := b.instance.Load()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	answer, err := in.findHomes(ctx, record.HomesRequest{}, productionReader)
	check(t, err)

	_, err = in.stream.Put(ctx, storedHome(t, "web", "production", 0), 0)
	check(t, err)
	for len(answer.Records) == 0 {
		answer, err = in.findHomes(ctx, record.HomesRequest{After: answer.Position, Wait: true}, productionReader)
		check(t, err)
	}
}

// A comparison would find it too, but only seconds later.
func TestAWriteReachesTheDirectoryWithNoComparison(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	policy := filepath.Join(dir, "policy.yaml")
	check(t, os.WriteFile(policy, []byte("version: 1"), 0o600))
	identity, err := pki.Issue(dir, "bus", nil)
	check(t, err)
	b, err := Start(Config{Listen: "127.0.0.1:0", StoreDir: t.TempDir(), Identity: identity, PolicyFile: policy, Log: zap.NewNop()})
	check(t, err)
	defer b.Close()
	<-b.Ready()
	in := b.instance.Load()
	check(t, in.directory.catchUp(t.Context(), time.Now()))

	for _, write := range []store.Record{
		storedHome(t, "web", "test", 0),
		{Subject: "taut.node.production.host.web", Payload: []byte("a new subject")},
		storedHome(t, "web", "production", 0),
	} {
		_, _, changed := in.directory.after(0)
		_, err := in.conn.Request(writePrefix+strings.TrimPrefix(write.Subject, "taut."), write.Payload, time.Minute)
		check(t, err)
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Fatalf("there was no news of %s", write.Subject)
		}
	}
}

func TestAListingThatIsTooLargeKeepsItsFirstSubjects(t *testing.T) {
	t.Parallel()
	subject := func(i int) string { return fmt.Sprintf("%01000d", i) }
	subjects := map[string]uint64{}
	for i := range 10_000 {
		subjects[subject(i)] = 1
	}
	shortenPage(subjects)
	if kept := len(subjects); kept == 0 || kept*1000 > record.MaxMessage || subjects[subject(kept-1)] == 0 {
		t.Errorf("the %d subjects that are kept are not the first that fit", kept)
	}
}
