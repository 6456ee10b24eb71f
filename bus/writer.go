package bus

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// A writer puts records on the bus only where they differ from what is there.
type writer struct {
	conn   *link.Conn
	stored map[record.Key]link.Message
	// lastHome is what putHome wrote last.
	lastHome record.Home
}

// put clears a record if the payload is empty.
func (w *writer) put(ctx context.Context, key record.Key, payload []byte) error {
	if bytes.Equal(w.stored[key].Payload, payload) {
		return nil
	}
	return w.write(ctx, key, payload, 0)
}

func (w *writer) write(ctx context.Context, key record.Key, payload []byte, change record.Change) error {
	sequence, err := w.conn.Put(ctx, key, change.Mark(payload), w.stored[key].Sequence)
	if err == nil {
		w.stored[key] = link.Message{Key: key, Payload: payload, Change: change, Sequence: sequence}
	}
	return err
}

func (w *writer) putBody(ctx context.Context, key record.Key, body any) error {
	payload, err := record.Encode(body)
	if err != nil {
		return err
	}
	return w.put(ctx, key, payload)
}

// writeBody writes even what the broker has, which makes it news to readers that know better than the broker.
func (w *writer) writeBody(ctx context.Context, key record.Key, body any) error {
	payload, err := record.Encode(body)
	if err != nil {
		return err
	}
	return w.write(ctx, key, payload, 0)
}

// found lists the stamps of those records that the writer read and has left as they are.
func (w *writer) found(keys []record.Key) (stamps []record.Stamp) {
	for _, key := range keys {
		if stamp := w.stored[key].Stamp; stamp != 0 && key.Type != record.StatusType {
			stamps = append(stamps, stamp)
		}
	}
	return stamps
}

// writtenHome gives the node's home, if this writer wrote it and did not just read it.
func (w *writer) writtenHome(node record.Token) (record.Home, bool) {
	stored := w.stored[record.HomeKey(node)]
	return w.lastHome, len(stored.Payload) > 0 && stored.Stamp == 0
}

// putSet writes one of a node's sets of exports, which counts from the next putHome. A node's only set counts
// at once, if no home has to change with it.
func (w *writer) putSet(ctx context.Context, key record.Key, payload []byte, isOnlySet bool) error {
	if bytes.Equal(w.stored[key].Payload, payload) {
		return nil
	}
	change := record.NewChange()
	_, hasHome := w.stored[record.HomeKey(key.Node)]
	home, isWritten := w.writtenHome(key.Node)
	staysAlone := isWritten && len(home.Types) == 1 && len(home.Unpublished) == 0 && slices.Contains(home.Keys(key.Node), key)
	if isOnlySet && (!hasHome || staysAlone) {
		change = home.Changes[key.Type]
	}
	return w.write(ctx, key, payload, change)
}

// putHome makes a node's sets count, as they are on the broker. The first is written even if the broker has
// it, since that may have been restored from a backup, and readers then hold something later.
func (w *writer) putHome(ctx context.Context, node record.Token, home record.Home) error {
	home = w.withMarks(node, home)
	if written, is := w.writtenHome(node); is && written.SaysTheSame(home) {
		return nil
	}
	err := w.writeBody(ctx, record.HomeKey(node), home)
	if err == nil {
		w.lastHome = home
	}
	return err
}

// withMarks completes a home with what it must say of the sets as they are on the broker.
func (w *writer) withMarks(node record.Token, home record.Home) record.Home {
	keys := home.Keys(node)
	home.Changes, home.Confirms = map[record.Token]record.Change{}, w.found(keys)
	for _, key := range keys {
		if change := w.stored[key].Change; change != 0 {
			home.Changes[key.Type] = change
		}
	}
	return home
}

// clearOthers is tidying: readers already ignore those records, and the policy may no longer let the
// node write where they are.
func (w *writer) clearOthers(ctx context.Context, keep []record.Key) error {
	kept := map[record.Key]bool{}
	for _, key := range keep {
		kept[key] = true
	}
	for key := range w.stored {
		if kept[key] {
			continue
		}
		if err := w.put(ctx, key, nil); errors.Is(err, link.ErrDenied) {
			delete(w.stored, key)
		} else if err != nil {
			return err
		}
	}
	return nil
}
