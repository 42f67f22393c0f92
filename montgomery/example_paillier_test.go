package montgomery_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/binary"
	"fmt"
	"log"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

// paillier is a public key n, with n² prepared.
type paillier struct {
	*montgomery.Modulus
	n *big.Int
}

func (k paillier) slots(count int) montgomery.Packed {
	return montgomery.Packed{Data: make([]byte, count*k.Width()), Width: k.Width()}
}

// encrypt returns (1 + v·n)·r^n mod n² for each value v, with a fresh secret r.
func (k paillier) encrypt(ctx context.Context, values []uint32) (montgomery.Packed, error) {
	plain, random, out := montgomery.Packed{Width: 4}, k.slots(len(values)), k.slots(len(values))
	for _, v := range values {
		plain.Data = binary.BigEndian.AppendUint32(plain.Data, v)
	}
	rand.Read(random.Data)
	defer clear(random.Data)

	return out, k.Chain(ctx, func(do *montgomery.Steps) {
		c, t := do.NewVector(), do.NewVector()
		do.Set(c, montgomery.Secret(plain))
		do.Set(t, montgomery.Ints(k.n))
		do.Mul(c, c, t)
		do.Set(t, montgomery.Ints(big.NewInt(1)))
		do.Add(c, c, t)
		do.Set(t, montgomery.Secret(random))
		do.Exp(t, t, montgomery.Ints(k.n))
		do.Mul(c, c, t)
		do.Bytes(c, out)
	})
}

// decrypt takes the private d that is 0 mod φ(n) and 1 mod n, for which c^d is 1 + v·n.
// That holds nothing but v, so math/big may divide it.
func (k paillier) decrypt(ctx context.Context, d montgomery.Packed, c *montgomery.Vector) (values []*big.Int, err error) {
	out := k.slots(c.Len())
	err = k.Chain(ctx, func(do *montgomery.Steps) {
		u := do.NewVector()
		do.Exp(u, c, montgomery.Secret(d))
		do.Bytes(u, out)
	})
	for i := range out.Len() {
		v := new(big.Int).SetBytes(out.At(i))
		values = append(values, v.Div(v, k.n))
	}
	return values, err
}

// Federated learning: clients encrypt their updates to a model, a server takes
// their weighted sum without reading them, and the key's owner decrypts that.
func Example_paillier() {
	ctx := context.Background()
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	engine, err := montgomery.Open(montgomery.Config{})
	check(err)
	defer engine.Close()

	primes, err := rsa.GenerateKey(rand.Reader, 2048)
	check(err)
	n, one := primes.N, big.NewInt(1)
	phi := new(big.Int).Mul(new(big.Int).Sub(primes.Primes[0], one), new(big.Int).Sub(primes.Primes[1], one))
	key := paillier{n: n}
	key.Modulus, err = engine.NewModulus(ctx, new(big.Int).Mul(n, n))
	check(err)
	private := key.slots(1)
	new(big.Int).Mul(phi, new(big.Int).ModInverse(phi, n)).FillBytes(private.Data)

	updates, weights := [][]uint32{{1, 2, 3, 4}, {50, 60, 70, 80}, {900, 0, 0, 1 << 31}}, []int64{3, 2, 5}
	sum, term := key.NewVector(), key.NewVector()
	check(sum.Set(ctx, montgomery.Ints(one)))
	for client, update := range updates {
		sent, err := key.encrypt(ctx, update)
		check(err)
		check(key.Chain(ctx, func(do *montgomery.Steps) {
			do.Set(term, montgomery.Public(sent))
			do.Exp(term, term, montgomery.Ints(big.NewInt(weights[client])))
			do.Mul(sum, sum, term)
		}))
	}

	totals, err := key.decrypt(ctx, private, sum)
	check(err)
	for i, total := range totals {
		want := new(big.Int)
		for client, update := range updates {
			want.Add(want, big.NewInt(weights[client]*int64(update[i])))
		}
		fmt.Println(total, total.Cmp(want) == 0)
	}
	// Output:
	// 4603 true
	// 126 true
	// 149 true
	// 10737418412 true
}
