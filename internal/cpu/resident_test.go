package cpu

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/resident"
)

// Package montgomery tests the fastest machine in depth, and this the others too.
func TestMachinesPassTheResidentSelfTest(t *testing.T) {
	for _, m := range Multipliers {
		t.Run(string(m), func(t *testing.T) {
			for _, bits := range []int{64, 256, 832, 1088, 4096} {
				// The test's steps have from 1 to 4 items, so it runs on vectors, on both, and on words.
				for _, few := range []int{0, 1, 4} {
					tested := m.need(t).Machine(bits, batch.Auto).(*machine)
					tested.few = few
					passed, err := resident.SelfTest(tested)
					require.NoError(t, err)
					require.True(t, passed, "%d bits, %d items on words", bits, few)
				}
			}
		})
	}
}

func TestAStepOfFewItemsRunsOnWords(t *testing.T) {
	for m, few := range map[Multiplier]int{IFMA: 1, AVX2: 2} {
		t.Run(string(m), func(t *testing.T) {
			b := m.need(t)
			lanes := func(bits, items int) int {
				s := &stream{machine: b.Machine(bits, batch.Auto).(*machine)}
				return s.newMultiplier(items).Lanes()
			}
			require.Equal(t, nat.HasAssembly(), lanes(2048, few) == 1)
			require.Equal(t, b.vectors.set.Lanes, lanes(2048, few+1))
			require.Equal(t, b.vectors.set.Lanes, lanes(256, 1))
			b.vectorsOnly = true
			require.Equal(t, b.vectors.set.Lanes, lanes(2048, 1))
		})
	}
}
