package broker

import (
	"context"
	"sync"

	"github.com/tautcm/taut/bus/internal/record"
)

// These are for one connection. A collector that connects lists each of the scopes that it follows at once.
const (
	maxRunningReads     = 8
	maxWaitingReads     = maxSubscriptions
	maxWaitingReadBytes = record.MaxMessage
)

// A readLimit keeps one connection's listings and gets from crowding out another's.
type readLimit struct {
	mu           sync.Mutex
	byConnection map[uint64]*waitingReads
}

type waitingReads struct {
	// The limit's mutex guards these, which include the reads that are running.
	count, bytes int
	// running has an element for each.
	running chan struct{}
}

// start calls read in a goroutine when its turn comes, unless the connection has too many waiting.
func (l *readLimit) start(ctx context.Context, connection uint64, size int, read func()) {
	waiting := l.add(connection, size)
	if waiting == nil {
		return
	}
	go func() {
		defer l.remove(connection, size)
		select {
		case waiting.running <- struct{}{}:
			read()
			<-waiting.running
		case <-ctx.Done():
		}
	}()
}

func (l *readLimit) add(connection uint64, size int) *waitingReads {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byConnection == nil {
		l.byConnection = map[uint64]*waitingReads{}
	}
	waiting := l.byConnection[connection]
	if waiting == nil {
		waiting = &waitingReads{running: make(chan struct{}, maxRunningReads)}
		l.byConnection[connection] = waiting
	} else if waiting.count >= maxWaitingReads || waiting.bytes+size > maxWaitingReadBytes {
		return nil
	}
	waiting.count++
	waiting.bytes += size
	return waiting
}

func (l *readLimit) remove(connection uint64, size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting := l.byConnection[connection]
	waiting.count--
	waiting.bytes -= size
	if waiting.count == 0 {
		delete(l.byConnection, connection)
	}
}
