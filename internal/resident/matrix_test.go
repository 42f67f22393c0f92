package resident_test

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/resident"
)

var prime61 = big.NewInt(1<<61 - 1)

// cramped is a machine with little room, and few workers. It notes the sizes of its steps.
type cramped struct {
	resident.Machine
	room int

	mu    sync.Mutex
	steps []string
}

func (c *cramped) Size() resident.Size {
	size := c.Machine.Size()
	size.Room = c.room
	size.Workers = 4
	return size
}

func (c *cramped) Begin(ctx context.Context, secret bool) (resident.Stream, error) {
	stream, err := c.Machine.Begin(ctx, secret)
	return notingStream{stream, c}, err
}

func (c *cramped) note(step ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps = append(c.steps, fmt.Sprint(step...))
}

// takeSteps sorts them, since tiles run side by side.
func (c *cramped) takeSteps() []string {
	steps := c.steps
	c.steps = nil
	slices.Sort(steps)
	return steps
}

type notingStream struct {
	resident.Stream
	machine *cramped
}

func (s notingStream) Apply(op resident.Op, z, x, y, m resident.Span) error {
	s.machine.note(op, z.Len)
	return s.Stream.Apply(op, z, x, y, m)
}

func (s notingStream) Fold(z, x, one, m resident.Span, lists []resident.List, index []uint32) error {
	counts := make([]uint32, len(lists))
	for i, l := range lists {
		counts[i] = l.Count
	}
	s.machine.note(counts, len(index))
	return s.Stream.Fold(z, x, one, m, lists, index)
}

// bench has some random numbers in a ring on a cramped machine.
type bench struct {
	t       *testing.T
	machine *cramped
	ring    *resident.Ring
	numbers []*big.Int
	x       *resident.Value
	random  *rand.Rand
}

func newBench(t *testing.T, room, count int) *bench {
	b := &bench{t: t, random: rand.New(rand.NewPCG(1, 2))}
	b.machine = &cramped{Machine: cpu.New().Machine(prime61.BitLen()), room: room}
	for range count {
		b.numbers = append(b.numbers, big.NewInt(1+b.random.Int64N(1<<60)))
	}
	var err error
	b.ring, err = resident.NewRing(t.Context(), b.machine, prime61, batch.Limits{Modulus: 64, Exponent: 64})
	require.NoError(t, err)
	b.x, err = b.ring.Load(t.Context(), resident.Numbers{Column: batch.Column{Ints: b.numbers}})
	require.NoError(t, err)
	b.machine.takeSteps()
	return b
}

// check returns the steps that have made z.
func (b *bench) check(want []*big.Int, z *resident.Value, err error) []string {
	b.t.Helper()
	require.NoError(b.t, err)
	got := make([]*big.Int, z.Len())
	require.NoError(b.t, b.ring.Store(b.t.Context(), batch.Column{Ints: got}, z))
	require.Equal(b.t, want, got)
	return b.machine.takeSteps()
}

func rowProducts(x []*big.Int, y []int64) (products []*big.Int) {
	for row := range slices.Chunk(y, len(x)) {
		product := big.NewInt(1)
		for i, exponent := range row {
			product.Mul(product, new(big.Int).Exp(x[i], big.NewInt(exponent), prime61)).Mod(product, prime61)
		}
		products = append(products, product)
	}
	return products
}

const exponentBits = 20

type tilingCase struct {
	rows, columns, sets, room, precision  int
	buckets, cutRows, cutColumns, cutSets bool
}

var tilingCases = map[string]tilingCase{
	"buckets":           {rows: 3, columns: 900, sets: 1, room: 1 << 24, buckets: true},
	"buckets of sets":   {rows: 1, columns: 900, sets: 2, room: 1 << 24, buckets: true},
	"buckets in tiles":  {rows: 9, columns: 2500, sets: 2, room: 1 << 15, buckets: true, cutRows: true, cutColumns: true, cutSets: true},
	"buckets of floats": {rows: 2, columns: 900, sets: 2, room: 1 << 24, precision: 5, buckets: true},
	"tables":            {rows: 200, columns: 5, sets: 1, room: 1 << 24},
	"tables of sets":    {rows: 2, columns: 5, sets: 40, room: 1 << 14, cutSets: true},
	"tables in tiles":   {rows: 200, columns: 5, sets: 1, room: 1 << 14, cutRows: true},
	"no room":           {rows: 2, columns: 3, sets: 1, room: 1, cutRows: true, cutColumns: true},
}

func (c tilingCase) matrix() resident.Matrix {
	return resident.Matrix{Rows: c.rows, Columns: c.columns, Bits: exponentBits, Signed: true, Precision: c.precision}
}

func (c tilingCase) checkPlan(b *bench, padded bool) {
	rows, columns, sets, blocks, buckets := resident.PlanTiles(b.machine.Size(), c.matrix(), c.sets, padded)
	require.Equal(b.t, c.precision > 0, blocks > 1)
	require.Equal(b.t, []bool{c.buckets, c.cutRows, c.cutColumns, c.cutSets}, []bool{buckets, rows < c.rows, columns < c.columns, sets < c.sets})
}

func (b *bench) exponents(c tilingCase) []int64 {
	y, bits := make([]int64, c.rows*c.columns), cmp.Or(c.precision, exponentBits)
	for i := range y {
		y[i] = (b.random.Int64N(2<<bits-1) - (1<<bits - 1)) << b.random.IntN(exponentBits-bits+1)
	}
	return y
}

func TestEveryTilingGivesTheSameProducts(t *testing.T) {
	for name, c := range tilingCases {
		t.Run(name, func(t *testing.T) {
			c.sets, c.cutSets, c.precision = 1, false, 0
			b := newBench(t, c.room, c.columns)
			c.checkPlan(b, false)
			y := b.exponents(c)
			var numbers resident.Numbers
			for _, exponent := range y {
				numbers.Ints = append(numbers.Ints, big.NewInt(exponent))
			}
			z, err := b.ring.MultiExp(t.Context(), b.x, numbers, c.rows)
			b.check(rowProducts(b.numbers, y), z, err)
		})
	}
}

func TestAPaddedMatrixTakesTheSameStepsWhateverItHolds(t *testing.T) {
	for name, c := range tilingCases {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.room, c.sets*c.columns)
			c.checkPlan(b, true)
			steps := func(y []int64) []string {
				read := func(magnitude []byte, row, column int) uint8 {
					exponent := y[row*c.columns+column]
					big.NewInt(exponent).FillBytes(magnitude)
					return uint8(exponent >> 63 & 1)
				}
				var want []*big.Int
				for set := range slices.Chunk(b.numbers, c.columns) {
					want = append(want, rowProducts(set, y)...)
				}
				matrix := c.matrix()
				matrix.NewReader = func() resident.MatrixReader { return read }
				z, err := b.ring.PaddedMultiExp(t.Context(), b.x, matrix, c.sets)
				return b.check(want, z, err)
			}
			n := c.rows * c.columns
			want := steps(b.exponents(c))
			require.Equal(t, want, steps(make([]int64, n)))
			require.Equal(t, want, steps(slices.Repeat([]int64{31 << (exponentBits - 5)}, n)))
		})
	}
}

func TestAPaddedHistogramTakesTheSameStepsWhateverItsLabels(t *testing.T) {
	for _, c := range []struct{ items, columns, count, room int }{
		{0, 2, 3, 1 << 20}, {1, 1, 1, 1 << 20}, {5, 2, 40, 1 << 20}, {3000, 3, 2, 1 << 20}, {1000, 7, 5, 1 << 10}, {700, 1, 90, 1 << 20},
	} {
		b := newBench(t, c.room, c.items)
		steps := func(label func(item int) int) []string {
			labels := make([][]uint32, c.columns)
			want := make([]*big.Int, c.columns*c.count)
			for i := range want {
				want[i] = big.NewInt(1)
			}
			for column := range labels {
				for item, x := range b.numbers {
					group := label(item)
					labels[column] = append(labels[column], uint32(group))
					if group < c.count {
						product := want[column*c.count+group]
						product.Mul(product, x).Mod(product, prime61)
					}
				}
			}
			read := func(dst []uint32, column, first int) { copy(dst, labels[column][first:]) }
			z, err := b.ring.PaddedProductByGroup(t.Context(), b.x, resident.Labels{Columns: c.columns, Count: c.count, Read: read})
			return b.check(want, z, err)
		}
		want := steps(func(int) int { return b.random.IntN(c.count + 1) })
		require.Equal(t, want, steps(func(int) int { return 0 }), "%v", c)
		require.Equal(t, want, steps(func(int) int { return c.count }), "%v", c)
		// Groups of these sizes waste the most at some level.
		for _, size := range []int{1, 2, 5, 17, 65} {
			require.Equal(t, want, steps(func(item int) int { return min(item/size, c.count) }), "%v", c)
		}
	}
}
