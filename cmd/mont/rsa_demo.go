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

	"github.com/montgpu/montgpu/cmd/internal/terms"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

const (
	maxDemoCount = 1 << 20
	// fullCard is enough messages to keep a large GPU busy with a thread for each.
	fullCard = 25_000
	// These are where a row of the table ran.
	onCPU, onGPU = "cpu", "cuda"
)

var demoStrategies = []montgomery.Strategy{montgomery.Auto, montgomery.Coarse, montgomery.Warp, montgomery.Fine, montgomery.Tensor}

var demoOAEP = rsa.OAEPOptions{Hash: crypto.SHA256}

// rsaDemo is a fresh key, and messages that crypto/rsa encrypted with it.
type rsaDemo struct {
	bits, count           int
	key                   *rsa.PrivateKey
	messages, ciphertexts [][]byte
}

// demoTimes are the times to decrypt one message and all of them, and where the latter ran.
type demoTimes struct {
	one, all time.Duration
	place    string
}

func newRSADemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Decrypt with each strategy, check the results and compare the times",
		Long: `Make a key, encrypt messages with Go's crypto/rsa, decrypt them with each strategy,
check every one, and show the times beside crypto/rsa's. A sentence then says which of
coarse and fine wins for one message, and which for many. It needs no GPU. A GPU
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
	baseline.place = onCPU

	t := newDemoTable()
	t.AppendRow(d.row("crypto/rsa", baseline, baseline))
	var notes []byte
	results := map[montgomery.Strategy]demoTimes{}
	config := s.config()
	for _, strategy := range demoStrategies {
		config.Strategy = strategy
		times, err := d.byEngine(ctx, config)
		switch {
		case errors.Is(err, montgomery.ErrUnsupported) && strategy != montgomery.Auto:
			notes = fmt.Appendf(notes, "%v was not run: %s\n", strategy, d.whyNot(strategy, results[montgomery.Coarse]))
		case err != nil:
			return fmt.Errorf("strategy %v: %w", strategy, err)
		default:
			t.AppendRow(d.row(strategy.String(), times, baseline))
			results[strategy] = times
		}
	}
	verdict, err := d.compare(ctx, config, results)
	if err != nil {
		return err
	}
	legend := terms.OnGPU
	if results[montgomery.Coarse].place == onCPU {
		legend = terms.OnCPU
	}
	_, err = fmt.Fprintf(s.out, "RSA-%d, OAEP with SHA-256, %d messages, %d CPU threads\n%s\n%sEvery plaintext matched its message.\n\n%sAuto chooses for each batch.\n%s",
		d.bits, d.count, runtime.GOMAXPROCS(0), t.Render(), notes, legend, verdict)
	return err
}

// whyNot says in a few words why a strategy was refused. Coarse ran where the others would have.
func (d *rsaDemo) whyNot(strategy montgomery.Strategy, coarse demoTimes) string {
	switch {
	case coarse.place != onCPU:
		return fmt.Sprintf("on this GPU it cannot serve a key of %d bits.", d.bits)
	case strategy == montgomery.Fine:
		return fmt.Sprintf("on this CPU it cannot serve a key of %d bits.", d.bits)
	}
	return "it is for a GPU, and a CPU cannot serve it."
}

// compare returns a line that says where coarse and fine win, if both ran. Where the
// messages were too few for a GPU's coarse to win, it times both again on enough to fill the card.
func (d *rsaDemo) compare(ctx context.Context, config montgomery.Config, results map[montgomery.Strategy]demoTimes) (string, error) {
	coarse, coarseRan := results[montgomery.Coarse]
	fine, fineRan := results[montgomery.Fine]
	if !coarseRan || !fineRan {
		return "", nil
	}
	if fine.place != onGPU || coarse.all < fine.all || d.count >= fullCard {
		return demoVerdict(coarse, fine, d.count), nil
	}
	many := *d
	many.count = fullCard
	many.messages = slices.Repeat(d.messages, fullCard/d.count+1)
	many.ciphertexts = slices.Repeat(d.ciphertexts, fullCard/d.count+1)
	for strategy, times := range map[montgomery.Strategy]*demoTimes{montgomery.Coarse: &coarse, montgomery.Fine: &fine} {
		config.Strategy = strategy
		again, err := many.byEngine(ctx, config)
		if err != nil {
			return "", fmt.Errorf("strategy %v: %w", strategy, err)
		}
		times.all = again.all
	}
	return demoVerdict(coarse, fine, fullCard), nil
}

func demoVerdict(coarse, fine demoTimes, count int) string {
	winner := func(coarse, fine time.Duration) string {
		if coarse < fine {
			return fmt.Sprintf("coarse beats fine (%s ms against %s)", milliseconds(coarse), milliseconds(fine))
		}
		return fmt.Sprintf("fine beats coarse (%s ms against %s)", milliseconds(fine), milliseconds(coarse))
	}
	return fmt.Sprintf("For one message %s, and for %d %s.\n", winner(coarse.one, fine.one), count, winner(coarse.all, fine.all))
}

func milliseconds(t time.Duration) string { return fmt.Sprintf("%.2f", 1000*t.Seconds()) }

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

func (d *rsaDemo) row(name string, times, baseline demoTimes) table.Row {
	all := max(times.all, 1).Seconds()
	return table.Row{name, times.place, milliseconds(times.one), milliseconds(times.all),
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
	err := parallel.For(ctx, len(inputs), 1, func(i, _ int) { results[i], errs[i] = f(inputs[i]) })
	return results, errors.Join(append(errs, err)...)
}

func (d *rsaDemo) byCryptoRSA(ctx context.Context, ciphertexts [][]byte) ([][]byte, error) {
	return onAllCores(ctx, ciphertexts, func(ciphertext []byte) ([]byte, error) { return d.key.Decrypt(nil, ciphertext, &demoOAEP) })
}

func (d *rsaDemo) byEngine(ctx context.Context, config montgomery.Config) (times demoTimes, err error) {
	engine, err := montgomery.Open(config)
	if err != nil {
		return times, err
	}
	defer engine.Close()
	key, err := batchrsa.NewPrivateKey(engine, d.key)
	if err != nil {
		return times, err
	}
	defer key.Close()
	var before montgomery.Stats
	times, err = d.measure(ctx, func(ctx context.Context, ciphertexts [][]byte) ([][]byte, error) {
		before = engine.Stats()
		return key.DecryptOAEP(ctx, ciphertexts, demoOAEP)
	})
	switch after := engine.Stats(); {
	case after.GPUItems == before.GPUItems:
		times.place = onCPU
	case after.CPUItems == before.CPUItems:
		times.place = onGPU
	default:
		times.place = "both"
	}
	return times, err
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
