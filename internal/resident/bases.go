package resident

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
)

// inverseScratch is how many numbers it takes to invert one.
const inverseScratch = 4

// terms is those that lie at some places in each of some pieces. Piece i's term at places[t] is number t·len(pieces) + i.
type terms struct {
	pieces []*part
	places []int
}

func (t terms) len() int                { return len(t.places) * len(t.pieces) }
func (t terms) piece(i int) *part       { return t.pieces[i%len(t.pieces)] }
func (t terms) base(i int) *big.Int     { return t.piece(i).X[t.places[i/len(t.pieces)]] }
func (t terms) exponent(i int) *big.Int { return t.piece(i).Y[t.places[i/len(t.pieces)]] }

// negatives returns the terms whose exponents are negative.
func (t terms) negatives() (items []int) {
	for k, place := range t.places {
		for i, p := range t.pieces {
			if p.Y[place].Sign() < 0 {
				items = append(items, k*len(t.pieces)+i)
			}
		}
	}
	return items
}

// exponents returns the absolute values of some terms' exponents, as [Powers] needs them.
func (w *work) exponents(t terms, bits int) Span {
	y := w.allocExponents(t.len(), bits)
	w.write(y, filling(t.exponent))
	return y
}

// enterBases sets z to the bases of some terms. It inverts those whose exponents are negative,
// and returns the ones that have no inverse. With several moduli the host does that.
func (w *work) enterBases(z Span, t terms) (bad []int) {
	negative := t.negatives()
	var inverses []*big.Int
	if w.m.Len > 1 {
		var x, m []*big.Int
		for _, i := range negative {
			x, m = append(x, t.base(i)), append(m, t.piece(i).M)
		}
		w.do(len(x), func() (err error) {
			inverses, err = batch.Invert(w.ctx, x, m)
			return err
		})
		t.piece(0).inverses = len(x)
	}
	w.enter(z, func() func(int, []big.Word) {
		var reduced big.Int
		return func(i int, number []big.Word) {
			x := t.base(i)
			if k, found := slices.BinarySearch(negative[:len(inverses)], i); found {
				x = cmp.Or(inverses[k], x)
			}
			if x.Sign() < 0 || len(x.Bits()) > len(number) {
				x = reduced.Mod(x, t.piece(i).M)
			}
			fill(number, x)
		}
	})
	if w.m.Len == 1 {
		return w.invertItems(z, negative, w.modulus)
	}
	for k, inverse := range inverses {
		if inverse == nil {
			bad = append(bad, negative[k])
		}
	}
	return bad
}
