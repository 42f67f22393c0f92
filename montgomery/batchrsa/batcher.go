package batchrsa

import (
	"cmp"
	"crypto"
	"crypto/rsa"
	"fmt"
	"io"
	"math"
	"math/big"
	"sync"
	"sync/atomic"
	"time"

	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/montgomery"
)

// BatcherConfig sets up a [Batcher]. Its zero value suits most servers.
type BatcherConfig struct {
	// MaxWait is the longest that a call waits for others to join it. Zero means 500 microseconds.
	// No call waits while a core is free. While two batches are running, calls gather until one ends.
	MaxWait time.Duration
	// MaxBatch is the number of calls at which a batch starts without waiting
	// longer. Zero means 8192.
	MaxBatch int
	// MaxQueue bounds the calls that are waiting or running. One more fails at
	// once with [ErrBusy]. Zero means 65,536.
	MaxQueue int
}

// Batcher is a [crypto.Signer] and a [crypto.Decrypter], whose concurrent calls the engine gathers
// into batches. Calls of every kind share a batch, and so do batchers with equal configurations
// and keys of equal lengths. It can be the PrivateKey of a [crypto/tls.Certificate].
type Batcher struct {
	key    *PrivateKey
	public *PublicKey
	bounds engine.Bounds

	// accepted counts the calls in progress, of which there may be maxQueue.
	accepted atomic.Int64
	maxQueue int64
	inUse    sync.RWMutex // each call holds it shared, so that Close can wait for them all
	closed   bool
}

// NewBatcher returns a batcher over a key, which stays the caller's to close.
func NewBatcher(key *PrivateKey, config BatcherConfig) (*Batcher, error) {
	switch {
	case key == nil:
		return nil, fmt.Errorf("%w: it is nil", ErrKey)
	case config.MaxWait < 0 || config.MaxBatch < 0 || config.MaxQueue < 0:
		return nil, fmt.Errorf("%w: %+v has a negative bound", montgomery.ErrInvalid, config)
	}
	bounds := engine.Bounds{Items: cmp.Or(config.MaxBatch, engine.DefaultBounds.Items), Wait: cmp.Or(config.MaxWait, engine.DefaultBounds.Wait)}
	return &Batcher{key: key, public: key.public, bounds: bounds, maxQueue: int64(cmp.Or(config.MaxQueue, 65536))}, nil
}

// Public returns an [*rsa.PublicKey], or this package's [*PublicKey] if the
// exponent is 2^31 or more, which crypto/rsa does not accept.
func (b *Batcher) Public() crypto.PublicKey {
	e := new(big.Int).SetBytes(b.public.e.Data)
	if e.Cmp(big.NewInt(math.MaxInt32)) > 0 {
		return b.public
	}
	return &rsa.PublicKey{N: new(big.Int).SetBytes(b.public.n.Data), E: int(e.Int64())}
}

// Sign signs a digest: by PSS if opts is an [*rsa.PSSOptions], and otherwise by
// PKCS #1 v1.5. The reader is not used.
func (b *Batcher) Sign(_ io.Reader, digest []byte, opts crypto.SignerOpts) ([]byte, error) {
	s, err := b.signing(opts)
	if err != nil {
		return nil, err
	}
	return b.do(s, digest)
}

func (b *Batcher) signing(opts crypto.SignerOpts) (scheme, error) {
	pss, isPSS := opts.(*rsa.PSSOptions)
	switch {
	case opts == nil || isPSS && pss == nil:
		return scheme{}, fmt.Errorf("%w: the options are nil", montgomery.ErrInvalid)
	case isPSS:
		return b.public.signPSS(*pss)
	}
	return signPKCS1v15(opts.HashFunc())
}

// Decrypt decrypts a ciphertext: by OAEP if opts is an [*rsa.OAEPOptions], and by
// PKCS #1 v1.5 if it is nil or an [*rsa.PKCS1v15DecryptOptions]. The warnings at
// [PrivateKey.DecryptPKCS1v15] and [PrivateKey.DecryptPKCS1v15SessionKeys] apply.
// The reader is not used.
func (b *Batcher) Decrypt(_ io.Reader, ciphertext []byte, opts crypto.DecrypterOpts) ([]byte, error) {
	s, err := b.decryption(opts)
	if err != nil {
		return nil, err
	}
	return b.do(s, ciphertext)
}

func (b *Batcher) decryption(opts crypto.DecrypterOpts) (scheme, error) {
	switch opts := opts.(type) {
	case nil:
		return b.public.decryptPKCS1v15(), nil
	case *rsa.OAEPOptions:
		if opts != nil {
			return b.public.decryptOAEP(*opts)
		}
	case *rsa.PKCS1v15DecryptOptions: //nolint:staticcheck // crypto/tls passes it for RSA key exchange.
		if opts == nil || opts.SessionKeyLen == 0 {
			return b.public.decryptPKCS1v15(), nil
		}
		return b.public.decryptSessionKey(opts.SessionKeyLen)
	}
	return scheme{}, fmt.Errorf("%w: the options are a nil pointer, or of the unknown type %T", montgomery.ErrInvalid, opts)
}

// Raw is [PrivateKey.Raw] for one block.
func (b *Batcher) Raw(block []byte) ([]byte, error) { return b.do(b.public.raw(), block) }

func (b *Batcher) do(s scheme, input []byte) ([]byte, error) {
	b.inUse.RLock()
	defer b.inUse.RUnlock()
	if b.closed {
		return nil, ErrClosed
	}
	defer b.accepted.Add(-1)
	if b.accepted.Add(1) > b.maxQueue {
		return nil, ErrBusy
	}
	return b.key.runOne(input, s, b.bounds)
}

// Close finishes the calls that have been accepted. Later ones give [ErrClosed].
// Closing again does nothing.
func (b *Batcher) Close() error {
	b.inUse.Lock()
	defer b.inUse.Unlock()
	b.closed = true
	return nil
}
