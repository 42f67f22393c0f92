package prime

import (
	"context"
	"crypto/rand"
	"math/big"

	"github.com/montgpu/montgpu/internal/num/small"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

// allRounds is the number of rounds of Miller-Rabin. A composite passes each with probability at most 1/4.
const allRounds = 64

// A stage is some rounds that run together. Only the numbers that pass it go on to the next.
type stage struct {
	rounds int
	// round reports which numbers pass one.
	round func(c *call, ctx context.Context, numbers []*big.Int) ([]bool, error)
}

// rising returns so many random rounds, in stages that most composites leave at the first.
func rising(rounds int) (stages []stage) {
	for _, most := range []int{1, 3, rounds} {
		if taken := min(most, rounds); taken > 0 {
			stages = append(stages, stage{taken, (*call).randomRounds})
			rounds -= taken
		}
	}
	return stages
}

var forAnyNumbers = rising(allRounds)

// Test reports whether each number is prime, with the certainty that the package's
// documentation states. Numbers below 2 are not. A nil number, or one over the
// engine's limits, is a failed item, and its result is false.
func Test(ctx context.Context, e *montgomery.Engine, numbers []*big.Int) ([]bool, error) {
	return testAll(ctx, e, numbers, forAnyNumbers)
}

func testAll(ctx context.Context, e *montgomery.Engine, numbers []*big.Int, stages []stage) ([]bool, error) {
	var verdicts []bool
	causes := make([]error, len(numbers))
	err := perform(ctx, e, len(numbers), func(ctx context.Context, c *call) (err error) {
		valid := make([]*big.Int, len(numbers))
		for i, n := range numbers {
			if n == nil {
				causes[i] = montgomery.ErrNil
			} else {
				causes[i] = c.checkLength(n.BitLen(), montgomery.MaxModulusBits)
			}
			valid[i] = n
			if causes[i] != nil {
				valid[i] = one
			}
		}
		verdicts, err = c.test(ctx, valid, stages, c.advance)
		return err
	})
	if err != nil {
		return nil, err
	}
	return verdicts, batchError(causes)
}

// test is Test for valid numbers. Whenever n more numbers have their verdict, it calls decided(n).
func (c *call) test(ctx context.Context, numbers []*big.Int, stages []stage, decided func(n int)) ([]bool, error) {
	verdicts := make([]bool, len(numbers))
	err := parallel.Each(ctx, len(numbers), 64, func(i int) {
		if n := numbers[i]; n.IsUint64() {
			verdicts[i] = small.IsPrime(n.Uint64())
		} else {
			verdicts[i] = n.Sign() > 0 && leastFactor(n) == 0
		}
	})
	if err != nil {
		return nil, err
	}
	var undecided []int
	for i, n := range numbers {
		if verdicts[i] && !n.IsUint64() {
			undecided = append(undecided, i)
		}
	}
	decided(len(numbers) - len(undecided))

	for index, stage := range stages {
		rounds := stage.rounds
		var survivors []int
		for len(undecided) > 0 {
			var trials []*big.Int
			taken := 0
			for bytes := 0; taken < len(undecided) && bytes < batchBytes; taken++ {
				n := numbers[undecided[taken]]
				for range rounds {
					trials = append(trials, n)
				}
				bytes += rounds * (128 + n.BitLen()/8) // 128 bytes for a round's bookkeeping
			}
			passed, err := stage.round(c, ctx, trials)
			if err != nil {
				return nil, err
			}
			for k, ok := range passed {
				verdicts[undecided[k/rounds]] = verdicts[undecided[k/rounds]] && ok
			}
			waiting := len(survivors)
			for _, i := range undecided[:taken] {
				if verdicts[i] && index < len(stages)-1 {
					survivors = append(survivors, i)
				}
			}
			decided(taken - (len(survivors) - waiting))
			undecided = undecided[taken:]
		}
		undecided = survivors
	}
	return verdicts, nil
}

// randomRounds gives each number, which is odd and above 4, a round with a base that is uniform in [2, n-2].
func (c *call) randomRounds(ctx context.Context, numbers []*big.Int) ([]bool, error) {
	bases := make([]*big.Int, len(numbers))
	err := parallel.ForWorkers(ctx, len(numbers), 64, func() func(lo, hi int) {
		var count big.Int
		var bytes []byte
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				bits := count.Sub(count.Sub(numbers[i], two), one).BitLen()
				bytes = append(bytes[:0], make([]byte, (bits+7)/8)...)
				base := new(big.Int)
				for drawn := false; !drawn; drawn = base.SetBytes(bytes).Cmp(&count) < 0 {
					rand.Read(bytes)
					bytes[0] >>= -bits & 7
				}
				bases[i] = base.Add(base, two)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return c.strongTest(ctx, numbers, bases)
}
