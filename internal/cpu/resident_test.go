package cpu

import (
	"context"
	"math/big"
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
					tested := m.need(t).Machine(bits).(*machine)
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
				s := &stream{machine: b.Machine(bits).(*machine)}
				return s.newLanes(items).Lanes()
			}
			require.Equal(t, nat.HasAssembly(), lanes(2048, few) == 1)
			require.Equal(t, b.vectors.set.Lanes, lanes(2048, few+1))
			require.Equal(t, b.vectors.set.Lanes, lanes(256, 1))
			b.vectorsOnly = true
			require.Equal(t, b.vectors.set.Lanes, lanes(2048, 1))
		})
	}
}

// keeping is a machine that remembers its blocks.
type keeping struct {
	resident.Machine
	blocks []*resident.Block
}

func (m *keeping) Alloc(ctx context.Context, words int, secret bool) (*resident.Block, error) {
	block, err := m.Machine.Alloc(ctx, words, secret)
	m.blocks = append(m.blocks, block)
	return block, err
}

func TestAFreedSecretVectorIsWiped(t *testing.T) {
	m := &keeping{Machine: New().Machine(61)}
	ring, err := resident.NewRing(t.Context(), m, big.NewInt(1<<61-1), batch.Limits{})
	require.NoError(t, err)
	m.blocks = nil
	x, err := ring.Load(t.Context(), resident.Numbers{Column: batch.Pack(1, big.NewInt(7)), Secret: true})
	require.NoError(t, err)
	words := m.blocks[0].Words
	require.NotEqual(t, make([]big.Word, len(words)), words)
	x.Release()
	require.Equal(t, make([]big.Word, len(words)), words)
}
