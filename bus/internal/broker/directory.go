package broker

import (
	"container/list"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/broker/store"
	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// newsSubject is where the leader tells every member's directory of a record that it has stored.
	newsSubject = "DIRECTORY.news"
	// compareInterval is the time between comparisons with the stream, while any node follows the homes.
	compareInterval = 3 * time.Second
	// compareTimeout keeps a request that was lost with a leader from holding up those that wait. The next
	// comparison goes on from where that one was.
	compareTimeout = 5 * time.Second
)

// A directory is one member's copy of the homes and the list of imports, from which it answers its confined
// nodes. It also knows in which environments each node has been: a record is cleared and never removed, so its
// subject stays in the stream.
//
// The leader's news keeps it up to date. That can be lost, and a merge sends none, so it is also compared with
// the stream: before a feed starts, and every few seconds while one lasts.
type directory struct {
	stream store.Stream
	// takesNews is set by the first comparison. That is for a node, and so the member has the stream by then.
	// Earlier news may be of one that was lost, whose sequence numbers would outrank those of the present one.
	takesNews atomic.Bool

	// comparing is held for a comparison, and guards the next two.
	comparing sync.Mutex
	// comparedAt is when the last good one began, and comparedTo is the last home that it found.
	comparedAt time.Time
	comparedTo uint64

	mu       sync.Mutex
	subjects map[record.Key]bool
	// environments are by folded name. They are only added to, so listings can share them.
	environments map[record.Token][]record.Token
	// listings has a *listing for each home and for the list of imports, in the order of their positions.
	listings list.List
	byKey    map[record.Key]*list.Element
	// spellings has the keys of the homes, by folded name.
	spellings map[record.Token][]record.Key
	position  uint64
	// changed is closed and replaced whenever the position moves.
	changed chan struct{}
}

// A listing is a home or the list of imports. It never changes.
type listing struct {
	key record.Key
	*decoded
	// environments are those in which the stream has, or has had, a record of the node.
	environments []record.Token
	position     uint64
}

// A decoded is a stored record, with its body in the place of its payload.
type decoded struct {
	stored     store.Record
	home       record.Home
	imports    record.Imports
	isReadable bool
	// abridged has the payload of a home for each set of rights that has asked for it.
	abridged sync.Map
}

func newDirectory(stream store.Stream) *directory {
	return &directory{
		stream:       stream,
		subjects:     map[record.Key]bool{},
		environments: map[record.Token][]record.Token{},
		byKey:        map[record.Key]*list.Element{},
		spellings:    map[record.Token][]record.Key{},
		position:     1, // a request has zero for the start
		changed:      make(chan struct{}),
	}
}

func isListed(key record.Key) bool {
	return key == record.ImportsKey || key == record.HomeKey(key.Node)
}

// tellDirectories follows each write. Most are of no interest: they replace a set of exports or a status.
func (in *instance) tellDirectories(key record.Key, stored store.Record, isNewSubject bool) {
	if !in.broker.config.secure() || !isNewSubject && !isListed(key) {
		return
	}
	if !isListed(key) {
		stored.Payload = nil
	}
	if news, err := json.Marshal(stored); err == nil {
		_ = in.conn.Publish(newsSubject, news) // the next comparison finds it
	}
}

func (d *directory) receiveNews(news *nats.Msg) {
	var stored store.Record
	if d.takesNews.Load() && json.Unmarshal(news.Data, &stored) == nil {
		d.take(stored)
	}
}

// take notes a stored record. It needs a payload only for those that are listed, and they may come in any order.
func (d *directory) take(stored store.Record) {
	key, _ := record.ParseKey(stored.Subject)
	var body *decoded
	if isListed(key) {
		body = decode(key, stored)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.noteSubject(key)
	if body == nil {
		return
	}
	last := d.byKey[key]
	if last == nil {
		d.spellings[key.Node.Folded()] = append(d.spellings[key.Node.Folded()], key)
	}
	if last == nil || last.Value.(*listing).stored.Sequence < stored.Sequence {
		d.list(key, body)
	}
}

func decode(key record.Key, stored store.Record) *decoded {
	body := &decoded{stored: stored}
	body.stored.Payload = nil
	var err error
	if key == record.ImportsKey {
		body.imports, err = record.Decode[record.Imports](stored.Payload)
	} else {
		body.home, err = record.DecodeHome(stored.Payload)
	}
	body.isReadable = err == nil
	return body
}

// noteSubject needs d.mu.
func (d *directory) noteSubject(key record.Key) {
	if d.subjects[key] {
		return
	}
	d.subjects[key] = true
	name := key.Node.Folded()
	if key.Environment == record.Public || slices.Contains(d.environments[name], key.Environment) {
		return
	}
	d.environments[name] = append(d.environments[name], key.Environment)
	// Its home is news to those who may read that environment.
	for _, home := range d.spellings[name] {
		d.list(home, d.byKey[home].Value.(*listing).decoded)
	}
}

// list puts a record at the next position. It needs d.mu.
func (d *directory) list(key record.Key, body *decoded) {
	if last := d.byKey[key]; last != nil {
		d.listings.Remove(last)
	}
	d.position++
	d.byKey[key] = d.listings.PushBack(&listing{key, body, d.environments[key.Node.Folded()], d.position})
	close(d.changed)
	d.changed = make(chan struct{})
}

// after gives the listings beyond a position, in order, the present position, and a signal for the next change.
func (d *directory) after(position uint64) (listings []*listing, present uint64, changed <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for at := d.listings.Back(); at != nil && at.Value.(*listing).position > position; at = at.Prev() {
		listings = append(listings, at.Value.(*listing))
	}
	slices.Reverse(listings)
	return listings, d.position, d.changed
}

// catchUp returns once the directory has all that was stored before a time. Callers share comparisons.
func (d *directory) catchUp(ctx context.Context, to time.Time) error {
	d.comparing.Lock()
	defer d.comparing.Unlock()
	if d.comparedAt.After(to) {
		return nil
	}
	return d.compare(ctx)
}

// compareIfDue ignores a failure, since a member that cannot reach the leader soon puts its nodes out.
func (d *directory) compareIfDue(ctx context.Context) {
	if !d.comparing.TryLock() {
		return
	}
	defer d.comparing.Unlock()
	if time.Since(d.comparedAt) >= compareInterval {
		_ = d.compare(ctx)
	}
}

// compare needs d.comparing.
func (d *directory) compare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	d.takesNews.Store(true)
	began := time.Now()
	err := d.stream.EachAfter(ctx, record.Homes.String(), d.comparedTo, func(stored store.Record) error {
		d.take(stored)
		d.comparedTo = stored.Sequence
		return nil
	})
	if err == nil {
		err = d.compareSubjects(ctx)
	}
	if err == nil {
		d.comparedAt = began
	}
	return err
}

// compareSubjects lists them only if the stream has more than were known before it was asked.
func (d *directory) compareSubjects(ctx context.Context) error {
	d.mu.Lock()
	known := len(d.subjects)
	d.mu.Unlock()
	subjects, err := d.stream.SubjectsIfMoreThan(ctx, known)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, subject := range subjects {
		key, _ := record.ParseKey(subject)
		d.noteSubject(key)
	}
	return err
}
