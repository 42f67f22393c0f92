package resident

import (
	"context"
	"math/big"
	"math/bits"
	"slices"
)

// SelfTest reports whether each of a machine's steps but Exp agrees with math/big. One modulus has
// no pattern, which shows most faults, and one is all ones, which shows those in long carries.
func SelfTest(machine Machine) (passed bool, err error) {
	length := machine.Size().Words * bits.UintSize
	ones := new(big.Int).Sub(powerOfTwo(length), powerOfTwo(0))
	dense := new(big.Int).Exp(big.NewInt(3), big.NewInt(int64(length)), powerOfTwo(length))
	m, y := []*big.Int{dense.SetBit(dense, length-1, 1), ones}, []*big.Int{big.NewInt(0b100111), big.NewInt(0b11010)}
	x := []*big.Int{new(big.Int).Rsh(dense, 1), new(big.Int).Sub(dense, powerOfTwo(length/2))}

	passed = true
	_, err = run(context.Background(), machine, false, func(w *work) Span {
		w.setModuli(m)
		table, z, sum := w.alloc(8), w.alloc(2), w.alloc(2)
		bases := table.slice(2, 4)
		expect := func(z Span, want func(z *big.Int, i int) *big.Int) {
			for i, got := range w.ints(z) {
				passed = passed && got != nil && got.Cmp(new(big.Int).Mod(want(new(big.Int), i), m[i])) == 0
			}
		}
		w.enter(bases, filling(func(i int) *big.Int { return x[i] }))
		w.fillTable(table, 2)
		p := Powers{Table: table, Columns: 2, Y: w.allocExponents(2, 6), Window: 2, Digits: 3, Terms: 1}
		w.write(p.Y, filling(func(i int) *big.Int { return y[i] }))
		for _, p.Secret = range []bool{false, true} {
			w.powers(z, p)
			expect(z, func(z *big.Int, i int) *big.Int { return z.Exp(x[i], y[i], m[i]) })
		}

		w.fold(z, table, []List{{0, 3, 0}, {3, 2, 1}}, []uint32{2, 4, 6, 5, 7})
		expect(z, func(z *big.Int, i int) *big.Int { return z.Exp(x[i], big.NewInt(int64(6-i)), m[i]) })
		w.apply(Add, sum, bases, bases)
		expect(sum, func(z *big.Int, i int) *big.Int { return z.Lsh(x[i], 1) })
		w.apply(Subtract, sum, bases, sum)
		expect(sum, func(z *big.Int, i int) *big.Int { return z.Neg(x[i]) })
		passed = passed && slices.Equal(w.equal(2, z, z.slice(0, 1)), []bool{true, false})
		return Span{}
	})
	return passed, err
}
