package ecm

import "slices"

// writer turns the arithmetic of points into rounds.
type writer struct {
	rounds      []Round
	scratch     Pair
	denominator Slot
}

// copying returns the round that sets z to x/R. That also makes it small enough for a GPU to convert.
func copying(z, x Pair) Round { return Round{Plain, z, x, Pair{One, One}} }

// take returns the rounds since it was last called.
func (w *writer) take() []Round {
	rounds := w.rounds
	w.rounds = nil
	return rounds
}

func (w *writer) write(rounds ...Round) { w.rounds = append(w.rounds, rounds...) }

func (w *writer) copy(z, x Pair) { w.write(copying(z, x)) }

func (w *writer) scale(z, x Pair, factor Slot) { w.write(Round{Plain, z, x, Pair{factor, factor}}) }

func (w *writer) double(z, p Pair) {
	w.write(Round{Form: SquareOfButterfly, Z: z, X: p}, Round{Form: Double, Z: z, X: z})
}

// add sets z to p + q, given p - q.
func (w *writer) add(z, p, q, difference Pair) {
	w.write(
		Round{Cross, w.scratch, p, q},
		Round{Form: SquareOfButterfly, Z: w.scratch, X: w.scratch},
		Round{Plain, z, w.scratch, Pair{difference[1], difference[0]}},
	)
}

// shareDenominator makes each point's X its x times w.denominator. That becomes `old` times
// all the points' Z, and the returned slot has the factor by which it has grown.
// Each X is multiplied by the Z before it in one pass, and by those after it in another.
func (w *writer) shareDenominator(points []Pair, old Slot) (growth Slot) {
	before, after := w.scratch[0], w.scratch[1]
	factor := old
	for _, p := range points {
		w.scale(Pair{p[0], before}, p, factor)
		factor = before
	}
	factor = One
	for _, p := range slices.Backward(points) {
		w.scale(Pair{p[0], after}, p, factor)
		factor = after
	}
	w.copy(Pair{w.denominator, w.denominator}, Pair{before, before})
	return after
}
