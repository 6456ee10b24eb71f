package ledger

import (
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strings"
	"time"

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

type store map[record.Key]link.Message

// A world is nodes, a broker and one reader whose feeds lag by any amount.
type world struct {
	reader *Ledger
	// now is the true time, which is also the reader's. The broker's clock is off by skew.
	now      time.Time
	skew     time.Duration
	sequence uint64
	stored   store
	// feeds are by type. They fill only while the reader is connected.
	feeds map[record.Token][]link.Message
}

var types = []record.Token{"host", "file"}

func newWorld() *world {
	w := &world{reader: New(), now: time.Unix(1e9, 0), stored: store{}}
	for _, typeToken := range types {
		w.reader.Want(Scope{typeToken, record.Any})
	}
	w.connect()
	for _, progress := range w.reader.Scopes() {
		progress.Complete = true
	}
	return w
}

func (w *world) clock() record.Stamp { return record.StampOf(w.now.Add(w.skew)) }

func (w *world) put(key record.Key, payload []byte, change record.Change) {
	w.sequence++
	w.now = w.now.Add(time.Second + time.Duration(w.sequence)) // no two stamps are equal
	w.stored[key] = link.Message{
		Key: key, Payload: payload, Change: change, Sequence: w.sequence, Stamp: w.clock(), Stored: w.now.Add(w.skew),
	}
	if w.feeds != nil {
		w.feeds[key.Type] = append(w.feeds[key.Type], w.stored[key])
	}
}

func setKey(node record.Token, environment string, typeToken record.Token) record.Key {
	return record.Key{Writer: record.ByNode, Environment: record.Environment(environment), Type: typeToken, Node: node}
}

func encodeSet(environment string, typeToken record.Token, title string) []byte {
	return must(record.EncodeExports(environment, []*graph.Resource{{Ref: graph.NewRef(string(typeToken), title)}}))
}

// putSets writes one export of each type, as a node does that has just connected, and returns the home for them.
func (w *world) putSets(node record.Token, environment, title string, types ...record.Token) record.Home {
	// A barred node has no status, which spares writing one.
	home := record.Home{State: record.Active, Barred: true, Environment: environment, Changes: map[record.Token]record.Change{}}
	for _, typeToken := range types {
		key, payload := setKey(node, environment, typeToken), encodeSet(environment, typeToken, title)
		if string(w.stored[key].Payload) == string(payload) {
			home.Confirms = append(home.Confirms, w.stored[key].Stamp)
		} else {
			w.put(key, payload, record.Change(w.sequence+1))
		}
		home.Types, home.Changes[typeToken] = append(home.Types, string(typeToken)), w.stored[key].Change
	}
	return home
}

// putHome also clears the records that the home does not list.
func (w *world) putHome(node record.Token, home record.Home) {
	w.put(record.HomeKey(node), must(record.Encode(home)), 0)
	for _, message := range w.inOrder() {
		key := message.Key
		if key.Node == node && key.Type != record.HomeType && len(message.Payload) > 0 && !slices.Contains(home.Keys(node), key) {
			w.put(key, nil, 0)
		}
	}
}

func (w *world) publish(node record.Token, environment, title string, types ...record.Token) {
	w.putHome(node, w.putSets(node, environment, title, types...))
}

func (w *world) retire(node record.Token) { w.putHome(node, record.Home{State: record.Retired}) }

// putImport makes one Host of one node the whole import.
func (w *world) putImport(node record.Token, title string) {
	key := record.Key{Writer: record.ByAdmin, Environment: record.Unknown, Type: "host", Node: node}
	imports := record.Imports{Records: []record.Key{key}}
	if payload := encodeSet("", "host", title); string(w.stored[key].Payload) == string(payload) {
		imports.Confirms = []record.Stamp{w.stored[key].Stamp}
	} else {
		w.put(key, payload, 0)
	}
	w.put(record.ImportsKey, must(record.Encode(imports)), 0)
}

// putPause clears the fleet's pause if the reason is empty.
func (w *world) putPause(reason string) {
	var payload []byte
	if reason != "" {
		payload = must(record.Encode(map[string]string{"reason": reason}))
	}
	w.put(record.PauseKey(""), payload, 0)
}

func (w *world) inOrder() []link.Message {
	return slices.SortedFunc(maps.Values(w.stored), func(a, b link.Message) int { return int(a.Sequence) - int(b.Sequence) })
}

// replace puts another store in the broker's place, which cuts the reader off.
func (w *world) replace(with store) {
	w.now = w.now.Add(time.Second)
	w.stored, w.feeds = store{}, nil
	maps.Copy(w.stored, with)
}

func (w *world) connect() {
	w.reader.Connect(w.clock(), w.now)
	w.feeds = map[record.Token][]link.Message{}
	for _, message := range w.inOrder() {
		w.reader.Receive(message, w.now)
	}
	w.reader.Commit(w.now)
}

func (w *world) deliver(feed record.Token) {
	if len(w.feeds[feed]) > 0 {
		w.reader.Receive(w.feeds[feed][0], w.now)
		w.feeds[feed] = w.feeds[feed][1:]
		w.reader.Commit(w.now)
	}
}

func (w *world) deliverAll() {
	for _, feed := range slices.Sorted(maps.Keys(w.feeds)) {
		for len(w.feeds[feed]) > 0 {
			w.deliver(feed)
		}
	}
}

func (w *world) runOutOfPatience() {
	w.reader.Overdue(w.now)
	w.reader.Commit(w.now)
}

func (w *world) restartReader() {
	var saved Saved
	if err := json.Unmarshal(must(json.Marshal(w.reader.Save())), &saved); err != nil {
		panic(err)
	}
	w.reader, w.feeds = must(Load(saved)), nil
}

// view gives a node's exports as ENVIRONMENT/TYPE/TITLE, sorted.
func (w *world) view(node record.Token) string {
	var items []string
	for _, r := range w.reader.Records(record.Any) {
		if r.Key.Node == node && r.Key.Type != record.StatusType {
			items = append(items, r.Resources[0].Origin.Environment+"/"+string(r.Key.Type)+"/"+r.Resources[0].Ref.Title)
		}
	}
	slices.Sort(items)
	return strings.Join(items, " ")
}

func (w *world) pause() string {
	for _, pause := range w.reader.Pauses() {
		return pause.Reason
	}
	return ""
}

func (w *world) ahead() []error {
	return append(w.reader.Ahead(""), w.reader.PausesAhead("a", w.now)...)
}
