package montgomery

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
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
	operands := []operand{{"x", x, false}, {"y", y, false}, {"m", m, true}}
	return e.intoPacked(ctx, dst, operands, &batch.Job{Op: op, X: x.column(), Y: y.column(), M: m.column()})
}

// operand is a packed argument, with its name in errors.
type operand struct {
	name string
	Packed
	// bounds says that a result may be as long as it.
	bounds bool
}

// intoPacked runs a job on some operands, with the results in dst.
func (e *Engine) intoPacked(ctx context.Context, dst Packed, operands []operand, job *batch.Job) error {
	inPlace, err := checkPacked(dst, operands)
	if err != nil {
		return err
	}
	if job.Op == batch.ModExpSecret {
		if err := job.CheckWidths(e.core().Limits()); err != nil {
			return err
		}
	}
	job.Out = dst.column()
	failures, err := e.run(ctx, job)
	if err != nil {
		if !inPlace {
			clear(dst.Data)
		}
		return err
	}
	if len(failures) == 0 {
		return nil
	}
	const grain = 4096
	_ = parallel.For(context.Background(), len(failures), grain, func(lo, hi int) {
		for _, f := range failures[lo:hi] {
			clear(dst.At(f.Index))
		}
	})
	return ownBatchError(failures)
}

func (p Packed) column() batch.Column { return batch.Column{Data: p.Data, Width: p.Width} }

// checkPacked holds the arguments against the rules of [Packed], and reports
// whether dst is also an operand.
func checkPacked(dst Packed, operands []operand) (inPlace bool, err error) {
	if err := checkWidth("dst", dst); err != nil {
		return false, err
	}
	for _, p := range operands {
		if err := checkWidth(p.name, p.Packed); err != nil {
			return false, err
		}
		switch {
		case !overlap(dst.Data, p.Data):
		case &p.Data[0] == &dst.Data[0] && len(p.Data) == len(dst.Data) && p.Width == dst.Width:
			inPlace = true
		default:
			return false, fmt.Errorf("%w: dst overlaps %s without being the same", ErrInvalid, p.name)
		}
	}
	return inPlace, checkRoom(dst, operands)
}

func checkWidth(name string, p Packed) error {
	switch {
	case p.Width <= 0:
		return fmt.Errorf("%w: %s has a width of %d", ErrInvalid, name, p.Width)
	case len(p.Data)%p.Width != 0:
		return fmt.Errorf("%w: %s has %d bytes, not a multiple of its width of %d", ErrInvalid, name, len(p.Data), p.Width)
	}
	return nil
}

// checkRoom returns an error unless dst has a slot for each item, which any result fits.
func checkRoom(dst Packed, operands []operand) error {
	const most = 3
	names, lengths := make([]string, 0, most), make([]int, 0, most)
	for _, p := range operands {
		names = append(names, p.name)
		lengths = append(lengths, p.Len())
	}
	n, err := countNamed(names, lengths...)
	if err != nil {
		return err
	}
	if dst.Len() != n {
		return fmt.Errorf("%w: dst has %d slots for %d items", ErrInvalid, dst.Len(), n)
	}
	for _, p := range operands {
		if p.bounds && dst.Width < p.Width {
			return fmt.Errorf("%w: dst has a width of %d, less than %s's of %d", ErrInvalid, dst.Width, p.name, p.Width)
		}
	}
	return nil
}

func overlap(a, b []byte) bool {
	at := func(p *byte) uintptr { return uintptr(unsafe.Pointer(p)) }
	return len(a) > 0 && len(b) > 0 && at(&a[0]) <= at(&b[len(b)-1]) && at(&b[0]) <= at(&a[len(a)-1])
}
