package batchrsa

import (
	"context"
	"crypto/rsa"
	"math/big"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

func seeded(seed byte) *rand.ChaCha8 { return rand.NewChaCha8([32]byte{seed}) }

func randomBytes(source *rand.ChaCha8, n int) []byte {
	b := make([]byte, n)
	_, _ = source.Read(b)
	return b
}

// seededKey returns the same key for the same arguments. Its modulus is as long
// as its primes together.
func seededKey(e int, primeBits ...int) *rsa.PrivateKey {
	source, exponent := seeded(byte(e)), big.NewInt(int64(e))
	key, order := &rsa.PrivateKey{PublicKey: rsa.PublicKey{N: big.NewInt(1), E: e}}, big.NewInt(1)
	for _, bits := range primeBits {
		// Just below a power of two, so that the product loses no bit.
		p := new(big.Int).Lsh(one, uint(bits))
		below := new(big.Int).SetBytes(randomBytes(source, (bits-6)/8))
		p.Sub(p, below.SetBit(below, 0, 1))
		less := new(big.Int)
		for !p.ProbablyPrime(0) || new(big.Int).ModInverse(exponent, less.Sub(p, one)) == nil {
			p.Sub(p, big.NewInt(2))
		}
		key.Primes = append(key.Primes, p)
		key.N.Mul(key.N, p)
		order.Mul(order, less)
	}
	key.D = new(big.Int).ModInverse(exponent, order)
	key.Precompute()
	return key
}

var (
	key1024 = sync.OnceValue(func() *rsa.PrivateKey { return seededKey(65537, 512, 512) })
	key2048 = sync.OnceValue(func() *rsa.PrivateKey { return seededKey(65537, 1024, 1024) })
)

func openEngine(t testing.TB, config montgomery.Config) *montgomery.Engine {
	t.Helper()
	engine, err := montgomery.Open(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, engine.Close()) })
	return engine
}

func cpuEngine(t testing.TB) *montgomery.Engine {
	t.Helper()
	return openEngine(t, montgomery.Config{Backend: montgomery.CPU})
}

func prepare(t testing.TB, key *rsa.PrivateKey) *PrivateKey {
	t.Helper()
	k, err := NewPrivateKey(cpuEngine(t), key)
	require.NoError(t, err)
	return k
}

// failures returns the failed items of a batch that must have some.
func failures(t testing.TB, err error) map[int]error {
	t.Helper()
	var batch *montgomery.BatchError
	require.ErrorAs(t, err, &batch)
	failed := map[int]error{}
	for _, item := range batch.Items {
		failed[item.Index] = item.Err
	}
	return failed
}

func blockOf(key *rsa.PrivateKey, x *big.Int) []byte { return x.FillBytes(make([]byte, key.Size())) }

// power is x^y mod n by math/big.
func power(key *rsa.PrivateKey, x []byte, y *big.Int) []byte {
	return blockOf(key, new(big.Int).Exp(new(big.Int).SetBytes(x), y, key.N))
}

func encryptRaw(key *rsa.PrivateKey, x []byte) []byte { return power(key, x, big.NewInt(int64(key.E))) }

// hooked stands in for an engine's ModExpSecret.
type hooked struct {
	exponentiator
	secret func(ctx context.Context, dst, x, y, m montgomery.Packed) error
}

func (h hooked) ModExpSecret(ctx context.Context, dst, x, y, m montgomery.Packed) error {
	return h.secret(ctx, dst, x, y, m)
}

// afterSecret makes hook see the results of each ModExpSecret that k calls.
func afterSecret(k *PrivateKey, hook func(results, m montgomery.Packed)) {
	engine := k.public.engine
	k.public.engine = hooked{engine, func(ctx context.Context, dst, x, y, m montgomery.Packed) error {
		err := engine.ModExpSecret(ctx, dst, x, y, m)
		hook(dst, m)
		return err
	}}
}

// skipExponentiation makes all of k's exponents 1, which leaves the host's work.
func skipExponentiation(k *PrivateKey) {
	k.public.engine = hooked{k.public.engine, func(_ context.Context, dst, x, _, _ montgomery.Packed) error {
		copy(dst.Data, x.Data)
		return nil
	}}
}
