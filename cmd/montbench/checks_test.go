package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

func cpuContender(t *testing.T) *contender {
	all := openLineup(capability{})
	t.Cleanup(func() { require.NoError(t, all.close()) })
	return all.named("cpu-auto")
}

func TestWorkloadHasDistinctItemsOfExactLengths(t *testing.T) {
	w := &workload{Shape: montgomery.Shape{Count: 2*generationGrain + 1, ModulusBits: 65, ExponentBits: 17}, checks: 5}
	require.NoError(t, w.generate(t.Context()))
	bases := map[string]bool{}
	for i := range w.Count {
		x, y, m := number(w.packed[0], i), number(w.packed[1], i), number(w.packed[2], i)
		require.Equal(t, []int{64, 17, 65, 1}, []int{x.BitLen(), y.BitLen(), m.BitLen(), int(m.Bit(0))})
		bases[x.String()] = true
	}
	require.Len(t, bases, w.Count)
	require.Len(t, w.sample, 5)
	require.Equal(t, []int{0, w.Count - 1}, w.sample[:2])
}

func TestWorkloadRefusesWrongAndStaleResults(t *testing.T) {
	w := &workload{Shape: montgomery.Shape{Count: 100, ModulusBits: 256, ExponentBits: 17}, checks: 4}
	trial := w.trial(cpuContender(t), montgomery.OpModExp, false)
	require.NoError(t, trial.Prepare(t.Context()))
	require.NoError(t, trial.Run(t.Context()))
	checked, err := trial.Check()
	require.NoError(t, err)
	require.Equal(t, 4, checked)

	_, err = trial.Check()
	require.ErrorContains(t, err, "item 0")

	require.NoError(t, trial.Run(t.Context()))
	w.dst.At(99)[7] ^= 1
	_, err = trial.Check()
	require.ErrorContains(t, err, "item 99")
}

func TestAServersOldResultFailsItsCheck(t *testing.T) {
	e, calls := cpuContender(t).engine, 0
	onlyOnce := func(ctx context.Context, e *montgomery.Engine, r *request) error {
		calls++
		if calls > 1 {
			return nil
		}
		return secretPower(ctx, e, r)
	}
	require.NoError(t, server{}.powerTrial(e, newRequests(1, 256, 0), secretPower).Untimed(t.Context()))
	require.ErrorContains(t, server{}.powerTrial(e, newRequests(1, 256, 0), onlyOnce).Untimed(t.Context()), "caller 0 has a wrong result")
}
