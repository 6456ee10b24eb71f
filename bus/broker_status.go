package bus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/bus/internal/broker"
	"github.com/tautcm/taut/bus/internal/link"
)

// expiryWarning is how long before a certificate expires that becomes a problem.
const expiryWarning = 14 * 24 * time.Hour

// A BrokerState sums up a BrokerStatus.
type BrokerState string

// The states, from best to worst.
const (
	BrokersReady    BrokerState = "ready"    // every member is ready, and nothing needs attention
	BrokersDegraded BrokerState = "degraded" // nodes are served, but there are problems
	BrokersFailed   BrokerState = "failed"   // no member is ready, or exports cannot be stored
)

// A BrokerMember is how one broker stands.
type BrokerMember = broker.Member

// A BrokerStatus is how the embedded brokers stand.
type BrokerStatus struct {
	State    BrokerState `json:"state"`
	Problems []string    `json:"problems"`
	// Size is how many members there should be. Members, by name, lacks any that has never been heard from.
	Size    int            `json:"size"`
	Members []BrokerMember `json:"members"`
}

// Self tells how this broker stands.
func (b *Broker) Self() BrokerMember { return b.broker.Status().Members[0] }

// Handler serves /health and /metrics.
func (b *Broker) Handler() http.Handler { return b.broker.Handler() }

// AskBrokers asks each of the brokers how it stands, ready or not. It fails only if none answers.
func AskBrokers(ctx context.Context, access Access) (BrokerStatus, error) {
	target, err := access.target()
	if err != nil {
		return BrokerStatus{}, err
	}
	var targets []link.Target
	for _, address := range target.Addresses {
		target.Addresses = []link.Address{address}
		targets = append(targets, target)
	}
	return askEach(ctx, targets)
}

// AskBrokerThrough is AskBrokers for a broker inside another process. dial must lead to that broker's Dial.
func AskBrokerThrough(ctx context.Context, dial func() (net.Conn, error)) (BrokerStatus, error) {
	return askEach(ctx, []link.Target{{Local: tunnel(dial)}})
}

func askEach(ctx context.Context, targets []link.Target) (BrokerStatus, error) {
	answers, failures := make([]broker.Status, len(targets)), make([]error, len(targets))
	var asking sync.WaitGroup
	for i, target := range targets {
		asking.Go(func() { answers[i], failures[i] = askBroker(ctx, target) })
	}
	asking.Wait()
	answers = slices.DeleteFunc(answers, func(answer broker.Status) bool { return len(answer.Members) == 0 })
	if len(answers) == 0 {
		return BrokerStatus{}, errors.Join(failures...)
	}
	return sumUp(answers, failures, time.Now()), nil
}

func askBroker(ctx context.Context, target link.Target) (status broker.Status, err error) {
	conn, err := link.DialForStatus(ctx, target)
	if err != nil {
		return status, err
	}
	defer conn.Close()
	if err = conn.BrokerStatus(ctx, &status); err != nil && target.Local == nil {
		err = fmt.Errorf("the bus at %s: %w", target.Addresses[0], err)
	}
	return status, err
}

// sumUp believes what a member says of itself over what another has heard of it.
func sumUp(answers []broker.Status, failures []error, now time.Time) BrokerStatus {
	members := map[string]BrokerMember{}
	for _, answer := range answers {
		for _, peer := range answer.Members[1:] {
			if !members[peer.Name].Reachable {
				members[peer.Name] = peer
			}
		}
	}
	for _, answer := range answers {
		members[answer.Members[0].Name] = answer.Members[0]
	}

	status := BrokerStatus{State: BrokersReady, Problems: []string{}, Size: answers[0].Size}
	var ready, withRoom int
	for _, name := range sortedKeys(members) {
		member := members[name]
		status.Members = append(status.Members, member)
		for _, problem := range problemsOf(member, now) {
			status.Problems = append(status.Problems, name+": "+problem)
		}
		if member.Ready {
			ready++
		}
		if member.Reachable && !member.Full {
			withRoom++
		}
	}
	if missing := status.Size - len(members); missing > 0 {
		status.Problems = append(status.Problems, fmt.Sprintf("nothing has been heard from %d of the %d members", missing, status.Size))
	}
	for _, failure := range failures {
		if failure != nil {
			status.Problems = append(status.Problems, failure.Error())
		}
	}
	switch {
	case ready == 0 || withRoom <= status.Size/2:
		status.State = BrokersFailed
	case len(status.Problems) > 0:
		status.State = BrokersDegraded
	}
	return status
}

func problemsOf(member BrokerMember, now time.Time) (problems []string) {
	if !member.Ready {
		problems = append(problems, member.Reason)
	}
	if member.Full && !strings.Contains(member.Reason, "its disk is full") {
		problems = append(problems, "its disk is full")
	}
	checkExpiry := func(what string, expires time.Time) {
		switch {
		case expires.IsZero() || expires.Sub(now) > expiryWarning:
		case expires.Before(now):
			problems = append(problems, what+" expired on "+expires.Format(time.DateOnly))
		default:
			problems = append(problems, what+" expires on "+expires.Format(time.DateOnly))
		}
	}
	checkExpiry("its certificate", member.CertificateExpires)
	checkExpiry("its authority's certificate", member.AuthorityExpires)
	checkExpiry("its revocation list", member.RevocationListExpires)
	return problems
}
