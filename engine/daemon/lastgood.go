package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/safefile"
)

const lastGoodVersion = 1

// The last good catalog is kept as this header on one line, followed by the catalog's JSON.
type lastGoodHeader struct {
	Version     int       `json:"version"`
	Input       string    `json:"input"`
	CompiledAt  time.Time `json:"compiled_at"`
	Environment string    `json:"environment"`
	Modulepath  []string  `json:"modulepath"`
	Incomplete  string    `json:"incomplete,omitempty"`
	// Types is missing from the earliest files of version 1.
	Types graph.Types `json:"types,omitempty"`
}

func lastGoodPath(vardir string) string { return filepath.Join(vardir, "last-good-catalog") }

func saveLastGood(vardir, input string, result *loaded) error {
	var data bytes.Buffer
	header := lastGoodHeader{lastGoodVersion, input, time.Now(), result.environment, result.modulepath, result.incomplete, result.catalog.Types}
	if err := errors.Join(json.NewEncoder(&data).Encode(header), graph.WriteCatalog(&data, result.catalog)); err != nil {
		return err
	}
	return safefile.WriteState(lastGoodPath(vardir), data.Bytes())
}

// loadLastGood returns nothing if no catalog was kept for this input.
func loadLastGood(vardir, input string) (result *loaded, compiledAt time.Time, err error) {
	path := lastGoodPath(vardir)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, compiledAt, nil
	}
	if err != nil {
		return nil, compiledAt, err
	}
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	var header lastGoodHeader
	switch err := json.Unmarshal(first, &header); {
	case err != nil:
		return nil, compiledAt, fmt.Errorf("%s is damaged: %w", path, err)
	case header.Version > lastGoodVersion:
		return nil, compiledAt, fmt.Errorf("%s has format %d, from a newer taut", path, header.Version)
	case header.Input != input:
		return nil, compiledAt, nil
	}
	catalog, err := graph.ReadCatalog(bytes.NewReader(rest))
	if err != nil {
		return nil, compiledAt, fmt.Errorf("%s is damaged: %w", path, err)
	}
	catalog.Types = header.Types
	result = &loaded{catalog: catalog, environment: header.Environment, modulepath: header.Modulepath}
	result.incomplete = header.Incomplete
	return result, header.CompiledAt, nil
}
