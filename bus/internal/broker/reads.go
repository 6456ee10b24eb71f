package broker

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/record"
)

// Permissions hold a consumer to what its node may read, but they cannot look into a listing or a record. So
// those requests go to the member to which the node is connected, which passes on what the node may know.

const (
	// These take the place of JetStream's own prefixes as a request crosses from the nodes' account.
	listPrefix  = "LIST."
	fetchPrefix = "FETCH."

	readTimeout = 30 * time.Second
	// homesRefusalDelay paces a client that cannot do without the homes, and connects again at once. Its
	// exports get through meanwhile.
	homesRefusalDelay = 2 * time.Second
)

// readHandlers gives the subscriptions, by subject, through which nodes learn of each other.
func (in *instance) readHandlers() map[string]nats.MsgHandler {
	limit := &readLimit{}
	return map[string]nats.MsgHandler{
		listPrefix + record.Stream:             in.screen(limit, in.answerListing),
		fetchPrefix + record.Stream + ".>":     in.screen(limit, in.answerGet),
		record.HomesSubject:                    in.screen(limit, in.answerHomes),
		record.NudgeRequestSubject(record.Any): in.passOnNudge,
		newsSubject:                            in.directory.receiveNews,
	}
}

// screen answers the requests of this member's own clients. One that it cannot place, or has no room for, is
// left to time out.
func (in *instance) screen(limit *readLimit, serve func(context.Context, *nats.Msg, sight)) nats.MsgHandler {
	return func(request *nats.Msg) {
		who, err := askerOf(request)
		if err != nil || who.member != in.server.Name() {
			return
		}
		limit.start(in.ctx, who.connection, len(request.Data), func() {
			s, err := in.broker.gate.sightOf(who)
			if err != nil || in.server.GetClient(who.connection) == nil {
				return
			}
			ctx, cancel := context.WithTimeout(in.ctx, readTimeout)
			defer cancel()
			serve(ctx, request, s)
		})
	}
}

// listenAsEveryName makes every name seem to be in use. A node can give another's nudge or probe subject for a
// consumer's replies, and see whether anybody takes them. The connection must be in the status account, which
// gets a copy of those; in the stream's, from which nudges come, they would make a cycle.
func listenAsEveryName(conn *nats.Conn) error {
	_, err := conn.Subscribe("DECOY.>", func(*nats.Msg) {})
	return err
}

// passOnNudge stands between a confined node and the one that it nudges. NATS would tell the sender whether
// anybody listens.
func (in *instance) passOnNudge(request *nats.Msg) {
	if who, err := askerOf(request); err == nil && who.member == in.server.Name() {
		node := strings.TrimPrefix(request.Subject, record.NudgeRequestSubject(""))
		_ = in.conn.Publish(record.NudgeSubject(record.Token(node)), nil) // a nudge may be lost
	}
}

// forward makes a node's request of JetStream. If it gives no reply, the node has been treated as JetStream would.
func (in *instance) forward(ctx context.Context, request *nats.Msg, subject string, body []byte) *nats.Msg {
	reply, err := in.conn.RequestWithContext(ctx, subject, body)
	if errors.Is(err, nats.ErrNoResponders) {
		respondWithStatus(request, "503")
	}
	return reply
}

func respondWithStatus(request *nats.Msg, status string) {
	_ = request.RespondMsg(&nats.Msg{Header: nats.Header{"Status": {status}}}) // the node times out
}

// answerListing serves STREAM.INFO, which can list the subjects that match a filter.
func (in *instance) answerListing(ctx context.Context, request *nats.Msg, s sight) {
	var asked server.JSApiStreamInfoRequest
	if len(request.Data) > 0 && json.Unmarshal(request.Data, &asked) != nil {
		answer(request, 0, refusal(jetstream.JSErrCodeBadRequest, "the request is not JSON"))
		return
	}
	filter, _ := record.ParseKey(asked.SubjectsFilter)
	isAllowed := asked.SubjectsFilter == "" || !s.isConfined() || s.mayRead(filter)
	if !isAllowed && filter != record.Pauses {
		refuseListing(request, filter)
		return
	}
	// The request is made anew, so that JetStream cannot read it in another way than the broker has.
	body, _ := json.Marshal(server.JSApiStreamInfoRequest{ApiPagedRequest: asked.ApiPagedRequest, SubjectsFilter: asked.SubjectsFilter})
	reply := in.forward(ctx, request, jetstream.DefaultAPIPrefix+"STREAM.INFO."+record.Stream, body)
	if reply == nil {
		return
	}
	if isAllowed && len(reply.Data) <= record.MaxMessage {
		_ = request.Respond(reply.Data) // the node times out
		return
	}
	var info server.JSApiStreamInfoResponse
	if json.Unmarshal(reply.Data, &info) != nil {
		return
	}
	switch {
	case info.StreamInfo == nil: // an error
	case isAllowed:
		shortenPage(info.State.Subjects)
	default:
		maps.DeleteFunc(info.State.Subjects, func(subject string, _ uint64) bool {
			key, _ := record.ParseKey(subject)
			return asked.Offset != 0 || !s.maySeePause(key)
		})
		info.Total = len(info.State.Subjects)
	}
	respond(request, info)
}

func refuseListing(request *nats.Msg, filter record.Key) {
	reason := "its policy does not let this node list those records"
	if record.Homes.Covers(filter) {
		reason = "its policy hides other environments from this node, which has to be upgraded to collect under it"
		time.Sleep(homesRefusalDelay)
	}
	answer(request, 0, refusal(record.CodeForbidden, "%s", reason))
}

// shortenPage keeps as many of the first subjects as fit in a message. JetStream's own pages can be larger,
// and the client asks for the rest in either case.
func shortenPage(subjects map[string]uint64) {
	size := 0
	for _, subject := range slices.Sorted(maps.Keys(subjects)) {
		if size += len(subject); size > record.MaxMessage/2 {
			delete(subjects, subject)
		}
	}
}

// answerGet serves DIRECT.GET, which permissions allow for pauses and reloads.
func (in *instance) answerGet(ctx context.Context, request *nats.Msg, s sight) {
	rest := strings.TrimPrefix(request.Subject, fetchPrefix)
	key, _ := filterAfter(record.Stream+".", rest)
	isPause := record.Pauses.Covers(key) && server.IsValidLiteralSubject(rest)
	if s.isConfined() && key != record.ReloadsKey && (!isPause || !s.maySeePause(key)) {
		respondWithStatus(request, "404")
		return
	}
	reply := in.forward(ctx, request, jetstream.DefaultAPIPrefix+"DIRECT.GET."+rest, nil)
	if reply == nil {
		return
	}
	if s.isConfined() && key == record.ReloadsKey && len(reply.Data) > 0 {
		reply.Data = abridgeReloads(reply.Data, s)
	}
	_ = request.RespondMsg(&nats.Msg{Header: reply.Header, Data: reply.Data}) // the node times out
}

func abridgeReloads(payload []byte, s sight) []byte {
	reloads, err := record.Decode[record.Reloads](payload)
	if err != nil {
		return unreadable
	}
	reloads.Requests = slices.DeleteFunc(reloads.Requests, func(request record.Reload) bool { return !s.maySeeReload(request) })
	if payload, err = record.Encode(reloads); err != nil {
		return unreadable
	}
	return payload
}
