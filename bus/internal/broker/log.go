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
	l.log.Warn(message)
}

// Warnf passes over the server's remark on each client that has waited at the door.
func (l *serverLog) Warnf(format string, args ...any) {
	if !strings.Contains(format, "Readloop processing time") {
		l.log.Warnf(format, args...)
	}
}

func (l *serverLog) Noticef(format string, args ...any) { l.log.Debugf(format, args...) }
func (*serverLog) Debugf(string, ...any)                {}
func (*serverLog) Tracef(string, ...any)                {}
