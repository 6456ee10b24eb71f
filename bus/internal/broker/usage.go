package broker

import (
	"slices"

	"github.com/tautcm/taut/bus/internal/broker/store"
	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// minCharge is what a record counts for at least, even when cleared. That bounds the number of subjects.
	minCharge = 1 << 10
	// reportingRoom is what a node may use beyond its limit to say how it is, and that it is at the limit.
	reportingRoom = 256 << 10
	// maxEssential is the size of the largest record that may use the disk's reserve.
	maxEssential = 16 << 10
)

// reportingTypes are those of the records in which a node tells of itself.
var reportingTypes = []record.Token{record.HomeType, record.StatusType, record.ClaimType, record.NoopType}

// A usage lists the records under one node's name.
type usage map[record.Key]held

type held struct {
	sequence uint64
	stamp    int64
	size     int
}

func (u usage) add(r store.Record) {
	key, _ := record.ParseKey(r.Subject)
	u[key] = held{r.Sequence, r.Stamp, len(r.Payload)}
}

func charge(key record.Key, size int) int64 {
	subject := len(key.Environment) + len(key.Type) + len(key.Node)
	return int64(max(subject+size, minCharge))
}

// allows reports whether a write keeps the node within its limit. What an admin imports does not count.
// A write that takes no more than it replaces is always allowed, as is the home that retires the node.
func (u usage) allows(key record.Key, size int, limit int64) bool {
	total := charge(key, size)
	last, exists := u[key]
	switch {
	case key.Writer != record.ByNode:
		return true
	case exists && total <= charge(key, last.size):
		return true
	case key == record.HomeKey(key.Node) && total == minCharge:
		return true
	case slices.Contains(reportingTypes, key.Type):
		limit += reportingRoom
	}
	for other, r := range u {
		if other.Writer == record.ByNode && other != key {
			total += charge(other, r.size)
		}
	}
	return total <= limit
}

// isEssential reports whether a write is taken on a full disk: one that retires, withdraws or pauses. A daemon
// that has restarted needs its claim before it can withdraw anything.
func (u usage) isEssential(key record.Key, size int) bool {
	clears := size == 0 && u[key].size > 0
	shrinksExports := key.Type.IsName() && size < u[key].size
	steers := key == record.HomeKey(key.Node) || key == record.ClaimKey(key.Node) ||
		key.Writer == record.ByAdmin && key.Environment == record.Public
	return clears || (shrinksExports || steers) && size <= maxEssential
}
