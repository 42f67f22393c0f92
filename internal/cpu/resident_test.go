package cpu

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/resident"
)

// Package montgomery tests the fastest machine in depth, and this the others too.
func TestMachinesPassTheResidentSelfTest(t *testing.T) {
	for _, m := range Multipliers {
		t.Run(string(m), func(t *testing.T) {
			for _, bits := range []int{64, 256, 832, 4096} {
				passed, err := resident.SelfTest(m.need(t).Machine(bits, batch.Auto))
				require.NoError(t, err)
				require.True(t, passed, "%d bits", bits)
			}
		})
	}
}
