package daemon

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/graph"
)

// Draw draws the graph that Apply would follow. It changes nothing, and publishes nothing.
func Draw(ctx context.Context, config Config, byClass bool) (graph.Drawing, error) {
	return inspect(ctx, config, func(p *planner, result *loaded) (graph.Drawing, error) {
		plan, err := p.planSparingGood(ctx, result, neverEdited)
		if err != nil {
			return graph.Drawing{}, err
		}
		return graph.Draw(plan.DAG, graph.DrawOptions{ByClass: byClass}), nil
	})
}

// Draw draws the daemon's graph, with the state of each node.
func (c *Client) Draw(ctx context.Context, byClass bool) (graph.Drawing, error) {
	return ask[graph.Drawing](ctx, c, http.MethodGet, "/v1/graph", url.Values{"by_class": {strconv.FormatBool(byClass)}})
}

func (d *daemon) handleGraph(r *http.Request) (graph.Drawing, error) {
	return drawSnapshot(d.engine.Snapshot(), r.FormValue("by_class") == "true")
}

func drawSnapshot(snapshot engine.Snapshot, byClass bool) (graph.Drawing, error) {
	if snapshot.DAG.Index == nil {
		return graph.Drawing{}, errNoCatalog
	}
	options := graph.DrawOptions{ByClass: byClass, States: map[*graph.Resource]string{}}
	for _, status := range snapshot.Resources {
		options.States[status.Declaration] = string(status.State)
	}
	for _, state := range urgency {
		options.Urgency = append(options.Urgency, string(state))
	}
	return graph.Draw(snapshot.DAG, options), nil
}
