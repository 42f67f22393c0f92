package batch

import (
	"math/big"
)

// Access reads a group's operands and stores its results, with no allocation
// per item. It belongs to one goroutine. Items are named by their position k in
// the group, and numbers are little-endian words, padded with zeros.
//
// A result may overwrite its own item's operands, so read them before Store.
// For ModExpSecret, X, Y, M and Store take time that depends on widths alone.
type Access struct {
	group *Group
	job   *Job

	Reducer
	y       big.Int
	results Writer
}

// Access returns a new Access to the group.
func (g *Group) Access() *Access {
	return &Access{group: g, job: g.Job, results: g.Job.Out.Writer(Words(g.ModBits))}
}

// M fills dst, of at least ModBits bits, with the modulus.
func (a *Access) M(dst []big.Word, k int) { a.job.M.Load(dst, a.group.Items[k]) }

// Root fills dst, of at least half of ModBits bits, with the root of a Square group's modulus.
func (a *Access) Root(dst []big.Word) { a.job.Root.Load(dst, 0) }

// X fills dst, of at least ModBits bits, with a number congruent to the base or
// first factor, or to its inverse if the exponent is negative. The number may
// be anything that fits dst: it is not always below the modulus.
func (a *Access) X(dst []big.Word, k int) {
	i := a.group.Items[k]
	if inverse := a.job.inverse(i); inverse != nil {
		clear(dst[copy(dst, inverse.Bits()):])
		return
	}
	a.residue(dst, &a.job.X, i)
}

// Y fills dst, of at least ExpBits bits, with the exponent's absolute value.
// For ModMul it treats the second factor as X does the first.
func (a *Access) Y(dst []big.Word, k int) {
	if i := a.group.Items[k]; a.job.Op == ModMul {
		a.residue(dst, &a.job.Y, i)
	} else {
		a.job.Y.Load(dst, i)
	}
}

func (a *Access) residue(dst []big.Word, c *Column, i int) {
	a.Reduce(dst, c, &a.job.M, i, a.job.Op == ModExpSecret)
}

// Ints returns the operands as integers that are valid until the next call and
// must not be changed. An exponent is never negative: x is inverted instead.
// It takes variable time.
func (a *Access) Ints(k int) (x, y, m *big.Int) {
	i, j := a.group.Items[k], a.job
	x, y, m = j.X.view(i, &a.x), j.Y.view(i, &a.y), j.M.view(i, &a.m)
	if inverse := j.inverse(i); inverse != nil {
		return inverse, a.y.Abs(y), m
	}
	return x, y, m
}

// Store copies an item's result, which must be below its modulus.
func (a *Access) Store(k int, result []big.Word) {
	a.results.store(a.group.Items[k], result, a.group.Count-k)
}

// HasInverses reports whether Split met a negative exponent.
func (j *Job) HasInverses() bool { return j.inverses != nil }

func (j *Job) inverse(i int) *big.Int {
	if j.inverses == nil {
		return nil
	}
	return j.inverses[i]
}
