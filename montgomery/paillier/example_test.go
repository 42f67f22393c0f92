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
// ciphertext. A party with a feature sums them by its bins, for each node of a level, and sends the sums back.
func Example_histogram() {
	ctx := context.Background()
	engine := must(montgomery.Open(montgomery.Config{}))
	defer engine.Close() // closes the public key and the arrays too
	private := must(paillier.GenerateKey(ctx, engine, nil, 2048))
	defer private.Close()

	// The fractions have 32 bits, no magnitude is above 2^0, and a sum may have 2^20 terms.
	pairs := []float64{0.5, 0.25, -0.75, 0.1875, 0.25, 0.1875, -0.5, 0.25}
	rows := must(private.Encrypt(ctx, nil, paillier.Floats(pairs).WithExponent(-8).WithBits(0).Packed(2, 20)))

	const rowCount, features, bins, nodes = 4, 1, 2, 2
	binOfRow, nodeOfRow := []uint8{0, 1, 0, 1}, []int{0, 0, 0, 1}
	sums := must(rows.Histogram(ctx, paillier.NewBins(binOfRow, rowCount, features, bins).Grouped(nodeOfRow, nodes)))
	message := must(must(sums.Compress(ctx)).Marshal(ctx, paillier.Export{}))

	received := must(private.Public().Unmarshal(ctx, message))
	fmt.Println(must(private.DecryptFloats(ctx, received)))
	// Output: [0.75 0.4375 -0.75 0.1875 0 0 -0.5 0.25]
}

// Federated averaging: each client packs its weights into as few ciphertexts as hold them.
// A server that has only the public key takes their mean.
func Example_averaging() {
	ctx := context.Background()
	engine := must(montgomery.Open(montgomery.Config{}))
	defer engine.Close()
	private := must(paillier.GenerateKey(ctx, engine, nil, 2048))
	defer private.Close()
	public := private.Public()

	// The headroom is 128 bits for a float's fraction, and 32 for the sum.
	var updates []*paillier.Array
	for _, weights := range [][]float64{{1, 0.5, -2, 0, 1, 1, 2, 2}, {0, 0.25, 1, 0, -1, 1, 1, 2}} {
		update := must(public.Encrypt(ctx, nil, paillier.Floats(weights).WithBits(1).Packed(len(weights), 160)))
		updates = append(updates, must(public.Unmarshal(ctx, must(update.Marshal(ctx, paillier.Export{})))))
	}

	total := must(must(paillier.Join(ctx, updates...)).Sum(ctx))
	mean := must(total.MulPlain(ctx, paillier.Floats([]float64{1 / float64(len(updates))})))
	message := must(mean.Marshal(ctx, paillier.Export{}))

	fmt.Println(must(private.DecryptFloats(ctx, must(public.Unmarshal(ctx, message)))))
	// Output: [0.5 0.375 -0.5 0 0 1 1.5 2]
}
