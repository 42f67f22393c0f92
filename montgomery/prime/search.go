package prime

import (
	"context"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

// search finds the primes of one call. Each prime has a scan, which goes up from a
// random start. In each pass, the next few candidates of all scans are tested as
// one batch. When each scan has one that is probably prime, those are confirmed together.
type search struct {
	*call
	tuning
	tester eulerTester
	whole  span
	safe   bool
	// least is the first prime of the whole range, once a scan has reached the range's end and needed it.
	least *big.Int
}

// scan is the search for the first prime of one span. It owns its numbers, but for the end of its rest.
type scan struct {
	window
	rest span
	// probable is a candidate that has passed the test to base 2, and prime one that is known to be.
	probable, prime *big.Int
}

func (sc *scan) wipe() {
	sc.window.wipe()
	wipe(sc.rest.from, sc.probable, sc.prime)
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
		scans[i].rest = span{newSecret(spans[i].from).Set(spans[i].from), spans[i].to}
		active[i] = &scans[i]
	}
	defer func() {
		for i := range scans {
			scans[i].wipe()
		}
	}()
	sieve := s.sieveFor(len(spans))
	for len(active) > 0 {
		if err := s.findProbable(ctx, sieve, slices.Clone(active)); err != nil {
			return nil, err
		}
		active = slices.DeleteFunc(active, func(sc *scan) bool { return sc.probable == nil })
		if err := s.confirm(ctx, active); err != nil {
			return nil, err
		}
		active = slices.DeleteFunc(active, func(sc *scan) bool { return sc.prime != nil })
	}
	primes := make([]*big.Int, len(scans))
	for i := range scans {
		primes[i] = scans[i].prime
		scans[i].prime = nil
	}
	return primes, nil
}

// findProbable makes passes until each scan has a prime or a probable one, or has reached the end of its span.
func (s *search) findProbable(ctx context.Context, sieve sieve, scans []*scan) error {
	for len(scans) > 0 {
		if err := parallel.Each(ctx, len(scans), 1, func(i int) { scans[i].refill(ctx, sieve) }); err != nil {
			return err
		}
		if err := s.pass(ctx, sieve, scans); err != nil {
			return err
		}
		before := len(scans)
		scans = slices.DeleteFunc(scans, func(sc *scan) bool { return sc.prime != nil || sc.probable != nil })
		s.advance(before - len(scans))
		scans = slices.DeleteFunc(scans, (*scan).exhausted)
	}
	return nil
}

func (sc *scan) exhausted() bool { return len(sc.survivors) == 0 && sc.rest.from.Cmp(sc.rest.to) >= 0 }

// refill sieves more of the scan's span, if the scan has no candidate left. Numbers
// of one word are tested directly, which is quicker than any sieve.
func (sc *scan) refill(ctx context.Context, s sieve) {
	for n := sc.rest.from; n.IsUint64() && n.Cmp(sc.rest.to) < 0; n.Add(n, one) {
		if p := n.Uint64(); (!s.safe || p%2 == 1 && small.IsPrime(p/2)) && small.IsPrime(p) {
			sc.prime = new(big.Int).Set(n)
			return
		}
	}
	for len(sc.survivors) == 0 && sc.rest.from.Cmp(sc.rest.to) < 0 && ctx.Err() == nil {
		from := sc.rest.from
		sc.window.wipe()
		sc.window, sc.rest = s.next(sc.rest)
		wipe(from)
	}
}

// candidate is a number that has passed the sieve and every test so far.
type candidate struct {
	scan *scan
	// index is its place among the scan's survivors.
	index int
	n     *big.Int
}

// pass tests some candidates of each scan to base 2. It removes them from its window, up to the first that is probably prime.
func (s *search) pass(ctx context.Context, sieve sieve, scans []*scan) error {
	var candidates []candidate
	perScan := s.candidatesPerPass(sieve, len(scans))
	for _, sc := range scans {
		for i := range min(perScan, len(sc.survivors)) {
			candidates = append(candidates, candidate{scan: sc, index: i})
		}
	}
	numbers := make([]*big.Int, len(candidates))
	defer wipe(numbers...)
	err := parallel.Each(ctx, len(candidates), 256, func(i int) {
		c := &candidates[i]
		c.n = sieve.candidate(c.scan.window, c.index)
		numbers[i] = c.n
	})
	if err == nil {
		candidates, err = s.screen(ctx, candidates, false)
	}
	if err == nil && s.safe {
		candidates, err = s.screen(ctx, candidates, true)
	}
	if err != nil {
		return err
	}
	for _, c := range candidates {
		if c.scan.probable == nil {
			c.scan.probable = new(big.Int).Set(c.n)
			c.scan.survivors = c.scan.survivors[c.index+1:]
		}
	}
	for _, sc := range scans {
		if sc.probable == nil {
			sc.survivors = sc.survivors[min(perScan, len(sc.survivors)):]
		}
	}
	return nil
}

// screen keeps the candidates n that pass Euler's test to base 2, as every odd prime does. With `halves` it tests (n−1)/2.
func (s *search) screen(ctx context.Context, candidates []candidate, halves bool) ([]candidate, error) {
	numbers := make([]*big.Int, len(candidates))
	for i, c := range candidates {
		numbers[i] = c.n
	}
	if halves {
		replaceByHalves(numbers)
		defer wipe(numbers...)
	}
	passed, err := s.tester.passBaseTwo(ctx, numbers)
	kept := candidates[:0]
	for i, ok := range passed {
		if ok {
			kept = append(kept, candidates[i])
		}
	}
	return kept, err
}

// replaceByHalves leaves the numbers themselves as they are.
func replaceByHalves(numbers []*big.Int) {
	for i, n := range numbers {
		numbers[i] = new(big.Int).Rsh(n, 1)
	}
}

// confirm tests each scan's probable prime in full. For a safe prime p = 2q + 1 it is enough
// to test q: screen has shown that 2^(p−1) is 1 mod p, and the sieve that 3 does
// not divide p, so by Pocklington's theorem p is prime if q is.
func (s *search) confirm(ctx context.Context, scans []*scan) error {
	numbers := make([]*big.Int, len(scans))
	for i, sc := range scans {
		numbers[i] = sc.probable
	}
	if s.safe {
		replaceByHalves(numbers)
		defer wipe(numbers...)
	}
	verdicts, err := s.tester.arePrime(ctx, numbers)
	for i, isPrime := range verdicts {
		if isPrime {
			scans[i].prime = scans[i].probable
		} else {
			wipe(scans[i].probable)
		}
		scans[i].probable = nil
	}
	return err
}
