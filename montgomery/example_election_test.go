package montgomery_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
)

// election is a group of prime order q modulo p, with a trustee's public key h = g^s.
type election struct{ p, q, g, h *big.Int }

// proof is Chaum and Pedersen's, that the share y of a ballot x is x^s:
// g^z = a·h^c and x^z = b·y^c, where c is a hash of all but z.
type proof struct{ x, y, a, b, z *big.Int }

func (e election) challenge(pr proof) *big.Int {
	hash := sha256.Sum256(fmt.Appendf(nil, "%x,%x,%x,%x,%x,%x", e.g, e.h, pr.x, pr.y, pr.a, pr.b))
	return new(big.Int).SetBytes(hash[:])
}

// verify returns the proofs that are bad. Any item that fails is an error, so it accepts none unseen.
func (e election) verify(ctx context.Context, engine *montgomery.Engine, proofs []proof) (bad []int, err error) {
	var a, c, y, z []*big.Int
	var bases, exponents [][]*big.Int
	for _, pr := range proofs {
		challenge := e.challenge(pr)
		a, c, y, z = append(a, pr.a), append(c, challenge), append(y, pr.y), append(z, pr.z)
		bases, exponents = append(bases, []*big.Int{pr.x, pr.y}), append(exponents, []*big.Int{pr.z, new(big.Int).Neg(challenge)})
	}
	m, err := engine.NewModulus(ctx, e.p)
	if err != nil {
		return nil, err
	}
	defer m.Close()

	// g and h are the same in every proof, so they get tables.
	g, err := m.NewTable(ctx, montgomery.Ints(e.g), 256, 1<<20)
	if err != nil {
		return nil, err
	}
	h, err := m.NewTable(ctx, montgomery.Ints(e.h), 256, 1<<20)
	if err != nil {
		return nil, err
	}
	var first, inGroup []bool
	err = m.Chain(ctx, func(do *montgomery.Steps) {
		left, right := do.NewVector(), do.NewVector()
		do.SetInRange(left, montgomery.Ints(a...))
		do.ExpFixed(right, h, montgomery.Ints(c...))
		do.Mul(right, left, right)
		do.ExpFixed(left, g, montgomery.Ints(z...))
		first = do.Equal(left, right)

		// A share must lie in the group.
		do.SetInRange(left, montgomery.Ints(y...))
		do.Exp(left, left, montgomery.Ints(e.q))
		do.Set(right, montgomery.Ints(big.NewInt(1)))
		inGroup = do.Equal(left, right)
	})
	if err != nil {
		return nil, err
	}
	b, err := engine.MultiExp(ctx, bases, exponents, []*big.Int{e.p})
	if err != nil {
		return nil, err
	}
	for i, pr := range proofs {
		if !first[i] || !inGroup[i] || b[i].Cmp(pr.b) != 0 {
			bad = append(bad, i)
		}
	}
	return bad, nil
}

// An auditor finds the one false share among those with which a trustee decrypts ballots.
// The proofs are made, and checked again, with math/big.
func Example_election() {
	below := func(bits uint, by int64) *big.Int {
		return new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), bits), big.NewInt(by))
	}
	q, cofactor := below(256, 189), below(3840, 972)
	p := new(big.Int).Add(new(big.Int).Mul(q, cofactor), big.NewInt(1)) // a prime of 4096 bits
	exp := func(x, y *big.Int) *big.Int { return new(big.Int).Exp(x, y, p) }
	mul := func(x, y *big.Int) *big.Int { return new(big.Int).Mod(new(big.Int).Mul(x, y), p) }
	random := func() *big.Int {
		r, _ := rand.Int(rand.Reader, q)
		return r
	}
	s, g := random(), exp(big.NewInt(2), cofactor)
	e := election{p, q, g, exp(g, s)}

	proofs := make([]proof, 20)
	for i := range proofs {
		x, w := exp(g, random()), random()
		pr := proof{x: x, y: exp(x, s), a: exp(g, w), b: exp(x, w)}
		if i == 13 {
			pr.y = mul(pr.y, g) // changes a vote
		}
		c := e.challenge(pr)
		pr.z = w.Add(w, c.Mul(c, s)).Mod(w, q)
		proofs[i] = pr
	}

	engine, err := montgomery.Open(montgomery.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()
	fmt.Println(e.verify(context.Background(), engine, proofs))

	for i, pr := range proofs {
		c := e.challenge(pr)
		if exp(g, pr.z).Cmp(mul(pr.a, exp(e.h, c))) != 0 || exp(pr.x, pr.z).Cmp(mul(pr.b, exp(pr.y, c))) != 0 {
			fmt.Println("math/big rejects", i)
		}
	}
	// Output:
	// [13] <nil>
	// math/big rejects 13
}
