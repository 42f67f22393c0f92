package paillier_test

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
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
	book   textbook
}

func newParty(t *testing.T, e *montgomery.Engine, key *paillier.PrivateKey) party {
	t.Helper()
	p, q, err := key.Primes()
	require.NoError(t, err)
	return party{key, t, e, newTextbook(p, q)}
}

func sampleParty(t *testing.T, backend montgomery.Backend) party {
	t.Helper()
	e := open(t, backend)
	key, err := paillier.ParsePrivateKey(t.Context(), e, sample(t, "key.json"))
	require.NoError(t, err)
	return newParty(t, e, key)
}

func needGPU(t *testing.T) {
	t.Helper()
	_, err := device.Find(device.CUDA{}, nil)
	need.Or(t, "gpu", err)
}

// onEveryBackend runs a test with the sample key on the CPU and on the GPU. An emulator
// is too slow for keys of this size, and runs the steps of vectors and of decryption on small ones.
func onEveryBackend(t *testing.T, test func(t *testing.T, k party)) {
	t.Run("cpu", func(t *testing.T) { test(t, sampleParty(t, montgomery.CPU)) })
	t.Run("gpu", func(t *testing.T) {
		needGPU(t)
		k := sampleParty(t, montgomery.CUDA)
		test(t, k)
		require.Zero(t, k.engine.Stats().CPUItems)
	})
}

func (k party) must(a *paillier.Array, err error) *paillier.Array {
	k.t.Helper()
	require.NoError(k.t, err)
	return a
}

func (k party) encrypt(values paillier.Plain) *paillier.Array {
	k.t.Helper()
	return k.must(k.Public().Encrypt(k.t.Context(), nil, values))
}

func (k party) ints(a *paillier.Array, err error) []int64 {
	k.t.Helper()
	values, err := k.DecryptInts(k.t.Context(), k.must(a, err))
	require.NoError(k.t, err)
	return values
}

func (k party) floats(a *paillier.Array, err error) []float64 {
	k.t.Helper()
	values, err := k.DecryptFloats(k.t.Context(), k.must(a, err))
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
	width := len(k.book.square.Bytes())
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

// textbook is the scheme as Paillier's paper has it, with no CRT.
type textbook struct{ p, q, n, square, g, lambda, mu *big.Int }

func newTextbook(p, q *big.Int) textbook {
	b := textbook{p: p, q: q, n: new(big.Int).Mul(p, q)}
	b.square = new(big.Int).Mul(b.n, b.n)
	b.g = new(big.Int).Add(b.n, one)
	belowP, belowQ := new(big.Int).Sub(p, one), new(big.Int).Sub(q, one)
	b.lambda = new(big.Int).Mul(belowP, belowQ)
	b.lambda.Div(b.lambda, new(big.Int).GCD(nil, nil, belowP, belowQ))
	b.mu = new(big.Int).ModInverse(b.logarithm(b.g), b.n)
	return b
}

func (b textbook) logarithm(c *big.Int) *big.Int {
	u := new(big.Int).Exp(c, b.lambda, b.square)
	return u.Div(u.Sub(u, one), b.n)
}

func (b textbook) encrypt(m, r *big.Int) *big.Int {
	c := new(big.Int).Exp(b.g, new(big.Int).Mod(m, b.n), b.square)
	return c.Mul(c, new(big.Int).Exp(r, b.n, b.square)).Mod(c, b.square)
}

// decrypt returns a plaintext between -n/2 and n/2.
func (b textbook) decrypt(c *big.Int) *big.Int {
	m := b.logarithm(c)
	m.Mul(m, b.mu).Mod(m, b.n)
	if m.Cmp(new(big.Int).Rsh(b.n, 1)) > 0 {
		m.Sub(m, b.n)
	}
	return m
}
