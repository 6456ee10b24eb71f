package hiera

import (
	"errors"
	"fmt"

	"github.com/tautcm/taut/internal/memory"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

var errSymbol = errors.New("an unquoted value that starts with a colon is a Ruby symbol, which Puppet cannot use; put it in quotes")

// checkValue refuses what Puppet refuses from a backend: whatever is not RichData. It quotes no value.
func checkValue(v value.Value) error {
	switch v := v.(type) {
	case nil, value.String, value.Int, value.Float, value.Bool:
	case datafile.Symbol:
		if v != "undef" && v != "default" {
			return errSymbol
		}
	case value.Array:
		for _, item := range v {
			if err := checkValue(item); err != nil {
				return err
			}
		}
	case *value.Hash:
		for key, item := range v.All() {
			if kind := value.KindOf(key); kind != "String" && kind != "Integer" && kind != "Float" {
				return fmt.Errorf("a hash in the value has a key of type %s, but keys must be strings or numbers; put a key such as on, no or null in quotes", kind)
			}
			if err := checkValue(item); err != nil {
				return err
			}
		}
	default:
		if !value.RichDataType.IsInstance(v) {
			return fmt.Errorf("data cannot hold a value of type %s", v.Kind())
		}
	}
	return nil
}

// checkSize bounds what aliases and merges build. They share their parts, so a value that takes little
// memory may be too large for anything to read through.
func (h *Hiera) checkSize(v value.Value) error {
	size := h.ruler.Measure(v)
	if err := size.Check(); err != nil {
		return err
	}
	const worthAsking = 1 << 16
	if size.Items+size.Bytes < worthAsking {
		return nil
	}
	return memory.Check()
}

const (
	// Each merge goes through all that has been merged before it, so many small ones add up too.
	maxMergedItems = 10_000_000
	// bytesPerItem is roughly what it takes to build a copy of one item.
	bytesPerItem = 64
)

// checkMerge is given the number of items in one merge, and in all the merges so far.
func checkMerge(items, total int) error {
	if total > maxMergedItems {
		return fmt.Errorf("the merges would go through more than %d items", maxMergedItems)
	}
	return memory.Fits(uint64(items) * bytesPerItem)
}

// handOver gives the caller a value of its own, as Puppet does, since Ruby code may change it in place.
func (h *Hiera) handOver(v value.Value) (value.Value, error) {
	if err := memory.Fits(uint64(h.ruler.Measure(v).Items) * bytesPerItem); err != nil {
		return nil, err
	}
	return call.Copy(v), nil
}
