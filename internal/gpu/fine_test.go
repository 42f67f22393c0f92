package gpu

import (
	"math/big"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/kernels"
)

func allOnesOf(bits int) *big.Int {
	one := big.NewInt(1)
	return new(big.Int).Sub(new(big.Int).Lsh(one, uint(bits)), one)
}

// primeHoarders returns moduli that between them have as many of base A's first candidates as fit.
// They drive a block to the last of its candidates, where its residues are largest.
func primeHoarders(k *mult.Kernel, count int) (moduli []*big.Int) {
	// Tiles have every prime after base B's, and other kernels every prime that is 3 modulo 4.
	p, step, skipped := big.NewInt(1<<30+1), big.NewInt(2), k.Residues
	if k.TileBytes == 0 {
		p, step, skipped = big.NewInt(1<<30+3), big.NewInt(4), 0
	}
	next := func() *big.Int {
		for p.Sub(p, step); !p.ProbablyPrime(0); {
			p.Sub(p, step)
		}
		return p
	}
	for range skipped {
		next()
	}
	for range count {
		m := big.NewInt(1)
		for range valueBits(k) / 30 {
			m.Mul(m, next())
		}
		moduli = append(moduli, m)
	}
	return moduli
}

// hardPowers returns batches of one shape whose values differ in every way that could show, or could break a bound.
func hardPowers(k *mult.Kernel, op batch.Op, count, moduli, expBits int) []powers {
	same := func(n int, x *big.Int) []*big.Int { return slices.Repeat([]*big.Int{x}, n) }
	random, longest := randomPowers(k, op, count, moduli, expBits), same(count, allOnesOf(k.Bits))
	var lengths []*big.Int
	for i := range moduli {
		lengths = append(lengths, randomNumbers(uint64(i), 1, 1+(37+61*i)%valueBits(k))[0])
	}
	return []powers{
		random,
		{op, longest, same(count, allOnesOf(expBits)), primeHoarders(k, moduli), expBits},
		{op, same(count, new(big.Int)), same(count, new(big.Int)), same(moduli, allOnesOf(valueBits(k))), expBits},
		{op, longest, random.y, lengths, expBits},
		{op, random.x, random.y, same(moduli, big.NewInt(1)), expBits},
	}
}

// moduliFor returns how many a kernel's batch can have.
func moduliFor(k *mult.Kernel, count int) int {
	if k.Square {
		return 1
	}
	return count
}

func kernelsThat(wanted func(*kernels.Kernel) bool) (names []string) {
	for _, k := range kernels.All {
		if wanted(k) {
			names = append(names, k.Name)
		}
	}
	return names
}

func tileKernels() []string {
	return kernelsThat(func(k *kernels.Kernel) bool { return k.TileBytes > 0 })
}

// namedOnGPU skips the test if the first GPU cannot run a kernel.
func namedOnGPU(t *testing.T, name string) *mult.Kernel {
	b := openFirst(t, device.CUDA{})
	if !slices.ContainsFunc(b.catalogs[0].Kernels, func(k *mult.Kernel) bool { return k.Name == name }) {
		t.Skipf("%s, or its driver, cannot run %s", b.catalogs[0].Card.Name, name)
	}
	return named(b, name)
}

// oneMultiprocessor has few items fill its blocks.
func oneMultiprocessor(t *testing.T) *emulator.Driver {
	card := emulator.Small()
	card.Multiprocessors = 1
	return emulator.New(t, card)
}

// A block has two tiles, and the second is not full.
func TestTilesOnEmulator(t *testing.T) {
	for _, name := range tileKernels() {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "fine-512-tile" {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			k := named(openFirst(t, oneMultiprocessor(t)), name)
			hardPowers(k, batch.ModExp, k.Items-1, moduliFor(k, k.Items-1), 5)[1].check(t, k)
		})
	}
}

func TestAnItemsLongExponentGoesOnInTheNextLaunch(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	t.Parallel()
	driver := emulator.New(t, emulator.Hopper())
	k := named(openFirst(t, driver), "fine-256-rns")
	_, err := ready(t.Context(), k)
	require.NoError(t, err)
	before := driver.Launches(0)
	randomPowers(k, batch.ModExp, 1, 1, kernels.ItemLaunchBits+33).check(t, k)
	assert.Equal(t, 2, driver.Launches(0)-before)
}

func TestAFewItemsNeedNoCopies(t *testing.T) {
	driver := oneMultiprocessor(t)
	var copies atomic.Int32
	driver.Hook = func(call string, _ int) error {
		if call == "Upload" || call == "Download" {
			copies.Add(1)
		}
		return nil
	}
	b := openFirst(t, driver)
	k := named(b, "fine-256-rns")
	_, err := ready(t.Context(), k)
	require.NoError(t, err)
	for count, want := range map[int]int32{1: 0, 2: 2} {
		copies.Store(0)
		randomPowers(k, batch.ModExpSecret, count, count, 9).check(t, k)
		assert.Equal(t, want, copies.Load(), "%d items", count)
	}

	_, err = readyJoin(t.Context(), k.Card)
	require.NoError(t, err)
	copies.Store(0)
	p := randomPowers(k, batch.ModExp, 1, 1, 9)
	p.m[0].SetBit(p.m[0], 0, 0)
	g := p.group(k)
	_, err = runEven(t.Context(), []assignment{{catalog: b.catalogs[0], kernel: k, shape: g.Shape}}, g, g.MostTwos())
	require.NoError(t, err)
	p.checkResults(t, k, g)
	assert.EqualValues(t, 2, copies.Load(), "an even modulus, whose operands are read many times")
}

// On so slow a card every step is a launch.
func TestTilesGoOnInTheNextLaunch(t *testing.T) {
	card := emulator.Hopper()
	card.Multiprocessors, card.ClockKHz = 1, 50
	driver := emulator.New(t, card)
	k := named(openFirst(t, driver), "fine-512-tile")
	_, err := ready(t.Context(), k)
	require.NoError(t, err)
	before := driver.Launches(0)
	randomPowers(k, batch.ModExp, k.Items+1, 1, 6).check(t, k)
	assert.Greater(t, driver.Launches(0)-before, 3)
}

func TestTheTraceOfFineDependsOnWidthsAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	for _, name := range []string{"fine-512-tile", "fine-2048-square", "fine-4096-cluster"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			card := emulator.Hopper()
			card.Multiprocessors = 1
			driver := emulator.New(t, card)
			driver.Trace = true
			k := named(openFirst(t, driver), name)
			trace := func(p powers) []string { return p.trace(t, k, driver) }
			count := k.ItemStep + 1
			secrets := hardPowers(k, batch.ModExpSecret, count, moduliFor(k, count), 8)
			trace(secrets[0]) // with the self-test
			want := trace(secrets[0])
			require.NotEmpty(t, want)
			for i, p := range secrets[1:] {
				assert.Equal(t, want, trace(p), "batch %d", i+1)
			}
			if k.Ring > 0 {
				public := hardPowers(k, batch.ModExp, count, moduliFor(k, count), 8)
				assert.NotEqual(t, trace(public[0]), trace(public[1]), "a public exponent's digits")
			}
		})
	}
}

// The digits fill the ring more than once, from a place in it that differs by the block.
func TestTilesDealLongSecretExponents(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	t.Parallel()
	k := named(openFirst(t, emulator.New(t, emulator.Hopper())), "fine-512-tile")
	randomPowers(k, batch.ModExpSecret, k.ItemStep+1, 1, 140).check(t, k)
}

func TestTilesOnGPU(t *testing.T) {
	for _, name := range tileKernels() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := namedOnGPU(t, name)
			loaded, err := ready(t.Context(), k)
			require.NoError(t, err)
			for _, op := range []batch.Op{batch.ModExp, batch.ModExpSecret} {
				for _, p := range hardPowers(k, op, k.Items+1, moduliFor(k, k.Items+1), valueBits(k)) {
					p.check(t, k)
				}
				// Some blocks have one tile, and some two.
				count := loaded.Wave()*3/4 + 1
				randomPowers(k, op, count, 1, 67).check(t, k)
				sharingExponent(randomPowers(k, op, k.Items+1, 1, 300)).check(t, k)
				p := randomPowers(k, op, count, moduliFor(k, count), 67)
				first := min(k.ItemStep, len(p.m))
				hoarders := primeHoarders(k, 2*first)
				copy(p.m, hoarders[:first])
				copy(p.m[min(loaded.Wave()/2, len(p.m)):], hoarders[first:]) // the first block's second tile
				p.check(t, k)
			}
		})
	}
}

func TestKernelsForOneItemOnGPU(t *testing.T) {
	for _, name := range kernelsThat(func(k *kernels.Kernel) bool { return k.Cluster > 0 }) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := namedOnGPU(t, name)
			for _, p := range hardPowers(k, batch.ModExpSecret, 2, 2, 300) {
				p.check(t, k)
			}
			randomPowers(k, batch.ModExp, 1, 1, k.Bits).check(t, k)
			randomPowers(k, batch.ModExp, 2*k.Step()+1, 2*k.Step()+1, 33).check(t, k)
		})
	}
}

func TestClustersOnEmulator(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	for _, name := range kernelsThat(func(k *kernels.Kernel) bool { return k.Cluster > 1 }) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := named(openFirst(t, emulator.New(t, emulator.Hopper())), name)
			hardPowers(k, batch.ModExpSecret, 1, 1, 4)[1].check(t, k)
		})
	}
}
