package prime

import (
	"context"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/parallel"
)

// hostSquarings is the longest chain of squarings that is not worth a batch.
const hostSquarings = 8

// chain is a round of Miller-Rabin after its exponentiation. With n − 1 = d·2^s and d
// odd, n passes if base^d is ±1, or −1 is among its next s − 1 squares.
type chain struct {
	n, power *big.Int
	// squarings is how many more may still give −1, while the verdict is open.
	squarings int
	passed    bool
}

// check ends the round if the power is ±1. The number passes if the power is −1, or
// is 1 before any squaring. If squaring has made it 1, it can never become −1.
func (c *chain) check(first bool) {
	isOne := c.power.Cmp(one) == 0
	c.passed = first && isOne || c.power.Bit(0) == 0 && isPredecessor(c.power, c.n)
	if c.passed || isOne {
		c.squarings = 0
	}
}

// isPredecessor reports whether an even x is n − 1.
func isPredecessor(x, n *big.Int) bool {
	a, b := x.Bits(), n.Bits()
	return len(a) == len(b) && a[0]+1 == b[0] && slices.Equal(a[1:], b[1:])
}

// strongTest reports whether each number, odd and at least 3, is a strong probable prime to its base.
func (c *call) strongTest(ctx context.Context, numbers, bases []*big.Int) ([]bool, error) {
	chains, odd := make([]chain, len(numbers)), make([]*big.Int, len(numbers))
	const grain = 256
	err := parallel.Each(ctx, len(numbers), grain, func(i int) {
		if i%grain > 0 && numbers[i] == numbers[i-1] {
			chains[i], odd[i] = chains[i-1], odd[i-1]
			return
		}
		d := new(big.Int).Sub(numbers[i], one)
		twos := d.TrailingZeroBits()
		chains[i], odd[i] = chain{n: numbers[i], squarings: int(twos) - 1}, d.Rsh(d, twos)
	})
	if err != nil {
		return nil, err
	}
	powers, err := c.engine.ModExp(ctx, bases, odd, numbers)
	if err != nil {
		return nil, err
	}
	var long []*chain
	for i, power := range powers {
		chains[i].power = power
		chains[i].check(true)
		if chains[i].squarings > hostSquarings {
			long = append(long, &chains[i])
		}
	}
	for len(long) > 0 {
		if err := c.bisect(ctx, long); err != nil {
			return nil, err
		}
		long = slices.DeleteFunc(long, func(ch *chain) bool { return ch.squarings <= hostSquarings })
	}

	passed := make([]bool, len(numbers))
	return passed, parallel.Each(ctx, len(chains), 32, func(i int) {
		var square, quotient big.Int
		ch := &chains[i]
		for ch.squarings > 0 {
			quotient.QuoRem(square.Mul(ch.power, ch.power), ch.n, ch.power)
			ch.squarings--
			ch.check(false)
		}
		passed[i] = ch.passed
	})
}

// bisect halves the squarings that each chain has left, by one exponentiation to its
// middle. If the power there is 1, then −1 can only come before it, and otherwise only
// from there on. Numbers like k·2^s + 1 have chains long enough to need this.
func (c *call) bisect(ctx context.Context, chains []*chain) error {
	x := make([]*big.Int, len(chains))
	y := make([]*big.Int, len(chains))
	m := make([]*big.Int, len(chains))
	for i, ch := range chains {
		x[i] = ch.power
		y[i] = new(big.Int).Lsh(one, uint(ch.squarings/2))
		m[i] = ch.n
	}
	middles, err := c.engine.ModExp(ctx, x, y, m)
	if err != nil {
		return err
	}
	for i, ch := range chains {
		jump := ch.squarings / 2
		if middles[i].Cmp(one) == 0 {
			ch.squarings = jump - 1
		} else {
			ch.power, ch.squarings = middles[i], ch.squarings-jump
			ch.check(false)
		}
	}
	return nil
}
