package keyfile

import (
	"bytes"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"math/big"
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
	return parseRSAJWK(text)
}

// parseRSAJWK takes numbers in either alphabet of base64, padded or not. The values
// for the CRT are worked out again, and so are the primes if the key lacks them.
func parseRSAJWK(text []byte) (Key, error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) != nil {
		return Key{}, ErrDamaged
	}
	numbers := map[string]*big.Int{}
	for _, name := range []string{"n", "e", "d", "p", "q"} {
		var value string
		if members[name] != nil && json.Unmarshal(members[name], &value) != nil {
			return Key{}, fmt.Errorf("%w: its %q is not a string", ErrDamaged, name)
		}
		if value == "" {
			continue
		}
		decoded := fromBase64([]byte(value))
		if decoded == nil {
			return Key{}, fmt.Errorf("%w: its %q is not base64", ErrDamaged, name)
		}
		numbers[name] = new(big.Int).SetBytes(decoded)
	}
	n, e, d, p, q := numbers["n"], numbers["e"], numbers["d"], numbers["p"], numbers["q"]
	switch {
	case n == nil || e == nil || n.Sign() == 0 || e.Sign() == 0:
		return Key{}, fmt.Errorf(`%w: it lacks "n" or "e"`, ErrDamaged)
	case isLargeExponent(e.Bytes()):
		return Key{}, errLargeExponent
	}
	public := rsa.PublicKey{N: n, E: int(e.Int64())}
	switch {
	case d == nil:
		return Key{Public: &public}, nil
	case bytes.Contains(members["oth"], []byte("{")):
		return Key{}, unsupported{"a JWK with more than two primes", "the same key is read from PEM"}
	case p == nil || q == nil:
		p, q = findPrimes(n, e, d)
	}
	if p == nil {
		return Key{}, unsupported{`a JWK without "p" and "q" whose "d" does not give two primes`, `check "n", "e" and "d", or export the key with its primes`}
	}
	key := &rsa.PrivateKey{PublicKey: public, D: d, Primes: []*big.Int{p, q}}
	key.Precompute()
	if key.Validate() != nil {
		return Key{}, fmt.Errorf("%w: its numbers do not belong together", ErrDamaged)
	}
	return withPrivate(key), nil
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
