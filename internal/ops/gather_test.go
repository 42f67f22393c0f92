package ops

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

// watched says when a call first waits on it.
type watched struct {
	context.Context
	waiting func()
}

func (c watched) Done() <-chan struct{} {
	c.waiting()
	return c.Context.Done()
}

// crowded makes some calls on an engine whose cores are all taken. No batch ends before
// every call is waiting or has returned. It returns the number of calls in each batch.
func crowded(t *testing.T, config Config, calls ...func(context.Context, *Engine)) (batches []int) {
	e := open(t, config)
	e.engine.Enter(1 << 20)
	gate := make(chan struct{})
	var mu sync.Mutex
	e.parcels.Run = func(ctx context.Context, form batch.Form, parcels []*batch.Parcel) error {
		select {
		case <-gate:
		case <-ctx.Done():
		}
		mu.Lock()
		batches = append(batches, len(parcels))
		mu.Unlock()
		return e.runParcels(ctx, form, parcels)
	}
	var callers sync.WaitGroup
	for _, call := range calls {
		arrived := make(chan struct{})
		ctx := watched{context.Background(), sync.OnceFunc(func() { close(arrived) })}
		callers.Go(func() {
			defer ctx.waiting()
			call(ctx, e)
		})
		<-arrived
	}
	close(gate)
	callers.Wait()
	slices.Sort(batches)
	return batches
}

func intsJob(op batch.Op, x, y, m []*big.Int) *batch.Job {
	out := batch.Column{Ints: make([]*big.Int, len(x))}
	if op == batch.Jacobi {
		out = batch.Column{Data: make([]byte, len(x)), Width: 1}
	}
	return &batch.Job{Op: op, X: batch.Column{Ints: x}, Y: batch.Column{Ints: y}, M: batch.Column{Ints: m}, Out: out}
}

// Each call has bad items, and operands that must be reduced.
func TestGatheredCallsGetWhatTheyWouldAlone(t *testing.T) {
	alone := open(t, Config{Backend: engine.CPU})
	for _, op := range []batch.Op{batch.ModExp, batch.ModInverse, batch.GCD, batch.Jacobi} {
		t.Run(op.String(), func(t *testing.T) {
			g := bigref.NewGenerator(1)
			var calls []func(context.Context, *Engine)
			for range 7 {
				m := g.Uniform(2000)
				m.SetBit(m, 1999, 1).SetBit(m, 0, 1).Mul(m, big.NewInt(3))
				x := []*big.Int{g.Uniform(2040), big.NewInt(6), nil, new(big.Int).Neg(g.Uniform(5000)), new(big.Int).Lsh(m, 900)}
				var y []*big.Int
				if op == batch.ModExp {
					y = []*big.Int{big.NewInt(-1 << 40)}
				}
				want := intsJob(op, x, y, []*big.Int{m})
				wantFailures, err := alone.Run(t.Context(), want)
				require.NoError(t, err)
				calls = append(calls, func(ctx context.Context, e *Engine) {
					got := intsJob(op, x, y, []*big.Int{m})
					failures, err := e.Run(ctx, got)
					assert.NoError(t, err)
					assert.Equal(t, wantFailures, failures)
					assert.Equal(t, fmt.Sprint(want.Out), fmt.Sprint(got.Out))
				})
			}
			require.Greater(t, slices.Max(crowded(t, Config{Backend: engine.CPU}, calls...)), 1)
		})
	}
}

func secretCall(t *testing.T, seed uint64, modBytes, expBytes, expBits int) func(context.Context, *Engine) {
	g := bigref.NewGenerator(seed)
	x, y, m := g.Uniform(16*modBytes), g.Uniform(expBits), g.Uniform(8*modBytes-int(seed))
	m.SetBit(m, 0, 1)
	return func(ctx context.Context, e *Engine) {
		job := &batch.Job{Op: batch.ModExpSecret, X: batch.Pack(2*modBytes, x), Y: batch.Pack(expBytes, y), M: batch.Pack(modBytes, m)}
		job.Out = batch.Pack(modBytes, new(big.Int))
		failures, err := e.Run(ctx, job)
		assert.NoError(t, err)
		assert.Empty(t, failures)
		assert.Equal(t, batch.Pack(modBytes, new(big.Int).Exp(x, y, m)), job.Out)
	}
}

func TestSecretsAreGatheredByTheirWidthsAlone(t *testing.T) {
	var calls []func(context.Context, *Engine)
	for i := range 8 {
		calls = append(calls, secretCall(t, uint64(100*i), 125, 40, 1+40*i))
	}
	calls = append(calls, secretCall(t, 0, 125, 41, 8), secretCall(t, 0, 126, 40, 8))
	require.Equal(t, []int{1, 1, 1, 1, 6}, crowded(t, Config{Backend: engine.CPU}, calls...))
}

func TestEqualSecretModuliAreNotFoundToBeEqual(t *testing.T) {
	job := &batch.Job{Op: batch.ModExpSecret, X: batch.Pack(8, big.NewInt(2)), Y: batch.Pack(8, big.NewInt(3)), M: batch.Pack(8, big.NewInt(9))}
	job.Out = job.X
	limits := batch.Limits{Modulus: 64, Exponent: 64}
	split, err := job.Split(t.Context(), limits)
	require.NoError(t, err)
	g := split.Groups[0]
	require.NoError(t, batch.RunParcels(g.Form(), []*batch.Parcel{g.Parcel(g.Form()), g.Parcel(g.Form())}, func(all *batch.Job) ([]batch.Failure, error) {
		split, err := all.Split(t.Context(), limits)
		require.Equal(t, batch.Shape{Op: batch.ModExpSecret, Count: 2, ModBits: 64, ExpBits: 64}, split.Groups[0].Shape)
		return nil, err
	}))
}

func TestShortWorkAndForcedStrategiesAreNotGathered(t *testing.T) {
	require.Empty(t, crowded(t, Config{Backend: engine.CPU}, secretCall(t, 0, 16, 16, 128)))
	require.Empty(t, crowded(t, Config{Backend: engine.CPU, Strategy: batch.Coarse}, secretCall(t, 0, 125, 40, 8)))
}

func TestPowersOfSmallVectorsAreGatheredAcrossModuli(t *testing.T) {
	var calls []func(context.Context, *Engine)
	for seed := range uint64(6) {
		g := bigref.NewGenerator(seed)
		m, x, y := g.Uniform(200), g.Uniform(190), big.NewInt(int64(77+seed))
		m.SetBit(m, 0, 1)
		calls = append(calls, func(ctx context.Context, e *Engine) {
			modulus, err := e.NewModulus(t.Context(), m)
			require.NoError(t, err)
			ring := modulus.owner.ring
			bases, err := ring.Load(t.Context(), resident.Numbers{Column: batch.Pack(25, x), Secret: true})
			require.NoError(t, err)
			defer bases.Release()
			powers, err := modulus.Exp(ctx, 2, bases, resident.Numbers{Column: batch.Column{Ints: []*big.Int{nil, y}}})
			require.NoError(t, err)
			defer powers.Release()
			got := make([]*big.Int, 2)
			assert.NoError(t, ring.Store(t.Context(), batch.Column{Ints: got}, powers))
			assert.Equal(t, fmt.Sprint([]*big.Int{nil, new(big.Int).Exp(x, y, m)}), fmt.Sprint(got))
			assert.NoError(t, modulus.Close())
		})
	}
	config := Config{Backend: engine.CUDA, Driver: emulator.New(t, emulator.Hopper())}
	require.Greater(t, slices.Max(crowded(t, config, calls...)), 1)
}
