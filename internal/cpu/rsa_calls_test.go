package cpu

import (
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
)

// rootsCall returns one with a key of two Mersenne primes, and the roots that it is to find.
func rootsCall(pBits, qBits uint, exponent int64) (call *RootsCall, want batch.Column) {
	const width = 25
	one, e := big.NewInt(1), big.NewInt(exponent)
	var primes, exponents []*big.Int
	for _, bits := range []uint{pBits, qBits} {
		p := new(big.Int).Sub(new(big.Int).Lsh(one, bits), one)
		primes = append(primes, p)
		exponents = append(exponents, new(big.Int).ModInverse(e, new(big.Int).Sub(p, one)))
	}
	n := new(big.Int).Mul(primes[0], primes[1])
	roots := []*big.Int{new(big.Int).Div(n, big.NewInt(7)), new(big.Int).Sub(n, big.NewInt(2))}
	job := &batch.Job{
		Op: batch.ModExpSecret, Public: batch.Public{Exponent: true, Modulus: true},
		X: batch.Pack(width, new(big.Int).Exp(roots[0], e, n), new(big.Int).Exp(roots[1], e, n)),
		Y: batch.Pack(3, e), M: batch.Pack(width, n), Out: newColumn(2, width),
	}
	return &RootsCall{Job: job, Key: batch.NewCRT(n, primes, exponents)}, batch.Pack(width, roots...)
}

func TestRootsOfManyKeysWithholdAFaultyOneAndWipe(t *testing.T) {
	first, wantFirst := rootsCall(89, 107, 65537)
	second, wantSecond := rootsCall(107, 89, 65539)
	var jobs []*batch.Job
	err := RootsOfManyKeys(t.Context(), []*RootsCall{first, second}, func(job *batch.Job) error {
		jobs = append(jobs, job)
		split, err := job.Split(t.Context(), batch.Limits{})
		require.NoError(t, err)
		err = New().Run(t.Context(), split.Groups[0], batch.Auto)
		if len(jobs) == 1 {
			at(job.Out, 7)[9] ^= 1
		}
		return err
	})
	require.NoError(t, err)
	require.Empty(t, first.Wrong)
	require.Equal(t, wantFirst, first.Job.Out)
	require.Equal(t, []int{1}, second.Wrong)
	clear(at(wantSecond, 1))
	require.Equal(t, wantSecond, second.Job.Out)
	for _, secret := range []batch.Column{jobs[0].X, jobs[0].Y, jobs[0].M, jobs[1].X} {
		require.Equal(t, make([]byte, len(secret.Data)), secret.Data)
	}
}

func TestRootsAsOneCallGoBackToTheirCallers(t *testing.T) {
	first, want := rootsCall(89, 107, 65537)
	second, _ := rootsCall(89, 107, 65537)
	require.NoError(t, RootsAsOneCall([]*RootsCall{first, second}, func(all *RootsCall) error {
		require.Equal(t, slices.Repeat(first.Job.X.Data, 2), all.Job.X.Data)
		copy(all.Job.Out.Data, slices.Repeat(want.Data, 2))
		all.Wrong = []int{2}
		return nil
	}))
	require.Equal(t, want, first.Job.Out)
	require.Equal(t, []int{0}, second.Wrong)
	clear(at(want, 0))
	require.Equal(t, want, second.Job.Out)
}
