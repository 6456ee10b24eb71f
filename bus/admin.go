package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/tautcm/taut/bus/internal/ledger"
	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/graph"
)

const electionWait = 30 * time.Second

// An Admin shows and manages what is on the bus. Any node's identity can look at what it may read;
// every change needs an admin's.
type Admin struct {
	conn *link.Conn
	name string
}

// Connect makes one attempt to reach a broker.
func Connect(ctx context.Context, access Access) (*Admin, error) {
	target, err := access.target()
	if err != nil {
		return nil, err
	}
	conn, err := link.Dial(ctx, target)
	if err != nil {
		return nil, err
	}
	return &Admin{conn, access.Certname}, nil
}

// Close ends the connection.
func (a *Admin) Close() { a.conn.Close() }

// Init creates the stream on an external NATS, unless it is there. Zero replicas means three in a
// cluster, and otherwise one.
func (a *Admin) Init(ctx context.Context, replicas int) error {
	if replicas == 0 && a.conn.Clustered() {
		replicas = 3
	}
	// Servers that have just been started say nothing until they have chosen a leader.
	for deadline := time.Now().Add(electionWait); ; {
		err := a.conn.CreateStream(ctx, max(replicas, 1))
		if err == nil {
			return a.conn.Notify()
		}
		if !a.conn.Clustered() || !link.IsLeaderless(err) || time.Now().After(deadline) || !sleep(ctx, publishRetry) {
			return a.asAdmin("create the stream", err)
		}
	}
}

func (a *Admin) asAdmin(action string, err error) error {
	if errors.Is(err, link.ErrDenied) {
		return fmt.Errorf("only an admin may %s, and the broker's policy does not make %s one", action, a.name)
	}
	return err
}

// read returns the homes, and the records of one type or of any, in some environments or in all.
// It reads again while a node that it caught halfway through a change may yet finish it.
func (a *Admin) read(ctx context.Context, typeToken record.Token, environments []string) (*ledger.Ledger, map[record.Key]link.Message, error) {
	view := ledger.New()
	messages, err := a.readInto(ctx, view, typeToken, environments)
	first := time.Now()
	view.Await()
	for pause := agreementWait / 16; err == nil && view.Awaiting() && time.Since(first) < agreementWait; pause *= 2 {
		sleep(ctx, pause)
		messages, err = a.readInto(ctx, view, typeToken, environments)
	}
	if err != nil {
		return nil, nil, err
	}
	view.Abandon(first)
	return view, messages, nil
}

func (a *Admin) readInto(ctx context.Context, view *ledger.Ledger, typeToken record.Token, environments []string) (map[record.Key]link.Message, error) {
	messages, err := a.conn.Read(ctx, record.Homes)
	if err != nil {
		return nil, err
	}
	tokens := environmentTokens(environments)
	if tokens == nil {
		tokens = []record.Token{record.Any}
	}
	for _, environment := range tokens {
		scope := ledger.Scope{Type: typeToken, Environment: environment}
		view.Want(scope)
		more, err := a.conn.Read(ctx, scope.Filter())
		if errors.Is(err, link.ErrDenied) {
			err = fmt.Errorf("the broker's policy does not let %s read all of that; list the environments that it may read in --environment, and a type in --type", a.name)
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(messages, more)
	}
	for _, message := range messages {
		view.Receive(message, time.Now())
	}
	view.Commit(time.Now())
	return messages, nil
}

// An Export is one exported resource. Its Origin says where it came from.
type Export struct {
	*graph.Resource
	Imported bool
	// Published is when the broker stored the set that holds it.
	Published time.Time
}

// Exports lists by node the exports of one type, or of all if it is empty, in some environments, or in
// all if there are none. The faults are of records that cannot be read.
func (a *Admin) Exports(ctx context.Context, typeName string, environments []string) (exports []Export, faults []error, err error) {
	typeToken := cmp.Or(record.Type(typeName), record.Any)
	view, _, err := a.read(ctx, typeToken, environments)
	if err != nil {
		return nil, nil, err
	}
	for _, r := range view.Records(typeToken) {
		for _, resource := range r.Resources {
			exports = append(exports, Export{resource, r.Key.Writer == record.ByAdmin, r.Stored})
		}
	}
	return exports, view.Faults(""), nil
}

// selfPublishers gives the folded names of the nodes that publish for themselves. It counts a home that
// cannot be read, since only the node can have written that.
func selfPublishers(messages map[record.Key]link.Message) map[record.Token]bool {
	names := map[record.Token]bool{}
	for key, message := range messages {
		if !isHome(key) {
			continue
		}
		if home, err := record.DecodeHome(message.Payload); err != nil || home.State == record.Active {
			names[key.Node.Folded()] = true
		}
	}
	return names
}

func isHome(key record.Key) bool { return key == record.HomeKey(key.Node) && key.Node.IsName() }

func isRetired(homes map[record.Key]link.Message, node record.Token) bool {
	home, _ := record.DecodeHome(homes[record.HomeKey(node)].Payload)
	return home.State == record.Retired
}

func retryConflicts(attempt func() error) error {
	err := attempt()
	for retries := 0; retries < 5 && errors.Is(err, link.ErrConflict); retries++ {
		err = attempt()
	}
	return err
}
