package resident

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/cpu/simd"
)

// horner returns the product of x[i]^(2^i) mod m. Each step needs the one before,
// which a core of the host does sooner than a GPU.
func horner(ctx context.Context, x []*big.Int, m *big.Int) (*big.Int, error) {
	const product, factor, rSquare = mont.Reg(0), mont.Reg(1), mont.Reg(2)
	newMachine := mont.NewWords
	if simd.IFMA.Available() {
		newMachine = simd.NewFine
	}
	machine, number := newMachine(m.BitLen(), 3), make([]big.Word, batch.Words(m.BitLen()))
	load := func(z mont.Reg, x *big.Int) {
		fill(number, x)
		machine.Load(z, 0, number)
	}
	machine.SetModulus(0, m.Bits())
	machine.Prepare()
	load(rSquare, new(big.Int).Mod(powerOfTwo(2*machine.RBits()), m))
	load(product, x[len(x)-1])
	machine.Mul(product, product, rSquare)
	for i := len(x) - 2; i >= 0 && ctx.Err() == nil; i-- {
		load(factor, x[i])
		machine.Mul(factor, factor, rSquare)
		machine.Sqr(product, product)
		machine.Mul(product, product, factor)
	}
	load(factor, powerOfTwo(0))
	machine.Mul(product, product, factor)
	machine.Reduce(product)
	machine.Store(number, product, 0)
	return new(big.Int).SetBits(number), ctx.Err()
}
