package bigref_test

import (
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/bigref"
)

func ExampleBest() {
	oracle := bigref.Best()
	fmt.Println(oracle.ModExp(big.NewInt(-3), big.NewInt(-1), big.NewInt(7)))
	fmt.Println(oracle.ModExp(big.NewInt(3), big.NewInt(-1), big.NewInt(9)))
	// Output:
	// 2
	// <nil>
}

func ExampleGenerator() {
	g := bigref.NewGenerator(1)
	m := g.Modulus(2047)
	x := g.Residue(m)
	fmt.Println(m.BitLen(), m.Bit(0), x.Cmp(m))
	// Output: 2047 1 -1
}
