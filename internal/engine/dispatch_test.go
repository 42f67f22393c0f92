package engine

import (
	"context"
	"errors"
	"log/slog"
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
	choice, err := e.Commit(s, offers...)
	require.NoError(t, err)
	return choice
}

func TestASetUpIsPutOffUntilItWouldHavePaid(t *testing.T) {
	e := open(Either)
	offers := []Offer{{Backend: CPU, Time: 4 * time.Second}, {Backend: CUDA, Time: time.Second, Setup: 10 * time.Second}}
	for _, want := range []Backend{CPU, CPU, CPU, CUDA} {
		choice := choose(t, e, Situation{}, offers...)
		assert.Equal(t, want, choice.Backend)
		assert.Equal(t, want == CPU, choice.Provisional)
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
