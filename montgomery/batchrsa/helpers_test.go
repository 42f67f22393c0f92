package batchrsa

import (
	"context"
	"crypto/rsa"
	"math/big"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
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
	var list *montgomery.BatchError
	require.ErrorAs(t, err, &list)
	failed := map[int]error{}
	for _, item := range list.Items {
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

// identity is an engine whose exponents are all 1, which leaves the padding's work.
type identity struct{ core }

func (identity) Run(_ context.Context, job *batch.Job) ([]batch.Failure, error) {
	copy(job.Out.Data, job.X.Data)
	return nil, nil
}

func (identity) Roots(_ context.Context, job *batch.Job, _ *batch.CRT, _ engine.Bounds) ([]int, error) {
	copy(job.Out.Data, job.X.Data)
	return nil, nil
}

func skipExponentiation(k *PrivateKey) { k.public.engine = identity{k.public.engine} }
