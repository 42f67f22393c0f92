package euclid

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/num/nat/nattest"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

func requireAgreement(t *testing.T, s *Solver, x, m *big.Int) {
	t.Helper()
	var z big.Int
	want := new(big.Int).GCD(nil, nil, x, m)
	if s.GCD(&z, x, m).Cmp(want) != 0 || s.GCD(&z, m, x).Cmp(want) != 0 {
		t.Fatalf("the GCD of %x and %x is %x, not %x", x, m, want, &z)
	}
	if m.Sign() <= 0 {
		return
	}
	want = new(big.Int).ModInverse(new(big.Int).Mod(x, m), m)
	found := s.Inverse(z.Set(x), &z, m)
	if found != (want != nil) || found && z.Cmp(want) != 0 {
		t.Fatalf("1/%x modulo %x is %x, not %x (%t)", x, m, want, &z, found)
	}
}

func TestSmallNumbers(t *testing.T) {
	var s Solver
	for x := int64(-40); x <= 40; x++ {
		for m := int64(-3); m <= 40; m++ {
			requireAgreement(t, &s, big.NewInt(x), big.NewInt(m))
		}
	}
}

func TestWordsAtTheirLimits(t *testing.T) {
	var s Solver
	rng := rand.New(rand.NewPCG(1, 1))
	number := func(words int) *big.Int { return nattest.Int(nattest.Hard(rng, words)) }
	for i := range 30_000 {
		x, m := number(rng.IntN(9)), number(rng.IntN(9))
		switch i % 4 {
		case 0:
			common := number(1 + rng.IntN(3))
			x.Mul(x, common)
			m.Mul(m, common)
		case 1:
			x.Sub(x, m)
		}
		requireAgreement(t, &s, x, m)
	}
}

// The numbers are built from their quotients: runs of ones, and others of every length up to two words.
func TestQuotientsOfEveryLength(t *testing.T) {
	var s Solver
	rng := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		x, m := new(big.Int), big.NewInt(1)
		longest := 1 + rng.IntN(2*wordBits)>>rng.IntN(8)
		for range 1 + rng.IntN(1500/longest) {
			q := nattest.Int(nattest.Hard(rng, 2))
			q.Rsh(q, uint(2*wordBits-rng.IntN(longest+1)))
			q.Add(q, big.NewInt(1))
			x, m = m, x.Add(x, q.Mul(q, m))
		}
		requireAgreement(t, &s, x, m)
	}
}

func TestASolverKeepsItsMemory(t *testing.T) {
	need.NoRaceDetector(t)
	var s Solver
	var z big.Int
	x, m := new(big.Int).Exp(big.NewInt(3), big.NewInt(1200), nil), new(big.Int).Exp(big.NewInt(5), big.NewInt(880), nil)
	require.Zero(t, testing.AllocsPerRun(5, func() {
		s.GCD(&z, x, m)
		s.Inverse(&z, x, m)
	}))
}
