package prime

import (
	"context"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/num/small"
)

// search finds the primes of one call. Each prime has a scan, which goes up from a
// random start. In each pass, the next few candidates of all scans are tested as
// one batch, and the scans that have found their prime end.
type search struct {
	*call
	tuning
	whole span
	safe  bool
	// least is the first prime of the whole range, once a scan has reached the range's end and needed it.
	least *big.Int
}

// scan is the search for the first prime of one span.
type scan struct {
	window
	rest  span
	prime *big.Int
	// tested is how many of the window's survivors this pass tests.
	tested int
}

func newSearch(c *call, whole span, safe bool) *search {
	return &search{call: c, tuning: newTuning(c.engine, whole, safe), whole: whole, safe: safe}
}

// firstIn returns the least prime of each span, or nil where there is none.
func (s *search) firstIn(ctx context.Context, spans []span) ([]*big.Int, error) {
	scans := make([]scan, len(spans))
	active := make([]*scan, len(spans))
	for i := range scans {
		scans[i].rest = spans[i]
		active[i] = &scans[i]
	}
	sieve := s.sieveFor(len(spans))
	for len(active) > 0 {
		if err := each(ctx, len(active), 1, func(i int) { active[i].refill(ctx, sieve) }); err != nil {
			return nil, err
		}
		if err := s.pass(ctx, sieve, active); err != nil {
			return nil, err
		}
		found := 0
		active = slices.DeleteFunc(active, func(sc *scan) bool {
			if sc.prime != nil {
				found++
			}
			return sc.prime != nil || len(sc.survivors) == 0 && sc.rest.from.Cmp(sc.rest.to) >= 0
		})
		s.advance(found)
	}
	primes := make([]*big.Int, len(scans))
	for i, sc := range scans {
		primes[i] = sc.prime
	}
	return primes, nil
}

// refill sieves more of the scan's span, if the scan has no candidate left. Numbers
// of one word are tested directly, which is quicker than any sieve.
func (sc *scan) refill(ctx context.Context, s sieve) {
	for n := new(big.Int).Set(sc.rest.from); n.IsUint64() && n.Cmp(sc.rest.to) < 0; sc.rest.from = n.Add(n, one) {
		if p := n.Uint64(); (!s.safe || p%2 == 1 && small.IsPrime(p/2)) && small.IsPrime(p) {
			sc.prime = n
			return
		}
	}
	for len(sc.survivors) == 0 && sc.rest.from.Cmp(sc.rest.to) < 0 && ctx.Err() == nil {
		sc.window, sc.rest = s.next(sc.rest)
	}
}

// candidate is a number that has passed the sieve and every test so far.
type candidate struct {
	scan *scan
	// index is its place among the scan's survivors.
	index int
	n     *big.Int
}

// pass tests some candidates of each scan, and removes them from its window.
func (s *search) pass(ctx context.Context, sieve sieve, scans []*scan) error {
	var candidates []candidate
	perScan := s.candidatesPerPass(sieve, len(scans))
	for _, sc := range scans {
		sc.tested = min(perScan, len(sc.survivors))
		for i := range sc.tested {
			candidates = append(candidates, candidate{scan: sc, index: i})
		}
	}
	err := each(ctx, len(candidates), 256, func(i int) {
		c := &candidates[i]
		c.n = sieve.candidate(c.scan.window, c.index, new(big.Int))
	})
	if err == nil {
		candidates, err = s.eulerTest(ctx, candidates, 0)
	}
	if err == nil && s.safe {
		candidates, err = s.eulerTest(ctx, candidates, 1)
	}
	if err == nil {
		firstOfEach := slices.CompactFunc(candidates, func(a, b candidate) bool { return a.scan == b.scan })
		err = s.confirm(ctx, firstOfEach)
	}
	for _, sc := range scans {
		sc.survivors = sc.survivors[sc.tested:]
	}
	return err
}

// eulerTest keeps the candidates for which 2^((m−1)/2) is ±1 mod m, as it is for
// every odd prime m. With shift 0, m is the candidate n. With shift 1 it is (n−1)/2.
func (s *search) eulerTest(ctx context.Context, candidates []candidate, shift uint) ([]candidate, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	exponents, moduli := make([]*big.Int, len(candidates)), make([]*big.Int, len(candidates))
	err := each(ctx, len(candidates), 256, func(i int) {
		moduli[i] = candidates[i].n
		if shift > 0 {
			moduli[i] = new(big.Int).Rsh(candidates[i].n, shift)
		}
		exponents[i] = new(big.Int).Rsh(moduli[i], 1)
	})
	if err != nil {
		return nil, err
	}
	powers, err := s.engine.ModExp(ctx, []*big.Int{two}, exponents, moduli)
	kept := candidates[:0]
	for i, power := range powers {
		if power.Cmp(one) == 0 || isPredecessor(power, moduli[i]) {
			kept = append(kept, candidates[i])
		}
	}
	return kept, err
}

// confirm tests one candidate of each scan in full. For a safe prime p = 2q + 1 it is enough
// to test q: eulerTest has shown that 2^(p−1) is 1 mod p, and the sieve that 3 does
// not divide p, so by Pocklington's theorem p is prime if q is.
func (s *search) confirm(ctx context.Context, candidates []candidate) error {
	numbers := make([]*big.Int, len(candidates))
	for i, c := range candidates {
		numbers[i] = c.n
		if s.safe {
			numbers[i] = new(big.Int).Rsh(c.n, 1)
		}
	}
	verdicts, err := s.test(ctx, numbers, forLikelyPrimes, func(int) {})
	for i, prime := range verdicts {
		c := candidates[i]
		if prime {
			c.scan.prime = c.n
		} else {
			c.scan.tested = c.index + 1 // the candidates after it are tested again in the next pass
		}
	}
	return err
}
