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
	"slices"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/montgomery"
)

// The byte form is a stored format, which docs/paillier.md describes. A change needs a new version.
const (
	magic         = "montpail"
	newestVersion = 2
	// computedFlag is added to the kind if the ciphertexts were computed, and have kept their randomness.
	computedFlag   = 0x80
	compressedFlag = 0x40
	// Version 1 has no compressedFlag, and lacks the high half of the slots, which begins at this byte.
	slotsAt = 12
)

// header begins the byte form. The shape, the bound and a checksum of all these follow it, and then the ciphertexts.
type header struct {
	Magic         [len(magic)]byte
	Version, Kind uint8
	Exponent      int16
	Slots         uint32
	SlotBits      uint16
	Key           [sha256.Size]byte
	Width         uint16
	BoundBytes    uint16
	Dimensions    uint8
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
	if len(shape) > math.MaxUint8 || countOf(shape...) != a.Len() {
		return nil, fmt.Errorf("%w: an array of %d items cannot have the shape %v", montgomery.ErrInvalid, a.Len(), shape)
	}
	head, err := a.header(shape, a.computed && how.KeepRandomness)
	if err != nil {
		return nil, err
	}
	width := a.key.square.Width()
	data, err := memory.Make[byte](len(head) + a.vector.Len()*width)
	if err == nil {
		err = a.export(ctx, montgomery.Packed{Data: data[copy(data, head):], Width: width}, how)
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

// header returns all that comes before the ciphertexts, in the oldest version that can hold the array.
func (a *Array) header(shape []int, computed bool) ([]byte, error) {
	bound := a.contents.Bound.Bytes()
	h := header{
		Magic:      [len(magic)]byte([]byte(magic)),
		Version:    1,
		Kind:       uint8(a.contents.Kind),
		Exponent:   int16(a.contents.Exponent),
		Slots:      uint32(a.contents.Slots),
		SlotBits:   uint16(a.contents.SlotBits),
		Key:        a.key.fingerprint,
		Width:      uint16(a.key.square.Width()),
		BoundBytes: uint16(len(bound)),
		Dimensions: uint8(len(shape)),
	}
	if computed {
		h.Kind |= computedFlag
	}
	if a.compressed {
		h.Kind |= compressedFlag
	}
	if a.compressed || a.CiphertextsPerItem() > 1 {
		h.Version = 2
	}
	head, err := binary.Append(nil, binary.BigEndian, h)
	if err != nil {
		return nil, err
	}
	if h.Version == 1 {
		head = slices.Delete(head, slotsAt, slotsAt+2)
	}
	for _, length := range shape {
		head = binary.BigEndian.AppendUint32(head, uint32(length))
	}
	head = append(head, bound...)
	return binary.BigEndian.AppendUint32(head, crc32.ChecksumIEEE(head)), nil
}

// countOf returns the items of a shape, or -1 if no array has it.
func countOf(shape ...int) int {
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
	c, err := k.checkEncoding(Encoding{
		Kind:     Kind(h.Kind &^ (computedFlag | compressedFlag)),
		Exponent: int(h.Exponent),
		Bound:    new(big.Int).SetBytes(variable[4*len(shape):]),
		Slots:    int(h.Slots),
		SlotBits: int(h.SlotBits),
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	items, compressed := countOf(shape...), h.Kind&compressedFlag != 0
	if items < 0 || compressed && k.compression(c.Encoding).items() < 2 {
		return nil, fmt.Errorf("%w: no array has its shape and its encoding", ErrFormat)
	}
	count, width := k.packing(c.Encoding, items, compressed).plaintexts(), k.square.Width()
	if int(h.Width) != width || len(ciphertexts)%width != 0 || len(ciphertexts)/width != count {
		return nil, fmt.Errorf("%w: it has %d bytes of ciphertexts, where the shape %v takes %d times %d", ErrFormat, len(ciphertexts), shape, count, width)
	}
	a, err := k.load(ctx, c, montgomery.Packed{Data: ciphertexts, Width: width})
	if err != nil {
		return nil, err
	}
	a.shape = shape
	a.compressed = compressed
	a.computed = h.Kind&computedFlag != 0
	return a, nil
}

// splitByteForm checks the checksum, and returns the header, the shape with the bound, and the ciphertexts.
func splitByteForm(data []byte) (h header, variable, ciphertexts []byte, err error) {
	if !bytes.HasPrefix(data, []byte(magic)) {
		return h, nil, nil, fmt.Errorf("%w: it does not begin with %q", ErrFormat, magic)
	}
	cutShort := fmt.Errorf("%w: it ends within its header", ErrFormat)
	start := binary.Size(h)
	if len(data) < start {
		return h, nil, nil, cutShort
	}
	head := data[:start]
	switch version := data[len(magic)]; version {
	case 1:
		start -= 2
		head = slices.Concat(data[:slotsAt], []byte{0, 0}, data[slotsAt:start])
	case newestVersion:
	default:
		return h, nil, nil, fmt.Errorf("%w: it has version %d, and this release reads up to version %d", ErrFormat, version, newestVersion)
	}
	_, err = binary.Decode(head, binary.BigEndian, &h)
	end := start + 4*int(h.Dimensions) + int(h.BoundBytes)
	switch {
	case err != nil || len(data) < end+crc32.Size:
		return h, nil, nil, cutShort
	case binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]):
		return h, nil, nil, fmt.Errorf("%w: its header is damaged", ErrFormat)
	}
	return h, data[start:end], data[end+crc32.Size:], nil
}
