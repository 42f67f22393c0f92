package resident

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/cpu/simd"
)

// serial multiplies on one core of the host. Where each step needs the one before, that is sooner done than on a GPU.
type serial struct{ mont.Machine }

// These are a serial's registers.
const (
	running mont.Reg = iota
	operand
	rSquared
	plainOne
	serialRegisters
)

// newSerial returns one for an odd m, and numbers of so many bits. A secret one takes constant time.
func newSerial(m *big.Int, bits int, secret bool) serial {
	newMachine := mont.NewWords
	if simd.IFMA.Available() && !secret {
		newMachine = simd.IFMA.NewFine
	}
	s := serial{newMachine(bits, int(serialRegisters))}
	s.SetModulus(0, m.Bits())
	s.Prepare()
	s.Load(rSquared, 0, new(big.Int).Mod(powerOfTwo(2*s.RBits()), m).Bits())
	s.Load(plainOne, 0, []big.Word{1})
	return s
}

func (s serial) enter(z mont.Reg, x []big.Word) {
	s.Load(z, 0, x)
	s.Mul(z, z, rSquared)
}

// leave sets z to the plain number that is running.
func (s serial) leave(z []big.Word) {
	s.Mul(operand, running, plainOne)
	s.Reduce(operand)
	s.Store(z, operand, 0)
}

// horner returns the product of x[i]^(2^i) mod m.
func horner(ctx context.Context, x []*big.Int, m *big.Int) (*big.Int, error) {
	s := newSerial(m, m.BitLen(), false)
	s.enter(running, x[len(x)-1].Bits())
	for i := len(x) - 2; i >= 0 && ctx.Err() == nil; i-- {
		s.enter(operand, x[i].Bits())
		s.Sqr(running, running)
		s.Mul(running, running, operand)
	}
	product := make([]big.Word, batch.Words(m.BitLen()))
	s.leave(product)
	return new(big.Int).SetBits(product), ctx.Err()
}

// squarings sets each number of x but the first to the one before it, squared so many times. x is on the host.
func (s serial) squarings(ctx context.Context, x Span, times int) error {
	s.enter(running, x.At(0))
	for i := 1; i < x.Len && ctx.Err() == nil; i++ {
		for range times {
			s.Sqr(running, running)
		}
		s.leave(x.At(i))
	}
	return ctx.Err()
}
