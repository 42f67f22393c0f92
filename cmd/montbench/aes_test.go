package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/opencl"
)

func TestAESTimesEveryRowOfADevice(t *testing.T) {
	_, err := opencl.Devices()
	need.Or(t, "opencl", err)
	out, err := exec.CommandContext(t.Context(), "montbench", strings.Fields("aes --backends opencl --kib 1,40 --runs 1")...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	for series, rows := range map[string]int{"opencl": 3, "opencl-plain": 1, "opencl-bus": 1} {
		assert.Equal(t, rows, strings.Count(string(out), "40960  "+series+" "), "%s in %s", series, out)
	}
}

func TestAESCheckIsNotSatisfiedByAWrongOrAnOldOutput(t *testing.T) {
	const n = 100 << 10
	w, err := newAESWork(128, n)
	require.NoError(t, err)
	for mode, last := range map[string]int{"ctr": n - 1, "cbc": n - 1, "gcm": n + 15} {
		trial := w.serialTrial(mode, n)
		passes := func() bool {
			_, err := trial.Check()
			return err == nil
		}
		require.NoError(t, trial.Prepare(t.Context()))
		assert.False(t, passes())
		require.NoError(t, trial.Run(t.Context()))
		assert.True(t, passes())
		assert.False(t, passes())
		require.NoError(t, trial.Run(t.Context()))
		w.dst[last] ^= 1
		assert.False(t, passes())
	}
}
