package watchers

import (
	"sync"
	"time"

	"github.com/tautcm/taut/internal/localzone"
)

// A ZoneSubscription follows the machine's time zone.
type ZoneSubscription struct {
	file    *Subscription
	changed func()

	mutex sync.Mutex
	// next rings when the zone may change with no event. It is nil once the subscription is closed.
	next *time.Timer
}

// SubscribeZone calls changed when localzone.Current may have changed, and when summer time begins or ends.
// Any goroutine may call changed, which must not block.
func SubscribeZone(files *Files, changed func()) *ZoneSubscription {
	s := &ZoneSubscription{changed: changed}
	s.mutex.Lock()
	s.next = time.AfterFunc(untilTransition(), s.ring)
	s.mutex.Unlock()
	s.file = files.Subscribe(localzone.File, Itself, func(string) {
		// A file that has gone means another zone only after its grace.
		s.ringAfter(localzone.Grace + time.Second)
		changed()
	})
	return s
}

func (s *ZoneSubscription) ring() {
	s.ringAfter(untilTransition())
	s.changed()
}

func (s *ZoneSubscription) ringAfter(wait time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.next != nil {
		s.next.Reset(wait)
	}
}

// untilTransition is a day at most, since a timer knows nothing of a clock that is set or a machine that sleeps.
func untilTransition() time.Duration {
	const day = 24 * time.Hour
	_, end := localzone.Now().ZoneBounds()
	if end.IsZero() {
		return day
	}
	return min(max(time.Until(end), 0)+time.Second, day)
}

// Close ends the subscription.
func (s *ZoneSubscription) Close() {
	s.file.Close()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.next.Stop()
	s.next = nil
}
