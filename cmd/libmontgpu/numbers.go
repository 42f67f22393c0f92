package main

// #include "exports.h"
import "C"

import (
	"fmt"
	"math/big"
	"unsafe"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/montgomery"
)

// column is big-endian integers in the caller's memory.
type column struct {
	montgomery.Packed
	signed bool
}

func newColumn(name string, n C.montgpu_numbers) (column, error) {
	switch {
	case n.format != C.MONTGPU_UNSIGNED && n.format != C.MONTGPU_SIGNED:
		return column{}, fmt.Errorf("%w: %s is neither MONTGPU_UNSIGNED nor MONTGPU_SIGNED", montgomery.ErrInvalid, name)
	case n.width == 0 || n.width > maxBytes || n.count > maxBytes/n.width:
		return column{}, fmt.Errorf("%w: %s cannot have %d numbers of %d bytes", montgomery.ErrInvalid, name, n.count, n.width)
	}
	data, err := view[byte](name, n.data, n.count*n.width)
	return column{montgomery.Packed{Data: data, Width: int(n.width)}, n.format == C.MONTGPU_SIGNED}, err
}

// newPacked is newColumn for numbers that have no sign.
func newPacked(name string, n C.montgpu_numbers) (montgomery.Packed, error) {
	if n.format != C.MONTGPU_UNSIGNED {
		return montgomery.Packed{}, fmt.Errorf("%w: %s must be MONTGPU_UNSIGNED", montgomery.ErrInvalid, name)
	}
	c, err := newColumn(name, n)
	return c.Packed, err
}

// newInts returns copies of exactly so many numbers.
func newInts(name string, n C.montgpu_numbers, count int) ([]*big.Int, error) {
	c, err := newColumn(name, n)
	if err != nil {
		return nil, err
	}
	if c.Len() != count {
		return nil, fmt.Errorf("%w: %s has %d numbers, and not %d", montgomery.ErrInvalid, name, c.Len(), count)
	}
	return c.ints()
}

// wrap is what two's complement adds to a negative number.
func (c column) wrap() *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*c.Width)) }

// checkRoom asks for the memory that the numbers take as big.Ints.
func (c column) checkRoom() error {
	const overhead = 80 // a pointer, a big.Int and its spare words
	return memory.Check(int64(c.Len()) * int64(c.Width+overhead))
}

// ints returns copies of the numbers.
func (c column) ints() ([]*big.Int, error) {
	if err := c.checkRoom(); err != nil {
		return nil, err
	}
	wrap := c.wrap()
	values := make([]*big.Int, c.Len())
	for i := range values {
		values[i] = new(big.Int).SetBytes(c.At(i))
		if c.signed && c.At(i)[0] >= 0x80 {
			values[i].Sub(values[i], wrap)
		}
	}
	return values, nil
}

// set writes a value that fits, or zero for nil. It changes a negative one.
func (c column) set(i int, value *big.Int) {
	switch {
	case value == nil:
		clear(c.At(i))
	case value.Sign() < 0:
		value.Add(value, c.wrap()).FillBytes(c.At(i))
	default:
		value.FillBytes(c.At(i))
	}
}

func (c column) store(values []*big.Int, err error) error {
	for i, value := range values {
		if value != nil && value.BitLen() > 8*c.Width {
			return fmt.Errorf("%w: result %d does not fit a slot of %d bytes", montgomery.ErrInvalid, i, c.Width)
		}
	}
	return store(values, err, c.Len(), c.set)
}

func checkSlots(slots, results int) error {
	if slots != results {
		return fmt.Errorf("%w: there are %d slots for %d results", montgomery.ErrInvalid, slots, results)
	}
	return nil
}

// store takes what an operation returned, writes the results that there are, and passes its error on.
func store[T any](values []T, err error, slots int, set func(int, T)) error {
	if err != nil && !hasFailedItems(err) {
		return err
	}
	if err := checkSlots(slots, len(values)); err != nil {
		return err
	}
	for i, value := range values {
		set(i, value)
	}
	return err
}

// results returns z as so many values of a machine type.
func results[T any](z C.montgpu_results, count int) ([]T, error) {
	var item T
	if uintptr(z.width) != unsafe.Sizeof(item) {
		return nil, fmt.Errorf("%w: the results have a width of %d, and not %d", montgomery.ErrInvalid, unsafe.Sizeof(item), z.width)
	}
	if err := checkSlots(int(z.count), count); err != nil {
		return nil, err
	}
	return view[T]("the room for the results", z.data, z.count)
}
