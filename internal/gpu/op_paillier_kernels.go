package gpu

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/kernels"
)

// paillierKernels are those of kernels/operations/paillier.cu.
type paillierKernels struct{ divide, withhold card.Function }

func readyPaillier(ctx context.Context, c *card.Card) (paillierKernels, error) {
	load := func(l *card.Loader) paillierKernels {
		return paillierKernels{divide: l.Function(kernels.Paillier, "divide"), withhold: l.Function(kernels.Paillier, "withhold")}
	}
	return card.SetUp(ctx, c, kernels.Paillier, load, func(k paillierKernels) (bool, error) {
		test := &divisionTest{paillierKernels: k}
		err := runOn(c, test, []int{0, 1}, card.Public)
		return test.passed, err
	})
}

// division is the functions L of a key's primes, with a place in a chunk of `count` items.
type division struct {
	paillierKernels
	count     int
	quotients [2]nat.Quotient
	words     [2]card.Region
}

func (k paillierKernels) place(l *card.Layout, quotients [2]nat.Quotient) division {
	d := division{paillierKernels: k, count: len(l.Items), quotients: quotients}
	for i, quotient := range quotients {
		d.words[i] = l.Input(8 * len(quotient))
	}
	return d
}

func (d division) pack() {
	for i, quotient := range d.quotients {
		packWords(d.words[i], quotient)
	}
}

// apply divides the powers in place: a number for each item by the first prime, then one for each by the second.
func (d division) apply(q *card.Queue, powers mult.Column) {
	for i, quotient := range d.quotients {
		q.Launch(d.divide, d.divide.Covering(d.count), 0,
			powers.After(i*d.count).Arg(), d.words[i].Arg(), uint64(d.count), uint64(quotient.Words()), uint64(powers.Width/8))
	}
}

// withholdInexact replaces a plaintext by all ones if either of its divisions has left a remainder.
func (d division) withholdInexact(q *card.Queue, plaintexts, divided mult.Column) {
	q.Launch(d.withhold, d.withhold.Covering(d.count), 0,
		plaintexts.Arg(), divided.Arg(), uint64(d.count), uint64(d.quotients[0].Words()), uint64(divided.Width/8), uint64(plaintexts.Width/8))
}

// divisionTest is the self-test, as work of one chunk. Of its two items' four powers, the last is a bit out.
type divisionTest struct {
	paillierKernels
	prime, want        *big.Int
	division           division
	powers, plaintexts mult.Column
	passed             bool
}

func (t *divisionTest) Fit(items []int, _ int) (*card.Layout, card.Chunk) {
	const width = 32
	t.prime = seededModulus(8 * width)
	t.want = seededNumber(8*width-1, 1)
	quotient := nat.NewQuotient(t.prime, width/8)
	l := &card.Layout{Items: items}
	t.division = t.place(l, [2]nat.Quotient{quotient, quotient})
	t.powers = mult.Column{Region: l.InputOutput(4 * 2 * width), Width: 2 * width}
	t.plaintexts = mult.Column{Region: l.InputOutput(2 * width), Width: width}
	return l, t
}

func (t *divisionTest) Pack(context.Context) error {
	t.division.pack()
	clear(t.plaintexts.Bytes())
	clear(t.powers.Bytes())
	power := new(big.Int).Mul(t.want, t.prime)
	power.Add(power, big.NewInt(1))
	for i := range 4 {
		copy(t.powers.Number(i), power.Bits())
	}
	t.powers.Number(3)[0] ^= 1
	return nil
}

func (t *divisionTest) Enqueue(q *card.Queue) {
	t.division.apply(q, t.powers)
	t.division.withholdInexact(q, t.plaintexts, t.powers)
}

func (t *divisionTest) Unpack() []int {
	exact := t.want.Cmp(new(big.Int).SetBits(t.powers.Number(0))) == 0
	t.passed = exact && new(big.Int).SetBits(t.plaintexts.Number(0)).Sign() == 0 && allOnes(t.plaintexts.Number(1))
	return nil
}
