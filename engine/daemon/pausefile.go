package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tautcm/taut/internal/safefile"
)

const pauseFileVersion = 1

// pauseFile keeps the pauses that were asked for on this node.
type pauseFile struct {
	Version int     `json:"version"`
	Pauses  []Pause `json:"pauses"`
}

func pauseFilePath(vardir string) string { return filepath.Join(vardir, "pauses.json") }

func savePauses(vardir string, all []Pause) error {
	local := slices.DeleteFunc(slices.Clone(all), func(pause Pause) bool { return !pause.isLocal() })
	data, err := json.Marshal(pauseFile{pauseFileVersion, local})
	if err != nil {
		return err
	}
	return safefile.WriteState(pauseFilePath(vardir), data)
}

// loadPauses returns those that have not expired. A damaged file is set aside.
func loadPauses(vardir string, log *zap.Logger) ([]Pause, error) {
	path := pauseFilePath(vardir)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var file pauseFile
	err = json.Unmarshal(data, &file)
	if file.Version > pauseFileVersion {
		return nil, fmt.Errorf("%s has format %d, from a newer taut; upgrade, or use another --vardir", path, file.Version)
	}
	if err != nil {
		log.Error(path + " is damaged, and is kept as " + path + ".damaged; any pause that it held has ended")
		return nil, os.Rename(path, path+".damaged")
	}
	return slices.DeleteFunc(file.Pauses, func(pause Pause) bool { return !pause.Until.IsZero() && pause.Until.Before(time.Now()) }), nil
}
