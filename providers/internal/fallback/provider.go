// Package fallback syncs the resources that have no native provider, through a long-lived process:
// an embedded script on the installed Puppet, or any speaker of the plain line protocol.
//
// In the daemon, the process runs on a mirror of the revision's own Ruby and module files (code.go,
// worker.go). A catalog with other code is prepared by a second process, which takes over only if that
// catalog is committed (crew.go).
package fallback

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// A Provider starts its process when it is first given a declaration.
type Provider interface {
	kit.Provider
	Close() error
}

// New returns the provider that the settings ask for.
func New(settings kit.Settings) Provider {
	if settings.SyncCommand != "" {
		return newPlain(settings)
	}
	return newEmbedded(settings)
}

const (
	defaultTimeout = 15 * time.Minute
	utf8Locale     = "LC_ALL=C.UTF-8"
)

// timeout is how long one request for the declaration may take, or zero for no limit. A resource's own
// timeout and tries come on top of the usual allowance.
func timeout(settings kit.Settings, declaration *graph.Resource) time.Duration {
	own, err := strconv.ParseFloat(declaration.Params.Text("timeout"), 64)
	if err != nil {
		return allowance(settings)
	}
	if own <= 0 {
		return 0
	}
	tries, _ := strconv.Atoi(declaration.Params.Text("tries"))
	return allowance(settings) + time.Duration(own*float64(max(tries, 1))*float64(time.Second))
}

func allowance(settings kit.Settings) time.Duration {
	if settings.SyncTimeout > 0 {
		return settings.SyncTimeout
	}
	return defaultTimeout
}

// startClock cancels a request that outlasts the limit. It is called once the process's turn has come,
// so that waiting for other requests does not count.
func startClock(limit time.Duration, cancel context.CancelCauseFunc) (stop func() bool) {
	if limit == 0 {
		return func() bool { return false }
	}
	return time.AfterFunc(limit, func() {
		cancel(fmt.Errorf("no answer came in %s; --sync-timeout allows more", limit))
	}).Stop
}

// ownedByEngine reports whether the engine honours an attribute, so that Puppet must not see it.
func ownedByEngine(attribute string) bool {
	return attribute != "tag" && attribute != "alias" && attribute != "audit" && graph.IsMetaparameter(attribute)
}

// failure marks an exec's error as that of a command that ran.
func failure(ref graph.Ref, err error) error {
	if err != nil && ref.Type == "Exec" {
		return &resource.CommandError{Err: err}
	}
	return err
}

var drift = regexp.MustCompile(`(?s)^current_value (.*?), should be (.*)$`)

// reported makes a change of what Puppet said about a property.
func reported(property, message string) resource.Change {
	if values := drift.FindStringSubmatch(message); values != nil {
		return resource.Change{Property: property, From: values[1], To: values[2]}
	}
	return resource.Change{Property: property, Message: message}
}

func failAll(declarations []*graph.Resource, err error) []kit.Prepared {
	results := make([]kit.Prepared, len(declarations))
	for i := range results {
		results[i].Err = err
	}
	return results
}
