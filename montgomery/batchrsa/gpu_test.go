package batchrsa

import (
	"bytes"
	"context"
	"crypto/rsa"
	"errors"
	"log/slog"
	"math/big"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

func openOn(t *testing.T, driver device.Driver, backend engine.Backend, strategy batch.Strategy) *montgomery.Engine {
	t.Helper()
	core, err := ops.Open(ops.Config{
		Backend: backend, Strategy: strategy, Driver: driver, Logger: slog.New(slog.DiscardHandler),
		Limits: batch.Limits{Modulus: batch.MaxModulusBits, Exponent: batch.MaxOperandBits},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, core.Close()) })
	return (*montgomery.Engine)(core)
}

func prepareOn(t *testing.T, e *montgomery.Engine, key *rsa.PrivateKey) *PrivateKey {
	t.Helper()
	k, err := NewPrivateKey(e, key)
	require.NoError(t, err)
	return k
}

// edgeRoots returns results at which a split or a recombination is at its limits, and their powers.
func edgeRoots(key *rsa.PrivateKey) (roots, blocks [][]byte) {
	p, noise := key.Primes[0], new(big.Int).SetBytes(randomBytes(seeded(7), key.Size()-1))
	for _, x := range []*big.Int{new(big.Int), one, p, noise, new(big.Int).Sub(key.N, p), new(big.Int).Sub(key.N, one)} {
		roots, blocks = append(roots, blockOf(key, x)), append(blocks, encryptRaw(key, blockOf(key, x)))
	}
	return roots, blocks
}

func checkEdges(t *testing.T, k *PrivateKey, key *rsa.PrivateKey) {
	t.Helper()
	roots, blocks := edgeRoots(key)
	got, err := k.Raw(t.Context(), blocks)
	require.NoError(t, err)
	require.Equal(t, roots, got)
}

// manyPrimes has short exponents, which an emulator can afford.
func manyPrimes() *rsa.PrivateKey { return seededKey(3, 256, 130, 201, 249, 191) }

func TestTraceOfPrivateOperationDependsOnLengthsAlone(t *testing.T) {
	for name, c := range map[string]struct {
		strategy batch.Strategy
		copies   int
	}{
		"coarse": {batch.Coarse, 1},
		"many":   {batch.Coarse, 5}, // too many for the split to give each a block
		"fine":   {batch.Fine, 1},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "coarse" {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			checkTraces(t, c.strategy, c.copies)
		})
	}
}

func checkTraces(t *testing.T, strategy batch.Strategy, copies int) {
	card := emulator.Hopper()
	card.Multiprocessors = 1
	driver := emulator.New(t, card)
	driver.Trace = true
	e, key := openOn(t, driver, engine.CUDA, strategy), manyPrimes()
	k := prepareOn(t, e, key)
	checkEdges(t, k, key)

	// The primes run side by side, in any order.
	trace := func(k *PrivateKey, blocks [][]byte) []string {
		driver.TakeTrace()
		_, _ = k.Raw(t.Context(), slices.Repeat(blocks, copies))
		return slices.Sorted(slices.Values(driver.TakeTrace()))
	}
	_, blocks := edgeRoots(key)
	trace(k, blocks[:2]) // so few items may get a kernel that has not had its self-test
	want := trace(k, blocks[:2])
	forPowers := len(key.Primes)
	if strategy == batch.Fine {
		forPowers = 2 // one launch copies the key, and one has every prime
	}
	require.Len(t, want, len(key.Primes)+forPowers+3)
	require.Equal(t, want, trace(k, blocks[2:4]))
	require.Equal(t, want, trace(k, blocks[4:]))

	// No two keys have one public modulus, so the other secrets here are wrong ones.
	for i := range k.secret.Factors {
		f := k.secret.Factors[i]
		f.Modulus.Data[5] ^= 0x55
		clear(f.Exponent.Data)
		f.Reduce.Wipe()
	}
	k.secret.Recombine.Wipe()
	require.Equal(t, want, trace(k, blocks[2:4]))
}

func TestOnEmulatedTensor(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	t.Parallel()
	driver := emulator.New(t, emulator.Hopper())
	e, key := openOn(t, driver, engine.CUDA, batch.Tensor), seededKey(3, append(slices.Repeat([]int{66}, 15), 34)...)
	checkEdges(t, prepareOn(t, e, key), key)
	require.EqualValues(t, 6, e.Stats().GPUItems)
}

// A signature that is right modulo one prime only reveals that prime.
func TestFaultOnGPUIsWithheld(t *testing.T) {
	key := manyPrimes()
	roots, blocks := edgeRoots(key)
	for name, fault := range map[string]struct {
		strategy             batch.Strategy
		file, before, inject string
	}{
		"split":          {batch.Coarse, "operations/crt.cu", "for (int j = own; j < outWords", "shared.sum[0] ^= own == 0 && blockIdx.x == 3 && terms == 1 && n == 3;"},
		"exponentiation": {batch.Coarse, "words/lanes.cu", "if (item.real()) store", "acc[1] ^= item.index == 3 && item.batch.digits > 20;"},
		"recombination":  {batch.Coarse, "operations/crt.cu", "for (int j = own; j < outWords", "shared.sum[0] ^= own == 0 && blockIdx.x == 3 && terms > 1;"},
		"fine":           {batch.Fine, "fine/item/item.cu", "divisor.remainder(", "shared.scratch[0] ^= threadIdx.x == 0 && blockIdx.x == 3 && task.bits > 250; __syncwarp();"},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "exponentiation" {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			driver := emulator.New(t, emulator.Hopper())
			driver.Rewrite = func(file, text string) string {
				if file != "kernels/"+fault.file {
					return text
				}
				return strings.Replace(text, fault.before, fault.inject+fault.before, 1)
			}
			got, err := prepareOn(t, openOn(t, driver, engine.CUDA, fault.strategy), key).Raw(t.Context(), blocks)
			require.Equal(t, map[int]error{3: ErrFault}, failures(t, err))
			require.Equal(t, slices.Concat(roots[:3], [][]byte{nil}, roots[4:]), got)
		})
	}
}

func TestCheckThatPassesEverythingIsNotUsed(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Rewrite = func(_, text string) string { return strings.Replace(text, "difference |= ", "", 1) }
	key := manyPrimes()
	_, blocks := edgeRoots(key)
	_, err := prepareOn(t, openOn(t, driver, engine.CUDA, batch.Coarse), key).Raw(t.Context(), blocks)
	require.ErrorIs(t, err, device.ErrSelfTest)
}

func TestFailureAtAnyCallLeavesNoSecret(t *testing.T) {
	var calls, failAt atomic.Int64
	driver, cue := emulator.New(t, emulator.Hopper()), errors.New("a failure on cue")
	driver.Hook = func(call string, _ int) error {
		if !strings.HasPrefix(call, "Destroy") && calls.Add(1) == failAt.Load() {
			return cue
		}
		return nil
	}
	key := manyPrimes()
	k := prepareOn(t, openOn(t, driver, engine.CUDA, batch.Coarse), key)
	checkEdges(t, k, key)
	driver.Scrub()
	calls.Store(0)
	checkEdges(t, k, key)
	require.Zero(t, driver.Scrub())

	_, blocks := edgeRoots(key)
	for at := range calls.Load() {
		if testing.Short() && at%10 != 0 {
			continue
		}
		calls.Store(0)
		failAt.Store(at + 1)
		got, err := k.Raw(t.Context(), blocks[3:4])
		require.ErrorIs(t, err, cue, "call %d", at)
		require.Nil(t, got)
		require.Zero(t, driver.Scrub(), "call %d", at)
	}
	failAt.Store(0)

	ctx, cancel := context.WithCancel(t.Context())
	driver.Hook = func(call string, _ int) error {
		if call == "Launch" {
			cancel()
		}
		return nil
	}
	_, err := k.Raw(ctx, blocks)
	require.ErrorIs(t, err, context.Canceled)
	require.Zero(t, driver.Scrub())
}

func TestLostGPULeavesTheWorkToTheCPU(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	e, key := openOn(t, driver, engine.Either, batch.Coarse), manyPrimes()
	k := prepareOn(t, e, key)
	checkEdges(t, k, key)
	require.Zero(t, e.Stats().CPUItems)
	driver.Hook = func(string, int) error { return &cuda.Error{Call: "cuLaunchKernel", Code: cuda.CodeLaunchFailed} }
	checkEdges(t, k, key)
	require.Positive(t, e.Stats().Fallbacks)
}

func TestSmallBatchStaysOnTheCPU(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	checkEdges(t, prepareOn(t, openOn(t, driver, engine.Either, batch.Auto), key2048()), key2048())
	require.Zero(t, driver.Launches(0))
}

func TestAWaveIsWhatTensorRunsAtOnce(t *testing.T) {
	k := prepareOn(t, openOn(t, emulator.New(t, emulator.Hopper()), engine.CUDA, batch.Auto), key2048())
	require.Equal(t, 256*emulator.Hopper().Multiprocessors, k.public.engine.RootsWave(k.secret, 1_000_000))
}

func TestOnGPU(t *testing.T) {
	_, err := device.Find(device.CUDA{}, nil)
	need.Or(t, "gpu", err)
	keys, counts := []*rsa.PrivateKey{key2048()}, []int{3}
	strategies := []batch.Strategy{batch.Tensor, batch.Fine}
	if !testing.Short() {
		keys = append(keys, seededKey(3, 513, 700, 340), seededKey(65537, 1536, 1536), seededKey(65537, 2048, 2048))
		counts = []int{1, chunkItems + 1}
		strategies = append(strategies, batch.Warp, batch.Coarse)
	}
	longest := sync.OnceValue(func() *rsa.PrivateKey { return seededKey(65537, slices.Repeat([]int{1024}, maxPrimes)...) })
	for _, strategy := range strategies {
		t.Run(strategy.String(), func(t *testing.T) {
			t.Parallel()
			e := openOn(t, device.CUDA{}, engine.CUDA, strategy)
			for _, key := range keys {
				k := prepareOn(t, e, key)
				checkEdges(t, k, key)
				for _, count := range counts {
					roundTrip(t, k, key, numbered(count, 32))
				}
				k.secret.Factors[1].Exponent.Data[9] ^= 1
				_, err := k.Raw(t.Context(), numbered(2, key.Size()))
				require.Equal(t, map[int]error{0: ErrFault, 1: ErrFault}, failures(t, err))
			}
			if !testing.Short() {
				checkEdges(t, prepareOn(t, e, longest()), longest())
			}
			require.Zero(t, e.Stats().CPUItems)
		})
	}
}

func roundTrip(t *testing.T, k *PrivateKey, key *rsa.PrivateKey, messages [][]byte) {
	t.Helper()
	ciphertexts, err := k.Public().EncryptOAEP(t.Context(), messages, oaepSHA256)
	require.NoError(t, err)
	last, err := key.Decrypt(nil, ciphertexts[len(messages)-1], &oaepSHA256)
	require.NoError(t, err)
	require.Equal(t, messages[len(messages)-1], last)
	got, err := k.DecryptOAEP(t.Context(), ciphertexts, oaepSHA256)
	require.NoError(t, err)
	require.True(t, slices.EqualFunc(messages, got, bytes.Equal))
}
