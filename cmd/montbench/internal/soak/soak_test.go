package soak

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/gpuaes"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

var (
	small    = limits{modulusBits: 1024, exponentBits: 64, items: 64, cheapItems: 256, distinct: 100, bytes: 1 << 16}
	emulated = limits{modulusBits: 256, exponentBits: 6, items: 8, cheapItems: 40, distinct: 20, bytes: 1 << 12}
)

// open returns an engine on an emulated card, or for nil on the CPU. AES is on the CPU in both.
func open(t *testing.T, card device.Driver, strategy batch.Strategy) Engine {
	config := ops.Config{
		Backend: engine.CUDA, Strategy: strategy, Driver: card, Logger: slog.New(slog.DiscardHandler),
		Limits: batch.Limits{Modulus: batch.MaxModulusBits, Exponent: batch.MaxOperandBits},
	}
	if card == nil {
		config.Backend = engine.CPU
	}
	arithmetic, err := ops.Open(config)
	require.NoError(t, err)
	aes, err := gpuaes.Open(gpuaes.Config{Backend: gpuaes.CPU})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(arithmetic.Close(), aes.Close())) })
	return Engine{Name: strategy.String(), Arithmetic: (*montgomery.Engine)(arithmetic), AES: aes, Forced: strategy != batch.Auto}
}

// testSoak ends by its count of results, and keeps what it prints.
type testSoak struct {
	*soak
	out, errors strings.Builder
}

func newTestSoak(operations []operation, limits limits, engines ...Engine) *testSoak {
	s := &testSoak{}
	config := Config{Engines: engines, Goroutines: 8, Duration: time.Hour, Results: 1, Seed: 1, Out: &s.out, Errors: &s.errors}
	s.soak = newSoak(config, operations, limits)
	return s
}

// fixed is an operation whose one result should be 1.
func fixed(name string, run func(context.Context) (results, error)) operation {
	return operation{name, func(*draw) call {
		return call{shape: "one item", count: 1, run: run, want: func() []*big.Int { return []*big.Int{one} }}
	}}
}

func giving(value int64, err error) func(context.Context) (results, error) {
	return func(context.Context) (results, error) { return results{ints: []*big.Int{big.NewInt(value)}}, err }
}

func failing(err error) func(context.Context) (results, error) {
	return func(context.Context) (results, error) { return results{}, err }
}

func TestEveryOperationRunsAndIsCounted(t *testing.T) {
	s := newTestSoak(operations, small, open(t, nil, batch.Auto), open(t, nil, batch.Coarse))
	s.Results = 3000
	require.NoError(t, s.run(t.Context()), &s.errors)

	var sum int64
	for _, a := range s.ledger.operations {
		assert.Positive(t, a.checked, a.name)
		assert.Regexp(t, fmt.Sprintf(`(?m)^ %s +%d +%d +0 +0 +%d +%d +0 *$`, regexp.QuoteMeta(a.name), a.calls, a.cancelled, a.checked, a.distinct), &s.out)
		sum += a.checked
	}
	assert.GreaterOrEqual(t, sum, s.Results)
	assert.Regexp(t, fmt.Sprintf(`(?m)^%d results checked .*: 0 mismatches`, sum), &s.out)
}

func TestOneWrongResultOfEachOperationIsCaught(t *testing.T) {
	s := newTestSoak(operations, small, open(t, nil, batch.Auto))
	for _, op := range operations {
		t.Run(op.name, func(t *testing.T) {
			for seed := range uint64(6) {
				c := op.draw(s.newDraw(&s.Engines[0], seed))
				got, err := c.run(t.Context())
				failed, _ := errors.AsType[*montgomery.BatchError](err)
				if failed == nil {
					require.NoError(t, err)
				}
				want, last := c.want(), c.count-1
				require.Empty(t, got.wrongItems(c.count, want, failed), c.shape)

				if want[last%len(want)] != nil {
					also := &montgomery.BatchError{Items: []montgomery.ItemError{{Index: last}}}
					assert.Contains(t, got.wrongItems(c.count, want, also), last, "a good item has failed")
				} else {
					assert.Contains(t, got.wrongItems(c.count, want, nil), last, "a bad item has not failed")
				}
				switch {
				case got.ints == nil:
					got.packed.Data[len(got.packed.Data)-1] ^= 1
				case got.ints[last] == nil:
					got.ints[last] = one
				default:
					got.ints[last] = new(big.Int).Xor(got.ints[last], one)
				}
				assert.Equal(t, []int{last}, got.wrongItems(c.count, c.want(), failed), c.shape)
			}
		})
	}
}

func TestMostResultsOfAChainDiffer(t *testing.T) {
	s := newTestSoak(operations, small, open(t, nil, batch.Auto))
	chained := regexp.MustCompile(`^Mod|^Vector.(Mul,|Exp|Inverse)|raw`)
	for _, op := range operations {
		if !chained.MatchString(op.name) {
			continue
		}
		most := 0
		for seed := range uint64(24) {
			most = max(most, countDistinct(op.draw(s.newDraw(&s.Engines[0], seed)).want()))
		}
		assert.Greater(t, most, 13, "%s has no more than a period", op.name)
	}
	assert.Equal(t, 2, countDistinct([]*big.Int{one, nil, big.NewInt(1), big.NewInt(2)}))
}

func TestASoakFailsAndSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		run      func(context.Context) (results, error)
		strategy batch.Strategy
		err, log string
	}{
		"a wrong result":        {giving(2, nil), batch.Auto, "results were wrong", "auto: odd one, one item: 1 results are wrong, first item 0"},
		"no result":             {failing(nil), batch.Auto, "results were wrong", "1 results are wrong"},
		"an error":              {failing(montgomery.ErrLaunch), batch.Coarse, "calls failed", montgomery.ErrLaunch.Error()},
		"a refusal by auto":     {failing(montgomery.ErrUnsupported), batch.Auto, "calls failed", montgomery.ErrUnsupported.Error()},
		"a refusal with result": {giving(1, montgomery.ErrUnsupported), batch.Coarse, "calls failed", "results were left"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTestSoak([]operation{fixed("good one", giving(1, nil)), fixed("odd one", c.run)}, small, open(t, nil, c.strategy))
			require.ErrorContains(t, s.run(t.Context()), c.err)
			assert.Contains(t, s.errors.String(), c.log)
			assert.NotContains(t, s.errors.String(), "good one")
		})
	}
}

func TestAnOperationWithNoResultFailsTheSoak(t *testing.T) {
	s := newTestSoak([]operation{fixed("refused", failing(montgomery.ErrUnsupported))}, small, open(t, nil, batch.Coarse))
	s.Duration, s.overtime, s.Results = time.Millisecond, time.Millisecond, 0
	require.EqualError(t, s.run(t.Context()), "these operations gave no result: refused")
}

func TestTooFewResultsFailTheSoak(t *testing.T) {
	s := newTestSoak([]operation{fixed("good", giving(1, nil))}, small, open(t, nil, batch.Auto))
	s.Duration, s.Results = time.Millisecond, 1e15
	require.ErrorContains(t, s.run(t.Context()), "of 1000000000000000 results checked; give a longer --duration")

	s = newTestSoak([]operation{fixed("good", giving(1, nil))}, small, open(t, nil, batch.Auto))
	s.Duration, s.Distinct = time.Millisecond, 1e15
	require.ErrorContains(t, s.run(t.Context()), "of 1000000000000000 distinct results")
}

func TestACancelledCallMustLeaveNoResults(t *testing.T) {
	s := newTestSoak(nil, small, open(t, nil, batch.Auto))
	leaving := func(left results) (outcome, error) {
		return s.try(t.Context(), &s.Engines[0], call{run: func(ctx context.Context) (results, error) {
			<-ctx.Done()
			return left, ctx.Err()
		}}, time.Nanosecond)
	}
	o, err := leaving(results{packed: zeros(2, 2)})
	require.NoError(t, err)
	assert.Equal(t, tally{calls: 1, cancelled: 1}, o.tally)

	o, err = leaving(results{packed: repeatPacked([]*big.Int{one}, 2)})
	require.ErrorContains(t, err, "results were left")
	assert.Equal(t, tally{calls: 1, failed: 1}, o.tally)
}

func TestCallersAndTimeAreSharedEvenly(t *testing.T) {
	l := newLedger([]operation{{name: "cheap"}, {name: "dear"}}, []Engine{{Name: "a"}, {Name: "b"}})
	busy := times(8, func(int) *pair {
		p, _ := l.next()
		return p
	})
	for _, p := range l.pairs {
		assert.Equal(t, 2, p.running)
	}
	for _, p := range busy {
		l.record(p, outcome{}, 0)
	}

	takes := map[string]time.Duration{"cheap": time.Millisecond, "dear": 100 * time.Millisecond}
	for range 10_000 {
		p, _ := l.next()
		l.record(p, outcome{tally: tally{checked: 1}}, takes[p.operation.name])
	}
	for _, p := range l.pairs {
		assert.InDelta(t, l.pairs[0].spent, p.spent, float64(takes["dear"]))
	}
}

func TestSecretsAreNeverDescribed(t *testing.T) {
	s := newTestSoak(operations, small, open(t, nil, batch.Auto))
	secrets := regexp.MustCompile(`(?i)secret|RSA|Paillier|AES|Generate`)
	for _, op := range operations {
		if secrets.MatchString(op.name) {
			assert.Nil(t, op.draw(s.newDraw(&s.Engines[0], 1)).operands, op.name)
		}
	}
}

// The strategies that multiply on tensor cores are too slow to emulate with keys, primes and large squares.
func TestOnAnEmulatedCard(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	dear := regexp.MustCompile(`RSA|Paillier|prime|square`)
	light := slices.DeleteFunc(slices.Clone(operations), func(op operation) bool { return dear.MatchString(op.name) })
	for strategy, operations := range map[batch.Strategy][]operation{batch.Coarse: operations, batch.Warp: light, batch.Fine: light, batch.Tensor: light} {
		t.Run(strategy.String(), func(t *testing.T) {
			t.Parallel()
			e := open(t, emulator.New(t, emulator.Hopper()), strategy)
			s := newTestSoak(operations, emulated, e)
			s.Results = 2000
			require.NoError(t, s.run(t.Context()), &s.errors)
			stats := e.Arithmetic.Stats()
			assert.Positive(t, stats.GPUItems)
			assert.Positive(t, stats.DeviceBytes)
		})
	}
}

func TestAForcedStrategyMayRefuseACall(t *testing.T) {
	if testing.Short() {
		t.Skip("takes too long for -short")
	}
	s := newTestSoak(nil, emulated, open(t, emulator.New(t, emulator.Hopper()), batch.Tensor))
	e := &s.Engines[0]
	power := func(modulusBits int) tally {
		d := s.newDraw(e, 1)
		b := d.newBatch(oneModulus, 1, 1, modulusBits)
		b.y = []*big.Int{big.NewInt(5)}
		o, err := s.try(t.Context(), e, b.call(e.Arithmetic.ModExp, e.Arithmetic.ModExpPacked, b.powers), 0)
		require.NoError(t, err)
		return o.tally
	}
	assert.Equal(t, tally{calls: 1, checked: 1, distinct: 1}, power(256))
	assert.Equal(t, tally{calls: 1, refused: 1}, power(batch.MaxModulusBits), "a modulus that is too long for Tensor")
}
