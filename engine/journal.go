package engine

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/engine/internal/sched"
	"github.com/tautcm/taut/internal/wakeup"
)

// journalRetry spaces out attempts to write while the disk is full or read-only.
const journalRetry = 5 * time.Second

// A Journal keeps on disk what must outlive the process: the refreshes that are owed, the commands
// that are running or have run this boot, and when scheduled resources were last applied.
type Journal struct {
	path     string
	readOnly bool
	changed  chan struct{}
	closing  chan struct{}
	closed   chan struct{}

	writing sync.Mutex // held across a write, and taken before mu

	mu      sync.Mutex
	records map[string]sched.Record
	damage  string
	// Each update raises latest. written is the latest on disk, and urgent the last to owe a new refresh
	// or begin a command.
	latest, written, urgent int
	fault                   error
}

// OpenJournal reads the journal in a vardir, which the caller must have locked unless it is read-only.
// A damaged journal gives what can be read of it; see Damage.
func OpenJournal(vardir string, readOnly bool) (*Journal, error) {
	path := filepath.Join(vardir, "journal.jsonl")
	content, isNewDamage, err := readJournal(path, readOnly)
	if err != nil {
		return nil, err
	}
	j := &Journal{
		path: path, readOnly: readOnly, records: content.records, damage: content.damage,
		changed: make(chan struct{}, 1), closing: make(chan struct{}), closed: make(chan struct{}),
	}
	if isNewDamage {
		j.latest++
		wakeup.Send(j.changed)
	}
	go j.keepWritten()
	return j, nil
}

// Close writes what is still unwritten. Call it after the engine has stopped.
func (j *Journal) Close() error {
	close(j.closing)
	<-j.closed
	return j.write(&j.latest)
}

// Fault returns the error of the last write, if it failed.
func (j *Journal) Fault() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.fault
}

// Damage says that records may have been lost. Nothing can tell which, so it lasts through restarts until
// AcceptDamage is called.
func (j *Journal) Damage() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.damage == "" {
		return nil
	}
	return errors.New(j.damage + "; see that each service runs on its current configuration, then run `taut retry`")
}

// AcceptDamage ends that fault, and reports whether there was one.
func (j *Journal) AcceptDamage() (wasDamaged bool, err error) {
	j.mu.Lock()
	wasDamaged = j.damage != ""
	if wasDamaged {
		j.damage = ""
		j.latest++
	}
	j.mu.Unlock()
	if !wasDamaged {
		return false, nil
	}
	wakeup.Send(j.changed) // which keeps trying if this write fails
	return true, j.write(&j.latest)
}

func (j *Journal) snapshot() map[string]sched.Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.records)
}

func (j *Journal) update(records map[string]sched.Record) {
	if len(records) == 0 {
		return
	}
	j.mu.Lock()
	j.latest++
	for identity, record := range records {
		if before := j.records[identity]; record.Owed && !before.Owed || record.Cut.Count > before.Cut.Count {
			j.urgent = j.latest
		}
		if j.records[identity] = record; record == (sched.Record{}) {
			delete(j.records, identity)
		}
	}
	j.mu.Unlock()
	wakeup.Send(j.changed)
}

// secure returns once every refresh that is owed so far is on disk, and every command that has begun.
func (j *Journal) secure() error { return j.write(&j.urgent) }

func (j *Journal) keepWritten() {
	defer close(j.closed)
	var retry <-chan time.Time
	for {
		select {
		case <-j.changed:
		case <-retry:
		case <-j.closing:
			return
		}
		if retry = nil; j.write(&j.latest) != nil {
			retry = time.After(journalRetry)
		}
	}
}

// write brings the disk up to the given update at least. Callers that wait together share one write.
func (j *Journal) write(upTo *int) error {
	j.mu.Lock()
	needed, isWritten := *upTo, *upTo <= j.written
	j.mu.Unlock()
	if isWritten || j.readOnly {
		return nil
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	if needed <= j.written {
		j.mu.Unlock()
		return nil
	}
	content, latest := journalContent{maps.Clone(j.records), j.damage}, j.latest
	j.mu.Unlock()

	err := writeJournal(j.path, content)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.fault = err; err == nil {
		j.written = latest
	}
	return err
}

// bootID tells one boot from the next. The start time of process 1 covers containers, which share the
// kernel's boot with their host.
func bootID() string {
	kernel, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	stat, _ := os.ReadFile("/proc/1/stat")
	id := strings.TrimSpace(string(kernel))
	const startTimeField = 19 // counted from the one after the command's name
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > startTimeField {
		id += "/" + fields[startTimeField]
	}
	return id
}
