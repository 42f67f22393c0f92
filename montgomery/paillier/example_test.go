package paillier_test

import (
	"context"
	"fmt"
	"log"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

// must keeps the examples short. A real program handles its errors.
func must[T any](result T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return result
}

// Gradient boosting: the party with the labels encrypts each row's gradient and hessian in one
// ciphertext. A party with a feature sums them by its bins, and sends the sums back.
func Example_histogram() {
	ctx := context.Background()
	engine := must(montgomery.Open(montgomery.Config{}))
	defer engine.Close() // closes the public key and the arrays too
	private := must(paillier.GenerateKey(ctx, engine, nil, 2048))
	defer private.Close()

	// No magnitude is above 2^0, and a sum may have 2^20 terms.
	pairs := []float64{0.5, 0.25, -0.75, 0.1875, 0.25, 0.1875, -0.5, 0.25}
	rows := must(private.Public().Encrypt(ctx, nil, paillier.Floats(pairs).WithBits(0).Packed(2, 20)))

	bins := must(rows.SumByGroup(ctx, montgomery.Groups{Labels: []int{0, 2, 0, 2}, Count: 3}))
	message := must(bins.Marshal(ctx, paillier.Export{}))

	received := must(private.Public().Unmarshal(ctx, message))
	fmt.Println(must(private.DecryptFloats(ctx, received)))
	// Output: [0.75 0.4375 0 0 -1.25 0.4375]
}
