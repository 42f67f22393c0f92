package prime

import (
	"math/big"
	"math/bits"
	"sync"

	"github.com/montgpu/montgpu/internal/num/primes"
)

const (
	// Trial division uses the primes below 2^trialBits, and a sieve at most those below 2^maxSieveBits.
	trialBits    = 10
	maxSieveBits = 22
)

// primeGroup is a few odd primes whose product fits a word. One long division by
// the product gives the remainders for all of them.
type primeGroup struct {
	primes  []int64
	product uint
}

// remainder returns |n| mod the product.
func (d *primeGroup) remainder(n *big.Int) (rest uint) {
	words := n.Bits()
	for i := len(words) - 1; i >= 0; i-- {
		_, rest = bits.Div(rest, uint(words[i]), d.product)
	}
	return rest
}

// divisorsBelow[b] returns the odd primes below 2^b, in order. Each table is made when first needed.
var divisorsBelow = func() (tables [maxSieveBits + 1]func() []primeGroup) {
	for b := range tables {
		tables[b] = sync.OnceValue(func() []primeGroup { return grouped(primes.Between(3, 1<<b)) })
	}
	return tables
}()

func grouped(list []int64) (groups []primeGroup) {
	for len(list) > 0 {
		n, product := 0, uint(1)
		for ; n < len(list); n++ {
			over, next := bits.Mul(product, uint(list[n]))
			if over != 0 {
				break
			}
			product = next
		}
		groups = append(groups, primeGroup{list[:n], product})
		list = list[n:]
	}
	return groups
}

// leastFactor returns the least prime below 2^trialBits that divides n, or 0.
func leastFactor(n *big.Int) int64 {
	if n.Bit(0) == 0 {
		return 2
	}
	for _, d := range divisorsBelow[trialBits]() {
		rest := d.remainder(n)
		for _, p := range d.primes {
			if rest%uint(p) == 0 {
				return p
			}
		}
	}
	return 0
}
