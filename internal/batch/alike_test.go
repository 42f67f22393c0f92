package batch

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSplittingAlikeItemsAtOnceChangesNothing(t *testing.T) {
	const count, width = 5, 32
	random, taken := rand.New(rand.NewPCG(1, 1)), 0
	for range 2000 {
		column := func(n int) Column { return Column{Data: make([]byte, n*width), Width: width} }
		j := &Job{Op: Op(random.IntN(3)), X: column(count), Y: column(1), M: column(count), Out: column(count)}
		for i := range count {
			m := j.M.bytes(i)
			m[0], m[width-1] = byte(0xff>>random.IntN(9)), byte(min(random.IntN(16), 1))
		}
		all, limits := Indices(count), Limits{Modulus: 8*width - random.IntN(3), Exponent: 8}
		if got, ok := j.splitAlike(all, 1, count, limits); ok {
			require.NotEqual(t, ModExpSecret, j.Op, "it looks at the moduli")
			require.Equal(t, j.splitRange(all, 1, count, limits), got)
			taken++
		}
	}
	require.Greater(t, taken, 100)
}

func TestSecretExponentsAreAlikeUnlessTheyAreDeclaredPublic(t *testing.T) {
	const count, width = 5, 32
	column := func(n int) Column { return Column{Data: make([]byte, n*width), Width: width} }
	j := &Job{Op: ModExpSecret, X: column(count), Y: column(count), M: column(1), Out: column(count)}
	j.M.Data[width-1], j.Y.Data[3*width] = 1, 1
	all, limits := Indices(count), Limits{Modulus: 8 * width, Exponent: 8 * width}
	got, ok := j.splitAlike(all, 0, count, limits)
	require.True(t, ok)
	require.Equal(t, j.splitRange(all, 0, count, limits), got)

	j.Public.Exponent = true
	_, ok = j.splitAlike(all, 0, count, limits)
	require.False(t, ok)
}
