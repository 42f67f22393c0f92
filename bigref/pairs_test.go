package bigref_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
)

func TestFunctionsOfTwoOperands(t *testing.T) {
	numbers := func(values ...int64) (z []*big.Int) {
		for _, v := range values {
			z = append(z, big.NewInt(v))
		}
		return z
	}
	x := append(numbers(3, -3, 6, 5, 0, 0, 4), nil)
	m := numbers(7, 7, 9, 8, 1, 0, -6, 7)
	for _, o := range []bigref.Oracle{bigref.Big(), bigref.Best()} {
		for want, f := range map[string]bigref.PairFunc{
			"[5 2 <nil> 5 0 <nil> <nil> <nil>]":  o.ModInverse,
			"[1 1 3 1 1 0 2 <nil>]":              o.GCD,
			"[-1 1 0 <nil> 1 <nil> <nil> <nil>]": o.Jacobi,
		} {
			got, err := f.Batch(t.Context(), x, m)
			require.NoError(t, err)
			assert.Equal(t, want, fmt.Sprint(got), o.Name)
		}
	}
}
