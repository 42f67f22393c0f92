package montgomery

import (
	"cmp"
	"context"
	"math/big"
)

// Chain calls f, which takes some steps, and returns the error of the first that fails.
// The steps after that one do nothing, so that none reads or exports a half-made result.
func (m *Modulus) Chain(ctx context.Context, f func(do *Steps)) (err error) {
	do := &Steps{ctx: ctx, modulus: m}
	defer func() {
		for _, v := range do.scratch {
			do.err = cmp.Or(do.err, v.Close())
		}
		err = do.err
	}()
	f(do)
	return nil
}

// Steps has the methods of [Vector] for use in a [Modulus.Chain], with the receiver as their first argument.
// It belongs to one goroutine, and is good until the chain ends.
type Steps struct {
	ctx     context.Context
	modulus *Modulus
	scratch []*Vector
	err     error
}

// NewVector returns a vector that is closed when the chain ends.
func (s *Steps) NewVector() *Vector {
	v := s.modulus.NewVector()
	s.scratch = append(s.scratch, v)
	return v
}

// Call takes a step of the caller's own.
func (s *Steps) Call(step func(ctx context.Context) error) {
	if s.err == nil {
		s.err = step(s.ctx)
	}
}

// Set is [Vector.Set].
func (s *Steps) Set(z *Vector, x Numbers) {
	s.Call(func(ctx context.Context) error { return z.Set(ctx, x) })
}

// SetInRange is [Vector.SetInRange].
func (s *Steps) SetInRange(z *Vector, x Numbers) {
	s.Call(func(ctx context.Context) error { return z.SetInRange(ctx, x) })
}

// Reveal is [Vector.Reveal].
func (s *Steps) Reveal(z, x *Vector) {
	s.Call(func(ctx context.Context) error { return z.Reveal(ctx, x) })
}

// Mul is [Vector.Mul].
func (s *Steps) Mul(z, x, y *Vector) {
	s.Call(func(ctx context.Context) error { return z.Mul(ctx, x, y) })
}

// Square is [Vector.Square].
func (s *Steps) Square(z, x *Vector) { s.Mul(z, x, x) }

// Add is [Vector.Add].
func (s *Steps) Add(z, x, y *Vector) {
	s.Call(func(ctx context.Context) error { return z.Add(ctx, x, y) })
}

// Sub is [Vector.Sub].
func (s *Steps) Sub(z, x, y *Vector) {
	s.Call(func(ctx context.Context) error { return z.Sub(ctx, x, y) })
}

// Exp is [Vector.Exp].
func (s *Steps) Exp(z, x *Vector, y Numbers) {
	s.Call(func(ctx context.Context) error { return z.Exp(ctx, x, y) })
}

// ExpFixed is [Vector.ExpFixed].
func (s *Steps) ExpFixed(z *Vector, t *Table, y Numbers) {
	s.Call(func(ctx context.Context) error { return z.ExpFixed(ctx, t, y) })
}

// Inverse is [Vector.Inverse].
func (s *Steps) Inverse(z, x *Vector) {
	s.Call(func(ctx context.Context) error { return z.Inverse(ctx, x) })
}

// Gather is [Vector.Gather].
func (s *Steps) Gather(z, x *Vector, indices []int) {
	s.Call(func(ctx context.Context) error { return z.Gather(ctx, x, indices) })
}

// Product is [Vector.Product].
func (s *Steps) Product(z, x *Vector) {
	s.Call(func(ctx context.Context) error { return z.Product(ctx, x) })
}

// ProductByGroup is [Vector.ProductByGroup].
func (s *Steps) ProductByGroup(z, x *Vector, g Groups) {
	s.Call(func(ctx context.Context) error { return z.ProductByGroup(ctx, x, g) })
}

// RunningProduct is [Vector.RunningProduct].
func (s *Steps) RunningProduct(z, x *Vector, length int) {
	s.Call(func(ctx context.Context) error { return z.RunningProduct(ctx, x, length) })
}

// MultiExp is [Vector.MultiExp].
func (s *Steps) MultiExp(z, x *Vector, y Numbers, rows int) {
	s.Call(func(ctx context.Context) error { return z.MultiExp(ctx, x, y, rows) })
}

// Join is [Vector.Join].
func (s *Steps) Join(z *Vector, parts ...*Vector) {
	s.Call(func(ctx context.Context) error { return z.Join(ctx, parts...) })
}

// Bytes is [Vector.Bytes]. A failed item stops the chain.
func (s *Steps) Bytes(x *Vector, dst Packed) {
	s.Call(func(ctx context.Context) error { return x.Bytes(ctx, dst) })
}

// Ints is [Vector.Ints]. A failed item stops the chain, and a chain that has stopped gives nil.
func (s *Steps) Ints(x *Vector) (ints []*big.Int) {
	s.Call(func(ctx context.Context) (err error) {
		ints, err = x.Ints(ctx)
		return err
	})
	return ints
}

// Equal is [Vector.Equal]. A failed item stops the chain, and a chain that has stopped gives nil.
func (s *Steps) Equal(x, y *Vector) (equal []bool) {
	s.Call(func(ctx context.Context) (err error) {
		equal, err = x.Equal(ctx, y)
		return err
	})
	return equal
}
