package montgomery

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/montgpu/montgpu/internal/batch"
)

// Packed is a sequence of unsigned big-endian numbers of Width bytes each.
//
// As a destination it has a slot for each item, at least as wide as the moduli.
// It may be the very same Packed as any operand that has a number for each item,
// and must not otherwise overlap one. A failed item's slot is set to zero. After
// [ErrInvalid] or [ErrTooLarge] for the whole call, the destination is untouched.
// After any other error but a [*BatchError], a destination that is not also an
// operand is all zero, and one that is holds an unspecified mix of operands and
// results.
type Packed struct {
	Data  []byte
	Width int
}

// Len returns how many numbers p holds.
func (p Packed) Len() int {
	if p.Width <= 0 {
		return 0
	}
	return len(p.Data) / p.Width
}

// At returns the bytes of number i, without copying them.
func (p Packed) At(i int) []byte { return p.Data[i*p.Width : (i+1)*p.Width : (i+1)*p.Width] }

// ModMulPacked is [Engine.ModMul] on packed bytes, with the results in dst.
func (e *Engine) ModMulPacked(ctx context.Context, dst, x, y, m Packed) error {
	return e.onPacked(ctx, batch.ModMul, dst, x, y, m)
}

// ModExpPacked is [Engine.ModExp] on packed bytes, with the results in dst.
// It takes variable time.
func (e *Engine) ModExpPacked(ctx context.Context, dst, x, y, m Packed) error {
	return e.onPacked(ctx, batch.ModExp, dst, x, y, m)
}

// ModExpSecret is [Engine.ModExpPacked] in constant time: no branch, address or
// launch shape depends on the value of a base, an exponent or a modulus. The
// widths and the number of items are public, and the limits apply to the widths.
// An item with an even modulus fails with [ErrEvenModulus].
func (e *Engine) ModExpSecret(ctx context.Context, dst, x, y, m Packed) error {
	return e.onPacked(ctx, batch.ModExpSecret, dst, x, y, m)
}

func (e *Engine) onPacked(ctx context.Context, op batch.Op, dst, x, y, m Packed) error {
	inPlace, err := checkPacked(dst, x, y, m)
	if err != nil {
		return err
	}
	job := &batch.Job{Op: op, Progress: batch.ProgressOf(ctx), X: x.column(), Y: y.column(), M: m.column(), Out: dst.column()}
	if op == batch.ModExpSecret {
		if err := job.CheckWidths(e.core().Limits()); err != nil {
			return err
		}
	}
	failures, err := e.core().Run(ctx, job)
	if err != nil {
		if !inPlace {
			clear(dst.Data)
		}
		return err
	}
	for _, f := range failures {
		clear(dst.At(f.Index))
	}
	return batchError(failures)
}

func (p Packed) column() batch.Column { return batch.Column{Data: p.Data, Width: p.Width} }

// checkPacked holds the arguments against the rules of [Packed], and reports
// whether dst is also an operand.
func checkPacked(dst, x, y, m Packed) (inPlace bool, err error) {
	names := [...]string{"dst", "x", "y", "m"}
	for i, p := range [...]Packed{dst, x, y, m} {
		switch {
		case p.Width <= 0:
			return false, fmt.Errorf("%w: %s has a width of %d", ErrInvalid, names[i], p.Width)
		case len(p.Data)%p.Width != 0:
			return false, fmt.Errorf("%w: %s has %d bytes, not a multiple of its width of %d", ErrInvalid, names[i], len(p.Data), p.Width)
		case i == 0 || !overlap(dst.Data, p.Data):
		case &p.Data[0] == &dst.Data[0] && len(p.Data) == len(dst.Data) && p.Width == dst.Width:
			inPlace = true
		default:
			return false, fmt.Errorf("%w: dst overlaps %s without being the same", ErrInvalid, names[i])
		}
	}
	n, err := countItems(x.Len(), y.Len(), m.Len())
	switch {
	case err != nil:
		return false, err
	case dst.Len() != n:
		return false, fmt.Errorf("%w: dst has %d slots for %d items", ErrInvalid, dst.Len(), n)
	case dst.Width < m.Width:
		return false, fmt.Errorf("%w: dst has a width of %d, less than m's of %d", ErrInvalid, dst.Width, m.Width)
	}
	return inPlace, nil
}

func overlap(a, b []byte) bool {
	at := func(p *byte) uintptr { return uintptr(unsafe.Pointer(p)) }
	return len(a) > 0 && len(b) > 0 && at(&a[0]) <= at(&b[len(b)-1]) && at(&b[0]) <= at(&a[len(a)-1])
}
