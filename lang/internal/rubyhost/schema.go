package rubyhost

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/lang/internal/value"
)

const (
	typeFolder     = "puppet/type"
	providerFolder = "puppet/provider"
	schemaVersion  = 1
)

// A cachedSchema is filed under a digest of its module's Ruby code.
type cachedSchema struct {
	Version int           `json:"version"`
	Schema  *graph.Schema `json:"schema"`
	// Borrowed holds the digests of other modules' files that the type may have used.
	Borrowed map[string]string `json:"borrowed,omitempty"`
}

// TypeFile returns the Ruby file that defines a resource type, or "".
func (s *Session) TypeFile(name string) (_ string, err error) {
	if s.typeFiles == nil {
		s.typeFiles, err = s.index(typeFolder)
	}
	return s.typeFiles[name], err
}

// ProviderFiles lists the providers of a resource type. Any module may add one. Of several with one
// name, Puppet loads the first.
func (s *Session) ProviderFiles(name string) ([]string, error) {
	providers, err := s.index(filepath.Join(providerFolder, name))
	return slices.Sorted(maps.Values(providers)), err
}

// Schema describes a resource type that a module defines in Ruby, or returns nil if none does.
func (s *Session) Schema(name string) (*graph.Schema, error) {
	name = strings.ToLower(name)
	path, err := s.TypeFile(name)
	if path == "" {
		return nil, err
	}
	lib := strings.TrimSuffix(filepath.Dir(path), typeFolder)
	key, err := s.schemaKey(name, lib)
	if err != nil {
		return nil, err
	}
	cacheFile := filepath.Join(s.host.cacheDir, key+".json")
	cached, known := s.host.schemas[key]
	if !known && s.host.cacheDir != "" {
		// An entry that is unreadable, damaged or of another version is made again.
		data, err := os.ReadFile(cacheFile)
		known = err == nil && json.Unmarshal(data, &cached) == nil && cached.Version == schemaVersion && cached.Schema != nil
	}
	if !known || !s.unchanged(cached.Borrowed) {
		if cached, err = s.loadSchema(name, path, lib); err != nil {
			return nil, err
		}
		if data, err := json.Marshal(cached); err == nil && s.host.cacheDir != "" {
			_ = safefile.WriteState(cacheFile, data) // A cache that cannot be written only costs time.
		}
	}
	s.host.schemas[key] = cached
	return cached.Schema, nil
}

// schemaKey covers more than the type's own file: a provider or a helper can add attributes too.
func (s *Session) schemaKey(name, lib string) (string, error) {
	paths, err := s.files.Glob(lib, "**/*.rb")
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, path := range paths {
		relative := strings.TrimPrefix(path, lib)
		if !strings.HasPrefix(relative, functionFolder) && !strings.HasPrefix(relative, legacyFolder) {
			fmt.Fprintln(sum, relative, s.digest(path))
		}
	}
	return fmt.Sprintf("%s-%x", name, sum.Sum(nil)[:16]), nil
}

func (s *Session) loadSchema(name, path, lib string) (cachedSchema, error) {
	loaded := cachedSchema{Version: schemaVersion, Borrowed: map[string]string{}}
	if err := s.files.Lend(path); err != nil {
		return loaded, err
	}
	described, err := s.ask(nil, "the resource type "+name, "schema", value.String(name))
	s.noteLoaded(path)
	if err != nil {
		return loaded, fmt.Errorf("cannot load %s: %w", path, err)
	}
	for other := range s.host.loaded {
		if !strings.HasPrefix(other, lib) && isHelper(other) {
			loaded.Borrowed[other] = s.digest(other)
		}
	}
	return loaded, json.Unmarshal([]byte(value.ToString(described)), &loaded.Schema)
}

// isHelper tells code that is there to be required from code that Puppet loads by name.
func isHelper(path string) bool {
	for _, folder := range []string{functionFolder, legacyFolder, typeFolder, providerFolder, "puppet/feature", factFolder} {
		if strings.Contains(path, "/"+folder+"/") {
			return false
		}
	}
	return true
}

func (s *Session) unchanged(digests map[string]string) bool {
	for path, was := range digests {
		if s.digest(path) != was {
			return false
		}
	}
	return true
}

// digest is all zeros for a file that cannot be read.
func (s *Session) digest(path string) string {
	sum, _ := s.env.FilesFor(path).Digest(path)
	return hex.EncodeToString(sum[:])
}
