package montgomery_test

import (
	"bytes"
	"context"
	"io"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// smallPaillier is a key that an emulator can afford, and that package paillier would refuse.
type smallPaillier struct {
	ring
	p, q, n *big.Int
	secret  *scheme.Secret
}

// newSmallPaillier takes the last primes below 2^pBits and 2^qBits·7/8.
func newSmallPaillier(t *testing.T, e *montgomery.Engine, pBits, qBits uint) smallPaillier {
	below := func(x *big.Int) *big.Int {
		for !x.ProbablyPrime(0) {
			x.Sub(x, big.NewInt(1))
		}
		return x
	}
	p := below(new(big.Int).Lsh(big.NewInt(1), pBits))
	q := below(new(big.Int).Lsh(big.NewInt(7), qBits-3))
	n := new(big.Int).Mul(p, q)
	return smallPaillier{newRing(t, e, new(big.Int).Mul(n, n)), p, q, n, scheme.NewSecret(p, q)}
}

func (k smallPaillier) private() scheme.Private {
	return scheme.Private{Public: scheme.Public{N: k.n, Square: k.Modulus}, Secret: k.secret}
}

func (k smallPaillier) encrypt(plaintexts ...*big.Int) []*big.Int {
	return generate(len(plaintexts), func(i int) *big.Int {
		return bigref.Big().Paillier(k.p, k.q).Encrypt(plaintexts[i], k.Uniform(k.n.BitLen()-1))
	})
}

// decrypt returns nil for the items that are refused.
func (k smallPaillier) decrypt(ctx context.Context, x *montgomery.Vector) ([]*big.Int, error) {
	out := filled(0, x.Len(), len(k.n.Bytes()))
	refused, err := k.private().Decrypt(ctx, out, x, new(big.Int))
	plaintexts := unpack(out)
	for i := range refused {
		if refused[i] {
			require.Zero(k.t, plaintexts[i].Sign(), "a refused item has left the back end")
			plaintexts[i] = nil
		}
	}
	return plaintexts, err
}

// edges returns ciphertexts at which a division or the recombination is at its limits, then some numbers that are none.
func (k smallPaillier) edges() (ciphertexts, plaintexts []*big.Int) {
	plaintexts = []*big.Int{new(big.Int), big.NewInt(1), k.p, k.Uniform(k.n.BitLen() - 1), new(big.Int).Sub(k.n, k.q), new(big.Int).Sub(k.n, big.NewInt(1))}
	bad := []*big.Int{new(big.Int), k.n, mulMod(k.n, big.NewInt(7), k.m), k.p, k.q, mulMod(k.p, k.p, k.m)}
	return append(k.encrypt(plaintexts...), bad...), append(plaintexts, make([]*big.Int, len(bad))...)
}

func (k smallPaillier) checkEdges() {
	ciphertexts, want := k.edges()
	got, err := k.decrypt(k.t.Context(), k.public(ciphertexts...))
	require.NoError(k.t, err)
	requireSame(k.t, want, got)
}

func paillierDecryption(t *testing.T, e *montgomery.Engine) call {
	k, want := newSmallPaillier(t, e, 128, 128), []*big.Int{new(big.Int).SetBytes(mark)}
	x := k.public(k.encrypt(want...)...)
	return giving(t, want, func(ctx context.Context) ([]*big.Int, error) { return k.decrypt(ctx, x) })
}

// encrypter is Encrypt by either half of a key.
type encrypter func(do *montgomery.Steps, z *montgomery.Vector, m scheme.Plaintexts, random io.Reader)

// encryptBy returns the ciphertexts of some bytes, with the randomness r for each.
func (k smallPaillier) encryptBy(ctx context.Context, encrypt encrypter, plaintexts, r []byte) (ciphertexts []*big.Int, err error) {
	m := scheme.Plaintexts{Count: len(plaintexts), Width: 1, Bias: new(big.Int)}
	m.Write = func(_ context.Context, dst montgomery.Packed) error {
		copy(dst.Data, plaintexts)
		return nil
	}
	err = k.Chain(ctx, func(do *montgomery.Steps) {
		z := do.NewVector()
		encrypt(do, z, m, bytes.NewReader(bytes.Repeat(r, m.Count)))
		ciphertexts = do.Ints(z)
	})
	return ciphertexts, err
}

// encrypting returns the call that encrypts a number with the mark for its randomness.
func (k smallPaillier) encrypting(encrypt encrypter) call {
	return giving(k.t, ints(7), func(ctx context.Context) ([]*big.Int, error) {
		ciphertexts, err := k.encryptBy(ctx, encrypt, []byte{7}, mark)
		return generate(len(ciphertexts), func(i int) *big.Int { return bigref.Big().Paillier(k.p, k.q).Decrypt(ciphertexts[i]) }), err
	})
}

func paillierEncryption(t *testing.T, e *montgomery.Engine) call {
	k := newSmallPaillier(t, e, 64, 64)
	return k.encrypting(k.private().Public.Encrypt)
}

func keyHoldersEncryption(t *testing.T, e *montgomery.Engine) call {
	k := newSmallPaillier(t, e, 64, 64)
	return k.encrypting(k.private().Encrypt)
}

func TestEncryptionByTheCRTInSeveralChunks(t *testing.T) {
	config := onCUDA(montgomery.Coarse)
	config.MemoryLimit = 256 << 10
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	k := newSmallPaillier(t, openOn(t, slowClock{driver}, config), 12, 20)
	plaintexts := bytes.Repeat([]byte{1, 2, 3}, 200)
	ciphertexts, err := k.encryptBy(t.Context(), k.private().Encrypt, plaintexts, mark[:20])
	require.NoError(t, err)
	for i, c := range ciphertexts {
		require.EqualValues(t, plaintexts[i], bigref.Big().Paillier(k.p, k.q).Decrypt(c).Int64())
	}
	const perChunk = 3 // two reductions and the recombination
	require.GreaterOrEqual(t, strings.Count(strings.Join(driver.TakeTrace(), " "), "combine"), 2+3*perChunk, "the self-test, the check and two chunks")
}

func TestAReaderThatFailsIsNoFaultOfTheGPU(t *testing.T) {
	k := newSmallPaillier(t, openOn(t, emulator.New(t, emulator.Hopper()), onCUDA(montgomery.Coarse)), 64, 64)
	_, err := k.encryptBy(t.Context(), k.private().Encrypt, []byte{1}, mark[:5])
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.NotErrorIs(t, err, montgomery.ErrLaunch)
	require.NoError(t, k.encrypting(k.private().Encrypt)(t.Context()))
}

func TestTraceOfEncryptionByTheCRTDependsOnLengthsAlone(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	k := newSmallPaillier(t, openOn(t, driver, onCUDA(montgomery.Coarse)), 64, 64)
	trace := func(plaintexts, r []byte) []string {
		_, err := k.encryptBy(t.Context(), k.private().Encrypt, plaintexts, r)
		require.NoError(t, err)
		return slices.Sorted(slices.Values(driver.TakeTrace()))
	}
	trace([]byte{1, 2}, mark) // after which like calls get the same blocks of memory
	trace([]byte{1, 2}, mark)
	want := trace([]byte{0, 0}, append(make([]byte, len(mark)-1), 1))
	require.NotEmpty(t, want)
	require.Equal(t, want, trace([]byte{255, 9}, mark))
}

func TestDecryptionOfAVector(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ effort) {
		newSmallPaillier(t, e, 64, 64).checkEdges()
		newSmallPaillier(t, e, 20, 65).checkEdges()
	})
}

func TestDecryptionInSeveralPartsAndChunks(t *testing.T) {
	config := onCUDA(montgomery.Coarse)
	config.MemoryLimit = 256 << 10
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	k := newSmallPaillier(t, openOn(t, slowClock{driver}, config), 12, 12)
	ciphertexts, want := k.edges()
	got, err := k.decrypt(t.Context(), k.public(slices.Repeat(ciphertexts, 50)...))
	require.NoError(t, err)
	requireSame(t, slices.Repeat(want, 50), got)
	require.Greater(t, strings.Count(strings.Join(driver.TakeTrace(), " "), "withhold"), 3, "the self-test, and more chunks than the two parts")
}

func TestDecryptionThatWithholdsNothingIsNotUsed(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Rewrite = func(_, text string) string { return strings.Replace(text, "rest |= u[j]", "", 1) }
	k := newSmallPaillier(t, openOn(t, driver, onCUDA(montgomery.Coarse)), 12, 12)
	_, err := k.decrypt(t.Context(), k.public(k.n))
	require.ErrorIs(t, err, montgomery.ErrSelfTest)
}

func TestTraceOfDecryptionDependsOnLengthsAlone(t *testing.T) {
	for _, strategy := range []montgomery.Strategy{montgomery.Coarse, montgomery.Warp, montgomery.Tensor} {
		t.Run(strategy.String(), func(t *testing.T) {
			if testing.Short() && strategy != montgomery.Coarse {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			driver := emulator.New(t, emulator.Hopper())
			driver.Trace = true
			e := openOn(t, driver, onCUDA(strategy))
			k, other := newSmallPaillier(t, e, 32, 32), newSmallPaillier(t, e, 31, 30)
			k.checkEdges()

			// The primes run side by side, in any order.
			trace := func(k smallPaillier, ciphertexts []*big.Int) []string {
				x := k.public(ciphertexts...)
				defer x.Close()
				driver.TakeTrace()
				_, err := k.decrypt(t.Context(), x)
				require.NoError(t, err)
				return slices.Sorted(slices.Values(driver.TakeTrace()))
			}
			ciphertexts, _ := k.edges()
			trace(k, ciphertexts[:3]) // after which like calls get the same blocks of memory
			want := trace(k, ciphertexts[:3])
			require.GreaterOrEqual(t, len(want), 9)
			for part := range slices.Chunk(ciphertexts[3:], 3) {
				require.Equal(t, want, trace(k, part))
			}
			// Another key's secrets, in the same ring so that the addresses are the same.
			k.secret = other.secret
			require.Equal(t, want, trace(k, ciphertexts[:3]))
		})
	}
}
