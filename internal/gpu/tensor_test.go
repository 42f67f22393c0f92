package gpu

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/kernels"
)

func sharingExponent(p powers) powers {
	p.y = p.y[:1]
	return p
}

// needingRepair makes some items' moduli multiples of one of Tensor's primes.
func needingRepair(k *mult.Kernel, p powers, items ...int) powers {
	p.m = slices.Clone(p.m)
	for _, i := range items {
		p.m[i] = new(big.Int).Mul(randomNumbers(uint64(i), 1, k.Bits-30)[0], big.NewInt(firstTensorPrime))
	}
	return p
}

// This reaches the kernels for mma.sync on a card that would never pick them.
func TestTensorTakesEveryKindOfExponentOnGPU(t *testing.T) {
	for _, name := range kernelsThat(func(k *kernels.Kernel) bool { return k.Family == kernels.Tensor }) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := namedOnGPU(t, name)
			const count, expBits = 35, 400 // over two turns of the ring, with the widest window
			for _, op := range []batch.Op{batch.ModExp, batch.ModExpSecret} {
				for _, p := range hardPowers(k, op, count, 1, expBits) {
					p.check(t, k)
				}
				sharingExponent(randomPowers(k, op, count, 1, expBits)).check(t, k)
				randomPowers(k, op, k.Items+1, 1, 9).check(t, k)
				randomPowers(k, op, count, 1, 64).check(t, k) // within one turn
			}
			if k.Folded {
				return
			}
			hardPowers(k, batch.ModExp, count, count, 20)[3].check(t, k) // of many lengths
			if k.Refusal(batch.Shape{Op: batch.ModExpSecret}) == nil {
				needingRepair(k, randomPowers(k, batch.ModExpSecret, 2000, 2000, 9), 0, 7, 8, 1999).check(t, k)
			}
		})
	}
}

// Blocks and warpgroups are out of step, so each turns its rings at other digits.
func TestTensorDealsLongSecretExponents(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	for name, c := range map[string]struct{ multiprocessors, count, expBits int }{
		"tensor-512-folded":  {2, 3*64 + 1, 270},
		"tensor-2048-folded": {1, 16, 400},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			card := emulator.Hopper()
			card.Multiprocessors = c.multiprocessors
			k := named(openFirst(t, emulator.New(t, card)), name)
			p := randomPowers(k, batch.ModExpSecret, c.count, 1, c.expBits)
			p.check(t, k)
		})
	}
}

func TestASharedExponentSlides(t *testing.T) {
	for _, name := range []string{"tensor-512-folded", "fine-512-tile"} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			driver := emulator.New(t, emulator.Hopper())
			driver.Trace = true
			k := named(openFirst(t, driver), name)
			p := sharingExponent(randomPowers(k, batch.ModExp, 2, 1, 60))
			for _, y := range []*big.Int{p.y[0], new(big.Int), big.NewInt(1 << 40), big.NewInt(65537)} {
				p.y[0] = y
				driver.TakeTrace()
				p.check(t, k)
			}
			const windowToLast = " 1 2 1 0 0 3]" // one bit, two digits, and so three steps
			assert.Contains(t, fmt.Sprint(driver.TakeTrace()), windowToLast)
		})
	}
}

func TestSecretModuliThatShareATensorPrimeDoNotShow(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	t.Parallel()
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	b := openFirst(t, driver)
	k := named(b, "tensor-512-wgmma")
	const count = 9
	sound := randomPowers(k, batch.ModExpSecret, count, count, 6)
	trace := func(p powers) []string { return p.trace(t, k, driver) }
	trace(sound) // with the self-test
	want := trace(sound)
	for _, items := range [][]int{{0}, {8}, {1, 2, 5, 8}} {
		assert.Equal(t, want, trace(needingRepair(k, sound, items...)), "items %v", items)
	}

	g := needingRepair(k, sound, 1, 2, 3, 5, 8).group(k)
	declined, err := b.runGroup(t.Context(), []assignment{{catalog: b.catalogs[0], kernel: k, shape: g.Shape}}, g)
	require.NoError(t, err)
	assert.ElementsMatch(t, g.Items, declined, "with too many, nothing tells which they are")
}

func TestTheTraceOfNarrowResiduesDependsOnWidthsAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	t.Parallel()
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	k := named(openFirst(t, driver), "tensor-2048-folded-narrow")
	batches := hardPowers(k, batch.ModExpSecret, 2, 1, 3)[:3]
	// This modulus is a multiple of the first primes of both bases.
	batches[1].m = []*big.Int{big.NewInt(3_399_997 * 3_395_999)}
	batches[0].check(t, k) // with the self-test
	var traces [][]string
	for _, p := range batches {
		traces = append(traces, p.trace(t, k, driver))
	}
	require.NotEmpty(t, traces[0])
	assert.Equal(t, [][]string{traces[0], traces[0], traces[0]}, traces)
}
