package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
)

func TestOpsAreNotSatisfiedByAnEarlierRun(t *testing.T) {
	key, err := newPaillierKey(t.Context(), cpuContender(t).engine, 1024)
	require.NoError(t, err)
	all := slices.Clone(vectorCalculations)
	for name, work := range map[string]func(paillierArrays) opsWork{
		"encrypt": paillierArrays.encrypt, "decrypt": paillierArrays.decrypt, "histogram": paillierArrays.histogram, "matrix": paillierArrays.matrix,
	} {
		all = append(all, calculation{name: name, make: func(in *opsInput) opsWork { return work(paillierArrays{key, in}) }})
	}
	for _, k := range all {
		run := &opsRun{opsInput: opsInput{n: 20, bits: 128, oracle: bigref.Best()}}
		require.NoError(t, run.prepare(t.Context(), &contender{library: bigref.Big()}, k.make(&run.opsInput), opsChecks))
		if run.m != nil {
			require.Contains(t, []int{127, 128}, run.m.BitLen())
		}
		require.NoError(t, run.once(t.Context()))
		_, err := run.check()
		require.NoError(t, err, k.name)

		run.shift = 1 - run.shift
		_, err = run.check()
		require.ErrorContains(t, err, "differs", k.name)
	}
}
