package ops

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/resident"
)

// Place is where a ring's values stay: on the GPU whose index is Device, or on the CPU.
type Place struct {
	OnGPU  bool
	Device int
}

// NewRing prepares a modulus, on the first GPU that works if there is one. It is for use within [Engine.Call].
func (e *Engine) NewRing(ctx context.Context, m *big.Int) (ring *resident.Ring, place Place, err error) {
	if err := e.checkModulus(m); err != nil {
		return nil, place, err
	}
	offers := []engine.Offer{onCPU(func(ctx context.Context, _ []int) (err error) {
		place = Place{}
		ring, err = resident.NewRing(ctx, e.cpu.Machine(m.BitLen(), e.cpuStrategy()), m, e.config.Limits)
		return err
	})}
	if e.gpu != nil {
		offers = append(offers, engine.Offer{Backend: engine.CUDA, Run: func(ctx context.Context, _ []int) (_ []int, err error) {
			for _, ordinal := range e.gpu.Ordinals() {
				place = Place{OnGPU: true, Device: ordinal}
				if ring, err = e.NewRingOn(ctx, ordinal, m); err == nil {
					break
				}
			}
			return nil, err
		}})
	}
	err = e.engine.Dispatch(ctx, engine.Situation{Forced: true}, nil, offers...)
	return ring, place, err
}

// NewRingOn is NewRing on the GPU with a given index, and nowhere else.
func (e *Engine) NewRingOn(ctx context.Context, ordinal int, m *big.Int) (*resident.Ring, error) {
	if err := e.checkModulus(m); err != nil {
		return nil, err
	}
	if e.gpu == nil {
		return nil, &device.Fault{Device: -1, Kind: device.ErrNoDevice, Cause: e.noGPU}
	}
	machine, err := e.gpu.Machine(ctx, e.engine, ordinal, m.BitLen(), e.config.Strategy)
	if err != nil {
		return nil, err
	}
	return resident.NewRing(ctx, machine, m, e.config.Limits)
}

func (e *Engine) checkModulus(m *big.Int) error {
	if _, _, err := batch.MeasureProduct(nil, nil, m, e.config.Limits); err != nil {
		return err
	}
	if m.Bit(0) == 0 {
		return batch.ErrEvenModulus
	}
	return nil
}
