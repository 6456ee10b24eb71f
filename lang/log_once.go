package lang

import (
	"context"

	"github.com/tautcm/taut/lang/internal/call"
)

type logHistoryKey struct{}

// A logHistory notes which of several compiles first gave each message.
type logHistory struct {
	compiles int
	firstIn  map[string]int
}

// WithoutRepeats returns a context for compiling the same code several times, one after another. A compile
// under it leaves out of the log what an earlier one has said.
func WithoutRepeats(ctx context.Context) context.Context {
	return context.WithValue(ctx, logHistoryKey{}, &logHistory{firstIn: map[string]int{}})
}

// logFor returns the log of one compile.
func logFor(ctx context.Context, log func(call.Level, string)) func(call.Level, string) {
	history, ok := ctx.Value(logHistoryKey{}).(*logHistory)
	if !ok {
		return log
	}
	history.compiles++
	return func(level call.Level, message string) {
		if first, said := history.firstIn[message]; !said || first == history.compiles {
			history.firstIn[message] = history.compiles
			log(level, message)
		}
	}
}
