package main

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/batchrsa"
)

const (
	shortExponentBits = 256
	// serveChecks is how many callers have their last power checked.
	serveChecks = 64
)

// server makes the loads of montbench serve.
type server struct{ span time.Duration }

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Time a server's load: many callers, with one item in each call",
		Long: `Time callers that each make one call after another, on one item. The count is that of the
callers, the time is the count divided by the rate, and the note has the latencies.
`,
	}
	o := &operationSuite{
		checkedFlags: checkedFlags{cmd: cmd},
		series:       []string{"auto"}, noLibraries: ", which has no server's calls", copies: opsCopies, countFlag: "--callers",
	}
	bits := o.numbers("bits", []int{2048}, batchrsa.MinKeyBits, batchrsa.MaxKeyBits, "lengths of the moduli and keys")
	callers := o.numbers("callers", nil, 1, maxCallers, "concurrent callers (default: as above)")
	keys := o.number("keys", 100, 1, 10_000, "how many the operation keys has")
	var s server
	cmd.Flags().DurationVar(&s.span, "span", time.Second, "how long the callers go on")
	return o.command(defaultBudget, time.Second, func() []operation {
		define := func(name, about string, count int, at func(bits int) (trials, error)) operation {
			return operation{
				name: name, about: about, bits: *bits, counts: orElse(*callers, count), settles: true,
				at: func(_ context.Context, _ *montgomery.Engine, bits int) (trials, error) { return at(bits) },
			}
		}
		crowded := define("modulus", "one such caller, among 200 callers of ModExpSecret", 1, s.amongOthers(orElse(*callers, 200)[0]))
		crowded.counts = []int{1}
		return []operation{
			define("secret", "2,000 callers of ModExpSecret", 2000, s.powers(0, secretPower)),
			define("short", "the same with 256-bit exponents", 2000, s.powers(shortExponentBits, secretPower)),
			define("rsa", "1,000 callers who sign by PSS with one key, through a Batcher", 1000, s.signatures(1)),
			define("keys", "the same with 100 keys", 1000, s.signatures(*keys)),
			define("moduli", "200 callers of NewModulus, Set, Exp, Ints and Close", 200, s.powers(0, powerByNewModulus)),
			crowded,
		}
	})
}

// request is one caller's power. Its calls take turns at two bases, so that an old result fails the check.
type request struct {
	x       [2]montgomery.Packed
	y, m, z montgomery.Packed
	turn    int
}

// newRequests returns uniform operands, with one modulus for all. Exponents of 0 bits are as long as that.
func newRequests(count, bits, exponentBits int) []*request {
	g := bigref.NewGenerator(uint64(count))
	uniform := func(bits int) montgomery.Packed { return pack([]*big.Int{g.Uniform(bits)}) }
	m := uniform(bits)
	m.Data[m.Width-1] |= 1
	requests := make([]*request, count)
	for i := range requests {
		bases := [2]montgomery.Packed{uniform(bits - 1), uniform(bits - 1)}
		requests[i] = &request{x: bases, y: uniform(cmp.Or(exponentBits, bits)), m: m, z: newPacked(1, m.Width)}
	}
	return requests
}

// answer is a way to work out a request's z.
type answer func(ctx context.Context, e *montgomery.Engine, r *request) error

func secretPower(ctx context.Context, e *montgomery.Engine, r *request) error {
	return e.ModExpSecret(ctx, r.z, r.x[r.turn], r.y, r.m)
}

func powerByNewModulus(ctx context.Context, e *montgomery.Engine, r *request) (err error) {
	modulus, err := e.NewModulus(ctx, number(r.m, 0))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, modulus.Close()) }()
	z := modulus.NewVector()
	if err := z.Set(ctx, montgomery.Public(r.x[r.turn])); err != nil {
		return err
	}
	if err := z.Exp(ctx, z, montgomery.Public(r.y)); err != nil {
		return err
	}
	powers, err := z.Ints(ctx)
	if err == nil {
		powers[0].FillBytes(r.z.Data)
	}
	return err
}

func (s server) powers(exponentBits int, work answer) func(bits int) (trials, error) {
	return func(bits int) (trials, error) {
		return func(c *contender, count int) measure.Trial {
			return warmed(c.engine, s.powerTrial(c.engine, newRequests(count, bits, exponentBits), work))
		}, nil
	}
}

func (s server) powerTrial(e *montgomery.Engine, requests []*request, work answer) measure.Trial {
	call := func(ctx context.Context, caller int) error {
		r := requests[caller]
		r.turn = 1 - r.turn
		return work(ctx, e, r)
	}
	sample, oracle := sampleOf(len(requests), serveChecks), bigref.Best()
	check := func(k int) error {
		r := requests[sample[k]]
		if number(r.z, 0).Cmp(oracle.ModExp(number(r.x[r.turn], 0), number(r.y, 0), number(r.m, 0))) != 0 {
			return fmt.Errorf("caller %d has a wrong result", sample[k])
		}
		return nil
	}
	return measure.Trial{
		Rate:  callers{len(requests), s.span, call}.rate,
		Check: func() (int, error) { return len(sample), cmp.Or(tabulate(len(sample), check)...) },
	}
}

// amongOthers times callers of a new modulus, while so many others keep the engine busy.
func (s server) amongOthers(others int) func(bits int) (trials, error) {
	return func(bits int) (trials, error) {
		return func(c *contender, count int) measure.Trial {
			trial := s.powerTrial(c.engine, newRequests(count, bits, 0), powerByNewModulus)
			alone, crowd := trial.Rate, newRequests(others, bits, 0)
			trial.Rate = func(ctx context.Context) (measure.Reading, error) {
				var busy errgroup.Group
				crowded, stop := context.WithCancel(ctx)
				for _, r := range crowd {
					busy.Go(func() (err error) {
						for err == nil && crowded.Err() == nil {
							err = secretPower(ctx, c.engine, r)
						}
						return err
					})
				}
				reading, err := alone(ctx)
				stop()
				return reading, cmp.Or(busy.Wait(), err)
			}
			return warmed(c.engine, trial)
		}, nil
	}
}

// signatures shares the callers between some keys.
func (s server) signatures(keyCount int) func(bits int) (trials, error) {
	return func(bits int) (trials, error) {
		keys, err := tryOnAllCores(context.Background(), keyCount, func(int) (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, bits) })
		return func(c *contender, count int) measure.Trial {
			opened := make([]engineKey, keyCount)
			each := func(f func(i int) error) error { return cmp.Or(tabulate(keyCount, f)...) }
			trial := signingBy(func(caller int) crypto.Signer { return opened[caller%keyCount].batcher }, count, s.span)
			trial.Prepare = func(context.Context) error {
				return each(func(i int) error { return opened[i].open(c.engine, keys[i]) })
			}
			trial.Close = func() error { return each(func(i int) error { return opened[i].close() }) }
			return warmed(c.engine, trial)
		}, err
	}
}

// warmed shows the engine its load once, and waits for the kernels that it then wants.
func warmed(e *montgomery.Engine, trial measure.Trial) measure.Trial {
	return trial.AfterPrepare(trial.Untimed).AfterPrepare(func(ctx context.Context) error { return e.Warm(ctx) })
}
