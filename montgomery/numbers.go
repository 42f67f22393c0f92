package montgomery

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
)

// Numbers is what a [Vector] takes from the host: values to hold, or exponents.
// It refers to the caller's numbers, which a call neither changes nor keeps.
type Numbers struct {
	column         batch.Column
	packed, secret bool
	negative       []bool
}

// Ints returns public numbers of any sign.
func Ints(x ...*big.Int) Numbers { return Numbers{column: batch.Column{Ints: x}} }

// Integer is any of Go's machine integers.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Integers returns public numbers of any sign. It copies x.
func Integers[T Integer](x ...T) Numbers {
	const width, grain = 8, 1 << 14
	magnitudes := make([]byte, width*len(x))
	negative := make([]bool, len(x))
	_ = parallel.For(context.Background(), len(x), grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			negative[i] = x[i] < 0
			binary.BigEndian.PutUint64(magnitudes[width*i:], uint64(max(x[i], 0))-uint64(min(x[i], 0)))
		}
	})
	return Numbers{column: batch.Column{Data: magnitudes, Width: width}, packed: true, negative: negative}
}

// Public returns public packed numbers.
func Public(p Packed) Numbers { return Numbers{column: p.column(), packed: true} }

// Secret returns packed numbers whose values no branch, address or launch shape may depend on.
// Their width and their count are public, and the limits apply to the width.
func Secret(p Packed) Numbers { return Numbers{column: p.column(), packed: true, secret: true} }

func (x Numbers) resolve() (resident.Numbers, error) {
	if x.packed {
		if err := checkWhole(Packed{x.column.Data, x.column.Width}); err != nil {
			return resident.Numbers{}, err
		}
	}
	return resident.Numbers{Column: x.column, Secret: x.secret, Negative: x.negative}, checkLen(x.column.Len())
}

func checkWhole(p Packed) error {
	if p.Width <= 0 || len(p.Data)%p.Width != 0 {
		return fmt.Errorf("%w: %d packed bytes are no whole number of items of width %d", ErrInvalid, len(p.Data), p.Width)
	}
	return nil
}

func checkLen(n int) error {
	if n > resident.MaxLen {
		return fmt.Errorf("%d items are %w of %d for a vector", n, ErrTooLarge, resident.MaxLen)
	}
	return nil
}

// countPairs returns the items of an operation on x and y numbers.
func countPairs(x, y int) (int, error) {
	n, err := countItems(x, y, 1)
	if err != nil {
		return 0, fmt.Errorf("%w: x and y hold %d and %d numbers; each must hold one, or as many as the other", ErrInvalid, x, y)
	}
	return n, nil
}
