package mont

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/num/nat/nattest"
)

func power2(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func TestWordsProducts(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 10_000 {
		size := 1 + rng.IntN(13)
		m, n, z := NewWords(size*wordBits, 2), nattest.HardModulus(rng, size), make([]big.Word, size)
		x, y := nattest.Hard(rng, size), nattest.Hard(rng, size)
		m.SetModulus(0, n)
		m.Prepare()
		m.Load(0, 0, x)
		m.Load(1, 0, y)
		m.Mul(1, 0, 1)
		m.Sqr(0, 0)
		for r, other := range [][]big.Word{x, y} {
			m.Store(z, Reg(r), 0)
			excess := new(big.Int).Lsh(nattest.Int(z), uint(m.RBits()))
			excess.Sub(excess, new(big.Int).Mul(nattest.Int(x), nattest.Int(other)))
			q, rest := excess.QuoRem(excess, nattest.Int(n), new(big.Int))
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
	require.Equal(t, nat.NewDivisor(len(w.number)), w.divisor)
	require.Zero(t, w.digits)
}
