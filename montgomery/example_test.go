package montgomery_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

func ExampleEngine_ModExp() {
	engine, err := montgomery.Open(montgomery.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	// One exponent and one modulus serve every base.
	bases := []*big.Int{big.NewInt(2), big.NewInt(3), big.NewInt(-4)}
	powers, err := engine.ModExp(context.Background(), bases, []*big.Int{big.NewInt(65537)}, []*big.Int{big.NewInt(1_000_003)})
	fmt.Println(powers, err)
	// Output: [50199 486750 67959] <nil>
}

func ExampleBatchError() {
	engine, err := montgomery.Open(montgomery.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	bases := []*big.Int{big.NewInt(2), big.NewInt(3)}
	inverses, err := engine.ModExp(context.Background(), bases, []*big.Int{big.NewInt(-1)}, []*big.Int{big.NewInt(9)})
	if failed, ok := errors.AsType[*montgomery.BatchError](err); ok {
		fmt.Println(inverses, failed.Items[0].Index, errors.Is(err, montgomery.ErrNoInverse))
	}
	// Output: [5 <nil>] 1 true
}

func ExampleEngine_ModExpSecret() {
	engine, err := montgomery.Open(montgomery.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	// Two numbers of two bytes each, replaced by their cubes modulo 1001.
	numbers := montgomery.Packed{Data: []byte{0, 5, 0, 11}, Width: 2}
	exponent := montgomery.Packed{Data: []byte{3}, Width: 1}
	modulus := montgomery.Packed{Data: []byte{0x03, 0xe9}, Width: 2}
	err = engine.ModExpSecret(context.Background(), numbers, numbers, exponent, modulus)
	fmt.Printf("%x %x %v\n", numbers.At(0), numbers.At(1), err)
	// Output: 007d 014a <nil>
}

func ExampleEngine_Plan() {
	engine, err := montgomery.Open(montgomery.Config{Backend: montgomery.CPU})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	plan, err := engine.Plan(montgomery.Shape{Count: 10_000, ModulusBits: 2048, ExponentBits: 2048})
	fmt.Println(plan.Backend, plan.Strategy, err)
	// Output: cpu coarse <nil>
}
