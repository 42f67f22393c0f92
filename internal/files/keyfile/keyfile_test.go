package keyfile

import (
	"bytes"
	"crypto"
	"crypto/pbkdf2"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
)

var sesame = []byte("sesame")

// fixture returns one of the files that testdata/keys/generate.sh makes.
func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../../testdata/keys/test-" + name)
	require.NoError(t, err)
	return data
}

func theKey(t testing.TB) *rsa.PrivateKey {
	t.Helper()
	key, err := x509.ParsePKCS1PrivateKey(fixture(t, "pkcs1.der"))
	require.NoError(t, err)
	return key
}

// jwk returns the key with every member of RFC 7518.
func jwk(t testing.TB) []byte {
	t.Helper()
	k := theKey(t)
	return jwkOf(base64.RawURLEncoding, k.N, big.NewInt(int64(k.E)), k.D, k.Primes[0], k.Primes[1], k.Precomputed.Dp, k.Precomputed.Dq, k.Precomputed.Qinv)
}

// jwkOf writes as many of a key's members as it is given.
func jwkOf(encoding *base64.Encoding, numbers ...*big.Int) []byte {
	names := []string{"n", "e", "d", "p", "q", "dp", "dq", "qi"}
	text := []byte(`{"kty": "RSA", "use": "sig"`)
	for i, number := range numbers {
		text = fmt.Appendf(text, `, %q: %q`, names[i], encoding.EncodeToString(number.Bytes()))
	}
	return append(text, '}')
}

func replace(text []byte, from, to string) []byte {
	return bytes.ReplaceAll(text, []byte(from), []byte(to))
}

func requireKey(t *testing.T, file, passphrase []byte) {
	t.Helper()
	private, err := Private(file, passphrase)
	require.NoError(t, err)
	require.True(t, theKey(t).Equal(private.Private))
	requirePublic(t, file, passphrase)
}

func requirePublic(t *testing.T, file, passphrase []byte) {
	t.Helper()
	public, err := Public(file, passphrase)
	require.NoError(t, err)
	require.True(t, theKey(t).PublicKey.Equal(public.Public))
}

func TestPrivateKeysAsPeopleKeepThem(t *testing.T) {
	text, asJWK := fixture(t, "pkcs8.pem"), jwk(t)
	key := theKey(t)
	handmadeJWK := func(encoding *base64.Encoding, d *big.Int, primes ...*big.Int) []byte {
		return jwkOf(encoding, append([]*big.Int{key.N, big.NewInt(int64(key.E)), d}, primes...)...)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	require.NoError(t, err)
	files := map[string][]byte{
		"JWK":                 asJWK,
		"JWK set with BOM":    fmt.Appendf(nil, "\ufeff {\"keys\": [%s]}\n", asJWK),
		"after certificate":   slices.Concat([]byte("Bag Attributes\n"), fixture(t, "public-certificate.pem"), text),
		"CRLF with BOM":       append([]byte("\ufeff"), replace(text, "\n", "\r\n")...),
		"UTF-16":              utf16,
		"indented":            replace(append([]byte("key: |\n"), text...), "\n", " \n\n    "),
		"no last newline":     bytes.TrimSpace(text),
		"wrong label":         replace(text, "PRIVATE", "RSA PRIVATE"),
		"breaks written out":  replace(text, "\n", `\n`),
		"in a .env file":      fmt.Appendf(nil, `KEY="%s"`, replace(text, "\n", `\\r\\n`)),
		"in JSON":             fmt.Appendf(nil, `{"private_key": "%s"}`, replace(replace(text, "\n", `\n`), "/", `\/`)),
		"breaks as spaces":    replace(text, "\n", " "),
		"breaks lost":         replace(fixture(t, "openssh"), "\n", ""),
		"base64 of DER":       base64.StdEncoding.AppendEncode(nil, fixture(t, "pkcs8.der")),
		"base64 of PEM":       base64.StdEncoding.AppendEncode(nil, text),
		"PEM's body":          regexp.MustCompile("-----.*").ReplaceAll(text, nil),
		"JWK with padding":    handmadeJWK(base64.URLEncoding, key.D, key.Primes...),
		"JWK, other alphabet": handmadeJWK(base64.StdEncoding, key.D, key.Primes...),
		"JWK with no primes":  handmadeJWK(base64.RawURLEncoding, key.D),
		"DER and a newline":   append(fixture(t, "pkcs1.der"), '\n'),
	}
	for _, name := range []string{"pkcs1.pem", "pkcs1.der", "pkcs8.pem", "pkcs8.der", "openssh", "empty-passphrase.p12"} {
		files[name] = fixture(t, name)
	}
	for name, file := range files {
		t.Run(name, func(t *testing.T) {
			requireKey(t, file, nil)
			requireKey(t, file, []byte("not needed"))
		})
	}
}

func TestEncryptedKeys(t *testing.T) {
	for _, name := range []string{"pkcs1.pem", "pkcs8.pem", "pkcs8.der", "scrypt.pem", "openssh", "alone.p12", "modern.p12", "legacy.p12"} {
		t.Run(name, func(t *testing.T) {
			file := fixture(t, "locked-"+name)
			requireKey(t, file, sesame)
			_, err := Private(file, nil)
			require.ErrorIs(t, err, ErrNeedsPassphrase)
			for _, wrong := range []string{"", "Sesame", "sesame "} {
				_, err = Private(file, []byte(wrong))
				require.ErrorIs(t, err, ErrWrongPassphrase)
			}
		})
	}
	// One wrong passphrase in 256 leaves padding that looks right.
	file := fixture(t, "locked-pkcs1.pem")
	requireKey(t, replace(file, "\n", " "), sesame)
	for i := range 2000 {
		_, err := Private(file, fmt.Append(nil, i))
		require.ErrorIs(t, err, ErrWrongPassphrase)
	}
}

func TestPublicKeys(t *testing.T) {
	files := [][]byte{jwkOf(base64.RawURLEncoding, theKey(t).N, big.NewInt(int64(theKey(t).E)))}
	for _, name := range []string{".pem", "-pkcs1.der", "-certificate.pem", "-certificate.der", "-negative-serial.pem", "-openssh"} {
		files = append(files, fixture(t, "public"+name))
	}
	for _, file := range files {
		requirePublic(t, file, sesame)
		_, err := Private(file, nil)
		require.ErrorIs(t, err, ErrPublic)
	}
	requirePublic(t, fixture(t, "locked-openssh"), nil)
	requirePublic(t, slices.Concat(fixture(t, "public-certificate.pem"), fixture(t, "locked-pkcs8.pem")), nil)
	_, err := Public(fixture(t, "locked-pkcs8.pem"), nil)
	require.ErrorIs(t, err, ErrNeedsPassphrase)
}

func TestRefusalsNameTheCause(t *testing.T) {
	text, der, asJWK := fixture(t, "pkcs8.pem"), fixture(t, "pkcs1.der"), jwk(t)
	flipped := bytes.Clone(der)
	flipped[50] ^= 1
	n, three := theKey(t).N, big.NewInt(3)
	longExponent, err := ssh.NewPublicKey(&rsa.PublicKey{N: n, E: 1<<30 + 1})
	require.NoError(t, err)
	costlyPKCS12, err := asn1.Marshal([]any{3, []any{}, []any{[]any{}, sesame, maxIterations + 1}})
	require.NoError(t, err)
	for _, c := range []struct {
		file []byte
		kind error
		says string
	}{
		{nil, ErrFormat, "empty"},
		{[]byte("hello\n"), ErrFormat, "no key"},
		{[]byte(`{"type": "account"}`), ErrFormat, "kty"},
		{replace(text, "PRIVATE KEY", "X509 CRL"), ErrFormat, "X509 CRL"},
		{fixture(t, "other-ec.pem"), ErrNotRSA, "EC"},
		{fixture(t, "other-ed448.pem"), ErrNotRSA, "Ed448"},
		{fixture(t, "other-ed25519"), ErrNotRSA, "ed25519"},
		{fixture(t, "other-ed25519.pub"), ErrNotRSA, "ed25519"},
		{[]byte(`{"kty": "oct", "k": "c2VzYW1l"}`), ErrNotRSA, "oct"},
		{fixture(t, "other-exponent.pem"), ErrUnsupported, "exponent"},
		{jwkOf(base64.RawURLEncoding, n, new(big.Int).SetBit(three, 64, 1)), ErrUnsupported, "exponent"},
		{jwkOf(base64.RawURLEncoding, n, three, three), ErrUnsupported, "does not give two primes"},
		{ssh.MarshalAuthorizedKey(longExponent), ErrUnsupported, "exponent"},
		{replace(fixture(t, "locked-pkcs1.pem"), "AES", "CAMELLIA"), ErrUnsupported, "CAMELLIA"},
		{[]byte("PuTTY-User-Key-File-2: ssh-rsa\n"), ErrUnsupported, "PuTTY"},
		{[]byte("---- BEGIN SSH2 PUBLIC KEY ----\n"), ErrUnsupported, "SSH2"},
		{[]byte("<?xml version='1.0'?>\n<RSAKeyValue><Modulus>"), ErrUnsupported, "XML"},
		{[]byte{derSequence, 0x80, 2, 1, 3}, ErrUnsupported, "BER"},
		{costlyPKCS12, ErrUnsupported, "iterations"},
		{fixture(t, "other-pbes1.pem"), ErrUnsupported, "PBES1"},
		{slices.Concat(text, text), ErrUnsupported, "2 private keys"},
		{fmt.Appendf(nil, `{"keys": [%s, %s]}`, asJWK, asJWK), ErrUnsupported, "2 keys"},
		{make([]byte, MaxSize+1), ErrUnsupported, "1 MiB"},
		{pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: make([]byte, maxKeySize+1)}), ErrUnsupported, "32 KiB"},
		{slices.Concat(fixture(t, "public.pem"), text[:400]), ErrDamaged, "END line"},
		{der[:400], ErrDamaged, "cut short"},
		{flipped, ErrDamaged, "do not belong together"},
		{jwkOf(base64.RawURLEncoding, n, three, three, three, three), ErrDamaged, "do not belong together"},
		{[]byte(`{"kty": "RSA", "n": "Dw", "e": "Aw", "d": 3}`), ErrDamaged, `"d" is not a string`},
		{asJWK[:400], ErrDamaged, "JSON"},
		{replace(asJWK, `"n"`, `"other"`), ErrDamaged, "lacks"},
	} {
		_, err := Private(c.file, sesame)
		require.ErrorIs(t, err, c.kind, c.says)
		require.ErrorContains(t, err, c.says)
		_, err = Public(c.file, sesame)
		require.ErrorIs(t, err, c.kind, c.says)
	}
}

func TestPSSKeys(t *testing.T) {
	for name, want := range map[string]*PSS{
		"pkcs8.pem":            nil,
		"other-pss.pem":        {},
		"other-pss-sha384.pem": {crypto.SHA384, crypto.SHA384, 40},
		"other-pss-mixed.pem":  {crypto.SHA384, crypto.SHA1, 20},
	} {
		for _, read := range []func(file, passphrase []byte) (Key, error){Private, Public} {
			key, err := read(fixture(t, name), nil)
			require.NoError(t, err)
			require.Equal(t, want, key.PSS, name)
		}
	}
}

// d may be the inverse of e modulo φ(n) or modulo λ(n).
func TestFindPrimes(t *testing.T) {
	key, one := theKey(t), big.NewInt(1)
	p1, q1 := new(big.Int).Sub(key.Primes[0], one), new(big.Int).Sub(key.Primes[1], one)
	phi := new(big.Int).Mul(p1, q1)
	lambda := new(big.Int).Quo(phi, new(big.Int).GCD(nil, nil, p1, q1))
	for _, e := range []*big.Int{big.NewInt(65537), big.NewInt(1<<31 - 1)} {
		for _, order := range []*big.Int{phi, lambda} {
			p, q := findPrimes(key.N, e, new(big.Int).ModInverse(e, order))
			require.ElementsMatch(t, []string{key.Primes[0].String(), key.Primes[1].String()}, []string{p.String(), q.String()})
		}
	}
}

func TestKeyDerivationParameters(t *testing.T) {
	identifier := func(oid asn1.ObjectIdentifier, parameters ...any) pkix.AlgorithmIdentifier {
		der, err := asn1.Marshal(parameters)
		require.NoError(t, err)
		return pkix.AlgorithmIdentifier{Algorithm: oid, Parameters: asn1.RawValue{FullBytes: der}}
	}
	byPBKDF2, byScrypt := asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}, asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 11591, 4, 11}
	salt, hmacSHA256 := []byte("pepper"), pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 2, 840, 113549, 2, 9}}

	// OpenSSL leaves the key's length out, but other writers put it before the hash.
	got, err := deriveKey(identifier(byPBKDF2, salt, 5, 32, hmacSHA256), sesame, 32)
	require.NoError(t, err)
	want, err := pbkdf2.Key(sha256.New, string(sesame), salt, 5, 32)
	require.NoError(t, err)
	require.Equal(t, want, got)

	for _, costly := range []pkix.AlgorithmIdentifier{
		identifier(byPBKDF2, salt, maxIterations+1),
		identifier(byScrypt, salt, 1<<30, 8, 1),
		identifier(byScrypt, salt, 2, 1<<30, 1<<30),
		identifier(byScrypt, salt, 16, 0, 1),
	} {
		_, err := deriveKey(costly, sesame, 32)
		require.ErrorIs(t, err, ErrUnsupported)
	}
}

func FuzzParse(f *testing.F) {
	names, err := filepath.Glob("../../../testdata/keys/test-*")
	require.NoError(f, err)
	for _, name := range names {
		file, err := os.ReadFile(name)
		require.NoError(f, err)
		f.Add(file)
		if block, _ := pem.Decode(file); block != nil {
			f.Add(block.Bytes)
		}
	}
	f.Add(jwk(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, pem.EncodeToMemory(&pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: data})} {
			before := bytes.Clone(file)
			if key, err := Private(file, sesame); err == nil {
				require.NoError(t, key.Private.Validate())
			}
			if key, err := Public(file, nil); err == nil {
				require.Positive(t, key.Public.N.Sign())
			}
			require.Equal(t, before, file)
		}
	})
}
