// Package mersenne draws the numbers that Ruby's Random does, so that values seeded by a node's name stay
// what they were under Puppet. The generator is MT19937; it is not for secrets.
package mersenne

import (
	"encoding/binary"
	"math/bits"
)

const size, shift = 624, 397

// A Twister is one stream of numbers.
type Twister struct {
	state [size]uint32
	next  int
}

// New seeds a stream with a digest, read as one big-endian number.
func New(digest [16]byte) *Twister {
	var key []uint32
	for end := len(digest); end > 0; end -= 4 {
		key = append(key, binary.BigEndian.Uint32(digest[end-4:end]))
	}
	for len(key) > 1 && key[len(key)-1] == 0 {
		key = key[:len(key)-1]
	}
	t := &Twister{}
	s := &t.state
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	s[0] = 19650218
	for i := 1; i < size; i++ {
		s[i] = 1812433253*spread(i) + uint32(i)
	}
	for step, i := 0, 1; step < 2*size-1; step++ {
		if j := step % len(key); step < size {
			s[i] = s[i] ^ spread(i)*1664525 + key[j] + uint32(j)
		} else {
			s[i] = s[i] ^ spread(i)*1566083941 - uint32(i)
		}
		if i++; i == size {
			s[0], i = s[size-1], 1
		}
	}
	s[0] = 1 << 31
	return t
}

func (t *Twister) word() uint32 {
	s, i := &t.state, t.next
	t.next = (i + 1) % size
	mixed := s[i]&(1<<31) | s[t.next]&(1<<31-1)
	s[i] = s[(i+shift)%size] ^ mixed>>1 ^ mixed&1*0x9908b0df
	y := s[i]
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// Below draws a number from 0 up to but not including limit, which must be positive.
func (t *Twister) Below(limit int64) int64 {
	largest := uint64(limit - 1)
	mask := uint64(1)<<bits.Len64(largest) - 1
	for largest > 0 {
		var n uint64
		if mask>>32 != 0 {
			if n = uint64(t.word()) << 32 & mask; n > largest {
				continue
			}
		}
		if n |= uint64(t.word()) & mask; n <= largest {
			return int64(n)
		}
	}
	return 0
}
