package keyfile

import (
	"bytes"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"

	"github.com/go-jose/go-jose/v4"
)

// parseJWK reads a key, or a set of one key.
func parseJWK(text []byte) (Key, error) {
	if len(text) > maxKeySize {
		return Key{}, errTooLong
	}
	var head struct {
		Type string            `json:"kty"`
		Keys []json.RawMessage `json:"keys"`
	}
	switch err := json.Unmarshal(text, &head); {
	case err != nil: // its text would quote the file
		return Key{}, fmt.Errorf("%w: it starts as JSON, but is not a well-formed JWK", ErrDamaged)
	case len(head.Keys) == 1:
		return parseJWK(head.Keys[0])
	case len(head.Keys) > 1:
		return Key{}, unsupported{fmt.Sprintf("a set of %d keys", len(head.Keys)), `"jq '.keys[0]' FILE >key.json" takes the first`}
	case head.Type == "":
		return Key{}, fmt.Errorf(`%w: it is JSON with no "kty"`, ErrFormat)
	case head.Type != "RSA":
		return Key{}, notRSA(fmt.Sprintf("%.10q", head.Type))
	}
	text, err := normalizeJWK(text)
	if err != nil {
		return Key{}, err
	}
	var jwk jose.JSONWebKey
	if err := jwk.UnmarshalJSON(text); err != nil {
		return Key{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	switch key := jwk.Key.(type) {
	case *rsa.PrivateKey:
		return withPrivate(key), nil
	case *rsa.PublicKey:
		return Key{Public: key}, nil
	}
	return Key{}, ErrNotRSA
}

// normalizeJWK returns an RSA key as package jose needs it: with its numbers in
// the URL alphabet and unpadded, and a private key with its primes.
func normalizeJWK(text []byte) ([]byte, error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) != nil {
		return nil, ErrDamaged
	}
	numbers := map[string]*big.Int{}
	for _, name := range []string{"n", "e", "d", "p", "q", "dp", "dq", "qi"} {
		var value string
		if json.Unmarshal(members[name], &value) != nil || value == "" {
			continue
		}
		decoded := fromBase64([]byte(value))
		if decoded == nil {
			return nil, fmt.Errorf("%w: its %q is not base64", ErrDamaged, name)
		}
		numbers[name] = new(big.Int).SetBytes(decoded)
	}
	n, e, d := numbers["n"], numbers["e"], numbers["d"]
	switch {
	case n == nil || e == nil || n.Sign() == 0:
		return nil, fmt.Errorf(`%w: it lacks "n" or "e"`, ErrDamaged)
	case isLargeExponent(e.Bytes()):
		return nil, errLargeExponent
	case d != nil && bytes.Contains(members["oth"], []byte("{")):
		return nil, unsupported{"a JWK with more than two primes", "the same key is read from PEM"}
	case d != nil && (numbers["p"] == nil || numbers["q"] == nil):
		p, q := findPrimes(n, e, d)
		if p == nil {
			return nil, unsupported{`a JWK without "p" and "q" whose "d" does not give two primes`, `check "n", "e" and "d", or export the key with its primes`}
		}
		numbers = map[string]*big.Int{"n": n, "e": e, "d": d, "p": p, "q": q}
		for _, name := range []string{"dp", "dq", "qi"} {
			delete(members, name)
		}
	}
	for name, number := range numbers {
		members[name] = fmt.Appendf(nil, "%q", base64.RawURLEncoding.EncodeToString(number.Bytes()))
	}
	return json.Marshal(members)
}

// findPrimes returns n's two factors, or nil, by appendix C.2 of NIST SP 800-56B.
// Its time depends on the key.
//
// a = (de - 1)·gcd(n - 1, de - 1) is k·(n - (p + q - 1)) for a k far below √n. So
// dividing a by n gives k - 1 and the remainder n - k·(p + q - 1), and so p + q.
func findPrimes(n, e, d *big.Int) (p, q *big.Int) {
	one := big.NewInt(1)
	a := new(big.Int).Mul(d, e)
	if a.Sub(a, one).Sign() <= 0 {
		return nil, nil
	}
	a.Mul(a, new(big.Int).GCD(nil, nil, new(big.Int).Sub(n, one), a))
	k, remainder := new(big.Int).QuoRem(a, n, new(big.Int))
	k.Add(k, one)
	sum := new(big.Int).Sub(n, remainder)
	sum.Add(sum.Quo(sum, k), one)

	// (p - q)² = (p + q)² - 4n
	gap := new(big.Int).Mul(sum, sum)
	gap.Sub(gap, new(big.Int).Lsh(n, 2))
	if gap.Sign() <= 0 {
		return nil, nil
	}
	p = new(big.Int).Add(sum, gap.Sqrt(gap))
	p.Rsh(p, 1)
	q = sum.Sub(sum, p)
	if new(big.Int).Mul(p, q).Cmp(n) != 0 {
		return nil, nil
	}
	return p, q
}
