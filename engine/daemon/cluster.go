package daemon

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/graph"
)

// ClusterConfig says how the node shares exported resources. With the zero value it does not.
type ClusterConfig struct {
	// Bus is nil for a node that uses none. Its files and log are set here.
	Bus *bus.Options
	// Broker, if set, runs inside this process.
	Broker *bus.BrokerOptions
	// Alone says that the node has no bus on purpose, so its own exports are all that there are.
	Alone bool
}

// BrokerDir is where an embedded broker keeps its records.
func BrokerDir(vardir string) string { return filepath.Join(vardir, "broker") }

var errNoBus = errors.New("this catalog collects from other nodes, and would lose what they export: " +
	"give --bus URL, or --bus none if this node stands alone")

// A cluster is the node's tie to the bus. With no bus, its client is nil and it does nothing.
type cluster struct {
	config Config
	client *bus.Client
	broker *bus.Broker
}

// collected is what a compile had to do with other nodes.
type collected struct {
	collects bool
	// stale, if set, reports whether a query would now give another result.
	stale    func(graph.Cluster) bool
	accepted []*graph.Resource
	// incomplete says why collected resources may be missing from the catalog, if they may.
	incomplete string
	snapshot   *bus.Snapshot
	matches    [][]*graph.Resource
	err        error
	keep       func() error
}

// join starts the client. If it is to keep state, the vardir must be locked.
func (c *cluster) join(oneShot, keepState bool) (err error) {
	if c.config.Cluster.Bus == nil {
		return nil
	}
	options := *c.config.Cluster.Bus
	options.OneShot, options.Log = oneShot, c.config.Log
	if keepState {
		options.ViewFile = filepath.Join(c.config.Vardir, "bus-view")
	}
	if c.config.Cluster.Broker != nil {
		broker := *c.config.Cluster.Broker
		broker.StoreDir, broker.Log = BrokerDir(c.config.Vardir), c.config.Log
		if c.broker, err = bus.Serve(broker); err != nil {
			return err
		}
		options.Local = c.broker
		c.config.Log.Info("the bus is listening on " + c.broker.Address())
	}
	c.client, err = bus.Join(options)
	return err
}

func (c *cluster) leave() {
	if c.client != nil {
		c.client.Close()
	}
	if c.broker != nil {
		c.broker.Close()
	}
}

func (c *cluster) publishes() bool { return c.client != nil && !c.config.Selection.Noop }

// environment is where the node is until a catalog says otherwise.
func (c *cluster) environment() string { return cmp.Or(c.config.Input.Code.Environment, "production") }

func (c *cluster) report(state string, faults []string) {
	c.client.Report(c.environment(), state, faults)
}

// permit refuses to enforce a catalog that would take the lack of a bus for a lack of exports.
func (c *cluster) permit(result *loaded, plan *sched.Plan) error {
	if result.collects && c.client == nil && !c.config.Cluster.Alone && (!c.config.Selection.Noop || engine.Enforces(plan)) {
		return errNoBus
	}
	return nil
}

// adopt is called just before a catalog is put in force.
func (c *cluster) adopt(result *loaded) {
	if c.publishes() {
		catalog := *result.catalog
		catalog.Environment = cmp.Or(catalog.Environment, c.environment())
		c.client.Publish(&catalog)
	}
	if result.snapshot != nil {
		result.snapshot.Adopt()
	}
}

// remember is called just after, since nothing should wait for it.
func (c *cluster) remember(result *loaded) {
	if result.snapshot != nil && result.incomplete == "" {
		if err := result.keep(); err != nil {
			c.config.Log.Warn("could not keep the collected resources on disk", zap.Error(err))
		}
	}
}

// signOff gives the node's last state to the broker, and returns what has gone wrong with the bus.
func (c *cluster) signOff(ctx context.Context, patience time.Duration, state string, faults []string) []error {
	if c.client == nil {
		return nil
	}
	var late error
	if c.publishes() {
		ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the broker did not take this node's exports in time"))
		defer cancel()
		c.report(state, faults)
		late = c.client.Flush(ctx)
	}
	troubles := c.client.Health().Faults
	if late != nil && len(troubles) == 0 {
		return []error{late}
	}
	return troubles
}

// finishApply publishes the outcome of an apply, and counts trouble with the bus as failures.
func (c *cluster) finishApply(ctx context.Context, result *loaded, report *Report, applyErr error) {
	c.remember(result)
	state, faults := "applied", errorTexts(result.faults)
	if report.Failed > 0 || applyErr != nil {
		state = string(sched.StateFailed)
	}
	troubles := errorTexts(c.signOff(ctx, time.Minute, state, faults))
	if result.incomplete != "" {
		troubles = append(troubles, result.incomplete)
	}
	for _, trouble := range troubles {
		c.config.Log.Error(trouble)
		report.Failed++
	}
}

func errorTexts(errs []error) []string {
	var texts []string
	for _, err := range errs {
		texts = append(texts, err.Error())
	}
	return texts
}
