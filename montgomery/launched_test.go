package montgomery_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/launches"
	"github.com/montgpu/montgpu/montgomery"
)

// families returns those that an operation is to launch under a strategy, in order of name.
func (op operation) families(strategy montgomery.Strategy) []string {
	want := slices.Clone(op.kernels)
	if at := slices.Index(want, chosen); at >= 0 {
		want[at] = strategy.String()
	}
	if op.name == "RSA" && strategy == montgomery.Coarse {
		want = append(want, "warp") // for the check
	}
	if op.tables && strategy == montgomery.Tensor {
		want = append(want, "powers")
	}
	slices.Sort(want)
	return slices.Compact(want)
}

func checkLaunches(t *testing.T, driver device.Driver, strategy montgomery.Strategy) {
	recorder := launches.Record(driver)
	e := openOn(t, recorder, onCUDA(strategy))
	for _, op := range operations {
		t.Run(op.name, func(t *testing.T) {
			run := op.prepare(t, e)
			require.NoError(t, run(t.Context())) // this has the self-tests in it

			recorder.Take()
			require.NoError(t, run(t.Context()))
			got := slices.DeleteFunc(recorder.TakeFamilies(), func(family string) bool { return family == "convert" || family == "moduli" })
			require.Equal(t, op.families(strategy), got)
		})
	}
}

func TestEveryOperationLaunchesItsKernels(t *testing.T) {
	for _, strategy := range []montgomery.Strategy{montgomery.Coarse, montgomery.Warp, montgomery.Fine, montgomery.Tensor} {
		t.Run("emulator/"+strategy.String(), func(t *testing.T) {
			if testing.Short() && strategy != montgomery.Coarse {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			checkLaunches(t, emulator.New(t, emulator.Hopper()), strategy)
		})
		t.Run("GPU/"+strategy.String(), func(t *testing.T) {
			needGPU(t)
			t.Parallel()
			checkLaunches(t, device.CUDA{}, strategy)
		})
	}
}
