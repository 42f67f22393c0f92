package cpu_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"fmt"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

// BenchmarkLone reports a call on one item, or on a vector of a few, as a multiple of the
// standard library's time. That allocates each result, as the engine does. Run it with -cpu 1.
func BenchmarkLone(b *testing.B) {
	e := open(b, montgomery.Auto)
	for _, bits := range []int{1024, 2048, 4096} {
		b.Run(fmt.Sprint("bits=", bits), func(b *testing.B) {
			loneNumbers(b, e, bits)
			loneSteps(b, e, bits)
			b.Run("rsa", func(b *testing.B) { loneRSA(b, e, bits) })
		})
	}
}

// raceCalls times runs of about 100 µs, beside which reading the clock costs nothing.
func raceCalls(b *testing.B, ours func() error, theirs func()) {
	require.NoError(b, ours())
	theirs()
	start := time.Now()
	theirs()
	calls := 1 + int(100*time.Microsecond/max(time.Since(start), time.Microsecond))
	best := cpu.Race(b, func() {
		for range calls {
			if err := ours(); err != nil {
				b.Fatal(err)
			}
		}
	}, func() {
		for range calls {
			theirs()
		}
	})
	b.ReportMetric(best[0]/float64(calls), "ns/call")
	b.ReportMetric(best[1]/float64(calls), "std-ns/call")
	b.ReportMetric(best[0]/best[1], "of-std")
}

func mulMod(x, y, m *big.Int) *big.Int {
	z := new(big.Int).Mul(x, y)
	return z.Mod(z, m)
}

func loneNumbers(b *testing.B, e *montgomery.Engine, bits int) {
	ctx, g := b.Context(), bigref.NewGenerator(1)
	x, y, odd := uniform(g, 1, bits-1), uniform(g, 1, bits-1), oddModuli(g, 1, bits)
	for new(big.Int).ModInverse(x[0], odd[0]) == nil {
		x[0] = g.Uniform(bits - 1)
	}
	race := func(name string, ours func() ([]*big.Int, error), theirs func() *big.Int) {
		b.Run(name, func(b *testing.B) {
			var got []*big.Int
			var want *big.Int
			raceCalls(b, func() (err error) { got, err = ours(); return err }, func() { want = theirs() })
			require.Zero(b, want.Cmp(got[0]))
		})
	}
	for i, m := range [][]*big.Int{odd, {new(big.Int).SetBit(odd[0], 0, 0)}} {
		parity := []string{"odd/", "even/"}[i]
		race(parity+"mul",
			func() ([]*big.Int, error) { return e.ModMul(ctx, x, y, m) },
			func() *big.Int { return mulMod(x[0], y[0], m[0]) })
		for j, y := range [][]*big.Int{{big.NewInt(3)}, {big.NewInt(65537)}, y} {
			race(parity+[]string{"exp=3", "exp=65537", "exp=full"}[j],
				func() ([]*big.Int, error) { return e.ModExp(ctx, x, y, m) },
				func() *big.Int { return new(big.Int).Exp(x[0], y[0], m[0]) })
		}
	}
	race("inverse",
		func() ([]*big.Int, error) { return e.ModInverse(ctx, x, odd) },
		func() *big.Int { return new(big.Int).ModInverse(x[0], odd[0]) })
	race("gcd",
		func() ([]*big.Int, error) { return e.GCD(ctx, x, y) },
		func() *big.Int { return new(big.Int).GCD(nil, nil, x[0], y[0]) })
	b.Run("jacobi", func(b *testing.B) {
		var got []int
		var want int
		raceCalls(b, func() (err error) { got, err = e.Jacobi(ctx, x, odd); return err }, func() { want = big.Jacobi(x[0], odd[0]) })
		require.Equal(b, []int{want}, got)
	})
}

func loneSteps(b *testing.B, e *montgomery.Engine, bits int) {
	ctx, g := b.Context(), bigref.NewGenerator(1)
	m := oddModuli(g, 1, bits)[0]
	modulus, err := e.NewModulus(ctx, m)
	require.NoError(b, err)
	for _, items := range []int{1, 2, 3} {
		x, y := uniform(g, items, bits-1), uniform(g, items, bits-1)
		u, v, z := modulus.NewVector(), modulus.NewVector(), modulus.NewVector()
		require.NoError(b, u.Set(ctx, montgomery.Ints(x...)))
		require.NoError(b, v.Set(ctx, montgomery.Ints(y...)))
		race := func(name string, step func() error, theirs func(i int) *big.Int) {
			b.Run(fmt.Sprintf("vector=%d/%s", items, name), func(b *testing.B) {
				want := make([]*big.Int, items)
				raceCalls(b, step, func() {
					for i := range want {
						want[i] = theirs(i)
					}
				})
				got, err := z.Ints(ctx)
				require.NoError(b, err)
				require.Equal(b, pack(want, bits), pack(got, bits))
			})
		}
		race("mul",
			func() error { return z.Mul(ctx, u, v) },
			func(i int) *big.Int { return mulMod(x[i], y[i], m) })
		for j, y := range []*big.Int{big.NewInt(65537), y[0]} {
			race([]string{"exp=65537", "exp=full"}[j],
				func() error { return z.Exp(ctx, u, montgomery.Ints(y)) },
				func(i int) *big.Int { return new(big.Int).Exp(x[i], y, m) })
		}
	}
}

func loneRSA(b *testing.B, e *montgomery.Engine, bits int) {
	private, err := rsa.GenerateKey(rand.Reader, bits)
	require.NoError(b, err)
	key, err := batchrsa.NewPublicKey(e, &private.PublicKey)
	require.NoError(b, err)
	digest := make([]byte, sha256.Size)
	digests := [][]byte{digest}

	b.Run("verify", func(b *testing.B) {
		opts := rsa.PSSOptions{Hash: crypto.SHA256, SaltLength: rsa.PSSSaltLengthEqualsHash}
		signature, err := private.Sign(rand.Reader, digest, &opts)
		require.NoError(b, err)
		signatures := [][]byte{signature}
		raceCalls(b,
			func() error { return key.VerifyPSS(b.Context(), digests, signatures, opts) },
			func() { err = rsa.VerifyPSS(&private.PublicKey, opts.Hash, digest, signature, &opts) })
		require.NoError(b, err)
	})
	b.Run("encrypt", func(b *testing.B) {
		opts := rsa.OAEPOptions{Hash: crypto.SHA256}
		var got [][]byte
		raceCalls(b,
			func() (err error) { got, err = key.EncryptOAEP(b.Context(), digests, opts); return err },
			func() { _, err = rsa.EncryptOAEP(sha256.New(), rand.Reader, &private.PublicKey, digest, nil) })
		require.NoError(b, err)
		message, err := private.Decrypt(nil, got[0], &opts)
		require.NoError(b, err)
		require.Equal(b, digest, message)
	})
}
