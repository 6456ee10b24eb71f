package broker

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// consumePrefix takes the place of JetStream's own as a request for a consumer crosses from the nodes' account.
	consumePrefix = "CONSUME."
	createPrefix  = jetstream.DefaultAPIPrefix + "CONSUMER.CREATE."

	maxConsumerRequest = 4 << 10
	maxConsumerIdle    = time.Hour
	maxCreating        = 50_000
	createTimeout      = time.Minute
)

// screenConsumer passes a request for a consumer on to JetStream, if it is of the kind that taut uses.
// Permissions cannot look into a request, so a node could otherwise fill the disk with lasting consumers,
// or have one push records to the broker's own subjects.
func (in *instance) screenConsumer(request *nats.Msg) {
	if !in.leads() {
		return
	}
	if !isPassingConsumer(request.Data) {
		answer(request, 0, refusal(jetstream.JSErrCodeBadRequest, "a consumer must be an ephemeral pull consumer with one replica, in memory"))
		return
	}
	answered, err := in.countConsumer(request)
	if err != nil {
		answer(request, 0, err)
		return
	}
	subject := createPrefix + strings.TrimPrefix(request.Subject, consumePrefix)
	started := in.creating.TryGo(func() error {
		defer answered()
		ctx, cancel := context.WithTimeout(in.ctx, createTimeout)
		defer cancel()
		if reply, err := in.conn.RequestWithContext(ctx, subject, request.Data); err != nil {
			answer(request, 0, refusal(record.CodeUnavailable, "it cannot make a consumer just now: %v", err))
		} else {
			_ = request.Respond(reply.Data) // the node times out
		}
		return nil
	})
	if !started {
		answered()
		answer(request, 0, refusal(record.CodeUnavailable, "too many requests for consumers are waiting"))
	}
}

// countConsumer holds a request against the limit of the node that sent it.
func (in *instance) countConsumer(request *nats.Msg) (answered func(), err error) {
	who, err := askerOf(request)
	if err != nil {
		return nil, refusal(jetstream.JSErrCodeBadRequest, "%v", err)
	}
	if who.isOwner || !in.broker.gate.isLimited(who.name) {
		return func() {}, nil
	}
	// JetStream takes the name from the subject, whatever the body says.
	name, _, _ := strings.Cut(strings.TrimPrefix(request.Subject, consumePrefix+record.Stream+"."), ".")
	return in.consumers.take(in.ctx, who.name, name)
}

func isPassingConsumer(body []byte) bool {
	var request server.CreateConsumerRequest
	if len(body) > maxConsumerRequest || json.Unmarshal(body, &request) != nil {
		return false
	}
	config := request.Config
	isEphemeral := config.Durable == "" && config.InactiveThreshold <= maxConsumerIdle && config.PauseUntil == nil
	isPlain := config.DeliverSubject == "" && !config.Direct && !config.Sourcing
	isSmall := config.MemoryStorage && config.Replicas <= 1 && config.MaxWaiting <= server.JSWaitQueueDefaultMax
	return isEphemeral && isPlain && isSmall
}
