package prime

import (
	"context"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/num/small"
)

// search finds the primes of one call. Many hunts go on together: in each pass every
// hunt offers its next few candidates to one batch, and those that succeed drop out.
type search struct {
	*call
	tuning
	whole span
	safe  bool
	// least is the first prime of the whole range, once a hunt has had to go round.
	least *big.Int
}

// hunt is the search for the first prime of one span.
type hunt struct {
	window
	rest  span
	prime *big.Int
	// offered is how many of the window's survivors are in this pass.
	offered int
}

func newSearch(c *call, whole span, safe bool) *search {
	return &search{call: c, tuning: newTuning(c.engine, whole, safe), whole: whole, safe: safe}
}

// firstIn returns the least prime of each span, or nil where there is none.
func (s *search) firstIn(ctx context.Context, spans []span) ([]*big.Int, error) {
	hunts, active := make([]hunt, len(spans)), make([]*hunt, len(spans))
	for i := range hunts {
		hunts[i].rest, active[i] = spans[i], &hunts[i]
	}
	sieve := s.sieveFor(len(spans))
	for len(active) > 0 {
		if err := each(ctx, len(active), 1, func(i int) { active[i].restock(ctx, sieve) }); err != nil {
			return nil, err
		}
		if err := s.pass(ctx, sieve, active); err != nil {
			return nil, err
		}
		found := 0
		active = slices.DeleteFunc(active, func(h *hunt) bool {
			if h.prime != nil {
				found++
			}
			return h.prime != nil || len(h.survivors) == 0 && h.rest.from.Cmp(h.rest.to) >= 0
		})
		s.advance(found)
	}
	primes := make([]*big.Int, len(hunts))
	for i, h := range hunts {
		primes[i] = h.prime
	}
	return primes, nil
}

// restock gives a hunt candidates, if it has none and its span has more. Numbers of
// one word it tries at once, which is quicker than any sieve.
func (h *hunt) restock(ctx context.Context, s sieve) {
	for n := new(big.Int).Set(h.rest.from); n.IsUint64() && n.Cmp(h.rest.to) < 0; h.rest.from = n.Add(n, one) {
		if p := n.Uint64(); (!s.safe || p%2 == 1 && small.IsPrime(p/2)) && small.IsPrime(p) {
			h.prime = n
			return
		}
	}
	for len(h.survivors) == 0 && h.rest.from.Cmp(h.rest.to) < 0 && ctx.Err() == nil {
		h.window, h.rest = s.next(h.rest)
	}
}

// lead is a candidate that is still in the running.
type lead struct {
	hunt *hunt
	// index is its place among the hunt's survivors.
	index int
	n     *big.Int
}

// pass tries some candidates of each hunt, and takes them off its window.
func (s *search) pass(ctx context.Context, sieve sieve, hunts []*hunt) error {
	var leads []lead
	offer := s.offerFor(sieve, len(hunts))
	for _, h := range hunts {
		h.offered = min(offer, len(h.survivors))
		for i := range h.offered {
			leads = append(leads, lead{hunt: h, index: i})
		}
	}
	err := each(ctx, len(leads), 256, func(i int) { leads[i].n = sieve.candidate(leads[i].hunt.window, leads[i].index, new(big.Int)) })
	if err == nil {
		leads, err = s.screen(ctx, leads, 0)
	}
	if err == nil && s.safe {
		leads, err = s.screen(ctx, leads, 1)
	}
	if err == nil {
		err = s.confirm(ctx, slices.CompactFunc(leads, func(a, b lead) bool { return a.hunt == b.hunt }))
	}
	for _, h := range hunts {
		h.survivors = h.survivors[h.offered:]
	}
	return err
}

// screen keeps the leads for which m, the candidate shifted right, has 2^((m−1)/2) = ±1 mod m.
func (s *search) screen(ctx context.Context, leads []lead, shift uint) ([]lead, error) {
	if len(leads) == 0 {
		return nil, nil
	}
	exponents, moduli := make([]*big.Int, len(leads)), make([]*big.Int, len(leads))
	err := each(ctx, len(leads), 256, func(i int) {
		if moduli[i] = leads[i].n; shift > 0 {
			moduli[i] = new(big.Int).Rsh(leads[i].n, shift)
		}
		exponents[i] = new(big.Int).Rsh(moduli[i], 1)
	})
	if err != nil {
		return nil, err
	}
	powers, err := s.engine.ModExp(ctx, []*big.Int{two}, exponents, moduli)
	kept := leads[:0]
	for i, power := range powers {
		if power.Cmp(one) == 0 || isPredecessor(power, moduli[i]) {
			kept = append(kept, leads[i])
		}
	}
	return kept, err
}

// confirm tests one lead of each hunt in full. For a safe prime p = 2q + 1 it is enough
// to test q: the screen has shown that 2^(p−1) is 1 mod p, and the sieve that 3 does
// not divide p, so by Pocklington's theorem p is prime if q is.
func (s *search) confirm(ctx context.Context, leads []lead) error {
	numbers := make([]*big.Int, len(leads))
	for i, l := range leads {
		if numbers[i] = l.n; s.safe {
			numbers[i] = new(big.Int).Rsh(l.n, 1)
		}
	}
	verdicts, err := s.test(ctx, numbers, forLikelyPrimes, func(int) {})
	for i, prime := range verdicts {
		if l := leads[i]; prime {
			l.hunt.prime = l.n
		} else {
			l.hunt.offered = l.index + 1 // those after it get another turn
		}
	}
	return err
}
