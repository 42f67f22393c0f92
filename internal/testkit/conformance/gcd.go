package conformance

import (
	"fmt"
	"math/big"
	"path/filepath"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/files/answers"
	"github.com/montgpu/montgpu/montgomery"
)

// pair is the operands of ModInverse, GCD or Jacobi.
type pair struct{ x, m *big.Int }

// unused stands for the y that those operations do not have.
var unused = new(big.Int)

func (o Options) gcdParts() (parts []part) {
	for _, size := range slices.Backward(o.Sizes) {
		parts = append(parts, o.part(fmt.Sprint(size), size, (*builder).hardPairs, (*builder).relatedPairs))
	}
	return append(parts, o.part("edge cases", o.Sizes[0], (*builder).tinyPairs, (*builder).sharedPairs, (*builder).badPairs))
}

// emitPairs adds a trial of each operation, in which the items that have no result must fail.
func (k *builder) emitPairs(name string, pairs []pair, forms ...form) {
	for _, op := range []batch.Op{batch.ModInverse, batch.GCD, batch.Jacobi} {
		tr := trial{name: name, op: op}
		for _, p := range pairs {
			tr.addPair(p)
		}
		k.emitAs(tr, forms...)
	}
}

func (tr *trial) addPair(p pair) {
	if cause := causeOf(tr.op, p); cause != nil {
		tr.addBad(cause, p.x, unused, p.m)
	} else {
		tr.add(p.x, unused, p.m)
	}
}

// causeOf returns why an item has no result, or nil.
func causeOf(op batch.Op, p pair) error {
	if p.x == nil || p.m == nil {
		return montgomery.ErrNil
	}
	modBits := p.m.BitLen()
	if op == batch.GCD && p.x.Sign() != 0 && (modBits == 0 || p.x.BitLen() < modBits) {
		modBits = p.x.BitLen()
	}
	switch {
	case op != batch.GCD && p.m.Sign() <= 0:
		return montgomery.ErrModulus
	case modBits > montgomery.MaxModulusBits || max(p.x.BitLen(), p.m.BitLen()) > montgomery.MaxOperandBits:
		return montgomery.ErrTooLarge
	case op == batch.Jacobi && p.m.Bit(0) == 0:
		return montgomery.ErrEvenModulus
	case op == batch.ModInverse && oracleOf(op)(p.x, unused, p.m) == nil:
		return montgomery.ErrNoInverse
	}
	return nil
}

// hardPairs has odd and even moduli at both edges of the class, with operands of any length and sign.
func (k *builder) hardPairs() {
	var reduced, others []pair
	for i := range k.count() {
		m := k.Modulus([]int{k.size, k.shortest(), k.size - 1}[i%3])
		x := k.Residue(m)
		if i%4 == 3 {
			m, x = plus(m, -1), k.Modulus(k.size)
		}
		reduced = append(reduced, pair{x, m}, pair{k.Uniform(k.size), m})

		x = k.Unreduced(m)
		if i%2 == 0 {
			x.Neg(x)
		}
		others = append(others, pair{x, m})
	}
	k.turn++
	k.emitPairs("hard pairs", reduced, []form{packed, packedOverX, packedWide, packedOverM}[k.turn%4])
	k.emitPairs("long and negative operands", others, onInts)
}

// relatedPairs has long common factors, odd and even, and numbers that are equal, adjacent or as far apart as can be.
func (k *builder) relatedPairs() {
	half := k.size / 2
	full, top, one := plus(powerOfTwo(k.size), -1), powerOfTwo(k.size-1), big.NewInt(1)
	pairs := []pair{
		{full, full}, {plus(full, -1), full}, {full, plus(full, -1)}, {top, top}, {full, top}, {top, full},
		{plus(top, 1), top}, {one, top}, {one, full}, {new(big.Int), full}, {top, new(big.Int)},
	}
	for _, common := range []*big.Int{k.Modulus(half), powerOfTwo(half - 1), new(big.Int).Lsh(k.Modulus(half-31), 31)} {
		pairs = append(pairs, pair{new(big.Int).Mul(common, k.Hard(half)), new(big.Int).Mul(common, k.Modulus(half))})
	}
	k.emitPairs("related pairs", pairs, packed)
}

// tinyPairs has all pairs of the smallest numbers.
func (k *builder) tinyPairs() {
	var pairs []pair
	for x := range int64(25) {
		for m := range int64(20) {
			pairs = append(pairs, pair{big.NewInt(x - 8), big.NewInt(m - 3)})
		}
	}
	k.emitPairs("tiny pairs", pairs, onInts)
}

// sharedPairs has one x for every m, and one m for every x. That is longer than some of the others, and shorter than the rest.
func (k *builder) sharedPairs() {
	one := k.Modulus(3 * k.size)
	var many []*big.Int
	for i := range 9 {
		many = append(many, k.Modulus(k.size*(1+i%3*i%5)))
	}
	for _, op := range []batch.Op{batch.ModInverse, batch.GCD, batch.Jacobi} {
		oneX, oneM := trial{name: "one x", op: op}, trial{name: "one m", op: op}
		for _, other := range many {
			oneX.addPair(pair{one, other})
			oneM.addPair(pair{other, one})
		}
		oneX.x, oneM.m = oneX.x[:1], oneM.m[:1]
		k.emitAs(oneX, onInts, packedOverM)
		k.emitAs(oneM, onInts, packedOverX)
	}
}

func (k *builder) badPairs() {
	good := pair{big.NewInt(2), k.Modulus(k.size)}
	longModulus, longOperand := plus(powerOfTwo(montgomery.MaxModulusBits), 1), powerOfTwo(montgomery.MaxOperandBits)
	k.emitPairs("bad pairs", []pair{
		{nil, good.m}, good, {good.x, nil}, {good.x, longModulus}, good, {longModulus, longModulus},
		{new(big.Int), longModulus}, {longOperand, good.m}, {good.m, longOperand}, {plus(longOperand, -1), good.m},
	}, onInts)
}

// publicInverses returns BoringSSL's inverses.
func (Options) publicInverses(folder string) ([]trial, error) {
	const name = "mod_inv_tests.txt"
	cases, err := answers.ReadFile(filepath.Join(folder, "boringssl", name), func(int, string) {})
	tr := trial{name: name, op: batch.ModInverse, forms: []form{onInts, packed}}
	for _, c := range cases {
		tr.add(c.X, unused, c.M)
		tr.want = append(tr.want, c.Want)
	}
	return []trial{tr}, err
}
