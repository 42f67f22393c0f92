// Package mont runs a group's items in Montgomery form. The way in and out of
// that form and the exponent schedule are written once, over a [Machine] that
// supplies the multiplication. [Words] is the machine that runs anywhere.
package mont

import "math/big"

// MaxLanes is the most items that a machine works on at once.
const MaxLanes = 8

// Reg names one of a machine's registers, which holds a number in each lane.
type Reg int

// Digits holds a table index for each lane.
type Digits [MaxLanes]uint64

// A Machine multiplies modulo an odd N in each of its lanes. It is made for
// moduli below some 2^W, and has a constant R = 2^RBits ≥ 2^W.
//
// Its products are almost reduced: for x and y that were loaded or are products,
// x·y/R stands for some congruent number below x·y/R + N. A machine with
// R ≥ 16·2^W may exceed that by N/4096. N may be far below 2^W, and may be 1.
//
// Except in Pick, no branch or address depends on a number. A destination may
// be one of the sources. A machine belongs to one goroutine.
type Machine interface {
	Lanes() int
	RBits() int

	// SetModulus sets one lane's N. Prepare must follow before the next product or Reduce.
	SetModulus(lane int, n []big.Word)
	Prepare()

	// Load sets a lane of z to x, which is below 2^W.
	Load(z Reg, lane int, x []big.Word)
	// Reduce subtracts N from the lanes of z that are not below it. They must be below 2N.
	Reduce(z Reg)
	// Store fills z with a lane of x, which must fit.
	Store(z []big.Word, x Reg, lane int)

	// Mul sets z to x·y/R, and Sqr to x·x/R.
	Mul(z, x, y Reg)
	Sqr(z, x Reg)

	// Pick sets each lane of z to that lane of register table+digits[lane].
	// Scan does the same by reading all of the table's entries.
	Pick(z, table Reg, digits *Digits)
	Scan(z, table Reg, entries int, digits *Digits)

	// Wipe zeroes all the memory that has held a number.
	Wipe()
}

// NegInverse returns -1/n modulo 2^64, for odd n.
func NegInverse(n uint64) uint64 {
	inverse := n // right to 3 bits, and each of Newton's steps doubles that
	for range 5 {
		inverse *= 2 - n*inverse
	}
	return -inverse
}
