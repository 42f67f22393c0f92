package gpuaes_test

import (
	"context"
	"crypto"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/montgpu/montgpu/gpuaes"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A pinned buffer, encrypted in place and then read from the middle.
func ExampleCipher_CTR() {
	engine := must(gpuaes.Open(gpuaes.Config{}))
	defer engine.Close()
	buffer := must(engine.NewBuffer(1 << 20))
	defer buffer.Close()
	data := buffer.Bytes()
	copy(data[1000:], "a needle")

	key, iv := make([]byte, 32), make([]byte, gpuaes.BlockSize)
	rand.Read(key)
	rand.Read(iv)
	c := must(engine.NewCipher(key))
	needle := make([]byte, 8)
	fmt.Println(c.CTR(context.Background(), data, data, iv, 0))
	fmt.Println(c.CTR(context.Background(), needle, data[1000:1008], iv, 1000))
	fmt.Printf("%s\n", needle)
	// Output:
	// <nil>
	// <nil>
	// a needle
}

// envelope is a message under AES-GCM, and its key under RSA-OAEP.
type envelope struct{ wrappedKey, nonce, sealed []byte }

// seal is what a sender does, with the standard library.
func seal(to *rsa.PublicKey, message string) envelope {
	key, nonce := make([]byte, 32), make([]byte, gpuaes.NonceSize)
	rand.Read(key)
	rand.Read(nonce)
	gcm := must(cipher.NewGCM(must(aes.NewCipher(key))))
	return envelope{must(rsa.EncryptOAEP(sha256.New(), rand.Reader, to, key, nil)), nonce, gcm.Seal(nil, nonce, []byte(message), nil)}
}

// One batch of RSA unwraps every key, and AES then opens each message.
func Example_envelopes() {
	recipient := must(rsa.GenerateKey(rand.Reader, 2048))
	var envelopes []envelope
	for _, word := range []string{"alpha", "bravo", "charlie", "delta"} {
		envelopes = append(envelopes, seal(&recipient.PublicKey, strings.Repeat(word+" ", 200_000)))
	}
	envelopes[1].sealed[0] ^= 1
	envelopes[2].wrappedKey[9] ^= 1

	ctx := context.Background()
	rsaEngine := must(montgomery.Open(montgomery.Config{}))
	defer rsaEngine.Close()
	private := must(batchrsa.NewPrivateKey(rsaEngine, recipient))
	defer private.Close()
	aesEngine := must(gpuaes.Open(gpuaes.Config{}))
	defer aesEngine.Close()

	var wrapped [][]byte
	for _, e := range envelopes {
		wrapped = append(wrapped, e.wrappedKey)
	}
	// A bad envelope gets a nil key, and does not fail the rest.
	keys, err := private.DecryptOAEP(ctx, wrapped, rsa.OAEPOptions{Hash: crypto.SHA256})
	if _, someFailed := errors.AsType[*montgomery.BatchError](err); err != nil && !someFailed {
		fmt.Println(err)
		return
	}
	for i, e := range envelopes {
		var message []byte
		c, err := aesEngine.NewCipher(keys[i])
		if err == nil {
			message, err = c.Open(ctx, nil, e.nonce, e.sealed, nil)
		}
		if err != nil {
			fmt.Printf("%d: refused\n", i)
		} else {
			fmt.Printf("%d: %d bytes, from %q\n", i, len(message), message[:5])
		}
	}
	// Output:
	// 0: 1200000 bytes, from "alpha"
	// 1: refused
	// 2: refused
	// 3: 1200000 bytes, from "delta"
}
