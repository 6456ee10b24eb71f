package bus

import (
	"bytes"
	"context"
	"errors"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
)

// A writer puts records on the bus only where they differ from what is there.
type writer struct {
	conn   *link.Conn
	stored map[record.Key]link.Message
}

// put clears a record if the payload is empty.
func (w *writer) put(ctx context.Context, key record.Key, payload []byte) error {
	if bytes.Equal(w.stored[key].Payload, payload) {
		return nil
	}
	sequence, err := w.conn.Put(ctx, key, payload, w.stored[key].Sequence)
	if err == nil {
		w.stored[key] = link.Message{Key: key, Payload: payload, Sequence: sequence}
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
