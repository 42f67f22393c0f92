package bigref

import (
	"encoding/binary"
	"math/big"
	"math/rand/v2"
)

// limbWidths are the widths at which implementations cut numbers up: the GPU's
// words, the mantissa of a double, and the CPU's words.
var limbWidths = [...]int{32, 52, 64}

// Generator makes test inputs. The same seed and calls give the same numbers on
// every platform. It is not safe for concurrent use.
//
// Uniform numbers almost never carry across more than one word, and almost never
// need a last subtraction at its limit. So all but [Generator.Uniform] mix them
// with boundary words and with long runs of ones and zeros.
type Generator struct{ random *rand.Rand }

// NewGenerator returns the generator for a seed.
func NewGenerator(seed uint64) *Generator { return &Generator{rand.New(rand.NewPCG(seed, 0))} }

// Uniform returns a uniform number of exactly the given length, or 0 for bits ≤ 0.
func (g *Generator) Uniform(bits int) *big.Int {
	var raw []byte
	for len(raw)*8 < bits {
		raw = binary.BigEndian.AppendUint64(raw, g.random.Uint64())
	}
	return withLength(new(big.Int).SetBytes(raw), bits)
}

// Hard returns a number of exactly the given length, or 0 for bits ≤ 0.
func (g *Generator) Hard(bits int) *big.Int {
	if bits <= 0 {
		return new(big.Int)
	}
	var z *big.Int
	switch g.random.IntN(8) {
	case 0, 1:
		return g.Uniform(bits)
	case 2, 3:
		z = g.boundaryLimbs(bits)
	case 4, 5:
		z = g.runs(bits)
	case 6: // just below 2^bits
		z = ones(bits)
		z.AndNot(z, g.small())
	default: // just above 2^(bits-1)
		z = g.small()
	}
	return withLength(z, bits)
}

// Modulus returns a hard odd number of exactly the given length, or 1 for bits ≤ 1.
func (g *Generator) Modulus(bits int) *big.Int {
	m := g.Hard(bits)
	return m.SetBit(m, 0, 1)
}

// Residue returns a hard number in [0, m), for m > 0. Some lie next to 0, m/2 and
// m. Others are made so that they, or their Montgomery forms, lie next to a power
// R of the limb base.
func (g *Generator) Residue(m *big.Int) *big.Int {
	z := big.NewInt(int64(g.random.IntN(5) - 2))
	switch g.random.IntN(10) {
	case 0:
	case 1:
		z.Add(z, new(big.Int).Rsh(m, 1))
	case 2:
		z.Add(z, g.radix(m))
	case 3, 4:
		if g.random.IntN(2) == 0 {
			z = g.Hard(m.BitLen())
		}
		if inverse := new(big.Int).ModInverse(g.radix(m), m); inverse != nil {
			z.Mul(z, inverse)
		}
	case 5:
		z = g.Hard(1 + g.random.IntN(m.BitLen()))
	case 6:
		z = g.Hard(m.BitLen() - 1)
	default:
		z = g.Hard(m.BitLen())
	}
	return z.Mod(z, m)
}

// Unreduced returns a hard number that is at least m > 0, and up to about three
// times as long. Some lie next to m, to a multiple of m or to a power of the limb base.
func (g *Generator) Unreduced(m *big.Int) *big.Int {
	z := big.NewInt(int64(g.random.IntN(3)))
	switch g.random.IntN(4) {
	case 0:
		return z.Add(z, m)
	case 1:
		return z.Sub(g.radix(m), z.Rsh(z, 1))
	case 2:
		multiple := g.Hard(2 + g.random.IntN(m.BitLen()))
		return z.Sub(multiple.Mul(multiple, m), z.Rsh(z, 1))
	}
	return g.Hard(m.BitLen() + 1 + g.random.IntN(2*m.BitLen()))
}

func (g *Generator) limbWidth() int { return limbWidths[g.random.IntN(len(limbWidths))] }

func (g *Generator) small() *big.Int { return g.Uniform(g.random.IntN(3) * g.random.IntN(16)) }

// radix returns the least power of some limb base that exceeds m.
func (g *Generator) radix(m *big.Int) *big.Int {
	width := g.limbWidth()
	return new(big.Int).SetBit(new(big.Int), (m.BitLen()+width-1)/width*width, 1)
}

func (g *Generator) boundaryLimbs(bits int) *big.Int {
	width := g.limbWidth()
	full := ^uint64(0) >> (64 - width)
	z, limb := new(big.Int), new(big.Int)
	for at := 0; at < bits; at += width {
		choices := [...]uint64{0, 0, 1, full >> 1, full>>1 + 1, full - 1, full, full, full, g.random.Uint64() & full}
		z.Lsh(z, uint(width)).Or(z, limb.SetUint64(choices[g.random.IntN(len(choices))]))
	}
	return z
}

func (g *Generator) runs(bits int) *big.Int {
	longest := max(bits>>g.random.IntN(5), 1)
	z := new(big.Int)
	for at, set := 0, g.random.IntN(2) == 0; at < bits; set = !set {
		run := 1 + g.random.IntN(longest)
		z.Lsh(z, uint(run))
		if set {
			z.Or(z, ones(run))
		}
		at += run
	}
	return z
}

// ones returns 2^n - 1.
func ones(n int) *big.Int {
	z := new(big.Int).SetBit(new(big.Int), n, 1)
	return z.Sub(z, big.NewInt(1))
}

// withLength cuts z to its low bits and sets the highest of them.
func withLength(z *big.Int, bits int) *big.Int {
	if bits <= 0 {
		return z.SetInt64(0)
	}
	return z.And(z, ones(bits)).SetBit(z, bits-1, 1)
}
