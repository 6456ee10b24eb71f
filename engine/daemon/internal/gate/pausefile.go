package gate

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/api"
	"github.com/tautcm/taut/internal/statefile"
)

const pauseFileVersion = 1

// pauseFile keeps the pauses that were asked for on this node.
type pauseFile struct {
	Version int         `json:"version"`
	Pauses  []api.Pause `json:"pauses"`
}

func pauseFilePath(vardir string) string { return filepath.Join(vardir, "pauses.json") }

func savePauses(vardir string, all []api.Pause) error {
	local := slices.DeleteFunc(slices.Clone(all), func(pause api.Pause) bool { return !pause.IsLocal() })
	return statefile.Write(pauseFilePath(vardir), pauseFile{Version: pauseFileVersion, Pauses: local}, nil)
}

func loadPauses(vardir string, log *zap.Logger) ([]api.Pause, error) {
	var file pauseFile
	_, err := statefile.Read(pauseFilePath(vardir), pauseFileVersion, &file)
	if _, damaged := errors.AsType[*statefile.DamagedError](err); damaged {
		log.Error(err.Error() + "; any pause that it held has ended")
		return nil, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return file.Pauses, err
}
