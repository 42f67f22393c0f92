// Package ecm describes the elliptic curve method, in a form that the CPU and a GPU both follow.
//
// The curve of a number sigma is the Montgomery curve with (A + 2)/4 = d = sigma/2^32, and its point has x = 2.
// That is GMP-ECM's parametrisation 3. A point is kept as X, Z with x = X/Z, so Z is 0 modulo a prime
// where the point is the identity. Stage 1 multiplies the point by lcm(1..B1). Stage 2 finds the primes
// modulo which the order of that multiple is a prime up to B2.
//
// Curves run in legs, between which the host has their points. A [Queue] decides which go next.
//
// Every product is Montgomery's, and divides by some R. No ratio and no common factor depends on R.
package ecm

import (
	"context"
	"time"

	"github.com/montgpu/montgpu/kernels"
)

// A Slot is the place of one number of each curve.
type Slot uint16

// The slots that a [Curve] is loaded into. Those of stage 2 follow.
const (
	X Slot = iota
	Z
	OddX
	OddZ
	Product
	// One holds 1.
	One

	// StateSlots counts them.
	StateSlots = kernels.ECMStateSlots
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

// Program is the work of one curve. It depends on the bounds alone, and never changes.
type Program struct {
	B1, B2 int64
	// Steps counts those of the ladder. Each adds the even multiple to the odd one, and doubles
	// one of the two: the odd one if bit step%32 of Flips[step/32] is set.
	Steps int
	Flips []uint32
	Slots int
	Stage2
}

// NewProgram returns the program for bounds, of which b1 is at least 2. It has no stage 2 unless b2 is above b1.
func NewProgram(ctx context.Context, b1, b2 int64) (*Program, error) {
	scalar, err := leastCommonMultiple(ctx, b1)
	if err != nil {
		return nil, err
	}
	// The ladder begins with 0 and 1 times the point. The scalar is even, so it ends in X and Z.
	p := &Program{B1: b1, B2: b2, Steps: scalar.BitLen(), Slots: StateSlots}
	p.Flips = make([]uint32, p.Steps/32+1)
	for step := range p.Steps {
		bit := p.Steps - 1 - step
		p.Flips[step/32] |= uint32(scalar.Bit(bit)^scalar.Bit(bit+1)) << (step % 32)
	}
	if b2 > b1 {
		err = p.addStage2(ctx, b1, b2)
	}
	return p, err
}

// Rounds returns about how many a curve takes in all.
func (p *Program) Rounds() int { return StepRounds*p.Steps + p.Blocks*p.BlockRounds }

// Time returns that of all the rounds, from that of one. It stops at a century, so as not to overflow.
func (p *Program) Time(round time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(float64(round)*float64(p.Rounds()), float64(century)))
}
