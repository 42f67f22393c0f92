package soak

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"math/big"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

const rsaExponent = 65537

type rsaOnEngine struct {
	engine *Engine
	key    primeID
}

// batchRSAKey is shared by all the calls of one key on one engine.
type batchRSAKey struct {
	key *batchrsa.PrivateKey
	err error
}

// rsaBatch is a key, with the numbers of a call's items and of those that differ.
type rsaBatch struct {
	*rsa.PrivateKey
	batchRSAKey
	count, period int
}

// rsaKey returns one of the soak's keys of a size, with no items yet.
func (d *draw) rsaKey(size, index int) (b rsaBatch) {
	id := primeID{size / 2, 2 * index}
	b.PrivateKey = d.keys.rsa.get(id, func() *rsa.PrivateKey {
		p, q := d.prime(id.bits, id.index), d.prime(id.bits, id.index+1)
		key := &rsa.PrivateKey{PublicKey: rsa.PublicKey{N: product(p, q), E: rsaExponent}, Primes: []*big.Int{p, q}}
		key.D = d.oracle.ModInverse(big.NewInt(rsaExponent), product(new(big.Int).Sub(p, one), new(big.Int).Sub(q, one)))
		key.Precompute()
		return key
	})
	b.batchRSAKey = d.keys.batchRSA.get(rsaOnEngine{d.engine, id}, func() batchRSAKey {
		key, err := batchrsa.NewPrivateKey(d.engine.Arithmetic, b.PrivateKey)
		return batchRSAKey{key, err}
	})
	return b
}

func (d *draw) rsaBatch(private bool) rsaBatch {
	size := d.size(1024, 2048, 2048, 2048, 3072, 4096)
	b := d.rsaKey(size, 0)
	roots := montgomery.Shape{Operation: montgomery.OpModExpSecret, Count: 2, ModulusBits: size / 2, ExponentBits: size / 2, OneModulus: true}
	if private {
		b.count = d.count(roots)
	} else {
		b.count = d.count(montgomery.Shape{Operation: montgomery.OpModExpSecret, ModulusBits: size, ExponentBits: 17, OneModulus: true})
	}
	b.period = d.period(b.count, roots)
	return b
}

// blocks returns numbers as the key's blocks.
func (b rsaBatch) blocks(numbers []*big.Int) [][]byte {
	return times(len(numbers), packAt(b.Size(), numbers).At)
}

// call returns the one that gives a method the inputs over and over. Its results have a width.
func (b rsaBatch) call(inputs [][]byte, width int, method func(context.Context, [][]byte) ([][]byte, error), want []*big.Int) call {
	inputs = repeat(inputs, b.count)
	return call{
		shape: describe(b.count, b.N.BitLen()),
		count: b.count,
		run: func(ctx context.Context) (results, error) {
			if b.err != nil {
				return results{}, b.err
			}
			blocks, err := method(ctx, inputs)
			return fromBlocks(width, blocks, err)
		},
		want: func() []*big.Int { return want },
	}
}

// rsaPairs returns a chain from hard numbers, and their public powers.
func (d *draw) rsaPairs(b rsaBatch) (roots, powers []*big.Int) {
	c, hard := d.newChain(b.count, b.period, b.N), d.residues(b.period, b.N)
	return c.operands(hard), c.results(hard, func(_ int, x *big.Int) *big.Int { return d.oracle.ModExp(x, big.NewInt(rsaExponent), b.N) })
}

func rsaPrivate(d *draw) call {
	b := d.rsaBatch(true)
	roots, powers := d.rsaPairs(b)
	return b.call(b.blocks(powers), b.Size(), b.key.Raw, roots)
}

func rsaPublic(d *draw) call {
	b := d.rsaBatch(false)
	roots, powers := d.rsaPairs(b)
	raise := func(ctx context.Context, blocks [][]byte) ([][]byte, error) { return b.key.Public().Raw(ctx, blocks) }
	return b.call(b.blocks(roots), b.Size(), raise, powers)
}

// signed returns digests, and their signatures by crypto/rsa.
func (d *draw) signed(b *rsaBatch) (digests [][]byte, signatures []*big.Int) {
	digests = times(b.period, func(int) []byte { return d.bytes(sha256.Size) })
	return digests, times(b.period, func(i int) *big.Int {
		signature, err := rsa.SignPKCS1v15(nil, b.PrivateKey, crypto.SHA256, digests[i])
		b.err = errors.Join(b.err, err)
		return new(big.Int).SetBytes(signature)
	})
}

func rsaSign(d *draw) call {
	b := d.rsaBatch(true)
	digests, signatures := d.signed(&b)
	sign := func(ctx context.Context, digests [][]byte) ([][]byte, error) {
		return b.key.SignPKCS1v15(ctx, digests, crypto.SHA256)
	}
	return b.call(digests, b.Size(), sign, signatures)
}

// rsaVerify damages some signatures, which must fail. The result of the others is 0.
func rsaVerify(d *draw) call {
	b := d.rsaBatch(false)
	digests, signatures := d.signed(&b)
	want := times(b.period, func(i int) *big.Int {
		if d.oneIn(4) {
			signatures[i].Xor(signatures[i], one)
			return nil
		}
		return new(big.Int)
	})
	digests = repeat(digests, b.count)
	verify := func(ctx context.Context, signatures [][]byte) ([][]byte, error) {
		return make([][]byte, b.count), b.key.Public().VerifyPKCS1v15(ctx, digests, signatures, crypto.SHA256)
	}
	return b.call(b.blocks(signatures), 1, verify, want)
}

// rsaDecrypt damages some of crypto/rsa's OAEP ciphertexts, which must fail.
func rsaDecrypt(d *draw) call {
	const messageBytes = 32
	b := d.rsaBatch(true)
	want := times(b.period, func(int) *big.Int { return d.numbers.Hard(8 * messageBytes) })
	ciphertexts := times(b.period, func(i int) []byte {
		ciphertext, err := rsa.EncryptOAEP(sha256.New(), rand.Reader, &b.PublicKey, want[i].Bytes(), nil)
		b.err = errors.Join(b.err, err)
		if err == nil && d.oneIn(8) {
			ciphertext[len(ciphertext)-1] ^= 1
			want[i] = nil
		}
		return ciphertext
	})
	decrypt := func(ctx context.Context, ciphertexts [][]byte) ([][]byte, error) {
		return b.key.DecryptOAEP(ctx, ciphertexts, rsa.OAEPOptions{Hash: crypto.SHA256})
	}
	return b.call(ciphertexts, messageBytes, decrypt, want)
}
