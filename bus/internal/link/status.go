package link

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

// StatusClient names a connection that only asks for the status. The embedded broker lets it in whether it
// is ready or not.
const StatusClient = "taut bus status"

const statusTimeout = 4 * time.Second

// StatusSubject is where the server with the given id answers.
func StatusSubject(server string) string { return "STATUS." + server }

// DialForStatus makes a connection that is good for BrokerStatus alone.
func DialForStatus(ctx context.Context, target Target) (*Conn, error) {
	target.Client = StatusClient
	return Dial(ctx, target)
}

// BrokerStatus reads into result how the embedded broker stands.
func (c *Conn) BrokerStatus(ctx context.Context, result any) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	reply, err := c.nats.RequestWithContext(ctx, StatusSubject(c.nats.ConnectedServerId()), nil)
	switch {
	case errors.Is(err, nats.ErrNoResponders) || errors.Is(c.nats.LastError(), nats.ErrPermissionViolation):
		return errors.New("it is an external NATS or an older taut, which gives no status")
	case err != nil:
		return ErrSilent
	}
	return json.Unmarshal(reply.Data, result)
}
