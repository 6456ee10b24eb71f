package ledger

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
)

// The seed is fixed unless -rapid.seed is given.
func init() { _ = flag.Set("rapid.seed", "1") }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A world is nodes, a broker and one reader whose feeds lag by any amount.
type world struct {
	reader   *Ledger
	sequence uint64
	stored   map[record.Key]link.Message
	// feeds are by environment, the homes' being record.Public.
	feeds map[record.Token][]link.Message
	// truth is what each node exports now.
	truth map[record.Token]string
}

func (w *world) put(key record.Key, payload []byte) {
	w.sequence++
	w.stored[key] = link.Message{Key: key, Payload: payload, Sequence: w.sequence}
	w.feeds[key.Environment] = append(w.feeds[key.Environment], w.stored[key])
}

// publish writes as a node does. An empty title withdraws.
func (w *world) publish(node record.Token, environment, title string) {
	home, key := record.Home{State: record.Active, Environment: environment}, record.Key{}
	delete(w.truth, node)
	if title != "" {
		key = record.Key{Writer: record.ByNode, Environment: record.Token(environment), Type: "host", Node: node}
		w.put(key, must(record.EncodeExports(environment, []*graph.Resource{{Ref: graph.NewRef("host", title)}})))
		home.Types, w.truth[node] = []string{"Host"}, environment+"/"+title
	}
	w.put(record.HomeKey(node), must(record.Encode(home)))
	for _, environment := range []record.Token{"a", "b"} {
		old := record.Key{Writer: record.ByNode, Environment: environment, Type: "host", Node: node}
		if old != key && len(w.stored[old].Payload) > 0 {
			w.put(old, nil)
		}
	}
}

func (w *world) reconnect() {
	w.reader.Reconnect()
	clear(w.feeds)
	for _, message := range w.stored {
		w.reader.Receive(message, time.Time{})
	}
	w.reader.Commit()
}

func (w *world) view(t *rapid.T) map[record.Token]string {
	view := map[record.Token]string{}
	for _, r := range w.reader.Records("host") {
		if view[r.Key.Node] != "" {
			t.Fatalf("%s is in the view twice", r.Key.Node)
		}
		view[r.Key.Node] = r.Resources[0].Origin.Environment + "/" + r.Resources[0].Ref.Title
	}
	return view
}

func TestANodeThatNeverWithdrawsIsAlwaysSeenOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{reader: New(), stored: map[record.Key]link.Message{}, feeds: map[record.Token][]link.Message{}, truth: map[record.Token]string{}}
		environments := rapid.SampledFrom([]string{"a", "b"})
		for _, environment := range []record.Token{"a", "b"} {
			scope := Scope{"host", environment}
			w.reader.Want(scope)
			w.reader.Scopes()[scope].Complete = true
		}
		w.publish("steady", "a", "first")
		w.reconnect()
		t.Repeat(map[string]func(*rapid.T){
			"change": func(t *rapid.T) { w.publish("steady", environments.Draw(t, "to"), fmt.Sprint(w.sequence)) },
			"come or go": func(t *rapid.T) {
				w.publish("fickle", environments.Draw(t, "to"), rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "title"))
			},
			"deliver": func(t *rapid.T) {
				if feed := rapid.SampledFrom([]record.Token{"a", "b", record.Public}).Draw(t, "feed"); len(w.feeds[feed]) > 0 {
					w.reader.Receive(w.feeds[feed][0], time.Time{})
					w.feeds[feed] = w.feeds[feed][1:]
				}
			},
			"commit": func(*rapid.T) { w.reader.Commit() },
			"wipe": func(*rapid.T) {
				clear(w.stored)
				w.reconnect()
			},
			"restart": func(*rapid.T) {
				var saved Saved
				if err := json.Unmarshal(must(json.Marshal(w.reader.Save())), &saved); err != nil {
					t.Fatal(err)
				}
				w.reader = must(Load(saved))
				w.reconnect()
			},
			"": func(t *rapid.T) {
				if w.view(t)["steady"] == "" {
					t.Fatal("the steady node left the view")
				}
			},
		})

		w.publish("steady", "b", "last")
		w.publish("fickle", "a", "")
		for _, message := range slices.Concat(w.feeds[record.Public], w.feeds["a"], w.feeds["b"]) {
			w.reader.Receive(message, time.Time{})
		}
		if w.reader.Commit(); !maps.Equal(w.view(t), w.truth) {
			t.Fatalf("the view ends as %v, not %v", w.view(t), w.truth)
		}
	})
}

func TestANewNodeThatMovesBeforeItsHomeArrivesIsSeenOnce(t *testing.T) {
	for commitBetween, want := range map[bool]record.Token{false: "b", true: "a"} {
		w := &world{reader: New(), stored: map[record.Key]link.Message{}, feeds: map[record.Token][]link.Message{}, truth: map[record.Token]string{}}
		w.reader.Want(Scope{"host", record.Any})
		w.publish("new", "a", "x")
		w.publish("new", "b", "x")
		w.reader.Receive(w.feeds["a"][0], time.Time{})
		if commitBetween {
			w.reader.Commit()
		}
		w.reader.Receive(w.feeds["b"][0], time.Time{})
		w.reader.Commit()
		if records := w.reader.Records("host"); len(records) != 1 || records[0].Key.Environment != want {
			t.Errorf("the view has %d records, want one in %s", len(records), want)
		}
	}
}

func TestOnlyAWitnessedSilenceCounts(t *testing.T) {
	l, start := New(), time.Unix(1000, 0)
	l.Want(Scope{record.StatusType, record.Any})
	beat := func(node record.Token, at, connected time.Duration) {
		key := record.Key{Writer: record.ByNode, Environment: "a", Type: record.StatusType, Node: node}
		status := must(record.Encode(record.Status{Environment: "a", Connected: connected}))
		l.Receive(link.Message{Key: key, Payload: status, Sequence: uint64(at) + 1, Stored: start.Add(at)}, start)
		l.Receive(link.Message{Key: record.HomeKey(node), Payload: must(record.Encode(record.Home{State: record.Active, Environment: "a"}))}, start)
		l.Commit()
	}
	beat("silent", 0, 0)
	beat("witness", 5*time.Hour, time.Minute) // the broker has just come back
	if silent := l.SilentBeforeWitness(time.Hour); silent != nil {
		t.Fatalf("an outage counted as the silence of %v", silent)
	}
	beat("witness", 6*time.Hour, 61*time.Minute)
	if silent := l.SilentBeforeWitness(time.Hour); !slices.Equal(silent, []record.Token{"silent"}) {
		t.Fatalf("silent: %v", silent)
	}
	l.Expire("silent")
	for _, step := range []struct {
		at    time.Duration
		nodes int
	}{{0, 1}, {7 * time.Hour, 2}} {
		l.Reconnect()
		if beat("silent", step.at, 0); len(l.Records(record.StatusType)) != step.nodes {
			t.Fatalf("after a heartbeat from %v, the view should have %d nodes", step.at, step.nodes)
		}
	}
}
