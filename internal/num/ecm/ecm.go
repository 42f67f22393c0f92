// Package ecm plans the elliptic curve method, in a form that the CPU and a GPU both follow.
//
// The curve of a number sigma is the Montgomery curve with (A + 2)/4 = d = sigma/2^32, and its point has x = 2.
// That is GMP-ECM's parametrisation 3. A point is kept as X, Z with x = X/Z, so Z is 0 modulo a prime
// where the point is the identity. Stage 1 multiplies the point by lcm(1..B1). Stage 2 finds the primes
// modulo which the order of that multiple is a prime up to B2.
//
// Every product is Montgomery's, and divides by some R. No ratio and no common factor depends on R.
package ecm

import (
	"context"
	"math/big"
	"time"

	"github.com/montgpu/montgpu/kernels"
)

// A Slot is the place of one number of each curve.
type Slot uint16

// The slots of every plan. Those of stage 2 follow.
const (
	// X, Z and Product end with a [Result].
	X Slot = iota
	Z
	Product
	// One holds 1. The ladder fills it.
	One Slot = kernels.ECMResults
	// Ladder is the first of four slots: the ladder's last double, and its last sum.
	Ladder      = One + 1
	stage1Slots = Ladder + 4
)

// A Pair is two slots, such as a point's X and Z.
type Pair [2]Slot

// A Round is two products, of the first slots of two pairs and of the second. Z may overlap X and Y.
// kernels/operations/ecm.cu reads it as it lies in memory.
type Round struct {
	Form    Form
	Z, X, Y Pair
}

// A Form says how a round's factors are made. The butterfly of a pair a, b is a + b, a - b.
type Form uint16

const (
	// Plain multiplies X by Y.
	Plain Form = iota
	// Cross multiplies X's butterfly by Y's in the other order.
	Cross
	// SquareOfButterfly squares X's butterfly.
	SquareOfButterfly
	// Double ends a doubling. For X = a, b and e = a - b, it multiplies a, e by some multiple of b, b + d·e.
	Double
)

// StepRounds is how many rounds a step of the ladder takes.
const StepRounds = 4

// Plan is the work of one curve. It depends on the bounds alone, and never changes.
type Plan struct {
	// Steps counts those of the ladder. Each adds the last double to the last sum, and doubles
	// one of the two: the sum if bit step%32 of Flips[step/32] is set.
	Steps int
	Flips []uint32
	// Begin follows the ladder, and End follows the blocks of stage 2.
	Begin, End []Round
	Slots      int
	Stage2
}

// NewPlan returns the plan for bounds, of which b1 is at least 2. It has no stage 2 unless b2 is above b1.
func NewPlan(ctx context.Context, b1, b2 int64) (*Plan, error) {
	scalar, err := leastCommonMultiple(ctx, b1)
	if err != nil {
		return nil, err
	}
	// The ladder begins with 0 and 1 times the point. The scalar is even, so it ends on a double.
	p := &Plan{Steps: scalar.BitLen(), Slots: int(stage1Slots)}
	p.Flips = make([]uint32, p.Steps/32+1)
	for step := range p.Steps {
		bit := p.Steps - 1 - step
		p.Flips[step/32] |= uint32(scalar.Bit(bit)^scalar.Bit(bit+1)) << (step % 32)
	}
	p.Begin = []Round{copying(Pair{X, Z}, Pair{Ladder, Ladder + 1})}
	if b2 > b1 {
		err = p.addStage2(ctx, b1, b2)
	}
	return p, err
}

// Rounds returns about how many a curve takes in all.
func (p *Plan) Rounds() int { return StepRounds*p.Steps + p.Blocks*p.BlockRounds }

// Time returns that of all the rounds, from that of one. It stops at a century, so as not to overflow.
func (p *Plan) Time(round time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(float64(round)*float64(p.Rounds()), float64(century)))
}

// Result is what a curve leaves, modulo N but not always below it.
type Result struct {
	// X and Z are the point after stage 1.
	X, Z big.Int
	// Product is a multiple of every prime that either stage has found. It is 0 if there is no stage 2.
	Product big.Int
}

// Numbers returns the result's numbers, by their slots.
func (r *Result) Numbers() []*big.Int { return []*big.Int{X: &r.X, Z: &r.Z, Product: &r.Product} }

// Results returns how many of the first slots end with a number of the result.
func (p *Plan) Results() int {
	if p.Blocks == 0 {
		return int(Z) + 1
	}
	return int(Product) + 1
}

// Job is some curves modulo one odd number above 2. Its item i is the curve of FirstSigma + i.
type Job struct {
	*Plan
	N          *big.Int
	FirstSigma uint32
	// Advance is told, from any goroutine, that so many more rounds are done.
	Advance func(rounds int)
	// Take is given the results of the items from `first` on, in order and once each. It reports whether to go on.
	Take func(first int, results []Result) bool
}

// InBatches has `run` compute consecutive items, at most `size` at a time, for as long as Take wants more.
// It returns the items that are left.
func (j *Job) InBatches(items []int, size int, run func(items []int, results []Result) error) (left []int, err error) {
	for wanted := true; wanted && len(items) > 0; {
		results := make([]Result, min(size, len(items)))
		if err := run(items[:len(results)], results); err != nil {
			return items, err
		}
		wanted = j.Take(items[0], results)
		items = items[len(results):]
	}
	return items, nil
}
