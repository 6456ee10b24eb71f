// Package displaced keeps the content that the daemon overwrote or removed, so that a reverted edit can
// be had back. Each version is a plain file that only its owner can read, named by its key.
package displaced

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/internal/safefile"
)

const (
	// MaxItem is the most that is kept of one file: a larger one is not kept at all.
	MaxItem = 16 << 20
	// MaxTotal bounds the store. What was displaced longest ago makes way.
	MaxTotal = 128 << 20
	// Each item is charged whole blocks, which bounds their number too.
	blockSize = 4096
	// Private content has a random key, since a digest in the event log would let a secret be guessed.
	privatePrefix = "private-"
)

var (
	// ErrTooLarge is returned for content past MaxItem.
	ErrTooLarge = fmt.Errorf("it is larger than %d MB", MaxItem>>20)
	// ErrGone is returned for content that has made way for newer.
	ErrGone = errors.New("the content is no longer kept")

	// turns bounds how many items are in memory at once.
	turns = make(chan struct{}, 4)

	validKey = regexp.MustCompile(`^([0-9a-f]{64}|` + privatePrefix + `[A-Z2-7]+)$`)
)

func folder(vardir string) string { return filepath.Join(vardir, "displaced", "v1") }

// Path names the file that holds the content with this key.
func Path(vardir, key string) string { return filepath.Join(folder(vardir), filepath.Base(key)) }

// Read returns the content with this key.
func Read(vardir, key string) ([]byte, error) {
	if !validKey.MatchString(key) {
		return nil, fmt.Errorf("%q is not the key of displaced content", key)
	}
	content, err := os.ReadFile(Path(vardir, key))
	switch {
	case safefile.IsMissing(err):
		return nil, ErrGone
	case err == nil && !strings.HasPrefix(key, privatePrefix) && digest(content) != key:
		return nil, fmt.Errorf("%s is damaged", Path(vardir, key))
	}
	return content, err
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// A Store adds to the content kept under one state folder.
type Store struct {
	vardir string
	limit  int64

	mutex sync.Mutex
	items map[string]item
	total int64
}

type item struct {
	size int64
	used time.Time
}

// New touches nothing until content is first kept.
func New(vardir string) *Store { return &Store{vardir: vardir, limit: MaxTotal} }

// Keep stores content and returns its key. It does not sync, so as not to slow a repair.
func (s *Store) Keep(from io.Reader, private bool) (key string, err error) {
	turns <- struct{}{}
	defer func() { <-turns }()
	content, err := io.ReadAll(io.LimitReader(from, MaxItem+1))
	if err != nil {
		return "", err
	} else if len(content) > MaxItem {
		return "", ErrTooLarge
	}
	if key = digest(content); private {
		key = privatePrefix + rand.Text()
	}
	if err := s.write(key, content); err != nil {
		return "", err
	}
	s.account(key, int64(len(content)))
	return key, nil
}

func (s *Store) write(key string, content []byte) error {
	path := Path(s.vardir, key)
	place, err := safefile.LocateTrusting(path, false)
	if safefile.IsMissing(err) {
		if err = os.MkdirAll(folder(s.vardir), 0o700); err == nil {
			place, err = safefile.LocateTrusting(path, false)
		}
	}
	if err != nil {
		return err
	}
	defer place.Close()
	if held, _ := place.Holds(string(content)); held {
		return os.Chtimes(path, time.Time{}, time.Now())
	}
	access := safefile.Access{UID: safefile.Keep, GID: safefile.Keep, Mode: 0o600}
	return place.Replace(bytes.NewReader(content), safefile.Options{Access: &access})
}

func (s *Store) account(key string, size int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.items == nil {
		s.items = map[string]item{}
		entries, _ := os.ReadDir(folder(s.vardir))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && validKey.MatchString(entry.Name()) {
				s.add(entry.Name(), info.Size(), info.ModTime())
			}
		}
	}
	if s.add(key, size, time.Now()); s.total > s.limit {
		s.evict()
	}
}

func (s *Store) add(key string, size int64, used time.Time) {
	size = (size/blockSize + 1) * blockSize
	s.total += size - s.items[key].size
	s.items[key] = item{size, used}
}

// evict frees a little more than it must, so that the sorting is shared by many additions.
func (s *Store) evict() {
	keys := make([]string, 0, len(s.items))
	for key := range s.items {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(s.items[a].used.Compare(s.items[b].used), cmp.Compare(a, b)) })
	for _, key := range keys {
		if s.total <= s.limit-s.limit/64 {
			return
		}
		_ = os.Remove(Path(s.vardir, key))
		s.total -= s.items[key].size
		delete(s.items, key)
	}
}
