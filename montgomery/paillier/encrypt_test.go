package paillier_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

func (k party) checkAgainstTextbook() {
	t, ctx := k.t, k.t.Context()
	largest := new(big.Int).Div(k.book.N, big.NewInt(3))
	largest.Sub(largest, one)
	values := []*big.Int{new(big.Int), one, big.NewInt(-1), k.book.P, largest, new(big.Int).Neg(largest)}

	var drawn bytes.Buffer
	a := k.must(k.Public().Encrypt(ctx, io.TeeReader(seeded(1), &drawn), paillier.FullWidthInts(values)))
	random := montgomery.Packed{Data: drawn.Bytes(), Width: drawn.Len() / len(values)}
	require.GreaterOrEqual(t, 8*random.Width, k.Public().Bits()+128)
	for i, c := range k.ciphertexts(a, paillier.Export{}) {
		require.Equal(t, k.book.Encrypt(values[i], new(big.Int).SetBytes(random.At(i))), c, "item %d", i)
	}
	got, err := k.DecryptBigInts(ctx, a)
	require.NoError(t, err)
	require.Equal(t, decimals(values), decimals(got))

	// Modulo n the key holder's ciphertext is its r, and only one ciphertext of a plaintext is.
	for i, c := range k.ciphertexts(k.must(k.Encrypt(ctx, seeded(1), paillier.FullWidthInts(values))), paillier.Export{}) {
		require.Zero(t, values[i].Cmp(k.book.Decrypt(c)), "item %d", i)
		r := new(big.Int).SetBytes(random.At(i))
		require.Zero(t, r.Sub(r, c).Mod(r, k.book.N).Sign(), "item %d", i)
	}
}

func TestAgainstTheTextbook(t *testing.T) {
	onEveryBackend(t, func(_ *testing.T, k party) { k.checkAgainstTextbook() })
}

func TestTheKeyHolderEncryptsAnyNumberOfItems(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	for _, count := range []int{0, 1, 2, 11} {
		values := smallInts(count)
		require.Equal(t, widened(values), k.ints(k.Encrypt(ctx, nil, paillier.Ints(values))))
	}
	requireFailed(t, errorOf(k.Encrypt(ctx, nil, paillier.Floats([]float64{1, math.NaN()}))), paillier.ErrNotFinite, 1)
	require.ErrorIs(t, errorOf(k.Encrypt(ctx, io.LimitReader(seeded(1), 9), paillier.Ints([]int{1}))), io.ErrUnexpectedEOF)
	require.NoError(t, k.Close())
	require.ErrorIs(t, errorOf(k.Encrypt(ctx, nil, paillier.Ints([]int{1}))), montgomery.ErrClosed)
}

func TestMachineNumbersComeBack(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		signed := []int64{math.MinInt64, -1, 0, 1, math.MaxInt64}
		require.Equal(t, signed, k.ints(k.encrypt(paillier.Ints(signed)), nil))
		require.Equal(t, []int64{-128, 127}, k.ints(k.encrypt(paillier.Ints([]int8{-128, 127})), nil))
		require.Empty(t, k.ints(k.encrypt(paillier.Ints([]int{})), nil))

		unsigned := []uint64{0, math.MaxUint64}
		a := k.encrypt(paillier.Ints(unsigned))
		got, err := k.DecryptUints(t.Context(), a)
		require.NoError(t, err)
		require.Equal(t, unsigned, got)
		require.Equal(t, paillier.Uint, a.Encoding().Kind)
		_, err = k.DecryptInts(t.Context(), a)
		requireFailed(t, err, paillier.ErrOverflow, 1)
		negated := k.must(a.Neg(t.Context()))
		require.Equal(t, paillier.Int, negated.Encoding().Kind)
		_, err = k.DecryptUints(t.Context(), negated)
		requireFailed(t, err, paillier.ErrOverflow, 1)

		floats := []float64{0, 0.1, -math.Pi, 1e200, -1e-20}
		require.Equal(t, floats, k.floats(k.encrypt(paillier.Floats(floats)), nil))
		require.Equal(t, []float64{math.MaxFloat32, 0.25}, k.floats(k.encrypt(paillier.Floats([]float32{math.MaxFloat32, 0.25})), nil))
		rounded := k.encrypt(paillier.Floats([]float64{0.5 / 16, 1.5 / 16, -2.5 / 16, 0.1}).WithExponent(-1))
		require.Equal(t, []float64{0, 2. / 16, -2. / 16, 2. / 16}, k.floats(rounded, nil))
		_, err = k.DecryptInts(t.Context(), rounded)
		require.ErrorIs(t, err, montgomery.ErrInvalid)
	})
}

func TestValuesDoNotShowInTheEncoding(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	encoding := func(value float64, multiplier int32, label int) paillier.Encoding {
		a := k.encrypt(paillier.Floats([]float32{float32(value), 0}))
		a = k.must(a.MulPlain(ctx, paillier.Ints([]int32{multiplier})))
		return k.must(a.SumByGroup(ctx, montgomery.Groups{Labels: []int{0, label}, Count: 2})).Encoding()
	}
	want := paillier.Encoding{Kind: paillier.Float, Exponent: -32, Bound: powerOfTwo(256 + 31 + 1)}
	require.Equal(t, want, encoding(0, 0, 0))
	require.Equal(t, want, encoding(1e30, -1<<31, 1))
}

func TestBadPlaintextsAreNamed(t *testing.T) {
	k := sampleParty(t, montgomery.CPU)
	encrypt := func(values paillier.Plain) error { return errorOf(k.Public().Encrypt(t.Context(), nil, values)) }
	requireFailed(t, encrypt(paillier.Floats([]float64{1, math.NaN(), math.Inf(-1)})), paillier.ErrNotFinite, 1, 2)
	requireFailed(t, encrypt(paillier.Floats([]float64{1e300, 1})), paillier.ErrOverflow, 0)
	requireFailed(t, encrypt(paillier.Floats([]float64{1, -1, 1.0000001}).WithBits(0)), paillier.ErrOverflow, 2)
	requireFailed(t, encrypt(paillier.Ints([]int{8, -9}).WithBits(3)), paillier.ErrOverflow, 1)
	requireFailed(t, encrypt(paillier.BigInts([]*big.Int{one, nil})), montgomery.ErrNil, 1)
	requireFailed(t, encrypt(paillier.BigInts([]*big.Int{powerOfTwo(900), powerOfTwo(9000)})), paillier.ErrOverflow, 0, 1)
	requireFailed(t, encrypt(paillier.FullWidthInts([]*big.Int{new(big.Int).Div(k.book.N, big.NewInt(3))})), paillier.ErrOverflow, 0)
	// So many are prepared beside their randomness, whose cancellation must not take the place of the cause.
	requireFailed(t, encrypt(paillier.Floats(append(make([]float64, 5000), math.NaN()))), paillier.ErrNotFinite, 5000)
	require.ErrorIs(t, encrypt(paillier.BigInts(nil).WithBits(1024)), paillier.ErrOverflow)

	three := paillier.Ints([]int8{1, 2, 3})
	for i, values := range []paillier.Plain{
		{}, three.WithExponent(-1), three.WithBits(-1), three.WithBits(math.MaxInt), three.Packed(2, 0), three.Packed(0, 0), three.Packed(3, -1),
		paillier.Floats([]float64{1}).WithExponent(math.MinInt),
	} {
		require.ErrorIs(t, encrypt(values), montgomery.ErrInvalid, "case %d", i)
	}
	require.ErrorIs(t, errorOf(k.Public().Encrypt(t.Context(), io.LimitReader(seeded(1), 200), three)), io.ErrUnexpectedEOF)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, errorOf(k.Public().Encrypt(cancelled, nil, three)), context.Canceled)
}

// The usual formula decrypts n to 1/(p + q), which gives the key away.
func TestWhatNoEncryptionGivesIsNotDecrypted(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		b := k.book
		good := b.Encrypt(big.NewInt(5), big.NewInt(12345))
		given := k.pack(new(big.Int), b.N, good, new(big.Int).Mul(b.N, big.NewInt(7)), b.P, new(big.Int).Mul(b.Q, b.Q))
		a := k.must(k.Public().Import(t.Context(), given, paillier.Encoding{Kind: paillier.FullWidth}))
		got, err := k.DecryptBigInts(t.Context(), a)
		requireFailed(t, err, paillier.ErrCiphertext, 0, 1, 3, 4, 5)
		require.Equal(t, []*big.Int{nil, nil, big.NewInt(5), nil, nil, nil}, got)
		requireFailed(t, errorOf(a.Neg(t.Context())), paillier.ErrCiphertext, 0, 1, 3, 4, 5)

		_, err = k.Public().Import(t.Context(), k.pack(good, b.Square, new(big.Int).Add(b.Square, one)), paillier.Encoding{Kind: paillier.Int})
		requireFailed(t, err, paillier.ErrCiphertext, 1, 2)
	})
}

// A fault modulo p leaves a plaintext that is wrong by a multiple of q.
func TestAPlaintextThatIsWrongModuloOnePrimeIsWithheld(t *testing.T) {
	k := sampleParty(t, montgomery.CPU)
	wrong := new(big.Int).Mul(k.book.Q, new(big.Int).Rsh(k.book.P, 3))
	given := k.pack(k.book.Encrypt(wrong.Add(wrong, big.NewInt(5)), one))
	for _, e := range []paillier.Encoding{
		{Kind: paillier.Int}, {Kind: paillier.BigInt}, {Kind: paillier.Float, Exponent: -200}, {Kind: paillier.Int, Bound: powerOfTwo(62), Slots: 2, SlotBits: 64},
	} {
		got, err := k.DecryptFloats(t.Context(), k.must(k.Public().Import(t.Context(), given, e)))
		require.ErrorIs(t, err, paillier.ErrOverflow)
		require.Len(t, got, max(1, e.Slots))
		for _, v := range got {
			require.True(t, math.IsNaN(v))
		}
	}
}

func TestPythonPaillierVectors(t *testing.T) {
	folder := os.Getenv("MONTGPU_VECTORS")
	if folder == "" {
		need.Or(t, "vectors", errors.New("MONTGPU_VECTORS is not set"))
	}
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(folder, "python-paillier", name))
		require.NoError(t, err)
		return data
	}
	e := open(t, montgomery.AnyBackend)
	key, err := paillier.ParsePrivateKey(t.Context(), e, read("key.json"))
	require.NoError(t, err)
	k := newParty(t, e, key)

	var records []struct {
		Plain, V json.Number
		E        int
	}
	require.NoError(t, json.Unmarshal(read("values.json"), &records))
	require.NotEmpty(t, records)
	var (
		all       []*big.Int
		exponents []int
		want      []float64
	)
	for _, r := range records {
		c, ok := new(big.Int).SetString(r.V.String(), 10)
		require.True(t, ok)
		value, err := r.Plain.Float64()
		require.NoError(t, err)
		all, exponents, want = append(all, c), append(exponents, r.E), append(want, value)

		// Our encoding gives the same plaintext as theirs.
		ours := paillier.Floats([]float64{value}).WithExponent(r.E)
		if whole, err := r.Plain.Int64(); err == nil {
			ours = paillier.Ints([]int64{whole})
			require.Equal(t, []int64{whole}, k.ints(k.Public().ImportPairs(t.Context(), k.pack(c), []int{r.E})))
		}
		require.Zero(t, k.book.Decrypt(c).Cmp(k.book.Decrypt(k.ciphertexts(k.encrypt(ours), paillier.Export{})[0])), "%v", r.Plain)
	}
	require.Equal(t, want, k.floats(k.Public().ImportPairs(t.Context(), k.pack(all...), exponents)))
}
