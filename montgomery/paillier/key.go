package paillier

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/big"
	"sync"

	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// The lengths that a modulus n may have.
const (
	MinKeyBits = 1024
	MaxKeyBits = 4096
)

// minPrimeBits refuses a key with a prime that is easy to find.
const minPrimeBits = 256

var one = big.NewInt(1)

// PublicKey encrypts, and owns the arrays that are made under it. It is safe for concurrent use.
type PublicKey struct {
	engine *montgomery.Engine
	n      *big.Int
	square *montgomery.Modulus
	// fingerprint is the SHA-256 of n.
	fingerprint [sha256.Size]byte
	// largest is the largest magnitude that a plaintext can have, and guarded is n/2^guardBits.
	largest, guarded *big.Int
}

// NewPublicKey prepares the key with the modulus n on an engine, which stays the caller's to close.
func NewPublicKey(ctx context.Context, engine *montgomery.Engine, n *big.Int) (*PublicKey, error) {
	if err := checkModulus(n); err != nil {
		return nil, err
	}
	square, err := engine.NewModulus(ctx, new(big.Int).Mul(n, n))
	if err != nil {
		return nil, err
	}
	third := new(big.Int).Div(n, big.NewInt(3))
	return &PublicKey{
		engine:      engine,
		n:           new(big.Int).Set(n),
		square:      square,
		fingerprint: sha256.Sum256(n.Bytes()),
		largest:     third.Sub(third, one),
		guarded:     new(big.Int).Rsh(n, guardBits),
	}, nil
}

// On returns an equal key whose arrays live on the GPU with a given [montgomery.Device.Index]. It has a Close
// of its own. It fails with [montgomery.ErrNoDevice] if the engine does not use that GPU.
func (k *PublicKey) On(ctx context.Context, device int) (*PublicKey, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	square, err := k.engine.NewModulusOn(ctx, device, new(big.Int).Mul(k.n, k.n))
	if err != nil {
		return nil, err
	}
	placed := *k
	placed.square = square
	return &placed, nil
}

// Device returns the index of the GPU on which the key's arrays live, and false if that is the CPU.
func (k *PublicKey) Device() (index int, onGPU bool) { return k.square.Device() }

func checkKeyBits(bits int) error {
	if bits < MinKeyBits || bits > MaxKeyBits {
		return fmt.Errorf("%w: n has %d bits, outside %d to %d", ErrKey, bits, MinKeyBits, MaxKeyBits)
	}
	return nil
}

func checkModulus(n *big.Int) error {
	if n == nil || n.Sign() <= 0 {
		return fmt.Errorf("%w: n is missing or not positive", ErrKey)
	}
	if err := checkKeyBits(n.BitLen()); err != nil {
		return err
	}
	if hasSmallFactor(n.Bytes()) {
		return fmt.Errorf("%w: n has a small factor", ErrKey)
	}
	root := new(big.Int).Sqrt(n)
	if root.Mul(root, root).Cmp(n) == 0 {
		return fmt.Errorf("%w: n is a square", ErrKey)
	}
	return nil
}

// N returns a copy of the modulus.
func (k *PublicKey) N() *big.Int { return new(big.Int).Set(k.n) }

// Bits returns the length of the modulus.
func (k *PublicKey) Bits() int { return k.n.BitLen() }

// Equal reports whether two keys have the same modulus. Their arrays can then be mixed.
func (k *PublicKey) Equal(other *PublicKey) bool { return k.fingerprint == other.fingerprint }

// String gives the key's length, and the beginning of the fingerprint by which the byte form names it.
func (k *PublicKey) String() string {
	return fmt.Sprintf("Paillier-%d key %x", k.Bits(), k.fingerprint[:8])
}

// Close closes the key's arrays. Closing again does nothing.
func (k *PublicKey) Close() error { return k.square.Close() }

func (k *PublicKey) check() error {
	if k == nil || k.n == nil {
		return errNoKey
	}
	return nil
}

// room returns how many bits of a plaintext may be packed.
func (k *PublicKey) room() int { return k.guarded.BitLen() - 1 }

func (k *PublicKey) scheme() scheme.Public { return scheme.Public{N: k.n, Square: k.square} }

// PrivateKey decrypts, and encrypts faster than its public half. It is safe for concurrent use.
type PrivateKey struct {
	public *PublicKey

	inUse  sync.RWMutex   // each call holds it shared, so that Close can wait for them all
	secret *scheme.Secret // nil once closed
}

// NewPrivateKey checks the primes of a key, and copies them for use on an engine.
// The test of primality takes constant time, and the rest variable time.
func NewPrivateKey(ctx context.Context, engine *montgomery.Engine, p, q *big.Int) (*PrivateKey, error) {
	if err := checkFactors(p, q); err != nil {
		return nil, err
	}
	for _, factor := range []*big.Int{p, q} {
		encoded := factor.Bytes()
		defer clear(encoded)
		prime, err := isPrime(ctx, engine, encoded)
		if err != nil {
			return nil, err
		}
		if !prime {
			return nil, fmt.Errorf("%w: p or q is composite", ErrKey)
		}
	}
	return newPrivateKey(ctx, engine, p, q)
}

// checkFactors checks all but that p and q are prime.
func checkFactors(p, q *big.Int) error {
	for _, factor := range []*big.Int{p, q} {
		if factor == nil || factor.Sign() <= 0 || factor.BitLen() > MaxKeyBits {
			return fmt.Errorf("%w: p or q is missing, not positive, or over %d bits", ErrKey, MaxKeyBits)
		}
	}
	if p.Cmp(q) == 0 {
		return fmt.Errorf("%w: p and q are equal", ErrKey)
	}
	n := new(big.Int).Mul(p, q)
	if err := checkModulus(n); err != nil {
		return err
	}
	if min(p.BitLen(), q.BitLen()) < minPrimeBits {
		return fmt.Errorf("%w: p or q has fewer than %d bits", ErrKey, minPrimeBits)
	}
	// φ(n) is n - (p + q - 1).
	rest := new(big.Int).Add(p, q)
	defer nat.WipeInts(rest)
	if new(big.Int).GCD(nil, nil, n, rest.Sub(rest, one)).Cmp(one) != 0 {
		return fmt.Errorf("%w: n shares a factor with (p - 1)(q - 1)", ErrKey)
	}
	return nil
}

func newPrivateKey(ctx context.Context, engine *montgomery.Engine, p, q *big.Int) (*PrivateKey, error) {
	public, err := NewPublicKey(ctx, engine, new(big.Int).Mul(p, q))
	if err != nil {
		return nil, err
	}
	return &PrivateKey{public: public, secret: scheme.NewSecret(p, q)}, nil
}

// On is [PublicKey.On] for both halves. The new key has its own copy of the secrets, to be closed too.
func (k *PrivateKey) On(ctx context.Context, device int) (placed *PrivateKey, err error) {
	err = k.use(func(s *scheme.Secret) error {
		public, err := k.public.On(ctx, device)
		if err == nil {
			placed = &PrivateKey{public: public, secret: scheme.NewSecret(s.P, s.Q)}
		}
		return err
	})
	return placed, err
}

// Public returns the public half. It outlives [PrivateKey.Close], and has a Close of its own.
func (k *PrivateKey) Public() *PublicKey { return k.public }

// Primes returns copies of p and q, which are the caller's to wipe.
func (k *PrivateKey) Primes() (p, q *big.Int, err error) {
	err = k.use(func(s *scheme.Secret) error {
		p = new(big.Int).Set(s.P)
		q = new(big.Int).Set(s.Q)
		return nil
	})
	return p, q, err
}

// String describes the key without any of its secrets.
func (k *PrivateKey) String() string { return "private " + k.public.String() }

// Close waits for the calls in progress, and overwrites this copy of the key's
// secrets with zeros. Closing again does nothing.
func (k *PrivateKey) Close() error {
	k.inUse.Lock()
	defer k.inUse.Unlock()
	if k.secret != nil {
		k.secret.Wipe()
		k.secret = nil
	}
	return nil
}

// use calls f with the secrets, unless the key is closed.
func (k *PrivateKey) use(f func(*scheme.Secret) error) error {
	if k == nil || k.public == nil {
		return errNoKey
	}
	k.inUse.RLock()
	defer k.inUse.RUnlock()
	if k.secret == nil {
		return closedError("the private key")
	}
	return f(k.secret)
}
