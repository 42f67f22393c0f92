package paillier_test

import (
	"errors"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

var one = big.NewInt(1)

func open(t *testing.T, backend montgomery.Backend) *montgomery.Engine {
	return openWith(t, montgomery.Config{Backend: backend})
}

func openWith(t *testing.T, config montgomery.Config) *montgomery.Engine {
	t.Helper()
	e, err := montgomery.Open(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return e
}

func sample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "testdata", "paillier", name))
	require.NoError(t, err)
	return data
}

func seeded(seed byte) *rand.ChaCha8 { return rand.NewChaCha8([32]byte{seed}) }

// party has a key on an engine, and the same key as a textbook has it.
type party struct {
	*paillier.PrivateKey
	t      *testing.T
	engine *montgomery.Engine
	book   bigref.Paillier
	// holder encrypts and decrypts for the helpers. Beside an emulator, which takes a second for either, it is on the CPU.
	holder *paillier.PrivateKey
}

func newParty(t *testing.T, e *montgomery.Engine, key *paillier.PrivateKey) party {
	t.Helper()
	p, q, err := key.Primes()
	require.NoError(t, err)
	return party{key, t, e, bigref.Big().Paillier(p, q), key}
}

func sampleParty(t *testing.T, backend montgomery.Backend) party {
	t.Helper()
	e := open(t, backend)
	key, err := paillier.ParsePrivateKey(t.Context(), e, sample(t, "key.json"))
	require.NoError(t, err)
	return newParty(t, e, key)
}

// emulatedParty has the sample key on emulated cards. Its primes are tested on the CPU alone.
func emulatedParty(t *testing.T, driver *emulator.Driver) party {
	t.Helper()
	k := sampleParty(t, montgomery.CPU)
	k.engine = emulated(t, driver)
	var err error
	k.PrivateKey, err = paillier.UncheckedKey(t.Context(), k.engine, k.book.P, k.book.Q)
	require.NoError(t, err)
	return k
}

func (k party) isEmulated() bool { return k.holder != k.PrivateKey }

func emulated(t *testing.T, driver *emulator.Driver) *montgomery.Engine {
	t.Helper()
	e, err := ops.Open(ops.Config{
		Backend:  engine.CUDA,
		Strategy: batch.Coarse,
		Driver:   driver,
		Limits:   batch.Limits{Modulus: batch.MaxModulusBits, Exponent: batch.MaxOperandBits},
		Logger:   slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return (*montgomery.Engine)(e)
}

func needGPU(t *testing.T) {
	t.Helper()
	_, err := device.Find(device.CUDA{}, nil)
	need.Or(t, "gpu", err)
}

// onEveryBackend runs a test with the sample key on the CPU, on the GPU and on an emulated one.
func onEveryBackend(t *testing.T, test func(t *testing.T, k party)) {
	onCard := func(t *testing.T, k party) {
		test(t, k)
		require.Zero(t, k.engine.Stats().CPUItems)
		require.Positive(t, k.engine.Stats().GPUItems)
	}
	t.Run("cpu", func(t *testing.T) { test(t, sampleParty(t, montgomery.CPU)) })
	t.Run("gpu", func(t *testing.T) {
		needGPU(t)
		onCard(t, sampleParty(t, montgomery.CUDA))
	})
	t.Run("emulator", func(t *testing.T) {
		if testing.Short() {
			t.Skip("takes too long for -short")
		}
		onCard(t, emulatedParty(t, emulator.New(t, emulator.Hopper())))
	})
}

func (k party) must(a *paillier.Array, err error) *paillier.Array {
	k.t.Helper()
	require.NoError(k.t, err)
	return a
}

func (k party) encrypt(values paillier.Plain) *paillier.Array {
	k.t.Helper()
	a := k.must(k.holder.Public().Encrypt(k.t.Context(), nil, values))
	if k.isEmulated() {
		return k.sent(a)
	}
	return a
}

// sent returns an array as another party would read it.
func (k party) sent(a *paillier.Array) *paillier.Array {
	k.t.Helper()
	data, err := a.Marshal(k.t.Context(), paillier.Export{})
	require.NoError(k.t, err)
	return k.must(k.Public().Unmarshal(k.t.Context(), data))
}

func (k party) ints(a *paillier.Array, err error) []int64 {
	k.t.Helper()
	values, err := k.holder.DecryptInts(k.t.Context(), k.must(a, err))
	require.NoError(k.t, err)
	return values
}

func (k party) floats(a *paillier.Array, err error) []float64 {
	k.t.Helper()
	values, err := k.holder.DecryptFloats(k.t.Context(), k.must(a, err))
	require.NoError(k.t, err)
	return values
}

func (k party) ciphertexts(a *paillier.Array, how paillier.Export) (numbers []*big.Int) {
	k.t.Helper()
	packed, err := a.Ciphertexts(k.t.Context(), how)
	require.NoError(k.t, err)
	for i := range packed.Len() {
		numbers = append(numbers, new(big.Int).SetBytes(packed.At(i)))
	}
	return numbers
}

func (k party) pack(numbers ...*big.Int) montgomery.Packed {
	width := len(k.book.Square.Bytes())
	packed := montgomery.Packed{Data: make([]byte, len(numbers)*width), Width: width}
	for i, x := range numbers {
		x.FillBytes(packed.At(i))
	}
	return packed
}

// requireFailed checks which items have failed, and that all have one cause.
func requireFailed(t *testing.T, err, cause error, want ...int) {
	t.Helper()
	failed, ok := errors.AsType[*montgomery.BatchError](err)
	require.True(t, ok, "%v", err)
	var got []int
	for _, item := range failed.Items {
		got = append(got, item.Index)
		require.ErrorIs(t, item.Err, cause)
	}
	require.Equal(t, want, got)
}

func errorOf(_ *paillier.Array, err error) error { return err }

func powerOfTwo(bits int) *big.Int { return new(big.Int).Lsh(one, uint(bits)) }

func decimals(numbers []*big.Int) (all []string) {
	for _, x := range numbers {
		all = append(all, x.String())
	}
	return all
}
