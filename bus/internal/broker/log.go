package broker

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"
)

// writeError is anchored, since a message about a client holds the name that the client has chosen.
var writeError = regexp.MustCompile(`^(JetStream stream|JetStream cluster meta group|RAFT|Filestore)\b.*[cC]ritical write error: (.*)`)

// routine matches the server's warnings that call for no action.
var routine = regexp.MustCompile(strings.Join([]string{
	// Any start or stop brings these.
	`^Waiting for routing`, `^JetStream has not established contact`, `^Metalayer blocking snapshot`, `Stream state outdated`,
	`TLS handshake error.*use of closed network connection`, `connect to route .*` + regexp.QuoteMeta(nowhere),
	// The gate and the door say it better.
	`Readloop processing time`, `authentication error`,
	// The gate verifies peers itself.
	`^TLS certificate chain and hostname of solicited routes will not be verified`,
}, "|"))

// serverLog implements server.Logger. A fatal message is kept for Start to return, and does not exit.
type serverLog struct {
	log     *zap.SugaredLogger
	fatal   atomic.Pointer[string]
	running atomic.Bool
	// fail is called when the server is of no more use.
	fail func(cause string)
}

func (l *serverLog) Fatalf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	l.fatal.CompareAndSwap(nil, &message)
	if l.running.Load() {
		l.fail(message)
	}
}

// Errorf also watches for a failed write to the stream or to a raft log. The server goes on running after
// one, and has no other way of telling that it will never write there again.
func (l *serverLog) Errorf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if match := writeError.FindStringSubmatch(message); match != nil {
		l.fail("its store failed: " + match[2])
		return
	}
	l.warn(message)
}

func (l *serverLog) Warnf(format string, args ...any) { l.warn(fmt.Sprintf(format, args...)) }

func (l *serverLog) warn(message string) {
	if routine.MatchString(message) {
		l.log.Debug(message)
	} else {
		l.log.Warn(message)
	}
}

func (l *serverLog) Noticef(format string, args ...any) { l.log.Debugf(format, args...) }
func (*serverLog) Debugf(string, ...any)                {}
func (*serverLog) Tracef(string, ...any)                {}
