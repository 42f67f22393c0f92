package resident_test

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/resident"
)

// cramped is a machine with little room, and one worker.
type cramped struct {
	resident.Machine
	room int
}

func (c cramped) Size() resident.Size {
	size := c.Machine.Size()
	size.Room = c.room
	size.Workers = 1
	return size
}

func TestEveryTilingGivesTheSameProducts(t *testing.T) {
	const bits = 20
	m := big.NewInt(1<<61 - 1)
	for name, c := range map[string]struct {
		rows, columns, room          int
		buckets, cutRows, cutColumns bool
	}{
		"buckets":          {rows: 3, columns: 900, room: 1 << 24, buckets: true},
		"buckets in tiles": {rows: 3, columns: 2500, room: 1 << 16, buckets: true, cutRows: true, cutColumns: true},
		"tables":           {rows: 200, columns: 5, room: 1 << 24},
		"tables in tiles":  {rows: 200, columns: 5, room: 1 << 14, cutRows: true},
		"no room":          {rows: 2, columns: 3, room: 1, cutRows: true, cutColumns: true},
	} {
		t.Run(name, func(t *testing.T) {
			machine := cramped{cpu.New().Machine(m.BitLen(), batch.Auto), c.room}
			rows, columns, buckets := resident.PlanTiles(machine.Size(), c.rows, c.columns, bits)
			require.Equal(t, []bool{c.buckets, c.cutRows, c.cutColumns}, []bool{buckets, rows < c.rows, columns < c.columns})

			random := rand.New(rand.NewPCG(1, 2))
			var x, y resident.Numbers
			for range c.columns {
				x.Ints = append(x.Ints, big.NewInt(1+random.Int64N(1<<60)))
			}
			want := make([]*big.Int, c.rows)
			for row := range want {
				want[row] = big.NewInt(1)
				for _, base := range x.Ints {
					exponent := big.NewInt(random.Int64N(2<<bits-1) - (1<<bits - 1))
					y.Ints = append(y.Ints, exponent)
					want[row].Mul(want[row], new(big.Int).Exp(base, exponent, m)).Mod(want[row], m)
				}
			}

			ring, err := resident.NewRing(t.Context(), machine, m, batch.Limits{Modulus: 64, Exponent: 64})
			require.NoError(t, err)
			bases, err := ring.Load(t.Context(), x)
			require.NoError(t, err)
			z, err := ring.MultiExp(t.Context(), bases, y, c.rows)
			require.NoError(t, err)
			got := make([]*big.Int, c.rows)
			require.NoError(t, ring.Store(t.Context(), batch.Column{Ints: got}, z))
			require.Equal(t, want, got)
		})
	}
}
