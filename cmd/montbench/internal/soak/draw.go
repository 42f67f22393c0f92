package soak

import (
	"fmt"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
)

// limits bounds the calls of a soak. An operation whose smallest size is longer has that size.
type limits struct {
	modulusBits, exponentBits int
	// items is the most in a call of powers, and cheapItems in one whose items take a few multiplications.
	items, cheapItems int
	// distinct is the most items of a call that differ.
	distinct int
	// bytes bounds a cheap call's operand, and a message of AES.
	bytes int
}

var fullSize = limits{modulusBits: 8192, exponentBits: 1 << 15, items: 1 << 13, cheapItems: 1 << 18, distinct: 1 << 10, bytes: 16 << 20}

// The time that a call should take by itself.
const (
	quickOnGPU = 30 * time.Millisecond
	quickOnCPU = 2 * time.Millisecond
)

var one = big.NewInt(1)

// draw makes the random choices of one call.
type draw struct {
	*rand.Rand
	numbers *bigref.Generator
	engine  *Engine
	limits  limits
	oracle  bigref.Oracle
	keys    *keys
	// cancelled says that the call will be, unless it ends first.
	cancelled bool
}

func (s *soak) newDraw(e *Engine, seed uint64) *draw {
	return &draw{Rand: rand.New(rand.NewPCG(seed, 1)), numbers: bigref.NewGenerator(seed), engine: e, limits: s.limits, oracle: s.oracle, keys: &s.keys}
}

func (d *draw) oneIn(n int) bool { return d.IntN(n) == 0 }

// size returns one of some rising lengths of a modulus.
func (d *draw) size(sizes ...int) int {
	allowed, _ := slices.BinarySearch(sizes, d.limits.modulusBits+1)
	return sizes[d.IntN(max(allowed, 1))]
}

// upTo returns a number from 1 to `most`, which is about as likely to have one length as another.
func (d *draw) upTo(most int) int {
	return 1 + d.IntN(min(most, 1<<d.IntN(bits.Len(uint(most))+1)))
}

// isQuick reports whether the engine predicts that it does a shape quickly.
func (d *draw) isQuick(s montgomery.Shape) bool {
	plan, err := d.engine.Arithmetic.Plan(s)
	if plan.Backend == montgomery.CPU {
		return plan.Estimate <= quickOnCPU
	}
	return err == nil && plan.Estimate <= quickOnGPU
}

// shrink halves a number of items until they are quick, or very few. Each costs as much as a shape.
func (d *draw) shrink(count int, item montgomery.Shape) int {
	const few = 3
	all := item
	for ; count > few; count /= 2 {
		all.Count = count * max(item.Count, 1)
		if d.isQuick(all) {
			break
		}
	}
	return count
}

// count returns a number of items that each cost as much as a shape. One call in
// sixteen has the most, so that an engine's buffers soon reach their largest size.
func (d *draw) count(item montgomery.Shape) int {
	most := max(d.limits.items/max(item.Count, 1), 1)
	if d.oneIn(16) {
		return d.shrink(most, item)
	}
	return d.shrink(d.upTo(most), item)
}

// cheapCount is count for items that take so many multiplications. One call in four is near the most.
func (d *draw) cheapCount(modulusBits, multiplications int) int {
	most := max(min(d.limits.cheapItems, 8*d.limits.bytes/modulusBits), 1)
	count := d.upTo(most)
	if d.oneIn(4) {
		count = most - d.IntN(1+most/8)
	}
	return d.shrink(count, montgomery.Shape{Operation: montgomery.OpModMul, Count: multiplications, ModulusBits: modulusBits, OneModulus: true})
}

// withExponent gives a shape exponents of up to so many bits, with which one item is quick.
func (d *draw) withExponent(s montgomery.Shape, most int) montgomery.Shape {
	const short = 17
	s.Count = 1
	s.ExponentBits = min([]int{short, 64, 256, most}[d.IntN(4)], most, d.limits.exponentBits)
	for s.ExponentBits > short && !d.isQuick(s) {
		s.ExponentBits /= 2
	}
	return s
}

// period returns how many of so many items are hard ones, which the oracle works out in full: up to 13, and fewer if the oracle is slow at
// their shape. In a longer batch it is odd, so that neighbours a warp or a block apart differ.
func (d *draw) period(count int, item montgomery.Shape) int {
	// About 30 ms of GMP's time.
	const mostBitProducts = 1e11
	affordable := mostBitProducts / (float64(item.ModulusBits) * float64(item.ModulusBits) * float64((item.ExponentBits+1)*max(item.Count, 1)))
	return min(count, 3+2*d.IntN(1+int(min(affordable/2, 5))))
}

// modulus returns a hard odd number of a size, or a little shorter.
func (d *draw) modulus(size int) *big.Int { return d.numbers.Modulus(size - d.IntN(2)*d.IntN(70)) }

func (d *draw) residues(n int, m *big.Int) []*big.Int {
	return times(n, func(int) *big.Int { return d.numbers.Residue(m) })
}

// units returns residues that have inverses, so that no product of them is 0.
func (d *draw) units(n int, m *big.Int) []*big.Int {
	return times(n, func(int) *big.Int {
		for {
			if x := d.numbers.Residue(m); d.oracle.GCD(x, m).Cmp(one) == 0 {
				return x
			}
		}
	})
}

func (d *draw) exponents(n, length int) []*big.Int {
	return times(n, func(int) *big.Int { return d.numbers.Hard(length) })
}

// negateSome changes the sign of about half of some numbers.
func (d *draw) negateSome(numbers []*big.Int) {
	for _, z := range numbers {
		if d.oneIn(2) {
			z.Neg(z)
		}
	}
}

func (d *draw) bytes(n int) []byte {
	var seed [32]byte
	for i := range seed {
		seed[i] = byte(d.Uint32())
	}
	b := make([]byte, n)
	_, _ = rand.NewChaCha8(seed).Read(b) // it never fails
	return b
}

// powerProduct returns the product of x[i]^y[i] mod m, by the oracle. A base with a negative exponent must be a unit.
func (d *draw) powerProduct(x, y []*big.Int, m *big.Int) *big.Int {
	z := one
	for i := range x {
		z = d.oracle.ModMul(z, d.oracle.ModExp(x[i], y[i], m), m)
	}
	return z
}

func describe(count, modulusBits int) string {
	return fmt.Sprintf("%d items of up to %d bits", count, modulusBits)
}
