package main

import (
	"context"
	"crypto"
	"crypto/rsa"
	"errors"
	"fmt"

	"github.com/montgpu/montgpu/internal/files/keyfile"
	"github.com/montgpu/montgpu/montgomery"
)

// followPSS refuses flags that a key of type RSA-PSS forbids, and makes its hash the default.
func (f *rsaFlags) followPSS(rules *keyfile.PSS) error {
	if f.padding.value != "pss" {
		return fmt.Errorf("%s: a key of type RSA-PSS only signs and verifies, with --padding pss", f.key)
	}
	for name, hash := range rsaHashes {
		if hash != rules.Hash {
			continue
		}
		if f.hash.given && f.hash.value != name {
			return fmt.Errorf("%s: this RSA-PSS key allows only --hash %s", f.key, name)
		}
		f.hash.value = name
	}
	return nil
}

// minSalt returns the length of the shortest salt that the key allows.
func (k rsaKey) minSalt() int {
	if k.pss == nil {
		return 0
	}
	return k.pss.MinSalt
}

// verifyPSS accepts every salt that the key allows.
func (k rsaKey) verifyPSS(ctx context.Context, digests, signatures [][]byte, hash crypto.Hash) error {
	anySalt := k.public.VerifyPSS(ctx, digests, signatures, rsa.PSSOptions{Hash: hash})
	if k.minSalt() == 0 {
		return anySalt
	}
	causes, err := itemErrors(anySalt, len(digests))
	if err != nil {
		return err
	}
	var pending []int
	for i, cause := range causes {
		if cause == nil {
			pending = append(pending, i)
		}
	}
	// A verdict does not tell the salt's length, so good signatures try each in turn. Most have the first.
	for salt := k.minSalt(); len(pending) > 0; salt++ {
		verdict := k.public.VerifyPSS(ctx, pick(digests, pending), pick(signatures, pending), rsa.PSSOptions{Hash: hash, SaltLength: salt})
		misses, err := itemErrors(verdict, len(pending))
		if errors.Is(err, montgomery.ErrInvalid) { // no salt is that long
			break
		} else if err != nil {
			return err
		}
		var left []int
		for i, miss := range misses {
			if miss != nil {
				left = append(left, pending[i])
			}
		}
		pending = left
	}
	for _, i := range pending {
		causes[i] = fmt.Errorf("the signature's salt is shorter than the %d bytes that this RSA-PSS key demands", k.minSalt())
	}
	return batchError(causes)
}

func pick(items [][]byte, indices []int) [][]byte {
	picked := make([][]byte, len(indices))
	for i, index := range indices {
		picked[i] = items[index]
	}
	return picked
}

// itemErrors spreads a batch's error over its n items. Any other error it returns.
func itemErrors(err error, n int) ([]error, error) {
	causes := make([]error, n)
	batch, ok := errors.AsType[*montgomery.BatchError](err)
	if !ok {
		return causes, err
	}
	for _, item := range batch.Items {
		causes[item.Index] = item.Err
	}
	return causes, nil
}

// batchError undoes itemErrors.
func batchError(causes []error) error {
	var failed []montgomery.ItemError
	for i, cause := range causes {
		if cause != nil {
			failed = append(failed, montgomery.ItemError{Index: i, Err: cause})
		}
	}
	if failed == nil {
		return nil
	}
	return &montgomery.BatchError{Items: failed}
}
