package broker

import (
	"fmt"
	"sync/atomic"

	"go.uber.org/zap"
)

// serverLog implements server.Logger. A fatal message is kept for Start to return, and does not exit.
type serverLog struct {
	log     *zap.SugaredLogger
	fatal   atomic.Pointer[string]
	running atomic.Bool
}

func (l *serverLog) Fatalf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	l.fatal.CompareAndSwap(nil, &message)
	if l.running.Load() {
		l.log.Error(message)
	}
}

func (l *serverLog) Errorf(format string, args ...any)  { l.log.Warnf(format, args...) }
func (l *serverLog) Warnf(format string, args ...any)   { l.log.Warnf(format, args...) }
func (l *serverLog) Noticef(format string, args ...any) { l.log.Debugf(format, args...) }
func (*serverLog) Debugf(string, ...any)                {}
func (*serverLog) Tracef(string, ...any)                {}
