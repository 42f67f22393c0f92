package prime

import (
	"context"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/round"
)

// search finds the primes of one call. Each prime has a scan, which goes up from a
// random start. In each pass, the next few candidates of all scans are tested as
// one batch, and the scans that have found their prime end.
type search struct {
	*call
	tuning
	tester eulerTester
	whole  span
	safe   bool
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
	t := newTuning(c.engine, whole, safe)
	return &search{call: c, tuning: t, tester: eulerTester{c.engine, round.DivUp(t.bits, 8)}, whole: whole, safe: safe}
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
		candidates, err = s.screen(ctx, candidates, 0)
	}
	if err == nil && s.safe {
		candidates, err = s.screen(ctx, candidates, 1)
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

// numbersOf returns the candidates n, or with shift 1 each (n−1)/2.
func numbersOf(candidates []candidate, shift uint) []*big.Int {
	numbers := make([]*big.Int, len(candidates))
	for i, c := range candidates {
		numbers[i] = c.n
		if shift > 0 {
			numbers[i] = new(big.Int).Rsh(c.n, shift)
		}
	}
	return numbers
}

// screen keeps the candidates whose numbers pass Euler's test to base 2, as every odd prime does.
func (s *search) screen(ctx context.Context, candidates []candidate, shift uint) ([]candidate, error) {
	passed, err := s.tester.passBaseTwo(ctx, numbersOf(candidates, shift))
	kept := candidates[:0]
	for i, ok := range passed {
		if ok {
			kept = append(kept, candidates[i])
		}
	}
	return kept, err
}

// confirm tests one candidate of each scan in full. For a safe prime p = 2q + 1 it is enough
// to test q: screen has shown that 2^(p−1) is 1 mod p, and the sieve that 3 does
// not divide p, so by Pocklington's theorem p is prime if q is.
func (s *search) confirm(ctx context.Context, candidates []candidate) error {
	var shift uint
	if s.safe {
		shift = 1
	}
	verdicts, err := s.tester.arePrime(ctx, numbersOf(candidates, shift))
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
