package euclid

import (
	"math/big"
	"math/bits"
)

const wordBits = bits.UintSize

// A matrix is a run of steps. It takes a and b to aa·a - ab·b and bb·b - ba·a.
// Its determinant is 1, so it keeps their GCD. Its entries are below half the range of a word.
type matrix struct{ aa, ab, ba, bb uint }

var identity = matrix{aa: 1, bb: 1}

// leadingSteps returns steps that leave a and b positive, from two words of each. They take off nearly a word.
//
// With h for half the bits of a word, wordSteps is to leave remainders of at least 2^(h+1), so its entries are below 2^(h-1).
// What was cut off its operands is first from 0 to 1, and then from -1/2 to 3/2. That moves a remainder by less than 2^h.
func leadingSteps(a, b []big.Word) matrix {
	if len(a) == 1 {
		// Nothing is cut off, so the steps stop early only to keep their entries short.
		return wordSteps(uint(a[0]), uint(b[0]), 1+uint(a[0]|b[0])>>(wordBits-1))
	}
	const least = 1 << (wordBits/2 + 1)
	leadingA, leadingB := leading(a, b)
	first := wordSteps(uint(leadingA[1]), uint(leadingB[1]), least)
	if first == identity {
		return first
	}
	first.reduce(leadingA[:], leadingB[:])
	leadingA, leadingB = leading(leadingA[:], leadingB[:])
	return first.then(wordSteps(uint(leadingA[1]), uint(leadingB[1]), least))
}

// leading returns the top two words of a and b, which have at least two, once both are shifted left until one fills its top word.
func leading(a, b []big.Word) (_, _ [2]big.Word) {
	top := len(a) - 1
	shift := uint(bits.LeadingZeros(uint(a[top]|b[top]))) % wordBits
	shifted := func(x []big.Word) [2]big.Word {
		var low big.Word
		if top >= 2 {
			low = x[top-2]
		}
		middle := x[top-1]
		return [2]big.Word{middle<<shift | low>>(wordBits-shift), x[top]<<shift | middle>>(wordBits-shift)}
	}
	return shifted(a), shifted(b)
}

// wordSteps takes Euclid's steps on two words, for as long as no remainder falls below `least`.
// An entry times that is at most the larger word.
func wordSteps(a, b, least uint) matrix {
	m := identity
	if min(a, b) < least {
		return m
	}
	for {
		q := a / b
		a %= b
		if a < least {
			return m
		}
		m.aa, m.ab = m.aa+q*m.ba, m.ab+q*m.bb
		q = b / a
		b %= a
		if b < least {
			return m
		}
		m.ba, m.bb = m.ba+q*m.aa, m.bb+q*m.ab
	}
}

// then returns m's steps followed by n's.
func (m matrix) then(n matrix) matrix {
	return matrix{
		aa: n.aa*m.aa + n.ab*m.ba, ab: n.aa*m.ab + n.ab*m.bb,
		ba: n.ba*m.aa + n.bb*m.ba, bb: n.ba*m.ab + n.bb*m.bb,
	}
}

// reduce takes the steps on two remainders.
func (m matrix) reduce(a, b []big.Word) {
	var carryA, carryB int
	b = b[:len(a)]
	for i := range a {
		x, y := uint(a[i]), uint(b[i])
		a[i], carryA = difference(m.aa, x, m.ab, y, carryA)
		b[i], carryB = difference(m.bb, y, m.ba, x, carryB)
	}
}

// grow takes the steps on the remainders' cofactors, which have unlike signs.
func (m matrix) grow(a, b []big.Word) (_, _ []big.Word) {
	var carryA, carryB uint
	b = b[:len(a)]
	for i := range a {
		x, y := uint(a[i]), uint(b[i])
		a[i], carryA = sum(m.aa, x, m.ab, y, carryA)
		b[i], carryB = sum(m.bb, y, m.ba, x, carryB)
	}
	if carryA|carryB == 0 {
		return a, b
	}
	return append(a, big.Word(carryA)), append(b, big.Word(carryB))
}

// difference returns the two words of p·x - q·y + carry.
func difference(p, x, q, y uint, carry int) (low big.Word, high int) {
	h1, l1 := bits.Mul(p, x)
	h2, l2 := bits.Mul(q, y)
	l1, c := bits.Sub(l1, l2, 0)
	h1, _ = bits.Sub(h1, h2, c)
	l1, c = bits.Add(l1, uint(carry), 0)
	h1, _ = bits.Add(h1, uint(carry>>(wordBits-1)), c)
	return big.Word(l1), int(h1)
}

// sum returns the two words of p·x + q·y + carry.
func sum(p, x, q, y, carry uint) (low big.Word, high uint) {
	h1, l1 := bits.Mul(p, x)
	h2, l2 := bits.Mul(q, y)
	l1, c := bits.Add(l1, l2, 0)
	h1, _ = bits.Add(h1, h2, c)
	l1, c = bits.Add(l1, carry, 0)
	h1, _ = bits.Add(h1, 0, c)
	return big.Word(l1), h1
}
