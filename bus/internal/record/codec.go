package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Version is the format of every record that this build writes, and the newest that it reads.
const Version = 1

const (
	// MaxMessage is the max_payload that a server needs. It counts headers too.
	MaxMessage = 8 << 20
	maxPayload = MaxMessage - 256
	maxPlain   = 128 << 20
)

var errTooLarge = errors.New("it is over the limit of 8 MB compressed, or 128 MB plain")

// The codecs are made on first use, so that a node with no bus does not pay for them.
var (
	encoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithAllLitEntropyCompression(true), zstd.WithLowerEncoderMem(true), zstd.WithWindowSize(1<<20))
	})
	decoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxPlain))
	})
)

type envelope[T any] struct {
	Version int `json:"version"`
	Body    T   `json:"body"`
}

// Encode gives the message that holds body. Equal bodies give equal messages.
func Encode(body any) ([]byte, error) {
	plain, err := json.Marshal(envelope[any]{Version, body})
	if err != nil {
		return nil, err
	}
	compressor, err := encoder()
	if err != nil {
		return nil, err
	}
	if len(plain) > maxPlain {
		return nil, errTooLarge
	}
	payload := compressor.EncodeAll(plain, nil)
	if len(payload) > maxPayload-ChangeSize {
		return nil, errTooLarge
	}
	return payload, nil
}

// Decode reads a message that Encode wrote.
func Decode[T any](payload []byte) (T, error) { return decodeUpTo[T](payload, maxPlain) }

func decodeUpTo[T any](payload []byte, limit int) (body T, err error) {
	decompressor, err := decoder()
	if err != nil {
		return body, err
	}
	plain, err := decompressor.DecodeAll(payload, nil)
	if len(payload) > maxPayload || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return body, errTooLarge
	}
	if len(plain) > limit {
		return body, fmt.Errorf("it is over the limit of %d KB", limit>>10)
	}
	var outer envelope[*T]
	if err == nil {
		err = json.Unmarshal(plain, &outer)
	}
	switch {
	case outer.Version > Version: // its body need not fit T
		return body, fmt.Errorf("it has format %d, and this taut reads up to %d; upgrade taut here", outer.Version, Version)
	case err != nil:
		return body, fmt.Errorf("it is corrupt: %w", err)
	case outer.Version < 1:
		return body, errors.New("it is corrupt: no format version")
	case outer.Body == nil:
		return body, errors.New("it is corrupt: no body")
	}
	return *outer.Body, nil
}
