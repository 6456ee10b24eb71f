package bus

import (
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/statefile"
	"github.com/tautcm/taut/internal/uptime"
)

const (
	clockFileVersion = 1
	// clockTolerance is how far a new reading may be from what the last one predicts, and still be no news.
	clockTolerance = time.Second
	// clockSaveInterval bounds what a reboot during an outage adds to a pause.
	clockSaveInterval = 10 * time.Minute
)

// A clockReading ties the broker's clock to this machine's uptime. It is the format of the clock's file.
type clockReading struct {
	Version int           `json:"version"`
	Broker  time.Time     `json:"broker"`
	At      uptime.Moment `json:"at"`
}

func (r clockReading) now() time.Time { return r.Broker.Add(uptime.Now().Since(r.At)) }

// A brokerClock tells the broker's time from the last reading of it, also while the broker is lost and after
// a restart. Pauses end by it. It is never ahead of the broker, so none ends early.
type brokerClock struct {
	// path is empty for a client that keeps nothing on disk.
	path string
	log  *zap.Logger

	mu            sync.Mutex
	latest, saved clockReading
}

// open reads the clock that the last process kept beside its view, in which it left the given pauses.
func (c *brokerClock) open(viewFile string, held []record.Pause, log *zap.Logger) {
	c.path, c.log = viewFile+".clock", log
	_, err := statefile.Read(c.path, clockFileVersion, &c.saved)
	c.latest = c.saved
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return
	}
	log.Warn("until the broker is reached, its pauses are timed as if they had just begun", zap.Error(err))
	c.saved, c.latest = clockReading{}, clockReading{At: uptime.Now()}
	for _, pause := range held {
		if pause.Since.After(c.latest.Broker) {
			c.latest.Broker = pause.Since
		}
	}
}

// now falls back on this machine's clock only for pauses from a view that was stored with no reading.
func (c *brokerClock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest.Broker.IsZero() {
		return time.Now()
	}
	return c.latest.now()
}

// set takes a reading that has just come, for the sake of some pauses. It reports whether that moves their ends.
// Only one goroutine calls it at a time.
func (c *brokerClock) set(broker time.Time, pauses []record.Pause) (hasMoved bool) {
	hasMoved = c.now().Sub(broker).Abs() > clockTolerance
	reading := clockReading{Version: clockFileVersion, Broker: broker, At: uptime.Now()}
	c.mu.Lock()
	c.latest = reading
	c.mu.Unlock()

	isWrong := c.saved.now().Sub(broker).Abs() > clockTolerance
	isOld := broker.Sub(c.saved.Broker) > clockSaveInterval &&
		slices.ContainsFunc(pauses, func(pause record.Pause) bool { return pause.Until.After(c.saved.Broker) })
	if c.path == "" || !isWrong && !isOld {
		return hasMoved
	}
	if err := statefile.Write(c.path, reading, nil); err != nil {
		c.log.Warn("could not store the broker's time", zap.Error(err))
	} else {
		c.saved = reading
	}
	return hasMoved
}
