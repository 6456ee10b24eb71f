package daemon

import (
	"context"

	"github.com/tautcm/taut/engine/plan"
)

// withWholeView compiles once more if the first compile may have seen half of a node's change. A daemon
// does so anyway, since its view has moved on.
func withWholeView[T any](ctx context.Context, o *oneOff, compile func(context.Context, plan.Request) (T, error)) (T, error) {
	result, err := compile(ctx, o.request)
	if view := o.request.Snapshot; view == nil || !view.Torn() {
		return result, err
	}
	o.request.Snapshot = o.member.Snapshot(ctx)
	return compile(ctx, o.request)
}
