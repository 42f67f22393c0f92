package keyfile

import (
	"crypto/rsa"
	"encoding/json"
	"fmt"

	"github.com/go-jose/go-jose/v4"
)

// parseJWK reads a key, or a set of one key.
func parseJWK(text []byte) (contents, error) {
	if len(text) > maxKeySize {
		return contents{}, errTooLong
	}
	var head struct {
		Type string            `json:"kty"`
		Keys []json.RawMessage `json:"keys"`
	}
	switch err := json.Unmarshal(text, &head); {
	case err != nil: // its text would quote the file
		return contents{}, fmt.Errorf("%w: it starts as JSON, but is not a well-formed JWK", ErrDamaged)
	case len(head.Keys) == 1:
		return parseJWK(head.Keys[0])
	case len(head.Keys) > 1:
		return contents{}, fmt.Errorf("a set of %d keys is %w", len(head.Keys), ErrUnsupported)
	case head.Type == "":
		return contents{}, fmt.Errorf(`%w: it is JSON with no "kty"`, ErrFormat)
	case head.Type != "RSA":
		return contents{}, notRSA(fmt.Sprintf("%.10q", head.Type))
	}
	var jwk jose.JSONWebKey
	if err := jwk.UnmarshalJSON(text); err != nil {
		return contents{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	switch key := jwk.Key.(type) {
	case *rsa.PrivateKey:
		return withPrivate(key), nil
	case *rsa.PublicKey:
		return contents{public: key}, nil
	}
	return contents{}, ErrNotRSA
}
