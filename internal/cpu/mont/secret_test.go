package mont

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
)

const testWindow = 3

// call is an operation that a machine is asked for, with its registers.
type call struct {
	name      string
	registers []Reg
}

// recorder notes its calls, and computes no product.
type recorder struct {
	*Words
	calls []call
}

func (r *recorder) note(name string, registers ...Reg) {
	r.calls = append(r.calls, call{name, registers})
}

func (r *recorder) Mul(z, x, y Reg)                 { r.note("Mul", z, x, y) }
func (r *recorder) Sqr(z, x Reg)                    { r.note("Sqr", z, x) }
func (r *recorder) Cross(z, a, b, c, d Reg)         { r.note("Cross", z, a, b, c, d) }
func (r *recorder) CrossSqr(z, x, y Reg)            { r.note("CrossSqr", z, x, y) }
func (r *recorder) Copy(z, x Reg)                   { r.note("Copy", z, x) }
func (r *recorder) Scan(z, x Reg, n int, _ *Digits) { r.note("Scan", z, x, Reg(n)) }
func (r *recorder) Pick(z, x Reg, d *Digits)        { r.note("Pick", z, x, Reg(d[0])) }

func newRecorder() *recorder {
	return &recorder{Words: NewWords(256, PairRegisters(testWindow)).(*Words)}
}

// secretGroup has one item, whose operands repeat a byte. Its root is only as long as a real one.
func secretGroup(t *testing.T, fill byte) *batch.Group {
	column := func(width int) batch.Column {
		return batch.Column{Data: append(slices.Repeat([]byte{fill}, width-1), fill|1), Width: width}
	}
	job := &batch.Job{Op: batch.ModExpSecret, X: column(70), Y: column(20), M: column(32), Root: column(16), Out: column(32)}
	split, err := job.Split(t.Context(), batch.Limits{})
	require.NoError(t, err)
	return split.Groups[0]
}

func TestSecretScheduleDependsOnWidthsAlone(t *testing.T) {
	for name, run := range map[string]func(*batch.Group, *recorder) bool{
		"numbers": func(g *batch.Group, m *recorder) bool { return NewWorker(t.Context(), g, m, testWindow).Run(0, 1) },
		"pairs":   func(g *batch.Group, m *recorder) bool { return NewPairWorker(t.Context(), g, m, testWindow).Run(0, 1) },
	} {
		trace := func(fill byte, public batch.Public) []call {
			g, m := secretGroup(t, fill), newRecorder()
			g.Public = public
			require.True(t, run(g, m))
			return m.calls
		}
		for _, public := range []batch.Public{{}, {Modulus: true}} {
			require.Greater(t, len(trace(0, public)), 160, name)
			require.Equal(t, trace(0, public), trace(0xff, public), name)
			require.Equal(t, trace(0, public), trace(0x41, public), name)
		}
		public := batch.Public{Exponent: true}
		require.NotEqual(t, trace(0, public), trace(0xff, public), "%s: a public exponent may show", name)
	}
}

func requireWiped(t *testing.T, wipe func(), l *ladder, m *Words, own []big.Word) {
	memory := [][]big.Word{m.memory, l.exponents, own}
	for _, words := range memory {
		require.NotZero(t, slices.Max(words))
	}
	wipe()
	require.Zero(t, slices.Max(slices.Concat(memory...)))
	require.Zero(t, m.negInverse)
	require.Zero(t, l.digits)
}

func TestWipe(t *testing.T) {
	m := NewWords(256, Registers(testWindow)).(*Words)
	w := NewWorker(t.Context(), secretGroup(t, 0x5b), m, testWindow)
	require.True(t, w.Run(0, 1))
	requireWiped(t, w.Wipe, &w.ladder, m, w.number)
	require.Equal(t, nat.NewDivisor(len(w.number)), w.divisor)
}

func TestWipeOfPairs(t *testing.T) {
	m := newRecorder()
	w := NewPairWorker(t.Context(), secretGroup(t, 0x5b), m, testWindow)
	require.True(t, w.Run(0, 1))
	requireWiped(t, w.Wipe, &w.ladder, m.Words, w.memory)
}
