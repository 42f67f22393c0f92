//go:build amd64 && !purego

package simd

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

// sizes has both sides of several steps in each machine's length and in that of its limbs, and the limit.
var sizes = []int{
	64, 256, 320, 384, 448, 512, 576, 768, 832, 896, 1024, 1088, 1536, 2048, 2112, 2368, 2432,
	3072, 3264, 3328, 3456, 3520, 4096, 4160, 8192, 9152, 9216, 13376, 13440, 13760, 13824, 32768,
}

func (s *InstructionSet) need(t testing.TB) {
	if !s.Available() {
		feature := map[*InstructionSet]string{IFMA: "ifma", AVX2: "avx2"}[s]
		need.Or(t, feature, fmt.Errorf("the processor has no %s, or GODEBUG turns it off", s.Name))
	}
}

func power2(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func (r Radix) mask() uint64 { return 1<<r.LimbBits - 1 }

func (r Radix) fineExcess() uint64 { return 1 << (64 - 2*r.LimbBits) }

// hard returns a number below 2^bits whose limbs come in runs of the values at
// which carries start, travel and stop.
func (r Radix) hard(rng *rand.Rand, bits int) *big.Int {
	limbs, mask := make([]uint64, bits/r.LimbBits+1), r.mask()
	longest := 1 + rng.IntN(2*len(limbs))>>rng.IntN(8)
	for rest := limbs; len(rest) > 0; {
		values := [...]uint64{0, mask, mask, 1, mask - 1, mask>>1 + 1, mask >> 1}
		kind, run := rng.IntN(len(values)+1), min(len(rest), 1+rng.IntN(longest))
		for i := range run {
			rest[i] = rng.Uint64() & mask
			if kind < len(values) {
				rest[i] = values[kind]
			}
		}
		rest = rest[run:]
	}
	x := r.number(limbs, 1, 0)
	return x.Mod(x, power2(bits))
}

// number and setNumber convert without split and join, and number gives -1 if a limb is over the largest by more than `excess`.
func (r Radix) number(limbs []uint64, stride int, excess uint64) *big.Int {
	x := new(big.Int)
	for i := (len(limbs) - 1) / stride * stride; i >= 0; i -= stride {
		if limbs[i] > r.mask()+excess {
			return big.NewInt(-1)
		}
		x.Lsh(x, uint(r.LimbBits)).Add(x, new(big.Int).SetUint64(limbs[i]))
	}
	return x
}

func (r Radix) setNumber(limbs []uint64, stride int, x *big.Int) {
	x = new(big.Int).Set(x)
	for i := 0; i < len(limbs); i += stride {
		limbs[i] = x.Uint64() & r.mask()
		x.Rsh(x, uint(r.LimbBits))
	}
}

func requireSame(t *testing.T, want, got *big.Int, what string) {
	t.Helper()
	if want.Cmp(got) != 0 {
		t.Fatalf("%s:\nwant %x\n got %x", what, want, got)
	}
}

type rowMachine interface {
	mont.Machine
	row(mont.Reg) []uint64
}

// subject is a machine whose limbs a test can reach.
type subject struct {
	rowMachine
	radix Radix
	// excess is by how much a limb of a product may be too large.
	excess uint64
}

func (m subject) get(r mont.Reg, lane int) *big.Int {
	return m.radix.number(m.row(r)[lane:], m.Lanes(), m.excess)
}

func (m subject) set(r mont.Reg, lane int, x *big.Int) {
	m.radix.setNumber(m.row(r)[lane:], m.Lanes(), x)
}

// A kind is one of the package's constructors.
type kind struct {
	name  string
	set   *InstructionSet
	radix func(modBits int) Radix
	make  func(modBits, registers int) mont.Machine
}

func pairsOn(name string, s *InstructionSet) kind {
	return kind{name, s, s.Pairs, func(modBits, registers int) mont.Machine { return s.NewPairs(modBits, registers) }}
}

var (
	pairKinds = []kind{pairsOn("avx2-pairs", AVX2), pairsOn("ifma-pairs", IFMA)}
	fineKinds = []kind{{"avx2-fine", AVX2, AVX2.Fine, AVX2.NewFine}, {"ifma-fine", IFMA, IFMA.Fine, IFMA.NewFine}}
	kinds     = append([]kind{{"avx2", AVX2, AVX2.Coarse, AVX2.NewCoarse}, {"ifma", IFMA, IFMA.Coarse, IFMA.NewCoarse}}, fineKinds...)
)

func eachMachine(t *testing.T, kinds []kind, registers int, test func(t *testing.T, rng *rand.Rand, m subject, bits int)) {
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			k.set.need(t)
			for _, bits := range sizes {
				t.Run(fmt.Sprint(bits), func(t *testing.T) {
					m := subject{rowMachine: k.make(bits, registers).(rowMachine), radix: k.radix(bits)}
					if k.set == AVX2 && m.Lanes() == 1 {
						m.excess = m.radix.fineExcess()
					}
					test(t, rand.New(rand.NewPCG(1, uint64(bits))), m, bits)
				})
			}
		})
	}
}
