package main

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/cmd/montbench/internal/report"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

const maxRSACount, maxRSACallers = 1 << 22, 1 << 16

// rsaChunk is the most items that batchrsa gives an engine at a time.
const rsaChunk = 1 << 15

// rsaSuite holds the flags of montbench rsa.
type rsaSuite struct {
	bits, counts, callers []int
	strategies            []string
	openssl               bool
	span, settle          time.Duration
}

// rsaRun measures one key.
type rsaRun struct {
	*rsaSuite
	*session
	*rsaWork
	all  lineup
	bits int
	// single is crypto/rsa's rough time for one operation. No figure comes from it.
	single time.Duration
}

func newRSACommand() *cobra.Command {
	r := &rsaSuite{counts: []int{1, 64, 1024}}
	if multiprocessors() > 0 {
		r.counts = []int{1, 256, 4096, 1 << 19}
	}
	cmd := &cobra.Command{
		Use: "rsa", Short: "Time RSA beside crypto/rsa and openssl speed",
		Long: `Time OAEP decryption of batches, end to end and with the fault check, beside
crypto/rsa on all cores and openssl speed. Then time PSS signing through the
crypto.Signer under concurrent callers. There the count is that of the callers,
the time is the count divided by the rate, and the note has the latencies.`,
	}
	flags := cmd.Flags()
	flags.IntSliceVar(&r.bits, "bits", []int{2048, 4096}, "lengths of the keys")
	flags.IntSliceVar(&r.counts, "counts", r.counts, "ciphertexts in a batch")
	flags.IntSliceVar(&r.callers, "callers", []int{1, 100, 10000}, "concurrent callers of the signer, or 0 for none")
	flags.StringSliceVar(&r.strategies, "strategies", nil, "as for modexp, but for math/big and gmp (default: all that this machine has, and auto alone for the signer)")
	flags.BoolVar(&r.openssl, "openssl", true, "run openssl speed")
	flags.DurationVar(&r.span, "span", time.Second, "how long the signer's callers go on")
	flags.DurationVar(&r.settle, "settle", 3*time.Second, "how long auto may run untimed before it has paid for setting up its best kernel")
	return newSuite(cmd, defaultBudget, r.run)
}

func (r *rsaSuite) run(ctx context.Context, s *session) error {
	err := errors.Join(within("--bits", r.bits, batchrsa.MinKeyBits, batchrsa.MaxKeyBits),
		within("--counts", r.counts, 1, maxRSACount), within("--callers", r.callers, 0, maxRSACallers))
	if err != nil {
		return err
	}
	// A ciphertext, its plaintext, and the padded block between them.
	if err := checkRoom("--counts", slices.Max(r.counts), slices.Max(r.bits), 3); err != nil {
		return err
	}
	r.counts = slices.Compact(slices.Sorted(slices.Values(r.counts)))
	r.callers = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(r.callers))), func(n int) bool { return n == 0 })
	return withLineup(r.strategies, func(all, chosen lineup) error {
		engines := chosen.without(func(c *contender) bool { return c.engine == nil })
		signers := engines
		if len(r.strategies) == 0 {
			signers = engines.without(func(c *contender) bool { return c.role != report.Automatic })
		} else if len(engines) < len(chosen) {
			return errors.New("--strategies names a library that has no RSA")
		}
		s.expect(len(r.bits) * (len(r.counts)*(len(engines)+2) + len(r.callers)*(len(signers)+1)))
		for _, bits := range r.bits {
			if ctx.Err() != nil {
				break
			}
			if err := (&rsaRun{rsaSuite: r, session: s, all: all, bits: bits}).measureKey(ctx, engines, signers); err != nil {
				return failed(err)
			}
		}
		return nil
	})
}

func (r *rsaRun) measureKey(ctx context.Context, engines, signers lineup) (err error) {
	if r.rsaWork, err = newRSAWork(r.bits, slices.Max(r.counts)); err != nil {
		return err
	}
	start := time.Now()
	if _, err := r.key.Decrypt(nil, r.ciphertexts[0], &rsaOAEP); err != nil {
		return err
	}
	r.single = time.Since(start)
	keys := map[*contender]*batchrsa.PrivateKey{}
	for _, c := range engines {
		if keys[c], err = batchrsa.NewPrivateKey(c.engine, r.key); err != nil {
			return err
		}
		defer keys[c].Close()
	}

	for _, count := range r.counts {
		ciphertexts := r.batch(count)
		for _, c := range engines {
			r.add(r.engineDecryption(ctx, c, keys[c], ciphertexts))
		}
		trial := r.decryption(ciphertexts, r.byCryptoRSA)
		trial.Predicted = r.predictCryptoRSA(count)
		r.measure(ctx, r.baselineRow("decrypt-oaep", count, "crypto/rsa"), trial)
		if r.openssl && (count == 1 || count == slices.Max(r.counts)) {
			r.add(r.opensslRow(ctx, count))
		}
	}
	for _, callers := range r.callers {
		for _, c := range signers {
			r.add(r.engineSigning(ctx, c, keys[c], callers))
		}
		r.add(r.signing(ctx, r.baselineRow("signer", callers, "crypto/rsa"), r.key, r.predictCryptoRSA(callers)))
	}
	return nil
}

func (r *rsaRun) row(op string, count int, series string, role report.Role) report.Row {
	return report.Row{Panel: report.Panel{Suite: "rsa", Bits: r.bits, Variant: "op=" + op, Unit: "items"}, Count: count, Series: series, Role: role}
}

func (r *rsaRun) baselineRow(op string, count int, series string) report.Row {
	row := r.row(op, count, series, report.Baseline)
	row.Device = "CPU"
	return row
}

func (r *rsaRun) predictCryptoRSA(count int) time.Duration {
	return r.single * time.Duration(1+(count-1)/runtime.GOMAXPROCS(0))
}

// primeShape is the exponentiations for both primes, by which the engine chooses.
func (r *rsaRun) primeShape(count int) montgomery.Shape {
	bits := r.key.Primes[0].BitLen()
	return montgomery.Shape{Operation: montgomery.OpModExpSecret, Count: 2 * count, ModulusBits: bits, ExponentBits: bits, OneModulus: true}
}

func (r *rsaRun) decryption(ciphertexts [][]byte, decrypt func(context.Context, [][]byte) ([][]byte, error)) measure.Trial {
	var plaintexts [][]byte
	return measure.Trial{
		Prepare: func(context.Context) error { return nil },
		Run: func(ctx context.Context) (err error) {
			plaintexts, err = decrypt(ctx, ciphertexts)
			return err
		},
		Check: func() (int, error) {
			defer func() { plaintexts = nil }()
			return len(ciphertexts), r.check(plaintexts, len(ciphertexts))
		},
	}
}

func (r *rsaRun) engineDecryption(ctx context.Context, c *contender, key *batchrsa.PrivateKey, ciphertexts [][]byte) report.Row {
	var before montgomery.Stats
	decrypt := func(ctx context.Context, ciphertexts [][]byte) ([][]byte, error) {
		before = c.engine.Stats()
		return key.DecryptOAEP(ctx, ciphertexts, rsaOAEP)
	}
	row := r.row("decrypt-oaep", len(ciphertexts), c.name, c.role)
	r.announce(row)
	s := &sweep{grid: &grid{settle: r.settle}, session: r.session, all: r.all}
	if c.role == report.Automatic && len(ciphertexts) > rsaChunk {
		// batchrsa cuts a long batch into chunks, so the engine's plan must settle for a chunk.
		plan, err := s.settleAuto(ctx, c, r.primeShape(rsaChunk), r.decryption(ciphertexts[:rsaChunk], decrypt))
		if err != nil && ctx.Err() == nil {
			return failedRSARow(row, err)
		}
		if !plan.Provisional {
			c = &contender{name: c.name, engine: c.engine}
		}
	}
	row = s.engineRow(ctx, row, c, r.primeShape(len(ciphertexts)), r.decryption(ciphertexts, decrypt))
	// The estimate leaves out the check, and the kernels of a batch's chunks overlap.
	row.Estimate, row.KernelTime = 0, nil
	if len(row.Time) > 0 {
		row.Device = devicesUsed(before, c.engine.Stats())
	}
	return row
}

func devicesUsed(before, after montgomery.Stats) string {
	switch {
	case after.GPUItems == before.GPUItems:
		return "CPU"
	case after.CPUItems == before.CPUItems:
		return "GPU"
	}
	return "both"
}

// opensslRow gives the time that count operations take at the rate that openssl
// speed reports.
func (r *rsaRun) opensslRow(ctx context.Context, count int) report.Row {
	row, processes := r.baselineRow("decrypt-oaep", count, "openssl"), min(count, runtime.GOMAXPROCS(0))
	r.announce(row)
	rate, err := opensslRate(ctx, r.bits, processes)
	if err != nil {
		row.Note = fmt.Sprintf("left out: %v", err)
		return row
	}
	row.Time = report.Samples{time.Duration(float64(count) / rate * float64(time.Second))}
	row.Note = fmt.Sprintf("from the signing rate of openssl speed; processes: %d", processes)
	return row
}

func (r *rsaRun) engineSigning(ctx context.Context, c *contender, key *batchrsa.PrivateKey, callers int) report.Row {
	row := r.row("signer", callers, c.name, c.role)
	plan, err := c.engine.Plan(r.primeShape(callers))
	if err != nil {
		row.Note = fmt.Sprintf("left out: %v", err)
		return row
	}
	signer, err := batchrsa.NewBatcher(key, batchrsa.BatcherConfig{})
	if err != nil {
		return failedRSARow(row, err)
	}
	defer signer.Close()
	before := c.engine.Stats()
	row = r.signing(ctx, row, signer, plan.Estimate)
	if len(row.Time) > 0 {
		row.Device = devicesUsed(before, c.engine.Stats())
	}
	return row
}

// signing loads a signer, briefly to warm up and then for the span. A round is
// the predicted time for one call by each caller.
func (r *rsaRun) signing(ctx context.Context, row report.Row, signer crypto.Signer, round time.Duration) report.Row {
	if round > r.budget.Limit {
		row.Note = fmt.Sprintf("left out: predicted %s, limit %s", report.Duration(round), r.budget.Limit)
		return row
	}
	r.announce(row)
	load, err := r.loadSigner(ctx, signer, row.Count, r.span/4)
	if err == nil {
		load, err = r.loadSigner(ctx, signer, row.Count, r.span)
	}
	switch {
	case ctx.Err() != nil:
		row.Note = fmt.Sprintf("left out: %v", context.Cause(ctx))
	case err != nil:
		return failedRSARow(row, err)
	default:
		row.Time, row.Checked = report.Samples{load.elapsed * time.Duration(row.Count) / time.Duration(load.calls)}, row.Count
		row.Note = fmt.Sprintf("latency: median %s, 99th percentile %s, of %d calls", report.Duration(load.median), report.Duration(load.p99), load.calls)
	}
	return row
}

func failedRSARow(row report.Row, err error) report.Row {
	row.Note, row.Failed = fmt.Sprintf("FAILED: %v", err), true
	return row
}

func init() { suites = append(suites, newRSACommand) }
