package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/bus/internal/broker/store"
	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// writePrefix takes the place of "taut." as a write crosses from the nodes' account.
	writePrefix = "WRITE."
	// A client waits for each write's answer, so only a hostile one has more than these waiting.
	maxWaitingWrites = 64
	maxWaitingBytes  = 3 * record.MaxMessage
	writeTimeout     = 30 * time.Second
	// leastFree is what even an essential write needs. One that failed would cost every node its connection.
	leastFree = 4 * maxEssential
	// recountAfter keeps a node that is at its limit from having its records read again for each attempt.
	recountAfter = 10 * time.Second
)

// An intake stands between the nodes and the stream, since JetStream can limit a stream but not one writer.
// Every member sees each write, and the stream's leader deals with it: it checks the limit and the disk,
// stamps the record and stores it. One node's writes are taken in order, and do not hold up another's.
type intake struct {
	*instance

	// idle takes a queue that needs a goroutine, if the standing one is free. A new goroutine would first have to
	// grow its stack.
	idle chan func()

	mu    sync.Mutex
	nodes map[record.Token]*nodeIntake
	// term lasts while this member leads, and is nil while it does not.
	term *term
}

// A term is one spell as leader. What is known of a node from another may be out of date.
type term struct {
	ctx context.Context
	end context.CancelFunc
}

// resign gives up the writes under way. Raft never answers one that a change of leader has dropped, and
// the node's next would have to wait for it.
func (in *intake) resign() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.term != nil {
		in.term.end()
		in.term = nil
	}
}

type nodeIntake struct {
	// The intake's mutex guards the queue, whose first write is the one under way.
	queue        []write
	waitingBytes int

	// The rest belongs to the goroutine that works through the queue.
	usage   usage
	counted time.Time
	term    *term
}

type write struct {
	key     record.Key
	request *nats.Msg
	term    *term
}

// receive takes a write from a node.
func (in *intake) receive(request *nats.Msg) {
	key, isRecord := record.ParseKey("taut." + strings.TrimPrefix(request.Subject, writePrefix))
	if !isRecord || !server.IsValidLiteralSubject(request.Subject) {
		return
	}
	if !in.leads() {
		in.resign()
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.term == nil {
		in.term = &term{}
		in.term.ctx, in.term.end = context.WithCancel(in.ctx)
	}
	node := in.nodes[key.Node]
	if node == nil {
		node = &nodeIntake{}
		in.nodes[key.Node] = node
	}
	if len(node.queue) >= maxWaitingWrites || node.waitingBytes+request.Size() > maxWaitingBytes {
		answer(request, 0, refusal(record.CodeUnavailable, "too many writes of %s are waiting", key.Node.Text()))
		return
	}
	node.queue = append(node.queue, write{key, request, in.term})
	node.waitingBytes += request.Size()
	if len(node.queue) > 1 {
		return
	}
	first := node.queue[0]
	work := func() { in.work(node, first) }
	select {
	case in.idle <- work:
	default:
		go work()
	}
}

// standBy lasts as long as the instance.
func (in *intake) standBy() {
	for {
		select {
		case work := <-in.idle:
			work()
		case <-in.ctx.Done():
			return
		}
	}
}

func (in *intake) work(node *nodeIntake, next write) {
	for more := true; more; {
		size := next.request.Size()
		sequence, err := in.write(node, next)
		answer(next.request, sequence, err)

		in.mu.Lock()
		node.queue[0] = write{} // or the payload would stay in memory
		node.queue = node.queue[1:]
		node.waitingBytes -= size
		if more = len(node.queue) > 0; more {
			next = node.queue[0]
		}
		in.mu.Unlock()
	}
}

func (in *intake) write(node *nodeIntake, w write) (sequence uint64, err error) {
	ctx, cancel := context.WithTimeout(w.term.ctx, writeTimeout)
	defer cancel()
	payload := w.request.Data
	if node.usage == nil || node.term != w.term {
		if err := in.count(ctx, node, w); err != nil {
			return 0, err
		}
	}
	// A merge writes past the intake, so what is known is checked before it counts against the writer.
	limit := in.broker.gate.maxSize(w.key.Node)
	replaces, isConditional := expectedSequence(w.request)
	isSurprising := isConditional && replaces != node.usage[w.key].sequence
	isOver := !node.usage.allows(w.key, len(payload), limit)
	if isSurprising || isOver && time.Since(node.counted) > recountAfter {
		if err := in.count(ctx, node, w); err != nil {
			return 0, err
		}
	}
	if err := in.broker.gate.checkHome(w.key, payload, node.usage); err != nil {
		return 0, refusal(record.CodeForbidden, "%v", err)
	}
	last := node.usage[w.key]
	if !isConditional {
		replaces = last.sequence
	}

	if !node.usage.allows(w.key, len(payload), limit) {
		in.broker.counts.overLimit.Add(1)
		return 0, refusal(record.CodeNodeLimit, "the records of %s would pass the limit of %s compressed for one node; "+
			"export less, or raise max_size in the broker's policy", w.key.Node.Text(), inUnits(limit))
	}
	if err := in.findRoom(len(payload), node.usage.isEssential(w.key, len(payload))); err != nil {
		return 0, err
	}
	r := store.Record{Subject: w.key.String(), Payload: payload, Stored: time.Now().UnixNano(), Stamp: in.broker.clock.after(last.stamp)}
	if r.Sequence, err = in.stream.Put(ctx, r, replaces); err != nil {
		node.usage = nil // it may have been stored all the same
		in.noteFailure(err)
		return 0, err
	}
	node.usage.add(r)
	in.tellDirectories(w.key, r, last.sequence == 0)
	return r.Sequence, nil
}

func expectedSequence(request *nats.Msg) (sequence uint64, given bool) {
	sequence, err := strconv.ParseUint(request.Header.Get(jetstream.ExpectedLastSubjSeqHeader), 10, 64)
	return sequence, err == nil
}

// count reads what the stream has under a node's name.
func (in *intake) count(ctx context.Context, node *nodeIntake, w write) error {
	counted := usage{}
	filter := record.Key{Writer: record.Any, Environment: record.Any, Type: record.Any, Node: w.key.Node}
	err := in.stream.Each(ctx, filter.String(), func(r store.Record) error {
		counted.add(r)
		return nil
	})
	if err == nil {
		node.usage, node.counted, node.term = counted, time.Now(), w.term
	}
	return err
}

// findRoom refuses a write that the disks have no room for, unless it is one for which the reserve is kept.
func (in *intake) findRoom(size int, essential bool) error {
	dir := in.broker.dir
	space := dir.Space()
	if essential {
		dir.Release(space)
	}
	switch {
	case essential && dir.Space().Free < leastFree:
		in.broker.counts.diskFull.Add(1)
		return refusal(record.CodeDiskFull, "its disk is full, and its reserve is used up; make room there")
	case essential:
	case space.Room < int64(size) || space.Full() || !in.broker.clusterHasRoom():
		in.broker.counts.diskFull.Add(1)
		return refusal(record.CodeDiskFull, "its disk is full; make room there, or free some with `taut nodes retire`")
	default:
		dir.Reserve(space)
	}
	return nil
}

// noteFailure asks for a restart if the store has failed, since JetStream would then refuse all later writes.
func (in *intake) noteFailure(err error) {
	var answer *jetstream.APIError
	if errors.As(err, &answer) && answer.ErrorCode == jetstream.ErrorCode(server.JSStreamStoreFailedF) {
		in.fail("its store failed: " + answer.Description)
	}
}

func refusal(code jetstream.ErrorCode, format string, arguments ...any) error {
	return &jetstream.APIError{Code: 503, ErrorCode: code, Description: fmt.Sprintf(format, arguments...)}
}

// answer replies as JetStream would have.
func answer(request *nats.Msg, sequence uint64, err error) {
	ack := struct {
		Error    *jetstream.APIError `json:"error,omitempty"`
		Stream   string              `json:"stream"`
		Sequence uint64              `json:"seq"`
	}{Stream: record.Stream, Sequence: sequence}
	if err != nil && !errors.As(err, &ack.Error) {
		ack.Error = &jetstream.APIError{Code: 503, ErrorCode: record.CodeUnavailable, Description: "it cannot store records just now: " + err.Error()}
	}
	respond(request, ack)
}

// respond ignores failure: the request asked for no answer, or its sender will time out.
func respond(request *nats.Msg, body any) {
	if data, err := json.Marshal(body); err == nil {
		_ = request.Respond(data)
	}
}

func inUnits(size int64) string {
	if size < 1<<20 {
		return fmt.Sprintf("%.4g KB", float64(size)/(1<<10))
	}
	return fmt.Sprintf("%.6g MB", float64(size)/(1<<20))
}
