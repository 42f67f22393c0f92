package batch

import (
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/num/nat"
)

// slabWords bounds the block that results are cut from, and so the memory that
// one retained result can keep alive.
const slabWords = 8192

// Access reads a group's operands and stores its results, with no allocation
// per item. It belongs to one goroutine. Items are named by their position k in
// the group, and numbers are little-endian words, padded with zeros.
//
// A result may overwrite its own item's operands, so read them before Store.
// For ModExpSecret, X, Y, M and Store take time that depends on widths alone.
type Access struct {
	group *Group
	job   *Job

	x, y, m, quotient, rest big.Int

	// For a secret base that is wider than the `dividing` words of its modulus.
	dividing int
	divisor  nat.Divisor
	wide     []big.Word

	freeInts  []big.Int
	freeWords []big.Word
}

// Access returns a new Access to the group.
func (g *Group) Access() *Access { return &Access{group: g, job: g.Job} }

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
	room := len(dst) * bits.UintSize
	switch {
	case a.job.Op == ModExpSecret && 8*c.Width > room:
		a.reduceSecret(dst, c.bytes(i), i)
	case c.negative(i) || c.exceeds(i, room):
		m := a.job.M.view(i, &a.m)
		a.quotient.QuoRem(c.view(i, &a.x), m, &a.rest)
		if a.rest.Sign() < 0 {
			a.rest.Add(&a.rest, m)
		}
		clear(dst[copy(dst, a.rest.Bits()):])
	default:
		c.Load(dst, i)
	}
}

// reduceSecret sets dst to a number congruent to x modulo item i's modulus, with
// no branch or address that depends on either.
func (a *Access) reduceSecret(dst []big.Word, x []byte, i int) {
	if a.dividing != len(dst) {
		a.dividing, a.divisor, a.wide = len(dst), nat.NewDivisor(len(dst)), make([]big.Word, Words(8*len(x)))
	}
	defer a.divisor.Wipe()
	defer clear(a.wide)
	a.job.M.Load(dst, i)
	a.divisor.Set(dst)
	wordsFromBytes(a.wide, x)
	a.divisor.Reduce(dst, a.wide)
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
	i, out := a.group.Items[k], &a.job.Out
	if out.packed() {
		bytesFromWords(out.bytes(i), result)
		return
	}
	n := len(result)
	if len(a.freeInts) == 0 || len(a.freeWords) < n {
		width := max(n, Words(a.group.ModBits))
		count := max(1, min(slabWords/width, a.group.Count-k))
		a.freeInts, a.freeWords = make([]big.Int, count), make([]big.Word, count*width)
	}
	// The capacity ends with the result, so arithmetic on it cannot reach its neighbour.
	words := a.freeWords[:n:n]
	copy(words, result)
	out.Ints[i] = a.freeInts[0].SetBits(words)
	a.freeInts, a.freeWords = a.freeInts[1:], a.freeWords[n:]
}

// HasInverses reports whether Split met a negative exponent.
func (j *Job) HasInverses() bool { return j.inverses != nil }

func (j *Job) inverse(i int) *big.Int {
	if j.inverses == nil {
		return nil
	}
	return j.inverses[i]
}
