package montgomery

import (
	"context"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/resident"
)

// Vector is a sequence of residues that stays where its [Modulus] is, in Montgomery form.
// It is safe for concurrent use, and must not be copied.
//
// As with [big.Int], a step such as z.Mul(ctx, x, y) sets its receiver, which may also be an
// operand. An operand of one item applies to every item; otherwise they must be equally long.
// A step that returns an error leaves its receiver as it was, so the next must not run:
// [Modulus.Chain] sees to that.
//
// A bad item does not fail its step. It stays failed in all that is computed from it, and
// [Vector.Ints], [Vector.Bytes], [Vector.Equal] and [Vector.Err] list it in a [*BatchError].
//
// A result is secret if any operand or exponent is. An operation on a secret takes constant
// time, or fails with [ErrSecret]. Lengths, indices and which items have failed are public.
type Vector ops.Vector

// NewVector returns a vector that has no value until a step sets it.
func (m *Modulus) NewVector() *Vector { return (*Vector)(m.core().NewVector()) }

func (z *Vector) core() *ops.Vector { return (*ops.Vector)(z) }

// Close wipes the vector if it is secret, and leaves its memory for others to use.
// Later calls fail with [ErrClosed]. Closing again does nothing.
func (z *Vector) Close() error { return z.core().Close() }

// Len returns the number of items, or 0 if the vector is closed or has no value.
func (z *Vector) Len() int {
	if v, _ := z.core().Peek(); v != nil {
		return v.Len()
	}
	return 0
}

// IsSecret reports whether the vector holds secrets.
func (z *Vector) IsSecret() bool {
	v, _ := z.core().Peek()
	return v != nil && v.Secret
}

// Set sets z to x mod m. The numbers may have any sign and size, within [MaxOperandBits].
func (z *Vector) Set(ctx context.Context, x Numbers) error {
	return z.set(ctx, x, (*resident.Ring).Load)
}

// ErrOutOfRange is the cause for which [Vector.SetInRange] fails an item.
var ErrOutOfRange = resident.ErrOutOfRange

// SetInRange sets z to x, and fails an item outside [0, m) with [ErrOutOfRange].
// Use it for numbers from another party, where m + 1 must not pass for 1.
func (z *Vector) SetInRange(ctx context.Context, x Numbers) error {
	return z.set(ctx, x, (*resident.Ring).LoadInRange)
}

func (z *Vector) set(ctx context.Context, x Numbers, load func(*resident.Ring, context.Context, resident.Numbers) (*resident.Value, error)) error {
	return z.core().Assign(ctx, func(ctx context.Context, ring *resident.Ring, _ []*resident.Value) (*resident.Value, error) {
		numbers, err := x.resolve()
		if err != nil {
			return nil, err
		}
		return load(ring, ctx, numbers)
	})
}

// Reveal sets z to x, and makes it public. It is for a result that gives away none
// of the secrets that it was made from, such as a ciphertext.
func (z *Vector) Reveal(ctx context.Context, x *Vector) error {
	return z.core().Assign(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		return ring.Reveal(ctx, v[0])
	}, x.core())
}

// Mul sets z to x·y.
func (z *Vector) Mul(ctx context.Context, x, y *Vector) error {
	return z.apply(ctx, resident.Multiply, x, y)
}

// Square sets z to x·x.
func (z *Vector) Square(ctx context.Context, x *Vector) error { return z.Mul(ctx, x, x) }

// Add sets z to x + y.
func (z *Vector) Add(ctx context.Context, x, y *Vector) error {
	return z.apply(ctx, resident.Add, x, y)
}

// Sub sets z to x - y.
func (z *Vector) Sub(ctx context.Context, x, y *Vector) error {
	return z.apply(ctx, resident.Subtract, x, y)
}

func (z *Vector) apply(ctx context.Context, op resident.Op, x, y *Vector) error {
	return z.core().Compute(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		n, err := countPairs(v[0].Len(), v[1].Len())
		if err != nil {
			return nil, err
		}
		return ring.Apply(ctx, op, n, v[0], v[1])
	}, x.core(), y.core())
}

// Exp sets z to x^y, by the engine's [Strategy]. 0^0 is 1 mod m. A negative exponent
// needs an inverse, as [Vector.Inverse] finds it.
func (z *Vector) Exp(ctx context.Context, x *Vector, y Numbers) error {
	return z.core().Compute(ctx, func(ctx context.Context, _ *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		exponents, err := y.resolve()
		if err != nil {
			return nil, err
		}
		n, err := countPairs(v[0].Len(), exponents.Len())
		if err != nil {
			return nil, err
		}
		return z.core().Modulus().Exp(ctx, n, v[0], exponents)
	}, x.core())
}

// Inverse sets z to 1/x, at three multiplications an item. An item that shares a factor with m
// fails with [ErrNoInverse], and [Vector.Err] then names it. A secret x is refused.
func (z *Vector) Inverse(ctx context.Context, x *Vector) error {
	return z.core().Compute(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		return ring.Inverse(ctx, v[0])
	}, x.core())
}

// Gather sets z to the items of x that the indices name, in their order.
func (z *Vector) Gather(ctx context.Context, x *Vector, indices []int) error {
	return z.core().Compute(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		if err := checkLen(len(indices)); err != nil {
			return nil, err
		}
		for k, i := range indices {
			if i < 0 || i >= v[0].Len() {
				return nil, fmt.Errorf("%w: indices[%d] is %d, and x has %d items", ErrInvalid, k, i, v[0].Len())
			}
		}
		return ring.Gather(ctx, v[0], indices)
	}, x.core())
}

// Product sets z to one item: the product of all those of x. It fails if any of them has.
func (z *Vector) Product(ctx context.Context, x *Vector) error {
	return z.core().Compute(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (*resident.Value, error) {
		return ring.Product(ctx, v[0])
	}, x.core())
}

// reading is what a call does with the values of some vectors. It returns the items that have failed.
type reading func(context.Context, *resident.Ring, []*resident.Value) ([]batch.Failure, error)

// read runs f on z's value and those of others. It returns f's failures, and its error.
func (z *Vector) read(ctx context.Context, f reading, others ...*ops.Vector) (failed, err error) {
	var failures []batch.Failure
	err = z.core().Read(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (err error) {
		failures, err = f(ctx, ring, v)
		return err
	}, others...)
	return batchError(failures), err
}

// Err returns a [*BatchError] if any item has failed, and nil if z has a value and none has.
func (z *Vector) Err() error {
	failed, err := z.read(context.Background(), func(_ context.Context, _ *resident.Ring, v []*resident.Value) ([]batch.Failure, error) {
		return v[0].Failures, nil
	})
	if err != nil {
		return err
	}
	return failed
}

// Equal reports for each item whether z and y are the same. A failed item equals nothing.
// Of secrets it reveals the answers alone.
func (z *Vector) Equal(ctx context.Context, y *Vector) (equal []bool, err error) {
	failed, err := z.read(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) (failures []batch.Failure, err error) {
		n, err := countPairs(v[0].Len(), v[1].Len())
		if err == nil {
			equal, failures, err = ring.Equal(ctx, n, v[0], v[1])
		}
		return failures, err
	}, y.core())
	if err != nil {
		return nil, err
	}
	return equal, failed
}

// Ints returns the items, in [0, m), with nil for those that have failed.
// It refuses a secret vector, since a [big.Int] shows its length.
func (z *Vector) Ints(ctx context.Context) (ints []*big.Int, err error) {
	failed, err := z.read(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) ([]batch.Failure, error) {
		if v[0].Secret {
			return nil, fmt.Errorf("reading as big.Int: %w; use Bytes", ErrSecret)
		}
		ints = make([]*big.Int, v[0].Len())
		return v[0].Failures, ring.Store(ctx, batch.Column{Ints: ints}, v[0])
	})
	if err != nil {
		return nil, err
	}
	return ints, failed
}

// Bytes writes the items to dst, which has a slot for each, of at least [Modulus.Width] bytes.
// A failed item's slot is set to zero. After any other error dst is untouched or all zero.
func (z *Vector) Bytes(ctx context.Context, dst Packed) error {
	failed, err := z.read(ctx, func(ctx context.Context, ring *resident.Ring, v []*resident.Value) ([]batch.Failure, error) {
		if err := checkWhole(dst); err != nil {
			return nil, err
		}
		width := z.core().Modulus().Width()
		if dst.Len() != v[0].Len() || dst.Width < width {
			return nil, fmt.Errorf("%w: dst has %d slots of %d bytes for %d items of %d", ErrInvalid, dst.Len(), dst.Width, v[0].Len(), width)
		}
		return v[0].Failures, ring.Store(ctx, dst.column(), v[0])
	})
	if err != nil {
		return err
	}
	return failed
}
