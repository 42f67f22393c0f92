package main

// #include "exports.h"
import "C"

import (
	"fmt"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

func newPlain(from C.montgpu_plain) (paillier.Plain, error) {
	const known = C.MONTGPU_WITH_EXPONENT | C.MONTGPU_WITH_BITS | C.MONTGPU_PACKED | C.MONTGPU_FULL_WIDTH
	if err := checkFlags(from.flags, known); err != nil {
		return paillier.Plain{}, err
	}
	plain, err := plainValues(from.values, from.flags&C.MONTGPU_FULL_WIDTH != 0)
	if from.flags&C.MONTGPU_WITH_EXPONENT != 0 {
		plain = plain.WithExponent(int(from.exponent))
	}
	if from.flags&C.MONTGPU_WITH_BITS != 0 {
		plain = plain.WithBits(int(from.bits))
	}
	if from.flags&C.MONTGPU_PACKED != 0 {
		plain = plain.Packed(int(from.slots), int(from.headroom))
	}
	return plain, err
}

func checkFlags(flags, known C.int64_t) error {
	if flags&^known != 0 {
		return fmt.Errorf("%w: unknown flags %#x", montgomery.ErrInvalid, flags&^known)
	}
	return nil
}

func plainValues(n C.montgpu_numbers, fullWidth bool) (paillier.Plain, error) {
	read := machineTypes[machineType{n.format, n.width}].plain
	if read != nil && !fullWidth {
		return read(n)
	}
	numbers, err := newColumn("values, if full width or of no machine type,", n)
	if err != nil {
		return paillier.Plain{}, err
	}
	values, err := numbers.ints()
	if fullWidth {
		return paillier.FullWidthInts(values), err
	}
	return paillier.BigInts(values), err
}

func newBins(from C.montgpu_bins) (paillier.Bins, error) {
	read := machineTypes[machineType{from.labels.format, from.labels.width}].bins
	if read == nil {
		return paillier.Bins{}, fmt.Errorf("%w: labels are MONTGPU_UINT or MONTGPU_INT, of 1, 2, 4 or 8 bytes", montgomery.ErrInvalid)
	}
	bins, err := read(from)
	if from.by_feature != 0 {
		bins = bins.ByFeature()
	}
	if err != nil || from.group_count == 0 {
		return bins, err
	}
	groups, err := ints("groups", from.groups, from.rows)
	return bins.Grouped(groups, int(from.group_count)), err
}

type machineType struct {
	format C.int64_t
	width  C.size_t
}

// machineTypes has the ways to read the caller's memory as each type. Floats cannot be bins.
var machineTypes = map[machineType]readers{
	{C.MONTGPU_UINT, 1}:  integerReaders[uint8](),
	{C.MONTGPU_UINT, 2}:  integerReaders[uint16](),
	{C.MONTGPU_UINT, 4}:  integerReaders[uint32](),
	{C.MONTGPU_UINT, 8}:  integerReaders[uint64](),
	{C.MONTGPU_INT, 1}:   integerReaders[int8](),
	{C.MONTGPU_INT, 2}:   integerReaders[int16](),
	{C.MONTGPU_INT, 4}:   integerReaders[int32](),
	{C.MONTGPU_INT, 8}:   integerReaders[int64](),
	{C.MONTGPU_FLOAT, 4}: {plain: plainReader(paillier.Floats[float32])},
	{C.MONTGPU_FLOAT, 8}: {plain: plainReader(paillier.Floats[float64])},
}

type readers struct {
	plain func(C.montgpu_numbers) (paillier.Plain, error)
	bins  func(C.montgpu_bins) (paillier.Bins, error)
}

func integerReaders[T montgomery.Integer]() readers {
	bins := func(b C.montgpu_bins) (paillier.Bins, error) {
		labels, err := view[T]("labels", b.labels.data, b.labels.count)
		return paillier.NewBins(labels, int(b.rows), int(b.features), int(b.count)), err
	}
	return readers{plain: plainReader(paillier.Ints[T]), bins: bins}
}

func plainReader[T any](plain func([]T) paillier.Plain) func(C.montgpu_numbers) (paillier.Plain, error) {
	return func(n C.montgpu_numbers) (paillier.Plain, error) {
		values, err := view[T]("values", n.data, n.count)
		return plain(values), err
	}
}
