package pinned

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
)

// A Manifest records what a Set pinned. It never changes, and is cheap to copy.
type Manifest struct {
	// recorded tells a revision that uses no files from one whose files were never pinned.
	recorded bool
	entries  []*Entry
}

// Equal reports whether two manifests say the same of the same paths.
func (m Manifest) Equal(other Manifest) bool {
	return slices.EqualFunc(m.entries, other.entries, (*Entry).equal)
}

// Digest is the same for manifests that are Equal.
func (m Manifest) Digest() [32]byte {
	hash := sha256.New()
	var buffer []byte
	for _, e := range m.entries {
		buffer = e.appendState(appendText(buffer[:0], e.Path))
		for _, name := range e.Names {
			buffer = appendText(buffer, name)
		}
		hash.Write(append(buffer, 0))
	}
	return [32]byte(hash.Sum(nil))
}

// Changed names a path at which the disk now differs. After the first call, an unchanged path costs a stat.
func (m Manifest) Changed() (what string, changed bool) {
	for _, e := range m.entries {
		if e.Changed(context.Background()) {
			return e.Path, true
		}
	}
	return "", false
}

func (m Manifest) paths(chosen func(*Entry) bool) (paths []string) {
	for _, e := range m.entries {
		if chosen(e) {
			paths = append(paths, e.Path)
		}
	}
	return slices.Compact(paths)
}

const manifestVersion = 1

type storedManifest struct {
	Version int           `json:"version"`
	Entries []storedEntry `json:"entries"`
}

type storedEntry struct {
	Path    escaped   `json:"path"`
	Want    Want      `json:"want,omitempty"`
	Mode    uint32    `json:"mode,omitempty"`
	UID     uint32    `json:"uid,omitempty"`
	GID     uint32    `json:"gid,omitempty"`
	Mtime   int64     `json:"mtime,omitempty"`
	Ctime   int64     `json:"ctime,omitempty"`
	Size    int64     `json:"size,omitempty"`
	SHA256  string    `json:"sha256,omitempty"`
	Target  escaped   `json:"target,omitempty"`
	Names   []escaped `json:"names,omitempty"`
	Loops   bool      `json:"loops,omitempty"`
	Problem escaped   `json:"problem,omitempty"`
}

// An escaped is stored as in a URL's path, since JSON would spoil a file name that is not UTF-8.
type escaped string

func (e escaped) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(e)}).EscapedPath()), nil
}

func (e *escaped) UnmarshalText(text []byte) error {
	plain, err := url.PathUnescape(string(text))
	*e = escaped(plain)
	return err
}

// MarshalJSON implements json.Marshaler. The zero Manifest is null.
func (m Manifest) MarshalJSON() ([]byte, error) {
	if !m.recorded {
		return []byte("null"), nil
	}
	stored := storedManifest{Version: manifestVersion, Entries: make([]storedEntry, len(m.entries))}
	for i, e := range m.entries {
		to := &stored.Entries[i]
		*to = storedEntry{
			Path: escaped(e.Path), Want: e.Want, Mode: e.Mode, UID: e.UID, GID: e.GID, Mtime: e.Mtime, Ctime: e.Ctime,
			Size: e.Size, Target: escaped(e.Target), Loops: e.Loops, Problem: escaped(e.Problem),
		}
		if e.HasContent() {
			to.SHA256 = hex.EncodeToString(e.Digest[:])
		}
		for _, name := range e.Names {
			to.Names = append(to.Names, escaped(name))
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Manifest) UnmarshalJSON(data []byte) error {
	var stored *storedManifest
	if err := json.Unmarshal(data, &stored); err != nil || stored == nil {
		return err
	}
	if stored.Version != manifestVersion {
		return fmt.Errorf("the list of pinned files has version %d, and this taut reads version %d", stored.Version, manifestVersion)
	}
	entries := make([]*Entry, len(stored.Entries))
	for i, from := range stored.Entries {
		e := &Entry{
			Path: string(from.Path), Want: from.Want, Mode: from.Mode, UID: from.UID, GID: from.GID, Mtime: from.Mtime, Ctime: from.Ctime,
			Size: from.Size, Target: string(from.Target), Loops: from.Loops, Problem: string(from.Problem),
		}
		for _, name := range from.Names {
			e.Names = append(e.Names, string(name))
		}
		var hasDigest bool
		if e.Digest, hasDigest = parseDigest(from.SHA256); hasDigest != e.HasContent() || !filepath.IsAbs(e.Path) {
			return fmt.Errorf("the record of the pinned file %q is damaged", e.Path)
		}
		entries[i] = e
	}
	slices.SortFunc(entries, Compare)
	*m = Manifest{recorded: true, entries: entries}
	return nil
}
