package watchers

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"
)

// A KernelSubscription follows one thing of which the kernel gives notice through a descriptor. If that
// cannot be opened, or breaks, the subscriber is told to look for itself at each round of the poller.
type KernelSubscription struct {
	what    string
	poller  *Poller
	changed func()

	mutex sync.Mutex
	// notices is set while they arrive, and poll and failure once they do not.
	notices *os.File
	poll    *Poll
	failure error
	closed  bool
}

// start has follow read the notices until they break or are closed.
func (s *KernelSubscription) start(notices *os.File, err error, follow func(notices *os.File) error) {
	if err != nil {
		s.fallBack(err)
		return
	}
	s.notices = notices
	go func() {
		err := follow(notices)
		_ = notices.Close()
		if s.fallBack(err) {
			s.changed()
		}
	}()
}

// fallBack reports false if the subscription has been closed.
func (s *KernelSubscription) fallBack(cause error) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed {
		return false
	}
	s.notices, s.failure = nil, fmt.Errorf("cannot watch %s: %w", s.what, cause)
	everyRound := func(context.Context) (string, error) { return time.Now().String(), nil }
	s.poll = s.poller.add("each round", everyRound, s.changed)
	return true
}

// Sight says how the thing is watched at present.
func (s *KernelSubscription) Sight() Sight {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failure != nil {
		return Sight{What: s.what, Manner: ByPolling, Blind: s.failure}
	}
	return Sight{What: s.what}
}

// Close ends the subscription. A call that is under way may arrive after it.
func (s *KernelSubscription) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.closed = true
	if s.notices != nil {
		_ = s.notices.Close()
	}
	if s.poll != nil {
		s.poll.Close()
	}
}
