package mont

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
)

// hard returns words at which carries and quotient estimates are at their limits.
func hard(rng *rand.Rand, n int) []big.Word {
	x := make([]big.Word, n)
	for i := range x {
		const ones = ^big.Word(0)
		x[i] = []big.Word{0, 1, ones, ones, ones - 1, ones >> 1, ^(ones >> 1), big.Word(rng.Uint64())}[rng.IntN(8)]
	}
	return x
}

func hardModulus(rng *rand.Rand, size int) []big.Word {
	n := number(hard(rng, size))
	n.SetBit(n.Rsh(n, uint(rng.IntN(2)*rng.IntN(size*wordBits))), 0, 1)
	words := make([]big.Word, size)
	copy(words, n.Bits())
	return words
}

func number(x []big.Word) *big.Int { return new(big.Int).SetBits(slices.Clone(x)) }
func power2(n int) *big.Int        { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func TestDivisor(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		size := 1 + rng.IntN(9)
		v, r := divisor{d: make([]big.Word, size), scratch: make([]big.Word, size)}, make([]big.Word, size)
		n := hardModulus(rng, size)
		v.set(n)
		d := new(big.Int).Lsh(number(n), uint(size*wordBits-number(n).BitLen()))
		require.Zero(t, d.Cmp(number(v.d)), "%x shifted", n)

		x, e := hard(rng, size+rng.IntN(8)), size*wordBits+rng.IntN(300)
		v.reduce(r, x)
		require.Zero(t, new(big.Int).Mod(number(x), d).Cmp(number(r)), "%x mod %x", x, d)
		v.powerOfTwo(r, e)
		require.Zero(t, new(big.Int).Mod(power2(e), d).Cmp(number(r)), "2^%d mod %x", e, d)
	}
}

func TestAddMul(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 5000 {
		size := rng.IntN(30)
		z, x, y := hard(rng, size), hard(rng, size), hard(rng, 1)
		want := new(big.Int).Mul(number(x), number(y))
		want.Add(want, number(z))
		for _, f := range []func(z, x []big.Word, y big.Word) big.Word{addMul, addMulGo} {
			got := append(slices.Clone(z), 0)
			got[size] += f(got, x, y[0])
			require.Zero(t, want.Cmp(number(got)), "%x + %x·%x", z, x, y)
		}
	}
}

func TestWordsProducts(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 10_000 {
		size := 1 + rng.IntN(13)
		m, n, z := NewWords(size*wordBits, 2), hardModulus(rng, size), make([]big.Word, size)
		x, y := hard(rng, size), hard(rng, size)
		m.SetModulus(0, n)
		m.Prepare()
		m.Load(0, 0, x)
		m.Load(1, 0, y)
		m.Mul(1, 0, 1)
		m.Sqr(0, 0)
		for r, other := range [][]big.Word{x, y} {
			m.Store(z, Reg(r), 0)
			excess := new(big.Int).Lsh(number(z), uint(m.RBits()))
			excess.Sub(excess, new(big.Int).Mul(number(x), number(other)))
			q, rest := excess.QuoRem(excess, number(n), new(big.Int))
			require.True(t, rest.Sign() == 0 && q.Cmp(power2(m.RBits())) < 0, "%x times %x mod %x", x, other, n)
		}
	}
}

// recorder notes the operations, and their registers, that a machine is asked for.
type recorder struct {
	Machine
	calls [][4]Reg
}

func (r *recorder) Mul(z, x, y Reg) { r.calls = append(r.calls, [4]Reg{0, z, x, y}) }
func (r *recorder) Sqr(z, x Reg)    { r.calls = append(r.calls, [4]Reg{1, z, x}) }
func (r *recorder) Scan(z, x Reg, n int, _ *Digits) {
	r.calls = append(r.calls, [4]Reg{2, z, x, Reg(n)})
}
func (r *recorder) Pick(z, x Reg, d *Digits) { r.calls = append(r.calls, [4]Reg{3, z, x, Reg(d[0])}) }

func secretGroup(t *testing.T, fill byte) *batch.Group {
	column := func(width int) batch.Column {
		return batch.Column{Data: append(slices.Repeat([]byte{fill}, width-1), fill|1), Width: width}
	}
	job := &batch.Job{Op: batch.ModExpSecret, X: column(70), Y: column(20), M: column(32), Out: column(32)}
	split, err := job.Split(t.Context(), batch.Limits{})
	require.NoError(t, err)
	return split.Groups[0]
}

func TestSecretScheduleDependsOnWidthsAlone(t *testing.T) {
	const window = 3
	trace := func(fill byte) [][4]Reg {
		m := &recorder{Machine: NewWords(256, Registers(window))}
		require.True(t, NewWorker(secretGroup(t, fill), m, window, nil).Run(0, 1))
		return m.calls
	}
	require.Greater(t, len(trace(0)), 160)
	require.Equal(t, trace(0), trace(0xff))
	require.Equal(t, trace(0), trace(0x41))
}

func TestWipe(t *testing.T) {
	const window = 3
	m := NewWords(256, Registers(window)).(*Words)
	w := NewWorker(secretGroup(t, 0x5b), m, window, nil)
	require.True(t, w.Run(0, 1))
	require.NotZero(t, slices.Max(m.memory))
	w.Wipe()
	require.Zero(t, slices.Max(slices.Concat(m.memory, w.memory)))
	require.Zero(t, m.negInverse)
	require.Zero(t, w.divisor.reciprocal)
	require.Zero(t, w.digits)
}
