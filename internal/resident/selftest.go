package resident

import (
	"context"
	"math/big"
	"math/bits"
	"slices"
)

// SelfTest reports whether each of a machine's steps agrees with math/big. One modulus has
// no pattern, which shows most faults, and one is all ones, which shows those in long carries.
func SelfTest(machine Machine) (passed bool, err error) {
	if passed, err := SelfTestPowers(machine); err != nil || !passed {
		return false, err
	}
	if passed, err := runTest(machine, 1, (*selfTest).checkWidening); err != nil || !passed {
		return false, err
	}
	return runTest(machine, 2, func(t *selfTest) {
		t.checkSeparateBases()
		z, sum := t.alloc(2), t.alloc(2)
		t.fold(z, t.table, []List{{0, 3, 0}, {3, 2, 1}}, []uint32{2, 4, 6, 5, 7})
		t.expect(z, func(z *big.Int, i int) *big.Int { return z.Exp(t.x[i], big.NewInt(int64(6-i)), t.hostModuli[i]) })
		t.apply(Add, sum, t.bases, t.bases)
		t.expect(sum, func(z *big.Int, i int) *big.Int { return z.Lsh(t.x[i], 1) })
		t.apply(Subtract, sum, t.bases, sum)
		t.expect(sum, func(z *big.Int, i int) *big.Int { return z.Neg(t.x[i]) })
		t.passed = t.passed && slices.Equal(t.equal(2, z, z.slice(0, 1)), []bool{true, false})
	})
}

// SelfTestPowers is the part of SelfTest that a [Shortcut] can take: Powers and sorted products, with one modulus.
func SelfTestPowers(machine Machine) (passed bool, err error) {
	return runTest(machine, 1, func(t *selfTest) {
		t.checkSeparateBases()
		t.checkFixedBase()
		t.checkSorting()
	})
}

// selfTest has two items. Their bases x are row 1 of a table of four rows.
type selfTest struct {
	*work
	hostModuli, x []*big.Int
	table, bases  Span
	passed        bool
}

func runTest(machine Machine, moduli int, check func(*selfTest)) (passed bool, err error) {
	length := machine.Size().Words * bits.UintSize
	ones := new(big.Int).Sub(powerOfTwo(length), powerOfTwo(0))
	dense := new(big.Int).Exp(big.NewInt(3), big.NewInt(int64(length)), powerOfTwo(length))
	dense.SetBit(dense, length-1, 1)
	t := &selfTest{
		hostModuli: []*big.Int{dense, ones}[:moduli],
		x:          []*big.Int{new(big.Int).Rsh(dense, 3), new(big.Int).Sub(dense, powerOfTwo(length/2))},
		passed:     true,
	}
	_, err = run(context.Background(), machine, false, func(w *work) Span {
		t.work = w
		t.setModuli(t.hostModuli)
		t.table = t.alloc(8)
		t.bases = t.table.slice(2, 4)
		t.enter(t.bases, filling(func(i int) *big.Int { return t.x[i] }))
		t.fillTable(t.table, 2)
		check(t)
		return Span{}
	})
	return t.passed, err
}

func (t *selfTest) modulusOf(i int) *big.Int { return t.hostModuli[i%len(t.hostModuli)] }

func (t *selfTest) expect(z Span, want func(z *big.Int, i int) *big.Int) {
	for i, got := range t.ints(z) {
		t.passed = t.passed && got != nil && got.Cmp(new(big.Int).Mod(want(new(big.Int), i), t.modulusOf(i))) == 0
	}
}

func (t *selfTest) checkSeparateBases() {
	y := []*big.Int{big.NewInt(0b100111), big.NewInt(0b11010)}
	z := t.alloc(2)
	p := Powers{Table: t.bases, Columns: 2, Y: t.allocExponents(2, 6), Window: 2, Digits: 3, Terms: 1}
	t.write(p.Y, filling(func(i int) *big.Int { return y[i] }))
	t.powers(z, p)
	t.expect(z, func(z *big.Int, i int) *big.Int { return z.Exp(t.x[i], y[i], t.modulusOf(i)) })
}

// checkWidening needs one modulus.
func (t *selfTest) checkWidening() {
	widener, ok := t.stream.(Widener)
	if !ok {
		return
	}
	z, short := t.alloc(2), t.allocWide(2, 8/wordBytes)
	t.copy(z, t.bases)
	t.write(short, filling(func(i int) *big.Int { return big.NewInt(int64(5 + i)) }))
	t.do(z.Len, func() error { return widener.Widen(z, short) })
	t.multiply(z, t.rSquare, z)
	t.expect(z, func(z *big.Int, i int) *big.Int { return z.SetInt64(int64(5 + i)) })
}

// checkSorting needs one modulus.
func (t *selfTest) checkSorting() {
	if !t.Sorts {
		return
	}
	// The entries are the table's last six numbers, of which the first stands for its "inverse". The long group takes two levels.
	keys := []uint32{3, 2, 2, 0, 2, 2}
	read := func(dst []uint32, _, from int) { copy(dst, keys[from:]) }
	placing := Placing{Firsts: []uint32{2}, Inverses: 2, Kept: 3}
	products, err := newPadding(t.Size, 1, len(keys), 3, piecesPerGroup).prepare(t.ctx, t.Size, new(sorting), placing, func() keyReader { return read })
	t.do(1, func() error { return err })
	powers := [][2]int64{{0, 2}, {2 + 2 + 3, 1 + 3}, {0, 0}}
	t.expect(products(t.work, t.table), func(z *big.Int, i int) *big.Int {
		z.Exp(t.x[0], big.NewInt(powers[i][0]), t.modulus)
		return z.Mul(z, new(big.Int).Exp(t.x[1], big.NewInt(powers[i][1]), t.modulus))
	})
}

// checkFixedBase raises the first base, to public exponents and to secret ones. It needs one modulus.
func (t *selfTest) checkFixedBase() {
	y := []*big.Int{big.NewInt(0xe1), big.NewInt(0x7a)}
	z := t.alloc(2)
	p := Powers{Columns: 2, Y: t.allocExponents(2, 8), Window: 4, Digits: 2, Terms: 1, FixedWindow: 4}
	p.Table = t.fixedTable(p.Columns, p.FixedWindow, false, func(base []big.Word) { fill(base, t.x[0]) })
	t.write(p.Y, filling(func(i int) *big.Int { return y[i] }))
	for _, p.Secret = range []bool{false, true} {
		t.powers(z, p)
		t.expect(z, func(z *big.Int, i int) *big.Int { return z.Exp(t.x[0], y[i], t.modulus) })
	}
}
