package batch

import (
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// Reducer brings numbers of any sign and size into the words of a modulus, with no
// allocation for each. Its zero value is ready, and belongs to one goroutine.
type Reducer struct {
	x, m, quotient, rest big.Int

	// For a secret that is wider than the `dividing` words of its modulus.
	dividing int
	divisor  nat.Divisor
	wide     []big.Word
}

// Reduce fills dst with a number that is congruent to item i of x modulo that of m. It may be anything that fits dst.
// For a secret x, which is packed or resident, no branch or address depends on either number.
func (r *Reducer) Reduce(dst []big.Word, x, m *Column, i int, secret bool) {
	room := len(dst) * bits.UintSize
	switch {
	case secret && 8*x.Width > room:
		m.Load(dst, i)
		r.reduceSecret(dst, x.bytes(i))
	case x.negative(i) || x.exceeds(i, room):
		modulus := m.view(i, &r.m)
		r.quotient.QuoRem(x.view(i, &r.x), modulus, &r.rest)
		if r.rest.Sign() < 0 {
			r.rest.Add(&r.rest, modulus)
		}
		clear(dst[copy(dst, r.rest.Bits()):])
	default:
		x.Load(dst, i)
	}
}

// reduceSecret replaces the modulus in dst by a number that is congruent to x.
func (r *Reducer) reduceSecret(dst []big.Word, x []byte) {
	if r.dividing != len(dst) {
		r.dividing = len(dst)
		r.divisor = nat.NewDivisor(len(dst))
		r.wide = make([]big.Word, Words(8*len(x)))
	}
	defer r.divisor.Wipe()
	defer clear(r.wide)
	r.divisor.Set(dst)
	wordsFromBytes(r.wide, x)
	r.divisor.Reduce(dst, r.wide)
}
