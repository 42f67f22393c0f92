//go:build amd64 && !purego

package ifma

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

// sizes has both sides of several steps in each machine's length, and the limit.
var sizes = []int{64, 256, 320, 384, 448, 512, 768, 832, 1024, 1536, 2048, 2112, 3072, 4096, 4160, 8192, 32768}

func needIFMA(t testing.TB) {
	if !Available() {
		need.Or(t, "ifma", errors.New("the processor has no AVX-512 IFMA, or GODEBUG turns it off"))
	}
}

func power2(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

// hard returns a number below 2^bits whose limbs come in runs of the values at
// which carries start, travel and stop.
func hard(rng *rand.Rand, bits int) *big.Int {
	limbs := make([]uint64, bits/limbBits+1)
	longest := 1 + rng.IntN(2*len(limbs))>>rng.IntN(8)
	for rest := limbs; len(rest) > 0; {
		values := [...]uint64{0, limbMask, limbMask, 1, limbMask - 1, 1 << (limbBits - 1), limbMask >> 1, rng.Uint64() & limbMask}
		value, run := values[rng.IntN(len(values))], min(len(rest), 1+rng.IntN(longest))
		for i := range run {
			if rest[i] = value; value == values[len(values)-1] {
				rest[i] = rng.Uint64() & limbMask
			}
		}
		rest = rest[run:]
	}
	x := number(limbs, 1)
	return x.Mod(x, power2(bits))
}

// number and setNumber convert without split and join, and number insists on limbs of 52 bits.
func number(limbs []uint64, stride int) *big.Int {
	x := new(big.Int)
	for i := (len(limbs) - 1) / stride * stride; i >= 0; i -= stride {
		if limbs[i] > limbMask {
			return big.NewInt(-1)
		}
		x.Lsh(x, limbBits).Or(x, new(big.Int).SetUint64(limbs[i]))
	}
	return x
}

func setNumber(limbs []uint64, stride int, x *big.Int) {
	x = new(big.Int).Set(x)
	for i := 0; i < len(limbs); i += stride {
		limbs[i] = x.Uint64() & limbMask
		x.Rsh(x, limbBits)
	}
}

func requireSame(t *testing.T, want, got *big.Int, what string) {
	t.Helper()
	if want.Cmp(got) != 0 {
		t.Fatalf("%s:\nwant %x\n got %x", what, want, got)
	}
}

// rowMachine is a machine whose limbs a test can reach.
type rowMachine interface {
	mont.Machine
	row(mont.Reg) []vector
}

func get(m rowMachine, r mont.Reg, lane int) *big.Int {
	return number(flat(m.row(r))[lane:], m.Lanes())
}

func set(m rowMachine, r mont.Reg, lane int, x *big.Int) {
	setNumber(flat(m.row(r))[lane:], m.Lanes(), x)
}

var machines = []struct {
	name string
	make func(modBits, registers int) mont.Machine
}{{"coarse", NewCoarse}, {"fine", NewFine}}

func eachMachine(t *testing.T, registers int, test func(t *testing.T, rng *rand.Rand, m rowMachine, bits int)) {
	needIFMA(t)
	for _, machine := range machines {
		for _, bits := range sizes {
			t.Run(fmt.Sprint(machine.name, "/", bits), func(t *testing.T) {
				test(t, rand.New(rand.NewPCG(1, uint64(bits))), machine.make(bits, registers).(rowMachine), bits)
			})
		}
	}
}

func TestProductsAreExact(t *testing.T) {
	eachMachine(t, 3, func(t *testing.T, rng *rand.Rand, m rowMachine, bits int) {
		r := power2(m.RBits())
		for round := range 1 + 100_000/bits/m.Lanes() {
			var products, squares [lanes]*big.Int
			for lane := range m.Lanes() {
				n, x, y := hard(rng, bits), hard(rng, bits+1), hard(rng, bits+1)
				n.SetBit(n, 0, 1)
				inverse := new(big.Int).ModInverse(new(big.Int).Sub(r, n), r)
				divided := func(x, y *big.Int) *big.Int {
					product := new(big.Int).Mul(x, y)
					q := new(big.Int).Mul(product, inverse)
					return q.Rsh(q.Add(product, q.Mul(q.Mod(q, r), n)), uint(m.RBits()))
				}
				// Hard operands seldom give a hard result, so every other round starts from the result.
				if xInverse := new(big.Int).ModInverse(x, n); round%2 == 1 && xInverse != nil {
					y.Mod(y.Mul(y.Mul(y, r), xInverse), n)
				}
				m.SetModulus(lane, n.Bits())
				set(m, 0, lane, x)
				set(m, 1, lane, y)
				set(m, 2, lane, x)
				products[lane], squares[lane] = divided(x, y), divided(x, x)
			}
			m.Prepare()
			inPlace := mont.Reg(round / 2 % 2)
			m.Mul(inPlace, 0, 1)
			m.Sqr(2, 2)
			for lane := range m.Lanes() {
				requireSame(t, products[lane], get(m, inPlace, lane), "product")
				requireSame(t, squares[lane], get(m, 2, lane), "square")
			}
		}
	})
}

// The whole products take any limbs at all, and ·y carries through every one.
func TestFineWholeProducts(t *testing.T) {
	needIFMA(t)
	rng := rand.New(rand.NewPCG(2, 0))
	for _, bits := range sizes {
		m := NewFine(bits, 2).(*fine)
		r := power2(m.RBits())
		for round := range 3 + 100_000/bits {
			x, y := hard(rng, m.RBits()), hard(rng, m.RBits())
			if round%3 == 0 {
				x.Sub(r, big.NewInt(1))
			}
			set(m, 0, 0, x)
			set(m, 1, 0, y)
			product := new(big.Int).Mul(x, y)
			fineMul(&m.product[0], m.at(0), m.at(1), m.vectors)
			requireSame(t, product, number(flat(m.product), 1), "product")
			fineSqr(&m.product[0], m.at(0), m.vectors)
			requireSame(t, new(big.Int).Mul(x, x), number(flat(m.product), 1), "square")
			low := new(big.Int).Mod(product, r)
			fineLow(m.at(multiple), m.at(0), m.at(1), m.vectors)
			requireSame(t, low, get(m, multiple, 0), "lower half")

			total := hard(rng, m.RBits())
			rest := new(big.Int).Mul(total, r)
			setNumber(flat(m.product), 1, rest.Mod(rest.Sub(rest, product), power2(2*m.RBits())))
			fineHigh(m.at(multiple), &m.product[0], m.at(0), m.at(1), m.vectors)
			requireSame(t, total, get(m, multiple, 0), "upper half")
		}
	}
}

func TestLoadReduceStore(t *testing.T) {
	eachMachine(t, 2, func(t *testing.T, rng *rand.Rand, m rowMachine, bits int) {
		for round := range 4 + 10_000/bits {
			var want [lanes]*big.Int
			for lane := range m.Lanes() {
				n := hard(rng, bits)
				n.SetBit(n, 0, 1)
				x := []*big.Int{new(big.Int), big.NewInt(-1), hard(rng, bits)}[(round+lane)%3]
				want[lane] = new(big.Int).Mod(x, n)
				m.SetModulus(lane, n.Bits())
				m.Load(1, lane, n.Bits())
				requireSame(t, n, get(m, 1, lane), "loaded")
				set(m, 0, lane, x.Add(want[lane], x.Mul(n, big.NewInt(int64(round%2)))))
			}
			m.Reduce(0)
			for lane := range m.Lanes() {
				words := make([]big.Word, batch.Words(bits))
				m.Store(words, 0, lane)
				requireSame(t, want[lane], get(m, 0, lane), "reduced")
				requireSame(t, want[lane], new(big.Int).SetBits(words), "stored")
			}
		}
	})
}

func TestTables(t *testing.T) {
	const entries = 4
	eachMachine(t, entries+2, func(t *testing.T, rng *rand.Rand, m rowMachine, bits int) {
		for i := range entries * m.Lanes() {
			set(m, mont.Reg(2+i%entries), i/entries, hard(rng, bits))
		}
		for round := range entries {
			var digits mont.Digits
			for lane := range m.Lanes() {
				digits[lane] = uint64(round+lane*rng.IntN(entries)) % entries
			}
			m.Pick(0, 2, &digits)
			m.Scan(1, 2, entries, &digits)
			for lane := range m.Lanes() {
				want := get(m, mont.Reg(2+digits[lane]), lane)
				requireSame(t, want, get(m, 0, lane), "picked")
				requireSame(t, want, get(m, 1, lane), "scanned")
			}
		}
		m.Wipe()
		for r := range mont.Reg(entries + 2) {
			require.Zero(t, slices.Max(flat(m.row(r))))
		}
	})
}

func BenchmarkMachine(b *testing.B) {
	needIFMA(b)
	for _, machine := range machines {
		for _, bits := range []int{256, 512, 1024, 2048, 4096, 8192, 32768} {
			m := machine.make(bits, 17)
			for _, op := range []struct {
				name string
				run  func()
			}{
				{"mul", func() { m.Mul(0, 0, 1) }},
				{"sqr", func() { m.Sqr(0, 0) }},
				{"scan16", func() { m.Scan(0, 1, 16, new(mont.Digits)) }},
			} {
				b.Run(fmt.Sprint(machine.name, "/", op.name, "/", bits), func(b *testing.B) {
					for b.Loop() {
						op.run()
					}
				})
			}
		}
	}
}
