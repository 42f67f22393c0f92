package batch

import (
	"bytes"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// splitModuli splits a job of as many items as m has numbers.
func splitModuli(t *testing.T, op Op, public Public, m Column) Split {
	t.Helper()
	two := PackOne(big.NewInt(2), 1)
	j := &Job{Op: op, Public: public, X: two, Y: two, M: m, Out: Column{Ints: make([]*big.Int, m.Len())}}
	split, err := j.Split(t.Context(), Limits{Modulus: 4096, Exponent: 8})
	require.NoError(t, err)
	return split
}

func TestEqualModuliAreOneUnlessTheyAreSecret(t *testing.T) {
	const count = 2*splitGrain + 1
	packed := func() Column { return Column{Data: bytes.Repeat([]byte{1, 7}, count), Width: 2} }
	ints := func() Column { return Column{Ints: slices.Repeat([]*big.Int{big.NewInt(263)}, count)} }
	for _, op := range []Op{ModExp, ModMul} {
		assert.True(t, splitModuli(t, op, Public{}, packed()).Groups[0].OneModulus)
		assert.True(t, splitModuli(t, op, Public{}, ints()).Groups[0].OneModulus)
	}
	assert.False(t, splitModuli(t, ModExpSecret, Public{}, packed()).Groups[0].OneModulus)

	for _, odd := range []int{0, 1, splitGrain, count - 1} {
		m := packed()
		m.bytes(odd)[1] = 9
		assert.False(t, splitModuli(t, ModExp, Public{}, m).Groups[0].OneModulus)
		for _, bad := range []*big.Int{nil, big.NewInt(-263)} {
			m = ints()
			m.Ints[odd] = bad
			split := splitModuli(t, ModExp, Public{}, m)
			require.Len(t, split.Failures, 1)
			assert.Equal(t, odd, split.Failures[0].Index)
		}
	}
}

func TestAModulusThatAllShareOutlivesResultsInItsColumn(t *testing.T) {
	m := Column{Data: []byte{7, 7, 7}, Width: 1}
	g := splitModuli(t, ModExp, Public{}, m).Groups[0]
	clear(m.Data)
	_, _, got := g.Access().Ints(2)
	assert.EqualValues(t, 7, got.Int64())
}

func TestOnlyOddSquaresHaveARoot(t *testing.T) {
	for m := int64(-1); m < 40_000; m++ {
		root := oddRoot(big.NewInt(m))
		below := new(big.Int).Sqrt(big.NewInt(max(m, 0))).Int64()
		require.Equal(t, m%2 == 1 && below*below == m, root != nil, m)
	}
}

func TestOnlyAPublicSquareIsFound(t *testing.T) {
	root := new(big.Int).Exp(big.NewInt(3), big.NewInt(1000), nil)
	square := PackOne(new(big.Int).Mul(root, root), 400)
	assert.False(t, splitModuli(t, ModExpSecret, Public{}, square).Groups[0].Square)
	assert.True(t, splitModuli(t, ModExpSecret, Public{Modulus: true}, square).Groups[0].Square)

	g := splitModuli(t, ModExp, Public{}, square).Groups[0]
	require.True(t, g.Square)
	words := make([]big.Word, Words(g.ModBits/2+1))
	g.Access().Root(words)
	assert.Zero(t, root.Cmp(new(big.Int).SetBits(words)))
}
