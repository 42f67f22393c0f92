package cpu

import (
	"bytes"
	"cmp"
	"context"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
)

// A signature that is right modulo one prime only reveals that prime.
func TestFaultyRootIsWithheld(t *testing.T) {
	const count, width, victim = 5, 25, 3
	mersenne := func(bits uint) *big.Int {
		return new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), bits), big.NewInt(1))
	}
	p, q, e := mersenne(89), mersenne(107), big.NewInt(65537)
	inverse := func(p *big.Int) *big.Int { return new(big.Int).ModInverse(e, new(big.Int).Sub(p, big.NewInt(1))) }
	n := new(big.Int).Mul(p, q)
	key := batch.NewCRT(n, []*big.Int{p, q}, []*big.Int{inverse(p), inverse(q)})
	want, given := batch.Column{Data: make([]byte, count*width), Width: width}, batch.Column{Data: make([]byte, count*width), Width: width}
	for i := range count {
		root := new(big.Int).Div(n, big.NewInt(int64(i+2)))
		root.FillBytes(at(want, i))
		root.Exp(root, e, n).FillBytes(at(given, i))
	}
	clear(at(want, victim))

	for _, modulus := range []*big.Int{p, q, n} {
		out := batch.Column{Data: make([]byte, count*width), Width: width}
		job := &batch.Job{Op: batch.ModExpSecret, X: given, Y: batch.PackOne(e, 3), M: batch.PackOne(n, width), Out: out}
		groups, err := job.Split(t.Context(), batch.Limits{})
		require.NoError(t, err)
		wrong, err := roots(t.Context(), groups.Groups[0], key, func(ctx context.Context, g *batch.Group) error {
			err := New().Run(ctx, g, batch.Auto)
			if bytes.Equal(g.Job.M.Data, modulus.Bytes()) {
				at(g.Job.Out, victim)[7] ^= 0x10
			}
			return err
		})
		require.NoError(t, err)
		require.Equal(t, []int{victim}, wrong)
		require.Equal(t, want, out)
	}
}

// c^(p-1) modulo p² gives p away.
func TestADecryptionWipesItsPowers(t *testing.T) {
	key := batch.NewPaillier(big.NewInt(1009), big.NewInt(1013))
	ciphertext := &batch.Resident{Len: 1, Words: 2, Host: []big.Word{1 + 5*1009*1013, 0}}
	job := &batch.Job{X: batch.Column{Resident: ciphertext}, Out: newColumn(1, 3)}
	for _, failure := range []error{nil, context.Canceled} {
		seen := make(chan []byte, len(key.Factors))
		_, err := decrypt(t.Context(), job.NewGroup(batch.Shape{}), key, func(ctx context.Context, g *batch.Group) error {
			seen <- g.Job.Out.Data
			return cmp.Or(New().Run(ctx, g, batch.Auto), failure)
		})
		require.Equal(t, failure, err)
		require.Equal(t, []byte{0, 0, 5}, job.Out.Data)
		for range key.Factors {
			powers := <-seen
			require.Equal(t, make([]byte, len(powers)), powers)
		}
	}
}
