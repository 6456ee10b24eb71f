package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/engine/daemon/internal/admit"
	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/statefile"
	"github.com/tautcm/taut/internal/uptime"
)

const (
	pauseFileVersion = 2
	// saveRetry is how soon a save that failed is tried again.
	saveRetry = 5 * time.Second
	// saveInterval is how often the time that pauses have left is stored, and so the most that a power cut
	// adds to one, besides the time for which the machine is down.
	saveInterval = 10 * time.Minute
)

// storedPauses is the format of the file.
type storedPauses struct {
	Version int           `json:"version"`
	At      uptime.Moment `json:"at"`
	Pauses  []storedPause `json:"pauses"`
}

type storedPause struct {
	admit.Pause
	// Left is how long a pause that has an Until still had to last.
	Left time.Duration `json:"left,omitempty"`
}

// A pauseFile keeps the pauses that were asked for on this node.
type pauseFile struct {
	vardir string
	// ids are those of the pauses that a restart would bring back.
	ids []string
	// dueAt is when the file is to be written next, or zero if it is up to date.
	dueAt time.Time
	// isRetry is set if the last write failed, and nothing has changed since.
	isRetry bool
}

func (f *pauseFile) path() string { return filepath.Join(f.vardir, "pauses.json") }

func (f *pauseFile) has(id string) bool { return slices.Contains(f.ids, id) }

func (f *pauseFile) noteChanged() { f.dueAt, f.isRetry = time.Now(), false }

// noteTimePassed has the file written if any pause is counting down.
func (f *pauseFile) noteTimePassed(pauses []admit.Pause) {
	if slices.ContainsFunc(pauses, isTimed) || f.isRetry {
		f.noteChanged()
	}
}

func isTimed(pause admit.Pause) bool { return !pause.Ends.IsZero() }

// save writes the file if that is due. It reports a failure once, and not at each retry.
func (f *pauseFile) save(pauses []admit.Pause) error {
	now := time.Now()
	if f.dueAt.IsZero() || f.dueAt.After(now) {
		return nil
	}
	stored := storedPauses{Version: pauseFileVersion, At: uptime.Now(), Pauses: make([]storedPause, len(pauses))}
	ids := make([]string, len(pauses))
	for i, pause := range pauses {
		stored.Pauses[i].Pause, ids[i] = pause, pause.ID
		if isTimed(pause) {
			stored.Pauses[i].Left = pause.Ends.Sub(now)
		}
	}
	if err := statefile.Write(f.path(), stored, nil); err != nil {
		wasRetry := f.isRetry
		f.dueAt, f.isRetry = now.Add(saveRetry), true
		if wasRetry {
			return nil
		}
		return err
	}
	f.ids, f.dueAt, f.isRetry = ids, time.Time{}, false
	if slices.ContainsFunc(pauses, isTimed) {
		f.dueAt = now.Add(saveInterval)
	}
	return nil
}

// load returns the stored pauses, expired ones too. A damaged file gives a pause of the whole node. It stays
// where it is until that pause has been stored in its place, so that no crash can leave neither.
func (f *pauseFile) load(log *zap.Logger) ([]admit.Pause, error) {
	data, err := os.ReadFile(f.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell what is paused: %w", err)
	}
	pauses, err := decodePauses(f.path(), data)
	if damaged, isDamaged := errors.AsType[*statefile.DamagedError](err); isDamaged {
		log.Error(statefile.KeepCopy(f.path(), data, damaged.Cause).Error())
		pauses = []admit.Pause{{Pause: api.Pause{
			ID:     api.NewPauseID(),
			Source: api.PausedHere,
			Reason: "pauses.json was damaged, so it is not known what was paused; pause again what must stay as it is " +
				"and end this pause by its id, or end all with `taut resume`",
		}}}
	} else if err != nil {
		return nil, err
	}
	for _, pause := range pauses {
		f.ids = append(f.ids, pause.ID)
		f.noteChanged()
	}
	return pauses, nil
}

func decodePauses(path string, data []byte) ([]admit.Pause, error) {
	var stored storedPauses
	if _, err := statefile.Decode(path, data, pauseFileVersion, &stored); err != nil {
		return nil, err
	}
	if stored.Version == 1 {
		migrateFromVersion1(&stored)
	}
	if err := stored.check(); err != nil {
		return nil, &statefile.DamagedError{Path: path, Cause: err}
	}
	now, passed := time.Now(), uptime.Now().Since(stored.At)
	var pauses []admit.Pause
	for _, pause := range stored.Pauses {
		if !pause.Until.IsZero() {
			pause.Ends = now.Add(pause.Left - passed)
			if pause.Ends.Sub(pause.Until).Abs() > time.Minute {
				pause.Until = pause.Ends // by the clock as it is now
			}
		}
		pauses = append(pauses, pause.Pause)
	}
	return pauses, nil
}

// check finds damage that has left the JSON whole.
func (s *storedPauses) check() error {
	if s.Pauses == nil {
		return errors.New("it has no list of pauses")
	}
	for i, pause := range s.Pauses {
		_, err := graph.ParseRef(pause.Target)
		hasBadPath := slices.ContainsFunc(pause.Things, func(thing admit.Thing) bool {
			return thing.Path != "" && !filepath.IsAbs(thing.Path)
		})
		if pause.ID == "" || !pause.IsLocal() || pause.Target != "" && err != nil || hasBadPath {
			return fmt.Errorf("pause %d is not one that taut would have written", i+1)
		}
	}
	return nil
}

// migrateFromVersion1 fills in what the first format lacks. It had only the wall clock, and only titles, which
// the first plan turns into things. A title that is a path need not wait for that.
func migrateFromVersion1(stored *storedPauses) {
	stored.At = uptime.Now()
	stored.Pauses = append([]storedPause{}, stored.Pauses...)
	for i := range stored.Pauses {
		pause := &stored.Pauses[i]
		pause.ID = api.NewPauseID()
		if !pause.Until.IsZero() {
			pause.Left = time.Until(pause.Until)
		}
		if ref, _ := graph.ParseRef(pause.Target); ref.Type == "File" && strings.HasPrefix(ref.Title, "/") {
			pause.Things = []admit.Thing{admit.FileThing(filepath.Clean(ref.Title))}
		}
	}
}
