package batchrsa

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"math/big"
	"slices"
	"sync"

	"filippo.io/bigmod"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/montgomery"
)

const maxPrimes = 16

// PrivateKey decrypts and signs in batches. It is safe for concurrent use.
type PrivateKey struct {
	public *PublicKey

	inUse  sync.RWMutex // each call holds it shared, so that Close can wait for them all
	secret *batch.CRT   // nil once closed
}

// NewPrivateKey copies a key of 2 to 16 primes for use on an engine, which stays
// the caller's to close. A key whose numbers do not belong together gives [ErrKey].
// It takes variable time.
func NewPrivateKey(engine *montgomery.Engine, key *rsa.PrivateKey) (*PrivateKey, error) {
	if key == nil {
		return nil, fmt.Errorf("%w: it is nil", ErrKey)
	}
	return newPrivateKey(engine, key.Primes, big.NewInt(int64(key.E)), func(n *big.Int, exponents []*big.Int) error {
		return checkAgreement(key, n, exponents)
	})
}

// NewPrivateKeyFromPrimes is [NewPrivateKey] for a public exponent of any length
// below the modulus, as partially blind RSA derives from its metadata.
func NewPrivateKeyFromPrimes(engine *montgomery.Engine, primes []*big.Int, e *big.Int) (*PrivateKey, error) {
	return newPrivateKey(engine, primes, e, func(*big.Int, []*big.Int) error { return nil })
}

// newPrivateKey derives a key from the primes and e. Before the slow test of the
// primes, it calls check with the modulus and with 1/e mod p−1 for each prime p.
func newPrivateKey(engine *montgomery.Engine, primes []*big.Int, e *big.Int, check func(n *big.Int, exponents []*big.Int) error) (*PrivateKey, error) {
	n, err := multiply(primes)
	if err != nil {
		return nil, err
	}
	public, err := NewPublicKeyFromModulus(engine, n, e)
	if err != nil {
		return nil, err
	}
	exponents := make([]*big.Int, len(primes))
	for i, p := range primes {
		order := new(big.Int).Sub(p, one)
		exponents[i] = new(big.Int)
		defer nat.WipeInts(order, exponents[i])
		if exponents[i].ModInverse(e, order) == nil {
			return nil, fmt.Errorf("%w: the public exponent shares a factor with a prime minus one", ErrKey)
		}
	}
	if err := check(n, exponents); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(primes, composite) {
		return nil, fmt.Errorf("%w: one of its primes is composite", ErrKey)
	}
	return &PrivateKey{public: public, secret: batch.NewCRT(n, primes, exponents)}, nil
}

// multiply returns the product of numbers that are odd, coprime and above one.
func multiply(primes []*big.Int) (*big.Int, error) {
	if len(primes) < 2 || len(primes) > maxPrimes {
		return nil, fmt.Errorf("%w: it has %d primes, outside 2 to %d", ErrKey, len(primes), maxPrimes)
	}
	n := one
	for i, p := range primes {
		switch {
		case p == nil || p.Cmp(one) <= 0 || p.Bit(0) == 0:
			return nil, fmt.Errorf("%w: one of its primes is not an odd number above 1", ErrKey)
		case n.BitLen()+p.BitLen()-1 > MaxKeyBits:
			return nil, fmt.Errorf("%w: the modulus has more than %d bits", ErrKey, MaxKeyBits)
		case new(big.Int).GCD(nil, nil, n, p).Cmp(one) != 0:
			return nil, fmt.Errorf("%w: two of its primes are equal or share a factor", ErrKey)
		}
		n = new(big.Int).Mul(n, p)
		if i < len(primes)-1 {
			defer nat.WipeInts(n)
		}
	}
	return n, nil
}

// checkAgreement compares a key's other numbers with those derived from its primes.
func checkAgreement(key *rsa.PrivateKey, n *big.Int, exponents []*big.Int) error {
	if key.N == nil || key.N.Cmp(n) != 0 {
		return fmt.Errorf("%w: the modulus is not the product of the primes", ErrKey)
	}
	if key.D == nil || key.D.Sign() <= 0 || key.D.BitLen() > 2*MaxKeyBits {
		return fmt.Errorf("%w: the private exponent is missing or out of range", ErrKey)
	}
	order, rest := new(big.Int), new(big.Int)
	defer nat.WipeInts(order, rest)
	for i, p := range key.Primes {
		if rest.Mod(key.D, order.Sub(p, one)).Cmp(exponents[i]) != 0 {
			return fmt.Errorf("%w: the private exponent does not match the public one", ErrKey)
		}
	}
	differs := func(given, derived *big.Int) bool { return given != nil && given.Cmp(derived) != 0 }
	given := &key.Precomputed
	if differs(given.Dp, exponents[0]) || differs(given.Dq, exponents[1]) || differs(given.Qinv, rest.ModInverse(key.Primes[1], key.Primes[0])) {
		return fmt.Errorf("%w: its precomputed values do not match its primes", ErrKey)
	}
	return nil
}

// composite is Fermat's test to one random base, with the exponentiation in
// constant time: x^p = x is the very property that RSA needs of p. A composite
// that slips through gives ErrFault later, and never a wrong result.
func composite(p *big.Int) bool {
	encoded := p.Bytes()
	defer clear(encoded)
	m, err := bigmod.NewModulus(encoded)
	if err != nil {
		return true
	}
	random := make([]byte, len(encoded)-1)
	rand.Read(random)
	x, err := bigmod.NewNat().SetBytes(random, m)
	return err != nil || bigmod.NewNat().Exp(x, encoded, m).Equal(x) != 1
}

// Public returns the public half, which outlives [PrivateKey.Close].
func (k *PrivateKey) Public() *PublicKey { return k.public }

// String describes the key without any of its secrets.
func (k *PrivateKey) String() string { return fmt.Sprintf("RSA-%d private key", k.public.bits) }

// Close waits for the calls in progress, and overwrites this copy of the key's
// secrets with zeros. Later calls give [ErrClosed]. Closing again does nothing.
func (k *PrivateKey) Close() error {
	k.inUse.Lock()
	defer k.inUse.Unlock()
	if k.secret != nil {
		k.secret.Wipe()
		k.secret = nil
	}
	return nil
}
