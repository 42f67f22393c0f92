package paillier

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"

	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

const (
	keyType   = "DAJ"
	algorithm = "PAI-GN1" // g = n + 1
	// maxJWKBytes is many times what the largest key takes.
	maxJWKBytes = 1 << 20
)

// jwk is a JSON Web Key of python-paillier's, public or private.
type jwk struct {
	Type       string   `json:"kty"`
	Algorithm  string   `json:"alg,omitempty"`
	Operations []string `json:"key_ops"`
	N          *number  `json:"n,omitempty"`
	P          *number  `json:"p,omitempty"`
	Q          *number  `json:"q,omitempty"`
	Lambda     *number  `json:"lambda,omitempty"`
	Mu         *number  `json:"mu,omitempty"`
	Public     *jwk     `json:"pub,omitempty"`
	ID         string   `json:"kid"`
}

// number is written as its big-endian bytes in base64url.
type number big.Int

func (x *number) int() *big.Int { return (*big.Int)(x) }

func (x *number) MarshalText() ([]byte, error) {
	raw := x.int().Bytes()
	defer clear(raw)
	return base64.RawURLEncoding.AppendEncode(nil, raw), nil
}

func (x *number) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.AppendDecode(nil, bytes.TrimRight(text, "="))
	defer clear(raw)
	if err != nil || len(raw) > MaxKeyBits/8+1 {
		return fmt.Errorf("%w: one of its numbers is not base64url of up to %d bits", ErrKey, MaxKeyBits)
	}
	x.int().SetBytes(raw)
	return nil
}

func (j *jwk) parse(text []byte) error {
	if len(text) > maxJWKBytes {
		return fmt.Errorf("%w: it has more than %d bytes", ErrKey, maxJWKBytes)
	}
	// The errors of package json may quote the text.
	switch err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), j).(type) { //nolint:errorlint // They are not wrapped.
	case nil:
		return j.checkType()
	case *json.SyntaxError:
		return fmt.Errorf("%w: it is not JSON, from byte %d on", ErrKey, err.Offset)
	case *json.UnmarshalTypeError:
		return fmt.Errorf("%w: the JSON value that ends at byte %d has the wrong type", ErrKey, err.Offset)
	default:
		return err
	}
}

func (j *jwk) checkType() error {
	switch {
	case j.Type != keyType:
		return fmt.Errorf(`%w: its "kty" is not %q`, ErrKey, keyType)
	case j.Algorithm != "" && j.Algorithm != algorithm:
		return fmt.Errorf(`%w: its "alg" is not %q`, ErrKey, algorithm)
	case j.Public != nil:
		return j.Public.checkType()
	}
	return nil
}

func (j *jwk) wipe() {
	for _, x := range []*number{j.P, j.Q, j.Lambda, j.Mu} {
		if x != nil {
			nat.WipeInts(x.int())
		}
	}
}

// ParsePublicKey reads python-paillier's JSON form of a public key.
func ParsePublicKey(ctx context.Context, engine *montgomery.Engine, text []byte) (*PublicKey, error) {
	var j jwk
	defer j.wipe()
	if err := j.parse(text); err != nil {
		return nil, err
	}
	if j.P != nil || j.Lambda != nil {
		return nil, fmt.Errorf("%w: it is a private key, where a public one is wanted", ErrKey)
	}
	return NewPublicKey(ctx, engine, j.N.int())
}

// ParsePrivateKey reads python-paillier's JSON form of a private key, with "p" and "q"
// or with "lambda" and "mu", and checks it as [NewPrivateKey] does.
func ParsePrivateKey(ctx context.Context, engine *montgomery.Engine, text []byte) (*PrivateKey, error) {
	var j jwk
	defer j.wipe()
	if err := j.parse(text); err != nil {
		return nil, err
	}
	switch {
	case j.N != nil && j.P == nil && j.Lambda == nil:
		return nil, fmt.Errorf("%w: it is a public key, where a private one is wanted", ErrKey)
	case j.Public == nil:
		return nil, fmt.Errorf(`%w: it has no "pub"`, ErrKey)
	}
	n := j.Public.N.int()
	if err := checkModulus(n); err != nil {
		return nil, err
	}
	if j.P == nil && j.Q == nil && j.Lambda != nil {
		if err := j.factor(n); err != nil {
			return nil, err
		}
	}
	switch {
	case j.P == nil || j.Q == nil:
		return nil, fmt.Errorf(`%w: it has neither "p" and "q" nor "lambda"`, ErrKey)
	case new(big.Int).Mul(j.P.int(), j.Q.int()).Cmp(n) != 0:
		return nil, fmt.Errorf("%w: its secrets do not belong to its n", ErrKey)
	}
	return NewPrivateKey(ctx, engine, j.P.int(), j.Q.int())
}

// factor finds p and q from lambda, which is φ(n) or the least common multiple of p - 1 and q - 1.
// φ(n) = n - (p + q - 1) is its last multiple below n, and (p - q)² = (p + q)² - 4n.
func (j *jwk) factor(n *big.Int) error {
	lambda := j.Lambda.int()
	sum, square, difference := new(big.Int), new(big.Int), new(big.Int)
	defer nat.WipeInts(sum, square, difference)
	if lambda.Sign() > 0 {
		sum.Mod(n, lambda).Add(sum, one)
	}
	square.Mul(sum, sum).Sub(square, new(big.Int).Lsh(n, 2))
	if square.Sign() < 0 {
		return fmt.Errorf(`%w: its "lambda" does not belong to its n`, ErrKey)
	}
	difference.Sqrt(square)
	if j.Mu != nil && square.Mul(lambda, j.Mu.int()).Mod(square, n).Cmp(one) != 0 {
		return fmt.Errorf(`%w: its "mu" is not the inverse of its "lambda"`, ErrKey)
	}
	j.P, j.Q = new(number), new(number)
	j.P.int().Sub(sum, difference).Rsh(j.P.int(), 1)
	j.Q.int().Sub(sum, j.P.int())
	return nil
}

func (k *PublicKey) jwk() *jwk {
	return &jwk{Type: keyType, Algorithm: algorithm, Operations: []string{"encrypt"}, N: (*number)(k.n), ID: k.String()}
}

// JWK returns the key as python-paillier's JSON.
func (k *PublicKey) JWK() ([]byte, error) {
	if err := k.check(); err != nil {
		return nil, err
	}
	return json.Marshal(k.jwk())
}

// JWK returns the key as python-paillier's JSON, with "p" and "q". The text is the caller's to wipe.
func (k *PrivateKey) JWK() (text []byte, err error) {
	err = k.use(func(s *scheme.Secret) error {
		text, err = json.Marshal(&jwk{
			Type: keyType, Operations: []string{"decrypt"}, P: (*number)(s.P), Q: (*number)(s.Q), Public: k.public.jwk(), ID: k.String(),
		})
		return err
	})
	return text, err
}
