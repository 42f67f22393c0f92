package paillier_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

func TestProductsOfMatrices(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, k party) {
		for _, p := range []paillier.Product{
			{Rows: 3, Inner: 2, Columns: 4},
			{Rows: 3, Inner: 2, Columns: 4, PlainFirst: true},
			{Rows: 5, Inner: 3, Columns: 1},
			{Rows: 1, Inner: 4, Columns: 2},
			{Rows: 1, Inner: 3, Columns: 2, PlainFirst: true},
			{Rows: 0, Inner: 3, Columns: 1},
			{Rows: 2, Inner: 0, Columns: 3, PlainFirst: true},
			{Rows: 0, Inner: 2, Columns: 3},
			{Rows: 2, Inner: 2, Columns: 0, PlainFirst: true},
		} {
			for _, slots := range []int{0, longSlots} {
				own, others, width := p.Rows*p.Inner, p.Inner*p.Columns, max(slots, 1)
				if p.PlainFirst {
					own, others = others, own
				}
				a, values := k.encryptItems(own, slots)
				matrix := smallInts(others)
				want := make([]int64, p.Rows*p.Columns*width)
				for i := range want {
					for inner := range p.Inner {
						item, entry := i/width/p.Columns*p.Inner+inner, inner*p.Columns+i/width%p.Columns
						if p.PlainFirst {
							item, entry = entry, item
						}
						want[i] += int64(values[item*width+i%width]) * int64(matrix[entry])
					}
				}
				require.Equal(t, want, k.ints(a.MatMul(t.Context(), paillier.Ints(matrix), p)), "%v with %d slots", p, slots)
			}
		}
	})
}

// Rows this long go into buckets, where a float takes only as many digits as its precision.
func TestLongRowsOfFloatsAreExact(t *testing.T) {
	const n = 600
	k, ctx, random := sampleParty(t, montgomery.CPU), t.Context(), rand.New(rand.NewPCG(1, 2))
	a := k.must(k.encrypt(paillier.Ints([]int8{1})).Gather(ctx, make([]int, n)))
	doubles, singles := make([]float64, n), make([]float32, n)
	wants := []*big.Float{new(big.Float).SetPrec(300), new(big.Float).SetPrec(300)}
	for i := range n {
		doubles[i] = math.Ldexp(float64(random.Int64N(1<<54)-1<<53), random.IntN(138)-128)
		singles[i] = float32(doubles[i])
		wants[0].Add(wants[0], big.NewFloat(doubles[i]))
		wants[1].Add(wants[1], big.NewFloat(float64(singles[i])))
	}
	for i, matrix := range []paillier.Plain{paillier.Floats(doubles), paillier.Floats(singles)} {
		want, _ := wants[i].SetMantExp(wants[i], 128).Int(nil)
		require.Equal(t, want, k.book.Decrypt(k.ciphertexts(k.must(a.MulMatrix(ctx, matrix, 1)), paillier.Export{})[0]))
	}
}
