package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
)

func TestOpsAreNotSatisfiedByAnEarlierRun(t *testing.T) {
	for _, op := range operations {
		run := &opsRun{opsInput: &opsInput{n: 20, bits: 128}, contender: &contender{library: bigref.Big()}}
		require.NoError(t, run.prepare(t.Context(), op))
		require.Contains(t, []int{127, 128}, run.m.BitLen())
		require.NoError(t, run.once(t.Context()))
		_, err := run.check()
		require.NoError(t, err, op.name)

		run.shift = 1 - run.shift
		_, err = run.check()
		require.ErrorContains(t, err, "differs", op.name)
	}
}
