package montgomery_test

import (
	"context"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
	"github.com/montgpu/montgpu/montgomery/prime"
)

// operation is one way into the GPU's runtime. The tests of every operation go through this table.
type operation struct {
	name string
	// prepare does what comes before the operation, and returns it.
	prepare func(t *testing.T, e *montgomery.Engine) call
	// kernels lists the families that it launches. `chosen` stands for that of the engine's strategy.
	kernels []string
	secrecy secrecy
	// resident says that its operands are on a GPU, so the CPU cannot take it over.
	resident bool
	// tables says that under Tensor it launches that strategy's kernel for tables too.
	tables bool
	// strategy is the one under which the runtime is tried on it.
	strategy montgomery.Strategy
}

// call runs an operation once. It fails the test if that succeeds with a wrong result.
type call func(ctx context.Context) error

const chosen = "the strategy's"

type secrecy int

const (
	noSecrets secrecy = iota
	// wipedSoon returns at once when cancelled, and wipedFirst only when it has wiped its secrets.
	wipedSoon
	wipedFirst
)

// Every operation on secrets has `mark` among them. Modulo allOnes a number is its own Montgomery form.
var (
	mark    = filled(0x6b, 1, 32).Data
	allOnes = new(big.Int).SetBytes(filled(0xff, 1, 32).Data)
)

var operations = []operation{
	{name: "ModExp", prepare: modExp, kernels: []string{chosen}},
	{name: "ModMul", prepare: modMul, kernels: []string{chosen}},
	{name: "ModExpSecret", prepare: modExpSecret, kernels: []string{chosen}, secrecy: wipedSoon},
	{name: "even ModExp", prepare: evenModExp, kernels: []string{chosen, "even"}},
	{name: "negative ModExp", prepare: negativeModExp, kernels: []string{chosen, "gcd"}},
	{name: "ModInverse", prepare: modInverse, kernels: []string{"gcd"}},
	{name: "GCD", prepare: gcd, kernels: []string{"gcd"}},
	{name: "Jacobi", prepare: jacobi, kernels: []string{"gcd"}},
	{name: "RSA", prepare: rsaRoots, kernels: []string{chosen, "crt"}, secrecy: wipedFirst},
	{name: "MultiExp", prepare: multiExp, kernels: []string{"resident"}, tables: true},
	{name: "Factor", prepare: factor, kernels: []string{"rho"}},
	{name: "ECM", prepare: curves, kernels: []string{"ecm"}},
	{name: "Vector.Mul", prepare: vectorMul, kernels: []string{"resident"}, resident: true},
	{name: "Vector.ExpFixed", prepare: vectorExpFixed, kernels: []string{"resident"}, resident: true, tables: true},
	{name: "secret Vector.ExpFixed", prepare: secretExpFixed, kernels: []string{"resident"}, secrecy: wipedFirst, resident: true, tables: true},
	{name: "Vector.Exp", prepare: vectorExp, kernels: []string{chosen, "resident"}, resident: true},
	{name: "secret Vector.Exp", prepare: secretVectorExp, kernels: []string{chosen, "resident"}, secrecy: wipedFirst, resident: true},
	{name: "Vector.MultiExp", prepare: vectorMultiExp, kernels: []string{"resident"}, resident: true},
	{name: "Encrypt", prepare: paillierEncryption, kernels: []string{chosen, "resident"}, secrecy: wipedFirst, resident: true},
	{name: "Encrypt by the CRT", prepare: keyHoldersEncryption, kernels: []string{chosen, "crt", "paillier", "resident"}, secrecy: wipedFirst, resident: true},
	{name: "Decrypt", prepare: paillierDecryption, kernels: []string{chosen, "crt", "paillier", "resident"}, secrecy: wipedFirst, resident: true},
}

// giving returns the call that holds f's results against those wanted.
func giving(t *testing.T, want []*big.Int, f func(ctx context.Context) ([]*big.Int, error)) call {
	return func(ctx context.Context) error {
		got, err := f(ctx)
		if err == nil {
			requireSame(t, want, got)
		}
		return err
	}
}

func unpack(p montgomery.Packed) []*big.Int {
	return generate(p.Len(), func(i int) *big.Int { return new(big.Int).SetBytes(p.At(i)) })
}

func modExp(t *testing.T, e *montgomery.Engine) call {
	b := newBatch(3, 256, 6)
	return giving(t, b.want(), func(ctx context.Context) ([]*big.Int, error) { return e.ModExp(ctx, b.x, b.y, b.m) })
}

func modMul(t *testing.T, e *montgomery.Engine) call {
	return giving(t, ints(21, 35), func(ctx context.Context) ([]*big.Int, error) {
		return e.ModMul(ctx, ints(3, 5), ints(7), ints(101))
	})
}

func evenModExp(t *testing.T, e *montgomery.Engine) call {
	return giving(t, ints(43, 3), func(ctx context.Context) ([]*big.Int, error) {
		return e.ModExp(ctx, ints(3), ints(5), ints(100, 48))
	})
}

func negativeModExp(t *testing.T, e *montgomery.Engine) call {
	return giving(t, ints(45, 23), func(ctx context.Context) ([]*big.Int, error) {
		return e.ModExp(ctx, ints(3), ints(-2), ints(101, 103))
	})
}

func modInverse(t *testing.T, e *montgomery.Engine) call {
	return giving(t, ints(34, 67), func(ctx context.Context) ([]*big.Int, error) {
		return e.ModInverse(ctx, ints(3), ints(101, 100))
	})
}

func gcd(t *testing.T, e *montgomery.Engine) call {
	return giving(t, ints(6, 9), func(ctx context.Context) ([]*big.Int, error) { return e.GCD(ctx, ints(12, -27), ints(18)) })
}

func jacobi(t *testing.T, e *montgomery.Engine) call {
	return giving(t, ints(1, -1, 0), func(ctx context.Context) ([]*big.Int, error) {
		symbols, err := e.Jacobi(ctx, ints(2, 3, 14), ints(7))
		return generate(len(symbols), func(i int) *big.Int { return big.NewInt(int64(symbols[i])) }), err
	})
}

// marks returns secret bases and exponents, and their powers modulo allOnes.
func marks() (x, y montgomery.Packed, want []*big.Int) {
	x = montgomery.Packed{Data: slices.Repeat(mark, 3), Width: len(mark)}
	exponents := ints(1, 2, 77)
	return x, pack(exponents, 1), testBatch{unpack(x), exponents, []*big.Int{allOnes}}.want()
}

func modExpSecret(t *testing.T, e *montgomery.Engine) call {
	x, y, want := marks()
	return giving(t, want, func(ctx context.Context) ([]*big.Int, error) {
		z := filled(0, x.Len(), x.Width)
		err := e.ModExpSecret(ctx, z, x, y, filled(0xff, 1, x.Width))
		return unpack(z), err
	})
}

// shortPrimesKey has many primes, and so exponents that an emulator can afford.
func shortPrimesKey(t *testing.T, e *montgomery.Engine) (key *batchrsa.PrivateKey, n *big.Int) {
	var primes []*big.Int
	n = big.NewInt(1)
	// 2^129 is 2 modulo 3, so the primes of this sequence suit the exponent 3.
	p := new(big.Int).Lsh(big.NewInt(1), 129)
	for p.Add(p, big.NewInt(3)); len(primes) < 8; p.Add(p, big.NewInt(6)) {
		if p.ProbablyPrime(0) {
			primes = append(primes, new(big.Int).Set(p))
			n.Mul(n, p)
		}
	}
	key, err := batchrsa.NewPrivateKeyFromPrimes(e, primes, big.NewInt(3))
	require.NoError(t, err)
	return key, n
}

// rsaCall returns the call that finds some cube roots.
func rsaCall(t *testing.T, e *montgomery.Engine, roots []*big.Int) call {
	key, n := shortPrimesKey(t, e)
	var blocks [][]byte
	for _, root := range roots {
		cube := new(big.Int).Exp(root, big.NewInt(3), n)
		blocks = append(blocks, cube.FillBytes(make([]byte, key.Public().Size())))
	}
	return giving(t, roots, func(ctx context.Context) ([]*big.Int, error) {
		got, err := key.Raw(ctx, blocks)
		return generate(len(got), func(i int) *big.Int { return new(big.Int).SetBytes(got[i]) }), err
	})
}

func rsaRoots(t *testing.T, e *montgomery.Engine) call {
	return rsaCall(t, e, []*big.Int{new(big.Int).SetBytes(slices.Repeat(mark, 3))})
}

// multiExpCall returns the call that finds so many products of so many powers.
func multiExpCall(t *testing.T, e *montgomery.Engine, count, terms int) call {
	var p products
	g := bigref.NewGenerator(1)
	for range count {
		p.add(g, terms, ones(257), 6, false)
	}
	return giving(t, p.want(t), func(ctx context.Context) ([]*big.Int, error) { return e.MultiExp(ctx, p.x, p.y, p.m) })
}

func multiExp(t *testing.T, e *montgomery.Engine) call { return multiExpCall(t, e, 3, 2) }

func factor(t *testing.T, e *montgomery.Engine) call {
	primes := ints(268435459, 268435463)
	n := new(big.Int).Mul(primes[0], primes[1])
	return giving(t, primes, func(ctx context.Context) ([]*big.Int, error) {
		found, err := prime.Factor(ctx, e, []*big.Int{n}, 0)
		if err != nil {
			return nil, err
		}
		return found[0].Primes, nil
	})
}

// curves runs one whose second stage finds the smaller prime.
func curves(t *testing.T, e *montgomery.Engine) call {
	p := big.NewInt(1000003)
	n := new(big.Int).Mul(p, prime127)
	return giving(t, []*big.Int{p}, func(ctx context.Context) ([]*big.Int, error) {
		found, err := prime.ECM(ctx, e, n, prime.Curves{B1: 10, B2: 80, Sigma: 4000000305, Count: 1})
		return []*big.Int{found.Factor}, err
	})
}

// stepping returns the call that takes a step into a new vector, and reads that.
func stepping(r ring, want []*big.Int, step func(ctx context.Context, z *montgomery.Vector) error) call {
	return giving(r.t, want, func(ctx context.Context) ([]*big.Int, error) {
		z := r.NewVector()
		defer z.Close()
		if err := step(ctx, z); err != nil {
			return nil, err
		}
		got := filled(0, len(want), r.Width())
		err := z.Bytes(ctx, got)
		return unpack(got), err
	})
}

func vectorMul(t *testing.T, e *montgomery.Engine) call {
	r := newRing(t, e, allOnes)
	x := r.public(ints(2, 3)...)
	return stepping(r, ints(4, 9), func(ctx context.Context, z *montgomery.Vector) error { return z.Mul(ctx, x, x) })
}

func vectorExpFixed(t *testing.T, e *montgomery.Engine) call {
	r := newRing(t, e, allOnes)
	table, err := r.NewTable(t.Context(), montgomery.Ints(big.NewInt(3)), 4, 0)
	require.NoError(t, err)
	return stepping(r, ints(9, 243), func(ctx context.Context, z *montgomery.Vector) error {
		return z.ExpFixed(ctx, table, montgomery.Ints(ints(2, 5)...))
	})
}

func secretExpFixed(t *testing.T, e *montgomery.Engine) call {
	r := newRing(t, e, allOnes)
	base, y := montgomery.Packed{Data: mark, Width: len(mark)}, ints(1, 2)
	return stepping(r, r.each(expMod, unpack(base), y), func(ctx context.Context, z *montgomery.Vector) error {
		table, err := r.NewTable(ctx, montgomery.Secret(base), 2, 0)
		if err != nil {
			return err
		}
		defer table.Close()
		return z.ExpFixed(ctx, table, montgomery.Secret(pack(y, 1)))
	})
}

func vectorExp(t *testing.T, e *montgomery.Engine) call {
	r := newRing(t, e, allOnes)
	x := r.public(ints(2, 3)...)
	return stepping(r, ints(32, 9), func(ctx context.Context, z *montgomery.Vector) error {
		return z.Exp(ctx, x, montgomery.Ints(ints(5, 2)...))
	})
}

func vectorMultiExp(t *testing.T, e *montgomery.Engine) call {
	r := newRing(t, e, allOnes)
	x := r.public(ints(2, 3)...)
	return stepping(r, ints(18, 8), func(ctx context.Context, z *montgomery.Vector) error {
		return z.MultiExp(ctx, x, montgomery.Integers(1, 2, 3, 0), 2)
	})
}

func secretVectorExp(t *testing.T, e *montgomery.Engine) call {
	x, y, want := marks()
	return stepping(newRing(t, e, allOnes), want, func(ctx context.Context, z *montgomery.Vector) error {
		if err := z.Set(ctx, montgomery.Secret(x)); err != nil {
			return err
		}
		return z.Exp(ctx, z, montgomery.Secret(y))
	})
}
