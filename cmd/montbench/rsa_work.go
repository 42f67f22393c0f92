package main

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/internal/parallel"
)

// rsaDistinct bounds the ciphertexts that are made. A longer batch repeats them,
// which saves constant-time code no work.
const rsaDistinct = 2048

var rsaOAEP = rsa.OAEPOptions{Hash: crypto.SHA256}

// rsaWork is a fresh key, and 32-byte messages that crypto/rsa encrypted with it.
type rsaWork struct {
	key                   *rsa.PrivateKey
	messages, ciphertexts [][]byte
}

func newRSAWork(bits, count int) (*rsaWork, error) {
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return nil, err
	}
	w := &rsaWork{key: key}
	for i := range min(count, rsaDistinct) {
		message := sha256.Sum256(strconv.AppendInt(nil, int64(i), 10))
		ciphertext, err := rsa.EncryptOAEPWithOptions(rand.Reader, &key.PublicKey, message[:], &rsaOAEP)
		if err != nil {
			return nil, err
		}
		w.messages, w.ciphertexts = append(w.messages, message[:]), append(w.ciphertexts, ciphertext)
	}
	return w, nil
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
func (w *rsaWork) check(plaintexts [][]byte, count int) error {
	if len(plaintexts) != count {
		return fmt.Errorf("%d plaintexts for %d ciphertexts", len(plaintexts), count)
	}
	for i, plaintext := range plaintexts {
		if !bytes.Equal(plaintext, w.messages[i%len(w.messages)]) {
			return fmt.Errorf("plaintext %d differs from its message", i)
		}
	}
	return nil
}

// byCryptoRSA decrypts on all cores.
func (w *rsaWork) byCryptoRSA(ctx context.Context, ciphertexts [][]byte) ([][]byte, error) {
	plaintexts, errs := make([][]byte, len(ciphertexts)), make([]error, len(ciphertexts))
	err := parallel.For(ctx, len(ciphertexts), 1, func(i, _ int) { plaintexts[i], errs[i] = w.key.Decrypt(nil, ciphertexts[i], &rsaOAEP) })
	return plaintexts, errors.Join(append(errs, err)...)
}

// signerLoad is how a signer did under callers that each sign without pause.
type signerLoad struct {
	calls       int
	elapsed     time.Duration
	median, p99 time.Duration
}

// loadSigner starts calls for the given span, at least one for each caller, and
// waits for them. It then verifies each caller's last PSS signature.
//
// A call's latency counts from the end of its caller's last one, or from the
// start, so that time spent waiting for a core is not left out.
func (w *rsaWork) loadSigner(ctx context.Context, signer crypto.Signer, callers int, span time.Duration) (signerLoad, error) {
	opts := &rsa.PSSOptions{Hash: crypto.SHA256, SaltLength: rsa.PSSSaltLengthEqualsHash}
	latencies, signatures := make([][]time.Duration, callers), make([][]byte, callers)
	digest := func(caller int) []byte { return w.messages[caller%len(w.messages)] }
	var (
		group errgroup.Group
		start time.Time
		ready = make(chan struct{})
	)
	for caller := range callers {
		group.Go(func() (err error) {
			<-ready
			for last := start; ; {
				signatures[caller], err = signer.Sign(rand.Reader, digest(caller), opts)
				now := time.Now()
				latencies[caller], last = append(latencies[caller], now.Sub(last)), now
				if err != nil || now.Sub(start) >= span || ctx.Err() != nil {
					return errors.Join(err, ctx.Err())
				}
			}
		})
	}
	start = time.Now()
	close(ready)
	if err := group.Wait(); err != nil {
		return signerLoad{}, err
	}
	elapsed := time.Since(start)

	for caller, signature := range signatures {
		if err := rsa.VerifyPSS(&w.key.PublicKey, crypto.SHA256, digest(caller), signature, opts); err != nil {
			return signerLoad{}, err
		}
	}
	all := slices.Concat(latencies...)
	slices.Sort(all)
	return signerLoad{len(all), elapsed, all[len(all)/2], all[len(all)*99/100]}, nil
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
