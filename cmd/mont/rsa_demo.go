package main

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

const maxDemoCount = 1 << 20

var demoOAEP = rsa.OAEPOptions{Hash: crypto.SHA256}

// rsaDemo is a fresh key, and messages that crypto/rsa encrypted with it.
type rsaDemo struct {
	bits, count           int
	key                   *rsa.PrivateKey
	messages, ciphertexts [][]byte
}

// demoTimes are the times to decrypt one message and all of them.
type demoTimes struct{ one, all time.Duration }

func newRSADemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Decrypt with each strategy, check the results and compare the times",
		Long: `Make a key, encrypt messages with Go's crypto/rsa, decrypt them with each strategy,
check every one, and show the times beside crypto/rsa's. It needs no GPU. A GPU
reaches its full rate only with a --count of 100000 or so.`,
		Args: cobra.NoArgs,
	}
	d := new(rsaDemo)
	cmd.Flags().IntVar(&d.bits, "bits", 2048, "make a key of `N` bits")
	cmd.Flags().IntVar(&d.count, "count", 1000, "decrypt `N` messages")
	cmd.RunE = addOptions(cmd).run(d.run)
	return cmd
}

func (d *rsaDemo) run(ctx context.Context, s *session) error {
	if d.bits < batchrsa.MinKeyBits || d.bits > batchrsa.MaxKeyBits {
		return usagef("--bits is outside %d to %d", batchrsa.MinKeyBits, batchrsa.MaxKeyBits)
	}
	if d.count < 1 || d.count > maxDemoCount {
		return usagef("--count is outside 1 to %d", maxDemoCount)
	}
	// A back end that is not there is reported before any work is done.
	engine, err := s.engine()
	if err != nil {
		return err
	}
	defer engine.Close()
	if err := d.prepare(ctx); err != nil {
		return err
	}
	baseline, err := d.measure(ctx, d.byCryptoRSA)
	if err != nil {
		return fmt.Errorf("crypto/rsa: %w", err)
	}

	t := newDemoTable()
	t.AppendRow(d.row("crypto/rsa", "cpu", baseline, baseline))
	var notes []byte
	// Every strategy is tried, up to the first value that is not one.
	for config := s.config(); ; config.Strategy++ {
		times, place, err := d.byEngine(ctx, config)
		switch {
		case errors.Is(err, montgomery.ErrInvalid) && config.Strategy != montgomery.Auto:
			_, err = fmt.Fprintf(s.out, "RSA-%d, OAEP with SHA-256, %d messages, %d CPU threads\n%s\n%sEvery plaintext matched its message.\n",
				d.bits, d.count, runtime.GOMAXPROCS(0), t.Render(), notes)
			return err
		case errors.Is(err, montgomery.ErrUnsupported) && config.Strategy != montgomery.Auto:
			notes = fmt.Appendf(notes, "%v was not run: %v\n", config.Strategy, err)
		case err != nil:
			return fmt.Errorf("strategy %v: %w", config.Strategy, err)
		default:
			t.AppendRow(d.row(config.Strategy.String(), place, times, baseline))
		}
	}
}

func newDemoTable() table.Writer {
	t := table.NewWriter()
	t.Style().Format.Header = text.FormatDefault
	t.AppendHeader(table.Row{"decrypted by", "on", "one, ms", "all, ms", "a second", "speed-up"})
	var numeric []table.ColumnConfig
	for column := 3; column <= 6; column++ {
		numeric = append(numeric, table.ColumnConfig{Number: column, Align: text.AlignRight})
	}
	t.SetColumnConfigs(numeric)
	return t
}

func (d *rsaDemo) row(name, place string, times, baseline demoTimes) table.Row {
	milliseconds := func(t time.Duration) string { return fmt.Sprintf("%.2f", 1000*t.Seconds()) }
	all := max(times.all, 1).Seconds()
	return table.Row{name, place, milliseconds(times.one), milliseconds(times.all),
		fmt.Sprintf("%.0f", float64(d.count)/all), fmt.Sprintf("%.1fx", baseline.all.Seconds()/all)}
}

func (d *rsaDemo) prepare(ctx context.Context) (err error) {
	if d.key, err = rsa.GenerateKey(rand.Reader, d.bits); err != nil {
		return err
	}
	for i := range d.count {
		d.messages = append(d.messages, fmt.Appendf(nil, "message %d", i))
	}
	d.ciphertexts, err = onAllCores(ctx, d.messages, func(message []byte) ([]byte, error) {
		return rsa.EncryptOAEPWithOptions(rand.Reader, &d.key.PublicKey, message, &demoOAEP)
	})
	return err
}

func onAllCores(ctx context.Context, inputs [][]byte, f func([]byte) ([]byte, error)) ([][]byte, error) {
	results, errs := make([][]byte, len(inputs)), make([]error, len(inputs))
	err := parallel.For(ctx, len(inputs), 1, func() func(lo, hi int) {
		return func(i, _ int) { results[i], errs[i] = f(inputs[i]) }
	})
	return results, errors.Join(append(errs, err)...)
}

func (d *rsaDemo) byCryptoRSA(ctx context.Context, ciphertexts [][]byte) ([][]byte, error) {
	return onAllCores(ctx, ciphertexts, func(ciphertext []byte) ([]byte, error) { return d.key.Decrypt(nil, ciphertext, &demoOAEP) })
}

// byEngine also says where the timed batch ran.
func (d *rsaDemo) byEngine(ctx context.Context, config montgomery.Config) (times demoTimes, place string, err error) {
	engine, err := montgomery.Open(config)
	if err != nil {
		return times, "", err
	}
	defer engine.Close()
	key, err := batchrsa.NewPrivateKey(engine, d.key)
	if err != nil {
		return times, "", err
	}
	defer key.Close()
	var before montgomery.Stats
	times, err = d.measure(ctx, func(ctx context.Context, ciphertexts [][]byte) ([][]byte, error) {
		before = engine.Stats()
		return key.DecryptOAEP(ctx, ciphertexts, demoOAEP)
	})
	switch after := engine.Stats(); {
	case after.GPUItems == before.GPUItems:
		return times, "cpu", err
	case after.CPUItems == before.CPUItems:
		return times, "cuda", err
	}
	return times, "both", err
}

// measure takes the best of a few runs, since the first may compile kernels, and
// checks the results of each.
func (d *rsaDemo) measure(ctx context.Context, decrypt func(context.Context, [][]byte) ([][]byte, error)) (times demoTimes, err error) {
	best := func(count, runs int) (time.Duration, error) {
		durations := make([]time.Duration, runs)
		for i := range durations {
			start := time.Now()
			plaintexts, err := decrypt(ctx, d.ciphertexts[:count])
			durations[i] = time.Since(start)
			if err != nil {
				return 0, err
			}
			if !slices.EqualFunc(plaintexts, d.messages[:count], bytes.Equal) {
				return 0, errors.New("a plaintext differs from its message")
			}
		}
		return slices.Min(durations), nil
	}
	if times.one, err = best(1, 5); err != nil {
		return times, err
	}
	times.all, err = best(d.count, 2)
	return times, err
}
