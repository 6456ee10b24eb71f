package eval

import (
	"context"

	"github.com/tautcm/taut/lang/internal/call"
)

// EvaluatedScope is TopScope after the manifest has run, so it has the variables that code assigns.
func EvaluatedScope(ctx context.Context, config *Config) (call.Context, error) {
	p := newJob(ctx, config).newPass()
	p.logsAtOnce = true
	_, err := p.run()
	return &site{scope: p.top}, err
}
