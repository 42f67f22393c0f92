package prime

import (
	"context"
	"math/big"
	"slices"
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

// look settles the round if the power is ±1. One that has become 1 by squaring has passed −1 by.
func (c *chain) look(first bool) {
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
	err := each(ctx, len(numbers), grain, func(i int) {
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
		if chains[i].look(true); chains[i].squarings > hostSquarings {
			long = append(long, &chains[i])
		}
	}
	for len(long) > 0 {
		if err := c.halve(ctx, long); err != nil {
			return nil, err
		}
		long = slices.DeleteFunc(long, func(ch *chain) bool { return ch.squarings <= hostSquarings })
	}

	passed := make([]bool, len(numbers))
	return passed, each(ctx, len(chains), 32, func(i int) {
		var square, quotient big.Int
		ch := &chains[i]
		for ch.squarings > 0 {
			quotient.QuoRem(square.Mul(ch.power, ch.power), ch.n, ch.power)
			ch.squarings--
			ch.look(false)
		}
		passed[i] = ch.passed
	})
}

// halve has the engine jump to the middle of each chain. A power that is 1 stays so,
// which tells the half that may hold −1. Numbers like k·2^s + 1 have such long chains.
func (c *call) halve(ctx context.Context, chains []*chain) error {
	x, y, m := make([]*big.Int, len(chains)), make([]*big.Int, len(chains)), make([]*big.Int, len(chains))
	for i, ch := range chains {
		x[i], y[i], m[i] = ch.power, new(big.Int).Lsh(one, uint(ch.squarings/2)), ch.n
	}
	middles, err := c.engine.ModExp(ctx, x, y, m)
	if err != nil {
		return err
	}
	for i, ch := range chains {
		if jump := ch.squarings / 2; middles[i].Cmp(one) == 0 {
			ch.squarings = jump - 1
		} else {
			ch.power, ch.squarings = middles[i], ch.squarings-jump
			ch.look(false)
		}
	}
	return nil
}
