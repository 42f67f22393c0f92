package keyfile

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"hash"

	"golang.org/x/crypto/scrypt"
)

// Encrypted PKCS #8 is read here, as RFC 8018 and RFC 7914 define it, so that the
// work that a file can ask for is bounded, and so that a key of an unknown type
// is not taken for a wrong passphrase.
const (
	maxIterations = 10_000_000
	maxScryptCost = 1 << 21 // N·r·p, each unit of which may take 128 bytes

	oidPBES2  = "1.2.840.113549.1.5.13"
	oidPBKDF2 = "1.2.840.113549.1.5.12"
	oidScrypt = "1.3.6.1.4.1.11591.4.11"
)

const reencrypt = "'openssl pkcs8 -topk8 -provider legacy -provider default -in FILE -out key.pem' encrypts it with AES"

// errPBES1 stands for all the older schemes, those of PKCS #12 too.
var errPBES1 = unsupported{"legacy PBES1 encryption of the key, with DES, RC2 or RC4,", reencrypt}

var cbcCiphers = map[string]struct {
	keySize, blockSize int
	new                func(key []byte) (cipher.Block, error)
}{
	"2.16.840.1.101.3.4.1.2":  {16, aes.BlockSize, aes.NewCipher},
	"2.16.840.1.101.3.4.1.22": {24, aes.BlockSize, aes.NewCipher},
	"2.16.840.1.101.3.4.1.42": {32, aes.BlockSize, aes.NewCipher},
	"1.2.840.113549.3.7":      {24, des.BlockSize, des.NewTripleDESCipher},
}

var hmacHashes = map[string]func() hash.Hash{
	"":                    sha1.New,
	"1.2.840.113549.2.7":  sha1.New,
	"1.2.840.113549.2.8":  sha256.New224,
	"1.2.840.113549.2.9":  sha256.New,
	"1.2.840.113549.2.10": sha512.New384,
	"1.2.840.113549.2.11": sha512.New,
}

func unknownEncryption(oid asn1.ObjectIdentifier) error {
	return unsupported{fmt.Sprintf("encryption of the key with algorithm %v", oid), reencrypt}
}

func parseEncryptedPKCS8(algorithm, encrypted, passphrase []byte) (Key, error) {
	var scheme pkix.AlgorithmIdentifier
	if err := unmarshal(algorithm, &scheme); err != nil {
		return Key{}, err
	}
	if passphrase == nil {
		return Key{}, ErrNeedsPassphrase
	}
	if scheme.Algorithm.String() != oidPBES2 {
		return Key{}, errPBES1
	}
	var steps struct{ Derivation, Encryption pkix.AlgorithmIdentifier }
	if err := unmarshal(scheme.Parameters.FullBytes, &steps); err != nil {
		return Key{}, err
	}
	cbc, ok := cbcCiphers[steps.Encryption.Algorithm.String()]
	if !ok {
		return Key{}, unknownEncryption(steps.Encryption.Algorithm)
	}
	iv := steps.Encryption.Parameters.Bytes
	if len(iv) != cbc.blockSize || len(encrypted)%cbc.blockSize != 0 {
		return Key{}, ErrDamaged
	}
	key, err := deriveKey(steps.Derivation, passphrase, cbc.keySize)
	if err != nil {
		return Key{}, err
	}
	defer clear(key)
	block, err := cbc.new(key)
	if err != nil {
		return Key{}, err
	}
	der := make([]byte, len(encrypted))
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(der, encrypted)
	return parseDecrypted(der) // DER carries its length, so the padding can stay
}

func deriveKey(derivation pkix.AlgorithmIdentifier, passphrase []byte, size int) ([]byte, error) {
	switch derivation.Algorithm.String() {
	case oidPBKDF2:
		var p struct {
			Salt       []byte
			Iterations int
			KeyLength  int                      `asn1:"optional"`
			HMAC       pkix.AlgorithmIdentifier `asn1:"optional"`
		}
		if err := unmarshal(derivation.Parameters.FullBytes, &p); err != nil {
			return nil, err
		}
		newHash, ok := hmacHashes[p.HMAC.Algorithm.String()]
		if !ok {
			return nil, unknownEncryption(p.HMAC.Algorithm)
		}
		if p.Iterations < 1 || p.Iterations > maxIterations {
			return nil, fmt.Errorf("PBKDF2 with %d iterations, outside 1 to %d, is %w", p.Iterations, maxIterations, ErrUnsupported)
		}
		return pbkdf2.Key(newHash, string(passphrase), p.Salt, p.Iterations, size)
	case oidScrypt:
		var p struct {
			Salt    []byte
			N, R, P int
		}
		if err := unmarshal(derivation.Parameters.FullBytes, &p); err != nil {
			return nil, err
		}
		if p.N < 2 || p.R < 1 || p.P < 1 || p.N > maxScryptCost/p.R/p.P {
			return nil, fmt.Errorf("scrypt with N·r·p outside 2 to %d is %w", maxScryptCost, ErrUnsupported)
		}
		return scrypt.Key(passphrase, p.Salt, p.N, p.R, p.P, size)
	}
	return nil, unknownEncryption(derivation.Algorithm)
}
