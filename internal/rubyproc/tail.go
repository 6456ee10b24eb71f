package rubyproc

import (
	"strings"
	"sync"
)

const (
	tailSize = 4 << 10
	// maxNoise is how much a subprocess may print in one exchange, replies aside.
	maxNoise = 64 << 20
)

// A tail keeps the end of what is written to it.
type tail struct {
	flooded func()

	mu    sync.Mutex
	kept  []byte
	total int
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p[max(0, len(p)-tailSize):]...)
	t.kept = t.kept[max(0, len(t.kept)-tailSize):]
	if t.total += len(p); t.total > maxNoise {
		t.flooded()
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), "?"))
}

func (t *tail) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept, t.total = nil, 0
}
