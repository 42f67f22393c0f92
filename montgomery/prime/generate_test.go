package prime

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/num/primes"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

// expected is Generate, written plainly.
func expected(random io.Reader, low, high *big.Int, safe bool, count int) (primes []*big.Int) {
	size := new(big.Int).Sub(high, low)
	bytes := make([]byte, (size.Add(size, one).BitLen()+7)/8+16)
	for range count {
		_, _ = io.ReadFull(random, bytes)
		start := new(big.Int).SetBytes(bytes)
		p := nextPrime(start.Add(start.Mod(start, size), low), safe)
		if p.Cmp(high) > 0 {
			p = nextPrime(low, safe)
		}
		primes = append(primes, p)
	}
	return primes
}

func TestEachPrimeIsTheFirstFromItsOwnStart(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, slow bool) {
		type request struct {
			Spec
			count int
		}
		requests := []request{
			{Spec{Bits: 2}, 2}, {Spec{Bits: 3, Safe: true}, 2}, {Spec{Bits: 17}, 50}, {Spec{Bits: 64}, 9}, {Spec{Bits: 65}, 9},
			{Spec{Bits: 65, Safe: true}, 2}, {Spec{Bits: 130}, 3},
			{Spec{Min: big.NewInt(2), Max: big.NewInt(60), Safe: true}, 40},
			{Spec{Min: power(64, -100), Max: power(64, 70)}, 12},
		}
		if !slow {
			requests = append(requests, request{Spec{Bits: 200}, 60}, request{Spec{Bits: 1024}, 1}, request{Spec{Bits: 160, Safe: true}, 3})
		}
		for i, r := range requests {
			low, high := r.Min, r.Max
			if r.Bits > 0 {
				low, high = new(big.Int).Lsh(big.NewInt(3), uint(r.Bits-2)), power(r.Bits, -1)
			}
			primes, err := Generate(watched(t, r.count), e, seeded(byte(i)), r.Spec, r.count)
			require.NoError(t, err)
			assert.Equal(t, texts(expected(seeded(byte(i)), low, high, r.Safe, r.count)), texts(primes), "%+v", r)
		}
	})
}

func TestSieveLeavesJustTheNumbersWithNoSmallFactor(t *testing.T) {
	for _, s := range []sieve{{false, 10, 700}, {true, 12, 5000}} {
		for offset := range int64(4) {
			in := span{power(90, offset), power(90, 30000+2*offset)}
			var want, got []*big.Int
			primorial := big.NewInt(2)
			for _, p := range primes.Between(3, 1<<s.boundBits) {
				primorial.Mul(primorial, big.NewInt(p))
			}
			rough := func(n *big.Int) bool { return n.Bit(0) == 1 && new(big.Int).GCD(nil, nil, n, primorial).Cmp(one) == 0 }
			for n := in.from; n.Cmp(in.to) < 0; n = new(big.Int).Add(n, one) {
				if rough(n) && (!s.safe || rough(new(big.Int).Rsh(n, 1))) {
					want = append(want, n)
				}
			}
			for w := (window{}); in.from.Cmp(in.to) < 0; {
				w, in = s.next(in)
				for i := range w.survivors {
					got = append(got, s.candidate(w, i))
				}
			}
			require.Equal(t, texts(want), texts(got))
		}
	}
}

// copiesInHeap counts the objects, dead or alive, that have the second word of a number, as a word or as big-endian bytes.
func copiesInHeap(t *testing.T) func(n *big.Int) int {
	file, err := os.Create(filepath.Join(t.TempDir(), "heap"))
	require.NoError(t, err)
	debug.WriteHeapDump(file.Fd())
	require.NoError(t, file.Close())
	heap, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	return func(n *big.Int) int {
		word := new(big.Int).Rsh(n, 64).Uint64()
		return bytes.Count(heap, binary.LittleEndian.AppendUint64(nil, word)) + bytes.Count(heap, binary.BigEndian.AppendUint64(nil, word))
	}
}

// A start, a candidate and their prime differ only in their last word.
func TestGenerateLeavesNoCopyOfAPrime(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	e := onCPU(t)
	for i, spec := range []Spec{{Bits: 256}, {Bits: 192, Safe: true}} {
		primes, err := Generate(t.Context(), e, rand.Reader, spec, 3)
		require.NoError(t, err)
		copies := copiesInHeap(t)
		for _, p := range primes {
			assert.Equal(t, 1, copies(p), "spec %d", i)
			assert.Zero(t, copies(new(big.Int).Rsh(p, 1)), "spec %d", i)
		}
	}
}

// 2^67 − 1 has no small factor, and passes every test to base 2.
func TestSearchGoesOnAfterAPseudoprime(t *testing.T) {
	zeros := bytes.NewReader(make([]byte, 100))
	primes, err := Generate(t.Context(), onCPU(t), zeros, Spec{Min: power(67, -1), Max: power(68, 0)}, 1)
	require.NoError(t, err)
	assert.Equal(t, nextPrime(power(67, 0), false).String(), primes[0].String())
}

func TestRangesIncludeTheirEnds(t *testing.T) {
	e := onCPU(t)
	for _, p := range []*big.Int{two, power(61, -1), power(127, -1)} {
		spec := Spec{Min: p, Max: p}
		if p == two {
			spec.Min = big.NewInt(-5)
		}
		primes, err := Generate(t.Context(), e, seeded(1), spec, 3)
		require.NoError(t, err)
		assert.Equal(t, texts([]*big.Int{p, p, p}), texts(primes))
		assert.False(t, slices.Contains(primes, p) || primes[1] == primes[2], "a result is shared")
	}
}

func TestBadRequests(t *testing.T) {
	e, p := onCPU(t), power(127, -1)
	gap := Spec{Min: power(127, 0), Max: new(big.Int).Sub(nextPrime(power(127, 0), false), one)}
	for _, c := range []struct {
		spec  Spec
		count int
		want  error
	}{
		{Spec{}, 1, montgomery.ErrInvalid}, {Spec{Bits: 1}, 1, montgomery.ErrInvalid}, {Spec{Bits: 8}, -1, montgomery.ErrInvalid},
		{Spec{Bits: 8, Min: one, Max: p}, 1, montgomery.ErrInvalid}, {Spec{Min: one}, 1, montgomery.ErrInvalid}, {Spec{Min: p, Max: one}, 1, montgomery.ErrInvalid},
		{Spec{Bits: 1 << 30}, 1, montgomery.ErrTooLarge}, {Spec{Min: one, Max: power(40000, 0)}, 1, montgomery.ErrTooLarge},
		{Spec{Bits: 8}, MaxCount + 1, montgomery.ErrTooLarge},
		{gap, MaxCount, ErrNoPrime}, {Spec{Bits: 4, Safe: true}, 1, ErrNoPrime}, {Spec{Min: big.NewInt(-9), Max: one}, 1, ErrNoPrime},
		{Spec{Min: p, Max: p, Safe: true}, 1, ErrNoPrime},
		{Spec{Bits: 512}, 2, io.ErrUnexpectedEOF}, {Spec{Bits: 8}, 0, nil},
	} {
		primes, err := Generate(t.Context(), e, io.LimitReader(seeded(1), 100), c.spec, c.count)
		assert.ErrorIs(t, err, c.want, "%+v", c)
		assert.Empty(t, primes)
	}
	_, err := Generate(t.Context(), e, nil, Spec{Bits: 8}, 1)
	assert.ErrorIs(t, err, montgomery.ErrInvalid)
}

// For an odd k, every base gives 1 modulo this Carmichael number, so only the want of a −1 shows that it is composite.
func TestAnAbsoluteEulerPseudoprimeIsNotTaken(t *testing.T) {
	for k := int64(1<<20 + 1); ; k += 2 {
		factors := []*big.Int{big.NewInt(6*k + 1), big.NewInt(12*k + 1), big.NewInt(18*k + 1)}
		if slices.ContainsFunc(factors, func(p *big.Int) bool { return !p.ProbablyPrime(0) }) {
			continue
		}
		n := product(factors...)
		_, err := Generate(t.Context(), onCPU(t), seeded(1), Spec{Min: n, Max: n}, 1)
		assert.ErrorIs(t, err, ErrNoPrime)
		return
	}
}

// The primes differ in the twos of p − 1, which Miller and Rabin's test would show.
func TestPrimesOfOneLengthLeaveOneTrace(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	driver.Trace = true
	e := open(t, ops.Config{Backend: engine.CUDA, Driver: driver, Strategy: batch.Coarse})
	trace := func(twos int) []string {
		p := plus(power(71, 1), power(twos, 0))
		for !p.ProbablyPrime(0) {
			p.Add(p, power(twos+1, 0))
		}
		_, err := Generate(t.Context(), e, seeded(1), Spec{Min: p, Max: p}, 1)
		require.NoError(t, err)
		return driver.TakeTrace()
	}
	trace(1) // with the self-test
	want := trace(1)
	require.NotEmpty(t, want)
	for _, twos := range []int{2, 40} {
		assert.Equal(t, want, trace(twos), "%d twos", twos)
	}
}
