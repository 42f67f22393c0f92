package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"time"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

// rsaDistinct bounds the ciphertexts that are made. A longer batch repeats them,
// which saves constant-time code no work.
const rsaDistinct = 2048

var rsaOAEP = rsa.OAEPOptions{Hash: crypto.SHA256}

// rsaWork is a fresh key, and 32-byte messages that crypto/rsa encrypted with it.
type rsaWork struct {
	key                   *rsa.PrivateKey
	messages, ciphertexts [][]byte
	// single is crypto/rsa's rough time for one operation. No figure comes from it.
	single time.Duration
}

func digestOf(i int) []byte {
	digest := sha256.Sum256(strconv.AppendInt(nil, int64(i), 10))
	return digest[:]
}

func newRSAWork(bits, count int) (*rsaWork, error) {
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return nil, err
	}
	w := &rsaWork{key: key}
	for i := range min(count, rsaDistinct) {
		message := digestOf(i)
		ciphertext, err := rsa.EncryptOAEPWithOptions(rand.Reader, &key.PublicKey, message, &rsaOAEP)
		if err != nil {
			return nil, err
		}
		w.messages, w.ciphertexts = append(w.messages, message), append(w.ciphertexts, ciphertext)
	}
	start := time.Now()
	_, err = key.Decrypt(nil, w.ciphertexts[0], &rsaOAEP)
	w.single = time.Since(start)
	return w, err
}

// batch returns count ciphertexts, each in memory of its own.
func (w *rsaWork) batch(count int) [][]byte {
	ciphertexts := make([][]byte, count)
	for i := range ciphertexts {
		ciphertexts[i] = bytes.Clone(w.ciphertexts[i%len(w.ciphertexts)])
	}
	return ciphertexts
}

// check compares every plaintext of a batch with its message.
func (w *rsaWork) check(plaintexts [][]byte) (int, error) {
	for i, plaintext := range plaintexts {
		if !bytes.Equal(plaintext, w.messages[i%len(w.messages)]) {
			return 0, fmt.Errorf("plaintext %d differs from its message", i)
		}
	}
	return len(plaintexts), nil
}

func (w *rsaWork) decryption(c *contender, count int) measure.Trial {
	if c.name == "openssl" {
		return opensslSpeed(w.key.N.BitLen(), min(count, cores()))
	}
	var ciphertexts [][]byte
	var key engineKey
	trial := keeping(count, func(ctx context.Context) ([][]byte, error) {
		if c.engine != nil {
			return key.DecryptOAEP(ctx, ciphertexts, rsaOAEP)
		}
		return tryOnAllCores(ctx, count, func(i int) ([]byte, error) { return w.key.Decrypt(nil, ciphertexts[i], &rsaOAEP) })
	}, w.check)
	trial.Prepare = func(context.Context) error {
		ciphertexts = w.batch(count)
		return nil
	}
	if c.engine == nil {
		trial.Predicted = onEachCore(w.single, count)
		return trial
	}
	trial.Close = key.close
	return trial.AfterPrepare(func(context.Context) error { return key.open(c.engine, w.key) })
}

// signing loads crypto/rsa's key, or a Batcher. It predicts the time of one call by each caller.
func (w *rsaWork) signing(c *contender, count int, span time.Duration) measure.Trial {
	if c.engine == nil {
		trial := signingBy(func(int) crypto.Signer { return w.key }, count, span)
		trial.Predicted = onEachCore(w.single, count)
		return trial
	}
	var key engineKey
	trial := signingBy(func(int) crypto.Signer { return key.batcher }, count, span)
	plan, unserved := c.engine.Plan(primeShape(w.key.N.BitLen(), count))
	trial.Predicted, trial.Close = plan.Estimate, key.close
	return trial.AfterPrepare(func(context.Context) error { return cmp.Or(measure.LeftOut(unserved), key.open(c.engine, w.key)) })
}

// engineKey is a key on an engine, with its Batcher. The zero value is closed.
type engineKey struct {
	*batchrsa.PrivateKey
	batcher *batchrsa.Batcher
}

func (k *engineKey) open(e *montgomery.Engine, key *rsa.PrivateKey) (err error) {
	k.PrivateKey, err = batchrsa.NewPrivateKey(e, key)
	if err == nil {
		k.batcher, err = batchrsa.NewBatcher(k.PrivateKey, batchrsa.BatcherConfig{})
	}
	return err
}

func (k *engineKey) close() error {
	if k.batcher == nil {
		return nil
	}
	return errors.Join(k.batcher.Close(), k.Close())
}

// signingBy has each caller sign by PSS without pause, and verifies its last signature.
func signingBy(signerOf func(caller int) crypto.Signer, count int, span time.Duration) measure.Trial {
	opts := &rsa.PSSOptions{Hash: crypto.SHA256, SaltLength: rsa.PSSSaltLengthEqualsHash}
	signatures := make([][]byte, count)
	digests := tabulate(count, digestOf)
	sign := func(_ context.Context, caller int) (err error) {
		signatures[caller], err = signerOf(caller).Sign(rand.Reader, digests[caller], opts)
		return err
	}
	verify := func(caller int) error {
		return rsa.VerifyPSS(signerOf(caller).Public().(*rsa.PublicKey), crypto.SHA256, digests[caller], signatures[caller], opts)
	}
	return measure.Trial{
		Rate:  callers{count, span, sign}.rate,
		Check: func() (int, error) { return count, cmp.Or(tabulate(count, verify)...) },
	}
}

// opensslSpeed is the rate that openssl reports. It has no results to check.
func opensslSpeed(bits, processes int) measure.Trial {
	return measure.Trial{
		Rate: func(ctx context.Context) (measure.Reading, error) {
			rate, err := opensslRate(ctx, bits, processes)
			note := fmt.Sprintf("from the signing rate of openssl speed; processes: %d", processes)
			return measure.Reading{PerSecond: rate, Note: note}, measure.LeftOut(err)
		},
		Check: func() (int, error) { return 0, nil },
	}
}

// opensslTotal matches "+F2:index:bits:private a second:...". With -multi, the
// lines of the single processes start with "Got:".
var opensslTotal = regexp.MustCompile(`(?m)^\+F2:\d+:\d+:([0-9.]+)`)

// opensslRate returns the private operations a second, by the wall clock, that
// openssl speed reports for some processes together.
func opensslRate(ctx context.Context, bits, processes int) (float64, error) {
	args := []string{"speed", "-mr", "-elapsed", "-seconds", "1"}
	if processes > 1 {
		args = append(args, "-multi", strconv.Itoa(processes))
	}
	report, err := exec.CommandContext(ctx, "openssl", append(args, fmt.Sprint("rsa", bits))...).Output()
	if err != nil {
		return 0, fmt.Errorf("openssl speed rsa%d: %w", bits, err)
	}
	total := opensslTotal.FindSubmatch(report)
	if total == nil {
		return 0, fmt.Errorf("openssl speed rsa%d reported no rate", bits)
	}
	return strconv.ParseFloat(string(total[1]), 64)
}
