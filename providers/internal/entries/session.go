package entries

import (
	"context"
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/providers/resource"
)

// A Document is a file's text, parsed for editing.
type Document interface{ String() string }

// A Store holds one document. Its values are comparable, and equal if they name the same thing.
type Store interface {
	// String says where the document is kept.
	String() string
	// Read gives an error that safefile.IsMissing knows if there is nothing yet.
	Read(ctx context.Context) (string, error)
	// Write returns ErrOvertaken, and writes nothing, unless the store still holds the update's old text.
	Write(ctx context.Context, update Update) error
}

// An Update is one replacement of a store's text.
type Update struct {
	Old, New string
	// Patient updates give way to a program that is still writing.
	Patient bool
}

// ErrOvertaken has an update worked out again.
var ErrOvertaken = errors.New("another program keeps changing it")

// ErrRejected says that a store would not take a text. The entries are then applied singly, so that
// one bad entry fails alone.
var ErrRejected = errors.New("the new text was rejected")

// A Session is one pass of some entries over their stores, each of which is read once.
type Session[D Document] struct {
	kind    *Kind[D]
	opened  map[Store]*Opened[D]
	edited  []*Opened[D]
	current int
}

// Opened is a store's document within a session.
type Opened[D Document] struct {
	// Document is only to be read. Edit gives it for changing.
	Document D
	Missing  bool

	session *Session[D]
	store   Store
	text    string
	err     error
	editors []int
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
		if o.text, o.err = store.Read(ctx); safefile.IsMissing(o.err) {
			o.Missing, o.err = true, nil
		}
		o.Document = s.kind.Parse(strings.TrimPrefix(o.text, byteOrderMark))
		s.opened[store] = o
	}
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

func (s *Session[D]) run(ctx context.Context, member int, entry Entry[D]) (result resource.Result) {
	s.current = member
	result.Changes, result.Err = entry(ctx, s)
	return result
}

// commit writes what was edited, and returns the errors by member.
func (s *Session[D]) commit(ctx context.Context, patient bool, results []resource.Result) map[int]error {
	failures := map[int]error{}
	for _, o := range s.edited {
		update := Update{Old: o.text, New: o.Document.String(), Patient: patient}
		if strings.HasPrefix(o.text, byteOrderMark) {
			update.New = byteOrderMark + update.New
		}
		if err := o.store.Write(ctx, update); err != nil {
			for _, member := range o.editors {
				failures[member] = err
			}
		} else {
			o.keepDisplaced(results)
		}
	}
	return failures
}

// keepDisplaced keeps the old text unless entries were only added to it. The text is never shown, since
// any of its other lines may hold a secret.
func (o *Opened[D]) keepDisplaced(results []resource.Result) {
	settings := o.session.kind.Settings
	at := slices.IndexFunc(o.editors, func(member int) bool { return !slices.Equal(results[member].Changes, Created()) })
	if settings.Displaced == nil || at < 0 {
		return
	}
	key, err := settings.Displaced.Keep(strings.NewReader(o.text), true)
	if err != nil {
		settings.Log.Warn("the displaced content was not kept", zap.Stringer("path", o.store), zap.Error(err))
		return
	}
	changes := results[o.editors[at]].Changes
	if free := slices.IndexFunc(changes, func(c resource.Change) bool { return c.Displaced == nil }); free >= 0 {
		changes[free].Displaced = &resource.Displaced{Path: o.store.String(), Old: key, Private: true}
	}
}
