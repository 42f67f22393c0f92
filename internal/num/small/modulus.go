package small

import "math/bits"

// modulus does Montgomery arithmetic on numbers below an odd n. R is 2^64 if n is
// below that, and otherwise 2^128.
type modulus struct {
	n       Uint
	inverse uint64 // 1/n mod 2^64
}

func newModulus(n Uint) modulus {
	inverse := n.Lo // right to 3 bits, and each of Newton's steps doubles that
	for range 5 {
		inverse *= 2 - n.Lo*inverse
	}
	return modulus{n, inverse}
}

func (m *modulus) rBits() int { return 64 * ((m.n.BitLen() + 63) / 64) }

func (m *modulus) sub(a, b Uint) Uint {
	difference, borrow := a.sub(b)
	difference, _ = difference.add(m.n.times(borrow))
	return difference
}

func (m *modulus) add(a, b Uint) Uint {
	opposite, _ := m.n.sub(b)
	return m.sub(a, opposite)
}

// scale returns a·2^k, for k of either sign.
func (m *modulus) scale(a Uint, k int) Uint {
	for range k {
		a = m.add(a, a)
	}
	for range -k {
		even, carry := a.add(m.n.times(a.Lo & 1))
		a = even.shift(1)
		a.Hi |= carry << 63
	}
	return a
}

// mulWord returns ab/R mod n, for n of one word. With q = ab/n mod R, the low words
// of ab and qn are equal, so (ab − qn)/R is the difference of their high words.
// Both of those are below n, so adding n once corrects a negative difference.
func mulWord(a, b, n, inverse uint64) uint64 {
	high, low := bits.Mul64(a, b)
	multiple, _ := bits.Mul64(low*inverse, n)
	result, borrow := bits.Sub64(high, multiple, 0)
	return result + n&-borrow
}

// mulPair is mulWord for n of two words. It finds q a word at a time.
func (m *modulus) mulPair(a, b Uint) Uint {
	t1, t0 := bits.Mul64(a.Lo, b.Lo)
	t3, t2 := bits.Mul64(a.Hi, b.Hi)
	h, l := bits.Mul64(a.Lo, b.Hi)
	t1, carry := bits.Add64(t1, l, 0)
	t2, carry = bits.Add64(t2, h, carry)
	t3, _ = bits.Add64(t3, 0, carry)
	h, l = bits.Mul64(a.Hi, b.Lo)
	t1, carry = bits.Add64(t1, l, 0)
	t2, carry = bits.Add64(t2, h, carry)
	t3, _ = bits.Add64(t3, 0, carry)

	// t0 to t3 are the words of ab. u is n times the low word of q, over 2^64.
	// The second call of highOf adds n times the high word, and gives the high half of qn.
	u := m.highOf(t0*m.inverse, 0)
	t1, borrow := bits.Sub64(t1, u.Lo, 0)
	return m.sub(Uint{t3, t2}, m.highOf(t1*m.inverse, u.Hi+borrow))
}

// highOf returns qn/2^64 + extra, rounded down. The sum must fit.
func (m *modulus) highOf(q, extra uint64) Uint {
	low, _ := bits.Mul64(q, m.n.Lo)
	h, l := bits.Mul64(q, m.n.Hi)
	sum, _ := Uint{h, l}.add(Uint{0, low})
	sum, _ = sum.add(Uint{0, extra})
	return sum
}
