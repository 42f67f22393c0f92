package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/device"
)

func open(backend Backend) *Engine {
	return New(backend, slog.New(slog.DiscardHandler), func() error { return nil })
}

func choose(t *testing.T, e *Engine, s Situation, offers ...Offer) Choice {
	t.Helper()
	choice, err := e.commit(s, offers...)
	require.NoError(t, err)
	return choice
}

func TestASetUpStartsOnceItsWantHasCostAShareOfIt(t *testing.T) {
	e := open(Either)
	var started atomic.Int32
	wanted := Offer{Backend: CUDA, Time: time.Second, Setup: setupShare * 10 * time.Second, SetUp: func(ctx context.Context) error {
		started.Add(1)
		<-ctx.Done()
		return ctx.Err()
	}}
	for _, starts := range []bool{false, false, false, true, true} {
		choice := choose(t, e, Situation{}, Offer{Backend: CPU, Time: 4 * time.Second}, wanted)
		assert.Equal(t, CPU, choice.Backend)
		assert.True(t, choice.Provisional)
		assert.Equal(t, starts, choice.delay.setup != nil)
	}
	require.NoError(t, e.Close())
	assert.EqualValues(t, 1, started.Load())
}

func TestWorkIsHandedOverInMidBatch(t *testing.T) {
	for name, c := range map[string]struct {
		failure error
		want    Stats
	}{
		"the set-up succeeds": {nil, Stats{GPUItems: 70, CPUItems: 30}},
		"it fails":            {&device.Fault{Kind: device.ErrSelfTest}, Stats{CPUItems: 100, Fallbacks: 1}},
	} {
		e, ready := open(Either), make(chan struct{})
		var done []int
		run := func(_ context.Context, items []int) ([]int, error) {
			done = append(done, items...)
			if len(done) == 30 {
				close(ready)
				e.setups.waiting.Wait()
			}
			return nil, nil
		}
		items := make([]int, 100)
		for i := range items {
			items[i] = i
		}
		require.NoError(t, e.Dispatch(t.Context(), Situation{}, items,
			Offer{Backend: CPU, Time: 10 * partTime, Grain: 5, Run: run},
			Offer{Backend: CUDA, Time: partTime, Grain: 5, Run: run, Setup: time.Second, SetUp: func(context.Context) error {
				<-ready
				return c.failure
			}}))
		assert.Equal(t, items, done, name)
		assert.Equal(t, c.want, e.Stats(), name)
	}
}

func TestTheCPUFinishesWhatAFaultHasLeft(t *testing.T) {
	fault, other := &device.Fault{Kind: device.ErrLaunch}, errors.New("not the GPU's")
	for name, c := range map[string]struct {
		backend Backend
		failure error
		want    Stats
	}{
		"a fault":           {Either, fault, Stats{GPUItems: 1, CPUItems: 2, Fallbacks: 1}},
		"the GPU is forced": {CUDA, fault, Stats{GPUItems: 1}},
		"another error":     {Either, other, Stats{GPUItems: 1}},
	} {
		e := open(c.backend)
		err := e.Dispatch(t.Context(), Situation{Forced: true}, []int{5, 6, 7},
			Offer{Backend: CUDA, Run: func(_ context.Context, items []int) ([]int, error) { return items[1:], c.failure }},
			Offer{Backend: CPU, Run: func(_ context.Context, items []int) ([]int, error) {
				assert.Equal(t, []int{6, 7}, items)
				return nil, nil
			}})
		assert.Equal(t, c.want.Fallbacks == 1, err == nil, name)
		assert.Equal(t, c.want, e.Stats(), name)
	}
}
