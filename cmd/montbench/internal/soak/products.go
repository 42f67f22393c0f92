package soak

import (
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

// productPeriod is how many factors of a long product differ. The oracle makes a power of each, for every product.
const productPeriod = 3

// groups labels so many items at random, in one or two columns. Some labels are -1.
func (d *draw) groups(items int) montgomery.Groups {
	g := montgomery.Groups{Columns: 1 + d.IntN(2), Count: d.upTo(32)}
	g.Labels = times(items*g.Columns, func(int) int { return d.IntN(g.Count+1) - 1 })
	return g
}

// groupProducts returns each group's product, by the oracle, for items that repeat x.
func (d *draw) groupProducts(g montgomery.Groups, x []*big.Int, m *big.Int) []*big.Int {
	members := times(g.Columns*g.Count, func(int) []int64 { return make([]int64, len(x)) })
	for i, label := range g.Labels {
		if label >= 0 {
			members[i%g.Columns*g.Count+label][i/g.Columns%len(x)]++
		}
	}
	return times(len(members), func(group int) *big.Int { return d.powerProduct(x, bigInts(members[group]), m) })
}

func bigInts(values []int64) []*big.Int {
	return times(len(values), func(i int) *big.Int { return big.NewInt(values[i]) })
}

func vectorGroups(d *draw) call {
	size := d.vectorSize()
	m, items := d.modulus(size), d.vectorLength(d.cheapCount(size, 4))
	x, g := d.units(productPeriod, m), d.groups(items)
	xs := d.eitherSecrecy()(repeatPacked(x, items))
	take := func(do *montgomery.Steps, _ *montgomery.Modulus, z *montgomery.Vector) {
		do.Set(z, xs)
		do.ProductByGroup(z, z, g)
	}
	return d.vectorCall(m, g.Columns*g.Count, take, func() []*big.Int { return d.groupProducts(g, x, m) })
}

// vectorRunningProduct has runs that are all alike.
func vectorRunningProduct(d *draw) call {
	const longestRun = 1024
	size := d.vectorSize()
	m, count := d.modulus(size), d.vectorLength(d.cheapCount(size, 4))
	length := d.upTo(min(count, longestRun))
	count -= count % length
	run := repeat(d.units(productPeriod, m), length)
	xs := d.eitherSecrecy()(repeatPacked(run, count))
	take := func(do *montgomery.Steps, _ *montgomery.Modulus, z *montgomery.Vector) {
		do.Set(z, xs)
		do.RunningProduct(z, z, length)
	}
	return d.vectorCall(m, count, take, func() []*big.Int {
		product := one
		return times(length, func(i int) *big.Int {
			product = d.oracle.ModMul(product, run[i], m)
			return product
		})
	})
}

// vectorMatrix has entries of either sign, in rows that repeat.
func vectorMatrix(d *draw) call {
	entryBits := min(31, d.limits.exponentBits)
	shape := montgomery.Shape{ModulusBits: d.vectorSize(), ExponentBits: entryBits, OneModulus: true}
	m, terms := d.modulus(shape.ModulusBits), d.vectorLength(d.count(shape))
	shape.Count = terms
	rows := d.count(shape)
	x, period := d.units(productPeriod, m), min(rows, 5)
	entries := times(period*terms, func(int) int64 { return d.Int64N(2<<entryBits) - 1<<entryBits })
	xs, matrix := public(repeatPacked(x, terms)), montgomery.Integers(repeat(entries, rows*terms)...)
	take := func(do *montgomery.Steps, _ *montgomery.Modulus, z *montgomery.Vector) {
		do.Set(z, xs)
		do.MultiExp(z, z, matrix, rows)
	}
	return d.vectorCall(m, rows, take, func() []*big.Int {
		return times(period, func(row int) *big.Int {
			sums := make([]int64, len(x))
			for term, entry := range entries[row*terms:][:terms] {
				sums[term%len(x)] += entry
			}
			return d.powerProduct(x, bigInts(sums), m)
		})
	})
}
