package source

import (
	"crypto/sha256"
	"sync"
)

// A Cache keeps what was parsed from files for later compiles. Entries are keyed by content, never by
// time stamps, and go once several compiles in a row have not used them.
type Cache struct {
	mu         sync.Mutex
	generation int
	entries    map[cacheKey]*cacheEntry
}

// A compile that fails early reads little; its successors should still find the rest.
const generationsKept = 8

type cacheKey struct{ format, path string }

type cacheEntry struct {
	digest [sha256.Size]byte
	parsed any
	used   int
}

// NewCache returns an empty cache, which is safe for concurrent use.
func NewCache() *Cache {
	return &Cache{entries: map[cacheKey]*cacheEntry{}}
}

// Parse reads a file and returns parse's result for its content, from the cache if it is there. The
// result is shared between compiles, so nobody may change it. The format, such as "manifest", tells
// apart the ways in which one file is parsed. Errors are not cached.
func Parse[T any](r *Reader, format, path string, parse func(data []byte) (T, error)) (T, error) {
	c := r.content(path)
	if c.err != nil {
		var none T
		return none, c.err
	}
	key := cacheKey{format, path}
	if parsed, ok := r.cache.get(key, c.digest).(T); ok {
		return parsed, nil
	}
	parsed, err := parse(c.data)
	if err == nil {
		r.cache.put(key, c.digest, parsed)
	}
	return parsed, err
}

func (c *Cache) get(key cacheKey, digest [sha256.Size]byte) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil || entry.digest != digest {
		return nil
	}
	entry.used = c.generation
	return entry.parsed
}

func (c *Cache) put(key cacheKey, digest [sha256.Size]byte, parsed any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[key] = &cacheEntry{digest, parsed, c.generation}
}

func (c *Cache) age() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.generation++
	for key, entry := range c.entries {
		if c.generation-entry.used > generationsKept {
			delete(c.entries, key)
		}
	}
}
