//go:build amd64 && !purego

package simd

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
)

// montgomery returns (t + q·n)/r, and the q < r that makes it whole.
func montgomery(t, n, r *big.Int) (z, q *big.Int) {
	q = new(big.Int).ModInverse(new(big.Int).Sub(r, n), r)
	q.Mod(q.Mul(q, t), r)
	z = new(big.Int).Mul(q, n)
	return z.Div(z.Add(z, t), r), q
}

func times(x, y *big.Int) *big.Int { return new(big.Int).Mul(x, y) }

// requireReduced holds z against Montgomery's reduction of a product. Limbs that are too large may add R to a small q.
func (m subject) requireReduced(t *testing.T, product, n, z *big.Int) {
	t.Helper()
	want, q := montgomery(product, n, power2(m.RBits()))
	if m.excess > 0 && q.BitLen() <= m.RBits()-12 && z.Cmp(want) > 0 {
		want.Add(want, n)
	}
	requireSame(t, want, z, "product")
}

func TestProductsAreExact(t *testing.T) {
	eachMachine(t, kinds, 3, func(t *testing.T, rng *rand.Rand, m subject, bits int) {
		r := power2(m.RBits())
		for round := range 1 + 30_000/bits/m.Lanes() {
			var moduli, products, squares [mont.MaxLanes]*big.Int
			for lane := range m.Lanes() {
				n, x, y := m.radix.hard(rng, bits), m.radix.hard(rng, bits+1), m.radix.hard(rng, bits+1)
				n.SetBit(n, 0, 1)
				// Hard operands seldom give a hard result, so every other round starts from the result.
				if round%2 == 1 {
					if xInverse := new(big.Int).ModInverse(x, n); xInverse != nil {
						y.Mod(y.Mul(y.Mul(y, r), xInverse), n)
					}
				}
				m.SetModulus(lane, n.Bits())
				m.set(0, lane, x)
				m.set(1, lane, y)
				m.set(2, lane, x)
				moduli[lane], products[lane], squares[lane] = n, times(x, y), times(x, x)
			}
			m.Prepare()
			inPlace := mont.Reg(round / 2 % 2)
			m.Mul(inPlace, 0, 1)
			m.Sqr(2, 2)
			for lane := range m.Lanes() {
				m.requireReduced(t, products[lane], moduli[lane], m.get(inPlace, lane))
				m.requireReduced(t, squares[lane], moduli[lane], m.get(2, lane))
			}
		}
	})
}

// In the first lane every limb is as large as it can be.
func TestCrossProductsAreExact(t *testing.T) {
	eachMachine(t, pairKinds, 5, func(t *testing.T, rng *rand.Rand, m subject, bits int) {
		r, pairs := power2(m.RBits()), m.rowMachine.(mont.PairMachine)
		var crosses, squares [mont.MaxLanes]*big.Int
		for lane := range m.Lanes() {
			number := func(bits int) *big.Int {
				if lane == 0 {
					return new(big.Int).Sub(power2(bits), big.NewInt(1))
				}
				return m.radix.hard(rng, bits)
			}
			n := number(bits)
			m.SetModulus(lane, n.SetBit(n, 0, 1).Bits())
			var x [4]*big.Int
			for i := range x {
				x[i] = number(bits + 1)
				m.set(mont.Reg(i), lane, x[i])
			}
			_, q := montgomery(times(x[0], x[0]), n, r)
			squares[lane], q = montgomery(q.Add(q, times(times(x[0], x[1]), big.NewInt(2))), n, r)
			q.Add(q, times(x[0], x[1]))
			crosses[lane], _ = montgomery(q.Add(q, times(x[2], x[3])), n, r)
		}
		m.Prepare()
		m.Sqr(4, 0)
		pairs.CrossSqr(4, 0, 1)
		pairs.Cross(3, 0, 1, 2, 3)
		for lane := range m.Lanes() {
			requireSame(t, squares[lane], m.get(4, lane), "square")
			requireSame(t, crosses[lane], m.get(3, lane), "product")
		}
	})
}

// A column sums a term or two for each product of limbs, a carry and a limb of q.
func TestNoAccumulatorOverflows(t *testing.T) {
	check := func(s *InstructionSet, r Radix, excess uint64, productsPerLimb, bits int) {
		largest := new(big.Int).SetUint64(r.mask() + excess)
		if s == IFMA {
			largest.Lsh(largest, 1)
		} else {
			largest.Mul(largest, largest)
		}
		sum := times(largest, big.NewInt(int64(productsPerLimb*r.Limbs)))
		sum.Add(sum, power2(64-r.LimbBits)).Add(sum, power2(r.LimbBits))
		require.LessOrEqual(t, sum.BitLen(), 64, "%s at %d bits", s.Name, bits)
		require.GreaterOrEqual(t, r.Bits(), bits+spareBits)
	}
	for _, s := range []*InstructionSet{IFMA, AVX2} {
		for bits := 64; bits <= batch.MaxModulusBits; bits += 64 {
			check(s, s.Coarse(bits), 0, 2, bits)
			check(s, s.Pairs(bits/2), 0, 3, bits/2)
		}
	}
	for bits := 64; bits <= batch.MaxModulusBits; bits += 64 {
		check(IFMA, IFMA.Fine(bits), 0, 2, bits)
		check(AVX2, AVX2.Fine(bits), AVX2.Fine(bits).fineExcess(), 2, bits)
	}
}

func TestLoadReduceStore(t *testing.T) {
	eachMachine(t, kinds, 2, func(t *testing.T, rng *rand.Rand, m subject, bits int) {
		for round := range 4 + 10_000/bits {
			var want [mont.MaxLanes]*big.Int
			for lane := range m.Lanes() {
				n := m.radix.hard(rng, bits)
				n.SetBit(n, 0, 1)
				x := []*big.Int{new(big.Int), big.NewInt(-1), m.radix.hard(rng, bits)}[(round+lane)%3]
				want[lane] = new(big.Int).Mod(x, n)
				m.SetModulus(lane, n.Bits())
				m.Load(1, lane, n.Bits())
				requireSame(t, n, m.get(1, lane), "loaded")
				m.set(0, lane, x.Add(want[lane], x.Mul(n, big.NewInt(int64(round%2)))))
			}
			m.Prepare()
			m.Reduce(0)
			for lane := range m.Lanes() {
				words := make([]big.Word, batch.Words(bits))
				m.Store(words, 0, lane)
				requireSame(t, want[lane], m.get(0, lane), "reduced")
				requireSame(t, want[lane], new(big.Int).SetBits(words), "stored")
			}
		}
	})
}

func TestTables(t *testing.T) {
	const entries = 4
	eachMachine(t, kinds, entries+2, func(t *testing.T, rng *rand.Rand, m subject, bits int) {
		for i := range entries * m.Lanes() {
			m.set(mont.Reg(2+i%entries), i/entries, m.radix.hard(rng, bits))
		}
		for round := range entries {
			var digits mont.Digits
			for lane := range m.Lanes() {
				digits[lane] = uint64(round+lane*rng.IntN(entries)) % entries
			}
			m.Pick(0, 2, &digits)
			m.Scan(1, 2, entries, &digits)
			for lane := range m.Lanes() {
				want := m.get(mont.Reg(2+digits[lane]), lane)
				requireSame(t, want, m.get(0, lane), "picked")
				requireSame(t, want, m.get(1, lane), "scanned")
			}
		}
		m.Wipe()
		for r := range mont.Reg(entries + 2) {
			require.Zero(t, slices.Max(m.row(r)))
		}
	})
}
