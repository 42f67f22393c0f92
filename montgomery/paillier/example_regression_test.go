package paillier_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

const (
	customers    = 40
	epochs       = 8
	learningRate = 2.0 / customers
)

// model is some features of every customer, one feature after another, and their weights.
type model struct{ features, weights []float64 }

func (m *model) scores() []float64 {
	scores := make([]float64, customers)
	for k, x := range m.features {
		scores[k%customers] += m.weights[k/customers] * x
	}
	return scores
}

func (m *model) gradient(residuals []float64) []float64 {
	gradient := make([]float64, len(m.weights))
	for k, x := range m.features {
		gradient[k/customers] += x * residuals[k%customers]
	}
	return gradient
}

func (m *model) descend(gradient []float64) {
	for j := range m.weights {
		m.weights[j] -= learningRate * gradient[j]
	}
}

// residuals returns each customer's predicted probability less the label.
func residuals(labels, bankScores, shopScores []float64) []float64 {
	all := make([]float64, customers)
	for i := range all {
		all[i] = 1/(1+math.Exp(-bankScores[i]-shopScores[i])) - labels[i]
	}
	return all
}

// encryptedGradient is the shop's step. It adds a mask, so that the bank does not see the gradient that it decrypts.
func (m *model) encryptedGradient(ctx context.Context, key *paillier.PublicKey, message []byte) ([]byte, *paillier.Mask) {
	residuals := must(key.Unmarshal(ctx, message))
	defer residuals.Close()
	gradient := must(residuals.MulMatrix(ctx, paillier.Floats(m.features).WithExponent(-16).WithBits(0), len(m.weights)))
	defer gradient.Close()
	masked, mask, err := gradient.Mask(ctx, nil)
	if err != nil {
		panic(err)
	}
	defer masked.Close()
	return must(masked.Marshal(ctx, paillier.Export{})), mask
}

// A bank and a shop train one logistic regression. Each has two features of the same customers, and the bank
// has the labels and the key. The residuals would give the labels away, so the shop gets them encrypted.
//
// This is the simplest such protocol, in which the bank learns the shop's scores.
func Example_logisticRegression() {
	ctx := context.Background()
	engine := must(montgomery.Open(montgomery.Config{}))
	defer engine.Close()
	private := must(paillier.GenerateKey(ctx, engine, nil, 2048))
	defer private.Close()
	shopsKey := must(paillier.ParsePublicKey(ctx, engine, must(private.Public().JWK())))

	random := rand.New(rand.NewPCG(1, 2))
	truth := model{features: make([]float64, 4*customers), weights: []float64{1, -2, 3, -1}}
	for k := range truth.features {
		truth.features[k] = 2*random.Float64() - 1
	}
	labels := make([]float64, customers)
	for i, score := range truth.scores() {
		if score > 0 {
			labels[i] = 1
		}
	}
	untrained := func() (bank, shop *model) {
		return &model{truth.features[:2*customers], make([]float64, 2)}, &model{truth.features[2*customers:], make([]float64, 2)}
	}

	bank, shop := untrained()
	for range epochs {
		plain := residuals(labels, bank.scores(), shop.scores())
		bank.descend(bank.gradient(plain))
		encrypted := must(private.Encrypt(ctx, nil, paillier.Floats(plain).WithBits(0)))
		message := must(encrypted.Marshal(ctx, paillier.Export{}))
		encrypted.Close()

		answer, mask := shop.encryptedGradient(ctx, shopsKey, message)
		masked := must(private.Public().Unmarshal(ctx, answer))
		opened := must(private.DecryptBigInts(ctx, masked))
		masked.Close()

		shop.descend(must(mask.RemoveFloats(ctx, opened)))
		mask.Close()
	}
	fmt.Printf("encrypted: %.6f %.6f\n", bank.weights, shop.weights)

	bank, shop = untrained()
	for range epochs {
		plain := residuals(labels, bank.scores(), shop.scores())
		bank.descend(bank.gradient(plain))
		shop.descend(shop.gradient(plain))
	}
	fmt.Printf("plaintext: %.6f %.6f\n", bank.weights, shop.weights)
	// Output:
	// encrypted: [-0.034318 -1.094976] [2.155220 -0.539354]
	// plaintext: [-0.034318 -1.094976] [2.155220 -0.539354]
}
