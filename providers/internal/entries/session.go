package entries

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/internal/displaced"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/internal/secrets"
	"github.com/tautcm/taut/providers/resource"
)

// A Document is a file's text, parsed for editing.
type Document interface{ String() string }

// A Store holds one document. Its values are comparable, and equal if they name the same thing.
type Store interface {
	// String says where the document is kept.
	String() string
	// Read gives an error that safefile.IsMissing knows if there is nothing yet.
	Read(ctx context.Context) (Snapshot, error)
	// Write returns resource.ErrOvertaken, and writes nothing, unless the store still holds the update's old text.
	Write(ctx context.Context, update Update) error
}

// A Snapshot is a store as it was read.
type Snapshot struct {
	Text string
	// Path, which is free of links, and Stat are those of a file that is edited in place.
	Path string
	Stat unix.Stat_t
}

// An Update is one replacement of a store's text.
type Update struct {
	Old     Snapshot
	Missing bool
	New     string
	// LastAccess is for a file that is made again. It is nil if the file was never seen in sync.
	LastAccess *safefile.Access
}

// ErrRejected says that a store would not take a text. The entries are then applied singly, so that
// one bad entry fails alone.
var ErrRejected = errors.New("the new text was rejected")

// A Session is one pass of some entries over their stores, each of which is read once.
type Session[D Document] struct {
	kind     *Kind[D]
	opened   map[Store]*Opened[D]
	edited   []*Opened[D]
	checking bool
	// current is the member that is running, and touched is what it has opened.
	current int
	touched []*Opened[D]
}

// Opened is a store's document within a session.
type Opened[D Document] struct {
	// Document is only to be read. Edit gives it for changing.
	Document D
	Missing  bool

	session  *Session[D]
	store    Store
	snapshot Snapshot
	err      error
	editors  []int
}

const byteOrderMark = "\ufeff"

func newSession[D Document](kind *Kind[D]) *Session[D] {
	return &Session[D]{kind: kind, opened: map[Store]*Opened[D]{}}
}

// Open returns a store's document as the session's earlier entries left it. A missing one is empty.
func (s *Session[D]) Open(ctx context.Context, store Store) (*Opened[D], error) {
	o := s.opened[store]
	if o == nil {
		o = &Opened[D]{session: s, store: store}
		if o.snapshot, o.err = store.Read(ctx); safefile.IsMissing(o.err) {
			o.Missing, o.err = true, nil
		} else if o.err == nil && o.snapshot.Path != "" {
			o.err = displaced.CheckEdits(s.kind.Settings.Vardir, o.snapshot.Path, o.snapshot.Text)
		}
		o.Document = s.kind.Parse(strings.TrimPrefix(o.snapshot.Text, byteOrderMark))
		s.opened[store] = o
	}
	s.touched = append(s.touched, o)
	return o, o.err
}

// Edit returns the document, which will be written.
func (o *Opened[D]) Edit() D {
	if o.editors == nil {
		o.session.edited = append(o.session.edited, o)
	}
	o.editors = append(o.editors, o.session.current)
	return o.Document
}

// IsAwaited reports whether a file that is missing may only be in the midst of being replaced. A check
// then reports a change, which gives it the grace, and it is the apply that fails.
func (o *Opened[D]) IsAwaited() bool {
	return o.Missing && o.session.checking && o.session.kind.lastAccess(o.store) != nil
}

// cannotWrite is an Entry's result for an entry that lacks a part. Puppet finds that out only as it writes, by
// when its exit status has counted the change, so a one-off check passes it too.
func (s *Session[D]) cannotWrite(flaw error) ([]resource.Change, error) {
	attempt := s.kind.attempted(Created())
	if s.checking && attempt != nil {
		return Created(), nil
	}
	return attempt, flaw
}

// run has a member edit the documents. What it found in a file that has ever held a Sensitive value
// stays out of its changes.
func (s *Session[D]) run(ctx context.Context, member int, r *Resource[D]) (result resource.Result) {
	s.current, s.touched = member, s.touched[:0]
	result.Changes, result.Err = r.entry(ctx, s)
	for _, o := range s.touched {
		if r.secret != nil {
			r.secret.Add(o.path())
		}
	}
	showsText := func(c resource.Change) bool { return c.Property != "ensure" && c.From != "" }
	if slices.ContainsFunc(result.Changes, showsText) && slices.ContainsFunc(s.touched, (*Opened[D]).hasHeldSecret) {
		for i, change := range result.Changes {
			result.Changes[i].From = Shown(change.From, showsText(change))
		}
	}
	return result
}

func (o *Opened[D]) path() string { return cmp.Or(o.snapshot.Path, o.store.String()) }

func (o *Opened[D]) hasHeldSecret() bool {
	return secrets.Marks{Vardir: o.session.kind.Settings.Vardir}.Cover(o.path())
}
