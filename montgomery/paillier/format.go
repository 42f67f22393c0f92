package paillier

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

// The byte form is a stored format, which docs/paillier.md describes. A change needs a new version.
const (
	magic         = "montpail"
	formatVersion = 1
	// computedFlag is added to the kind if the ciphertexts were computed, and have kept their randomness.
	computedFlag = 0x80
)

// header begins the byte form. The shape, the bound and a checksum of all these follow it, and then the ciphertexts.
type header struct {
	Magic           [len(magic)]byte
	Version, Kind   uint8
	Exponent        int16
	Slots, SlotBits uint16
	Key             [sha256.Size]byte
	Width           uint16
	BoundBytes      uint16
	Dimensions      uint8
}

// Marshal returns the array's byte form, which names its key and has its encoding.
func (a *Array) Marshal(ctx context.Context, how Export) ([]byte, error) {
	if err := checkArrays(a); err != nil {
		return nil, err
	}
	shape := how.Shape
	if shape == nil {
		shape = a.shape
	}
	if len(shape) > math.MaxUint8 || countOf(shape) != a.Len() {
		return nil, fmt.Errorf("%w: an array of %d items cannot have the shape %v", montgomery.ErrInvalid, a.Len(), shape)
	}
	e, width := a.encoding, a.key.square.Width()
	bound := e.Bound.Bytes()
	kind := uint8(e.Kind)
	if a.computed && how.KeepRandomness {
		kind |= computedFlag
	}
	head, err := binary.Append(nil, binary.BigEndian, header{
		Magic:      [len(magic)]byte([]byte(magic)),
		Version:    formatVersion,
		Kind:       kind,
		Exponent:   int16(e.Exponent),
		Slots:      uint16(e.Slots),
		SlotBits:   uint16(e.SlotBits),
		Key:        a.key.fingerprint,
		Width:      uint16(width),
		BoundBytes: uint16(len(bound)),
		Dimensions: uint8(len(shape)),
	})
	if err != nil {
		return nil, err
	}
	for _, length := range shape {
		head = binary.BigEndian.AppendUint32(head, uint32(length))
	}
	head = append(head, bound...)
	head = binary.BigEndian.AppendUint32(head, crc32.ChecksumIEEE(head))

	data := make([]byte, len(head)+a.Len()*width)
	if err := a.export(ctx, montgomery.Packed{Data: data[copy(data, head):], Width: width}, how); err != nil {
		return nil, err
	}
	return data, nil
}

// countOf returns the items of a shape, or -1 if no array has it.
func countOf(shape []int) int {
	count := int64(1)
	for _, length := range shape {
		count *= int64(length)
		if length < 0 || length > math.MaxInt32 || count > math.MaxInt32 {
			return -1
		}
	}
	return int(count)
}

// Unmarshal reads the byte form of an array. That of another key gives [ErrMixedKeys].
func (k *PublicKey) Unmarshal(ctx context.Context, data []byte) (*Array, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	h, variable, ciphertexts, err := splitByteForm(data)
	if err != nil {
		return nil, err
	}
	if h.Key != k.fingerprint {
		return nil, fmt.Errorf("%w: one whose fingerprint begins %x, and not %v", ErrMixedKeys, h.Key[:8], k)
	}
	shape := make([]int, h.Dimensions)
	for i := range shape {
		shape[i] = int(binary.BigEndian.Uint32(variable[4*i:]))
	}
	width := k.square.Width()
	if int(h.Width) != width || len(ciphertexts) != countOf(shape)*width {
		return nil, fmt.Errorf("%w: it has %d bytes of ciphertexts, where the shape %v takes %d for each", ErrFormat, len(ciphertexts), shape, width)
	}
	e, err := k.checkEncoding(Encoding{
		Kind:     Kind(h.Kind &^ computedFlag),
		Exponent: int(h.Exponent),
		Bound:    new(big.Int).SetBytes(variable[4*len(shape):]),
		Slots:    int(h.Slots),
		SlotBits: int(h.SlotBits),
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	a, err := k.Import(ctx, montgomery.Packed{Data: ciphertexts, Width: width}, e)
	if err == nil {
		a.shape = shape
		a.computed = h.Kind&computedFlag != 0
	}
	return a, err
}

// splitByteForm checks the checksum, and returns the header, the shape with the bound, and the ciphertexts.
func splitByteForm(data []byte) (h header, variable, ciphertexts []byte, err error) {
	if !bytes.HasPrefix(data, []byte(magic)) {
		return h, nil, nil, fmt.Errorf("%w: it does not begin with %q", ErrFormat, magic)
	}
	if len(data) > len(magic) && data[len(magic)] != formatVersion {
		return h, nil, nil, fmt.Errorf("%w: it has version %d, and this release reads version %d", ErrFormat, data[len(magic)], formatVersion)
	}
	start, err := binary.Decode(data, binary.BigEndian, &h)
	end := start + 4*int(h.Dimensions) + int(h.BoundBytes)
	switch {
	case err != nil || len(data) < end+crc32.Size:
		return h, nil, nil, fmt.Errorf("%w: it ends within its header", ErrFormat)
	case binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]):
		return h, nil, nil, fmt.Errorf("%w: its header is damaged", ErrFormat)
	}
	return h, data[start:end], data[end+crc32.Size:], nil
}
