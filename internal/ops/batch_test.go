package ops

import (
	"context"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/cpu/cputest"
	"github.com/montgpu/montgpu/internal/engine"
)

func loneJob(op batch.Op, x, m int64) *batch.Job {
	column := func(x int64) batch.Column { return batch.Column{Ints: []*big.Int{big.NewInt(x)}} }
	return &batch.Job{Op: op, X: column(x), Y: column(x), M: column(m), Out: batch.Column{Ints: make([]*big.Int, 1)}}
}

// BenchmarkEmptyCall reports the time and the allocations of a call with next to no arithmetic.
func BenchmarkEmptyCall(b *testing.B) {
	e, job := open(b, Config{Backend: engine.CPU}), loneJob(batch.ModMul, 7, 11)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := e.Run(b.Context(), job); err != nil {
			b.Fatal(err)
		}
	}
	assert.EqualValues(b, 5, job.Out.Ints[0].Int64())
}

func TestALoneInverse(t *testing.T) {
	e := open(t, Config{Backend: engine.CPU})
	for m := int64(1); m < 13; m++ {
		for x := -2 * m; x <= 2*m; x++ {
			job := loneJob(batch.ModInverse, x, m)
			want, err := batch.Invert(t.Context(), job.X.Ints, job.M.Ints)
			require.NoError(t, err)
			failures, err := e.Run(t.Context(), job)
			require.NoError(t, err)
			assert.Equal(t, want[0].String(), job.Out.Ints[0].String(), "1/%d mod %d", x, m)
			if want[0] == nil {
				assert.Equal(t, []batch.Failure{{Err: batch.ErrNoInverse}}, failures)
			} else {
				assert.Empty(t, failures)
			}
		}
	}
}

func TestOnlyLongerWorkGetsASecondStrategy(t *testing.T) {
	cputest.Force(t, cpu.IFMA)
	e := open(t, Config{Backend: engine.CPU})
	short := batch.Shape{Op: batch.ModMul, Count: 1, ModBits: 64}
	long := batch.Shape{Op: batch.ModExp, Count: 1, ModBits: 2048, ExpBits: 2048}
	for shape, want := range map[batch.Shape]int{short: 1, long: 2} {
		assert.Len(t, e.appendOffers(nil, &batch.Group{Job: new(batch.Job), Shape: shape}), want, shape)
	}
}

func TestAJobsGroupsKnowHowMuchWorkRunsBesideThem(t *testing.T) {
	short, long := new(big.Int).SetBit(big.NewInt(1), 255, 1), new(big.Int).SetBit(big.NewInt(1), 511, 1)
	job := loneJob(batch.ModExp, 3, 5)
	job.M.Ints = []*big.Int{short, long, short}
	job.Out.Ints = make([]*big.Int, 3)
	var beside [2]float64
	_, err := open(t, Config{Backend: engine.CPU}).runJob(t.Context(), job, func(_ *Engine, _ context.Context, g *batch.Group) error {
		beside[g.ModBits/512] = g.Beside
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, [2]float64{2, 0.5}, beside)
}
