package prime_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

func openEngine() *montgomery.Engine {
	engine, err := montgomery.Open(montgomery.Config{})
	if err != nil {
		log.Fatal(err)
	}
	return engine
}

func ExampleTest() {
	engine := openEngine()
	defer engine.Close()

	mersenne := new(big.Int).Lsh(big.NewInt(1), 521)
	mersenne.Sub(mersenne, big.NewInt(1))
	fmt.Println(prime.Test(context.Background(), engine, []*big.Int{big.NewInt(561), mersenne}))
	// Output: [false true] <nil>
}

func ExampleGenerate() {
	engine := openEngine()
	defer engine.Close()

	primes, err := prime.Generate(context.Background(), engine, rand.Reader, prime.Spec{Bits: 256, Safe: true}, 2)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(new(big.Int).Mul(primes[0], primes[1]).BitLen())
	// Output: 512
}

func ExampleFactor() {
	engine := openEngine()
	defer engine.Close()

	fermat, _ := new(big.Int).SetString("18446744073709551617", 10)
	hard, _ := new(big.Int).SetString("12000000000000000144000000000000000324", 10)
	factors, err := prime.Factor(context.Background(), engine, []*big.Int{fermat, hard}, 100_000)
	fmt.Println(factors[0].Primes)
	fmt.Println(factors[1].Primes, factors[1].Cofactor, errors.Is(err, prime.ErrUnfinished))
	// Output:
	// [274177 67280421310721]
	// [2 2 3] 1000000000000000012000000000000000027 true
}

func ExampleECM() {
	engine := openEngine()
	defer engine.Close()

	fermat := new(big.Int).Lsh(big.NewInt(1), 128)
	fermat.Add(fermat, big.NewInt(1))
	found, err := prime.ECM(context.Background(), engine, fermat, prime.Curves{B1: 11_000, B2: 1_100_000, Sigma: 1000})
	fmt.Println(found.Factor, err)
	// Output: 59649589127497217 <nil>
}
