package cpu

import (
	"math/big"
	"math/bits"
)

// A round of division steps is as long as a limb, so that its matrix and sums fit machine words.
const (
	limbBits = 30
	limbMask = 1<<limbBits - 1
)

// jacobi finds Jacobi symbols by the division steps of kernels/operations/gcd.cu, which has the reasons.
// big.Jacobi divides the whole numbers for every two bits that it removes.
type jacobi struct {
	// f and g are equally long. The last limb of each has its sign.
	f, g    []int64
	counter int
	// Bit 1 of flips is the parity of the sign changes that the low bits decide. halfTurns counts f's changes of sign.
	flips, halfTurns uint64

	residue big.Int
}

// symbol returns (x/m), for an odd and positive m.
func (j *jacobi) symbol(x, m *big.Int) int {
	n := m.BitLen()/limbBits + 2
	j.f, j.g = limbsOf(j.f, m, n), limbsOf(j.g, j.residue.Mod(x, m), n)
	j.counter, j.flips, j.halfTurns = 1, 0, 0
	for !isZero(j.g) {
		j.round()
	}
	if len(j.f) > 2 || !isUnit(j.f[0]+j.f[1]<<limbBits) {
		return 0
	}
	return 1 - int((j.flips^(j.halfTurns+1))&2)
}

func (j *jacobi) round() {
	u, v, q, r := j.matrix()
	f, g := j.f, j.g[:len(j.f)]
	newF, newG := (u*f[0]+v*g[0])>>limbBits, (q*f[0]+r*g[0])>>limbBits
	for i := 1; i < len(f); i++ {
		newF += u*f[i] + v*g[i]
		newG += q*f[i] + r*g[i]
		f[i-1], g[i-1] = newF&limbMask, newG&limbMask
		newF, newG = newF>>limbBits, newG>>limbBits
	}
	f[len(f)-1], g[len(f)-1] = newF, newG
	j.halfTurns += (j.halfTurns ^ uint64(newF>>63)) & 1
	j.shorten()
}

// matrix takes a round's steps on the low words, and a run of halvings at once.
func (j *jacobi) matrix() (u, v, q, r int64) {
	f, g := uint64(j.f[0]+j.f[1]<<limbBits), uint64(j.g[0]+j.g[1]<<limbBits)
	u, r = 1, 1
	for left := limbBits; ; {
		zeros := bits.TrailingZeros64(g | 1<<left)
		g >>= zeros
		u, v = u<<zeros, v<<zeros
		j.counter += zeros
		j.flips ^= (f ^ f>>1) & uint64(zeros<<1)
		left -= zeros
		if left == 0 {
			return u, v, q, r
		}
		if j.counter > 0 {
			j.flips ^= g &^ f
			j.halfTurns += uint64(v^r) >> 63
			j.counter = -j.counter
			f, g = g, -f
			u, q = q, -u
			v, r = r, -v
		}
		g += f
		q, r = q+u, r+v
	}
}

// shorten drops the last limbs for as long as they hold only signs, and two are left.
func (j *jacobi) shorten() {
	onlySign := func(limb int64) bool { return limb == limb>>63 }
	for last := len(j.f) - 1; last > 1 && onlySign(j.f[last]) && onlySign(j.g[last]); last-- {
		j.f[last-1] += j.f[last] << limbBits
		j.g[last-1] += j.g[last] << limbBits
		j.f, j.g = j.f[:last], j.g[:last]
	}
}

// limbsOf returns the low n limbs of x, in the memory of `reused`.
func limbsOf(reused []int64, x *big.Int, n int) []int64 {
	limbs, words := reused[:0], x.Bits()
	word := func(i int) uint {
		if i < len(words) {
			return uint(words[i])
		}
		return 0
	}
	for bit := 0; len(limbs) < n; bit += limbBits {
		i, shift := bit/bits.UintSize, bit%bits.UintSize
		limbs = append(limbs, int64((word(i)>>shift|word(i+1)<<(bits.UintSize-shift))&limbMask))
	}
	return limbs
}

func isZero(limbs []int64) bool {
	for _, limb := range limbs {
		if limb != 0 {
			return false
		}
	}
	return true
}

func isUnit(x int64) bool { return x == 1 || x == -1 }
