package resident

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
)

// inverseScratch is how many numbers it takes to invert one.
const inverseScratch = 4

// enterBases sets z to the bases of some pieces with equally many terms: term t of piece i is number
// t·len(pieces) + i. It inverts those whose exponents are negative, and returns the ones that
// have no inverse. With several moduli the host does that.
func (w *work) enterBases(z Span, pieces []*part) (bad []int) {
	n := len(pieces)
	var negative []int
	for i := range z.Len {
		if pieces[i%n].Y[i/n].Sign() < 0 {
			negative = append(negative, i)
		}
	}
	var inverses []*big.Int
	if w.m.Len > 1 {
		var x, m []*big.Int
		for _, i := range negative {
			x, m = append(x, pieces[i%n].X[i/n]), append(m, pieces[i%n].M)
		}
		w.do(len(x), func() (err error) {
			inverses, err = batch.Invert(w.ctx, x, m)
			return err
		})
		pieces[0].inverses = len(x)
	}
	w.enter(z, func() func(int, []big.Word) {
		var reduced big.Int
		return func(i int, number []big.Word) {
			x := pieces[i%n].X[i/n]
			if k, found := slices.BinarySearch(negative[:len(inverses)], i); found {
				x = cmp.Or(inverses[k], x)
			}
			if x.Sign() < 0 || len(x.Bits()) > len(number) {
				x = reduced.Mod(x, pieces[i%n].M)
			}
			fill(number, x)
		}
	})
	if w.m.Len == 1 {
		return w.invertItems(z, negative, pieces[0].M)
	}
	for k, inverse := range inverses {
		if inverse == nil {
			bad = append(bad, negative[k])
		}
	}
	return bad
}
