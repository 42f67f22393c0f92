package batchrsa_test

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Example() {
	engine := must(montgomery.Open(montgomery.Config{}))
	defer engine.Close()
	key := must(batchrsa.NewPrivateKey(engine, must(rsa.GenerateKey(rand.Reader, 2048))))
	defer key.Close()

	ctx, opts := context.Background(), rsa.OAEPOptions{Hash: crypto.SHA256}
	ciphertexts := must(key.Public().EncryptOAEP(ctx, [][]byte{[]byte("one"), []byte("two"), []byte("three")}, opts))
	ciphertexts[1][100] ^= 1

	messages, err := key.DecryptOAEP(ctx, ciphertexts, opts)
	if batch, ok := errors.AsType[*montgomery.BatchError](err); ok {
		fmt.Println(batch)
	} else if err != nil {
		panic(err)
	}
	fmt.Printf("%q\n", messages)
	// Output:
	// item 1: crypto/rsa: decryption error
	// ["one" "" "three"]
}

func ExampleBatcher() {
	engine := must(montgomery.Open(montgomery.Config{}))
	defer engine.Close()
	key := must(batchrsa.NewPrivateKey(engine, must(rsa.GenerateKey(rand.Reader, 2048))))
	defer key.Close()
	signer := must(batchrsa.NewBatcher(key, batchrsa.BatcherConfig{}))
	defer signer.Close()

	// Any number of goroutines may do this at once.
	digest := sha256.Sum256([]byte("an order"))
	signature := must(signer.Sign(nil, digest[:], &rsa.PSSOptions{Hash: crypto.SHA256}))

	fmt.Println(rsa.VerifyPSS(signer.Public().(*rsa.PublicKey), crypto.SHA256, digest[:], signature, nil))
	// Output: <nil>
}
