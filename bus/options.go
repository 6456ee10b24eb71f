// Package bus shares exported resources and node records between nodes, over NATS JetStream.
//
// A node uses a Client, an operator an Admin, and Serve runs the embedded broker. The broker is only a
// cache: nodes write their records again whenever it lacks them, and readers drop nothing merely
// because it is missing. docs/cluster.md describes the records.
package bus

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/link"
	"github.com/tautcm/taut/bus/internal/pki"
	"github.com/tautcm/taut/bus/internal/record"
)

// Access says how to reach the brokers, and as whom.
type Access struct {
	// URLs are the brokers of one cluster.
	URLs []string
	// Local is a broker in this process. It is used if there are no URLs.
	Local    *Broker
	Certname string
	// SSLDir is laid out as Puppet's. With one, every connection uses TLS.
	SSLDir string
	// Insecure allows plain text, which is otherwise for this user's own broker, and a server with no accounts.
	Insecure bool
}

// NeedsTLS reports whether plain text is ruled out for any of the URLs or listening addresses.
func NeedsTLS(urls []string, insecure bool) bool {
	return slices.ContainsFunc(urls, func(url string) bool {
		address, err := link.ParseAddress(url)
		return err == nil && address.NeedsTLS(insecure) || !insecure && strings.HasPrefix(url, ":")
	})
}

// hasPolicy reports whether the broker tells nodes apart, which it does by their certificates.
func (a Access) hasPolicy() bool {
	if len(a.URLs) == 0 && a.Local != nil {
		return a.Local.broker.HasPolicy()
	}
	return a.SSLDir != ""
}

func (a Access) target() (link.Target, error) {
	target := link.Target{Client: a.Certname, Insecure: a.Insecure}
	switch {
	case a.Certname == "":
		return target, errors.New("the bus needs this node's name: give --certname")
	case len(a.URLs) == 0 && a.Local == nil:
		return target, errors.New("no broker is named: give --bus URL")
	case len(a.URLs) == 0:
		target.Local = a.Local.broker
		return target, nil
	}
	for _, url := range a.URLs {
		address, err := link.ParseAddress(url)
		if err != nil {
			return target, err
		}
		if address.NeedsTLS(a.Insecure) && a.SSLDir == "" {
			return target, fmt.Errorf("the bus at %s needs TLS, since plain text is for loopback only: give --ssldir", address)
		}
		target.Addresses = append(target.Addresses, address)
	}
	if a.SSLDir != "" {
		if err := pki.CheckCase(a.Certname); err != nil {
			return target, err
		}
		target.TLS = pki.Identity{Dir: a.SSLDir, Name: a.Certname}.ClientConfig
	}
	return target, nil
}

// Options set up a Client.
type Options struct {
	Access
	// CollectFrom confines the view to these environments; "unknown" stands for imported records
	// that have none. Empty means all, but a list of blank names is refused.
	CollectFrom []string
	// ExpireAfter, if not zero, hides the exports of a node that the broker has not heard for so long.
	ExpireAfter time.Duration
	// Heartbeat, if not zero, shortens the time between the heartbeats of a node that has nothing new to say.
	Heartbeat time.Duration
	// ViewFile keeps the view over a restart. Empty means that nothing is read or written.
	ViewFile string
	// OneShot is for a run that compiles once: a snapshot waits for a complete view even when the
	// broker is new, where a daemon would go on and compile again.
	OneShot bool
	Log     *zap.Logger
}

// ErrNoEnvironments refuses a list with no name in it, so that an unset variable cannot come to mean all.
var ErrNoEnvironments = errors.New("--collect-from names no environment; list some, or give '*' or leave it out to see all")

// environmentTokens reads a list of environments as users give it. Nil stands for all.
func environmentTokens(names []string) (tokens []record.Token) {
	for _, name := range names {
		switch name = strings.TrimSpace(name); name {
		case "*":
			return nil
		case "":
			continue
		case record.UnknownName:
			tokens = append(tokens, record.Unknown)
		}
		tokens = append(tokens, record.Environment(name))
	}
	return tokens
}

// Waits that the tests of this package shorten.
var (
	// rejoinTime is how long nodes may need to publish again to a broker that has come back. To a
	// reader with no saved view, a wiped broker looks just like a new and empty one.
	rejoinTime = 4 * time.Second
	// heartbeatInterval is how often a node that has nothing new to say says that it is there.
	heartbeatInterval = time.Minute
	// outageGrace is how long a lost broker is only waited for, before it is a fault.
	outageGrace = 3 * time.Second
)
