package cpu

import (
	"context"
	"math/big"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/num/nat"
)

// divisionWorker divides after each product. That serves any public modulus and needs no
// Montgomery form, so it suits items of a few products. It takes variable time.
type divisionWorker struct {
	ctx    context.Context
	group  *batch.Group
	access batch.Access
}

func newDivisionWorker(ctx context.Context, g *batch.Group) worker {
	return &divisionWorker{ctx: ctx, group: g, access: *g.Access()}
}

func (w *divisionWorker) Run(lo, hi int) bool {
	d := dividers.Get().(*divider)
	defer dividers.Put(d)
	d.resize(nat.Padded(batch.Words(w.group.ModBits)), batch.Words(w.group.ExpBits))
	for k := lo; k < hi; k++ {
		if k == lo || !w.group.OneModulus {
			w.access.M(d.m, k)
			d.divisor.set(d.m)
		}
		w.access.X(d.x, k)
		if w.group.Op == batch.ModMul {
			w.access.Y(d.z, k)
			d.multiply()
		} else {
			w.access.Y(d.y, k)
			if !d.power(w.ctx) {
				return false
			}
		}
		w.access.Store(k, d.z[:len(d.divisor.n)])
	}
	return true
}

// Wipe has nothing to do: this kernel never gets a secret.
func (w *divisionWorker) Wipe() {}

// A divider computes modulo m. Its m, x and z have one length, and product twice that and a word more.
type divider struct {
	m, x, y, z, product []big.Word
	divisor             divisor
}

// dividers spares a lone item an allocation that would take a third as long as its product.
var dividers = sync.Pool{New: func() any { return new(divider) }}

func (d *divider) resize(words, exponentWords int) {
	for _, number := range []*[]big.Word{&d.m, &d.x, &d.z} {
		*number = memory.Resized(*number, words)
	}
	d.y = memory.Resized(d.y, exponentWords)
	d.product = memory.Resized(d.product, 2*words+1)
	d.product[2*words] = 0
}

// power sets z to x^y, a bit at a time. It reports false if it was cancelled.
func (d *divider) power(ctx context.Context) bool {
	y := new(big.Int).SetBits(d.y)
	if y.BitLen() < 2 {
		clear(d.product)
		d.product[0] = 1
		if y.Sign() > 0 {
			copy(d.product, d.x)
		}
		d.reduce()
		return true
	}
	copy(d.z, d.x)
	for at := y.BitLen() - 2; at >= 0; at-- {
		if ctx.Err() != nil {
			return false
		}
		nat.Sqr(d.product, d.z)
		d.reduce()
		if y.Bit(at) == 1 {
			d.multiply()
		}
	}
	return true
}

// multiply sets z to z·x.
func (d *divider) multiply() {
	nat.Mul(d.product, d.z, d.x)
	d.reduce()
}

// reduce sets z to the product's remainder.
func (d *divider) reduce() {
	d.divisor.divide(d.product)
	copy(d.z, d.product)
}
