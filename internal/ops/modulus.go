package ops

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"runtime"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/internal/round"
)

// Errors of a call on a modulus, a vector or a table.
var (
	ErrMixedModuli = errors.New("the operands belong to different moduli")
	errNoModulus   = fmt.Errorf("%w: a Modulus comes from NewModulus, a Vector from NewVector and a Table from NewTable", batch.ErrInvalid)
)

// closedError is ErrClosed for something that an engine owns.
type closedError string

func (e closedError) Error() string      { return string(e) + " is closed" }
func (closedError) Is(target error) bool { return target == engine.ErrClosed }

// Modulus is a ring with its vectors. It is closed by its user, by its engine, or by
// the garbage collector once neither it nor any of its vectors can be reached.
// The public Modulus is defined as this type, so it has no exported or embedded field.
type Modulus struct {
	owner *owner
	width int
}

// owner holds all that a modulus must free. Nothing in it refers to a Modulus or a Vector.
type owner struct {
	engine *Engine
	ring   *resident.Ring

	mu sync.Mutex
	// values has those of the open vectors that have one. It is nil once the modulus is closed.
	values map[*slot]*resident.Value
}

// NewModulus prepares an odd modulus, on the first GPU that works if there is one.
func (e *Engine) NewModulus(ctx context.Context, m *big.Int) (*Modulus, error) {
	return e.newModulus(ctx, m, func(ctx context.Context) (ring *resident.Ring, err error) {
		offers := []engine.Offer{onCPU(func(ctx context.Context, _ []int) (err error) {
			ring, err = resident.NewRing(ctx, e.cpu.Machine(m.BitLen()), m, e.config.Limits)
			return err
		})}
		if e.gpu != nil {
			offers = append(offers, engine.Offer{Backend: engine.CUDA, Run: func(ctx context.Context, _ []int) (_ []int, err error) {
				for _, ordinal := range e.gpu.Ordinals() {
					ring, err = e.ringOn(ctx, ordinal, m)
					if err == nil {
						break
					}
				}
				return nil, err
			}})
		}
		err = e.engine.Dispatch(ctx, engine.Situation{Forced: true}, nil, offers...)
		return ring, err
	})
}

// NewModulusOn is NewModulus on the GPU with a given index, and nowhere else.
func (e *Engine) NewModulusOn(ctx context.Context, ordinal int, m *big.Int) (*Modulus, error) {
	return e.newModulus(ctx, m, func(ctx context.Context) (*resident.Ring, error) { return e.ringOn(ctx, ordinal, m) })
}

func (e *Engine) ringOn(ctx context.Context, ordinal int, m *big.Int) (*resident.Ring, error) {
	if e.gpu == nil {
		return nil, &device.Fault{Device: -1, Kind: device.ErrNoDevice, Cause: e.noGPU}
	}
	machine, err := e.gpu.Machine(ctx, ordinal, m.BitLen(), e.config.Strategy)
	if err != nil {
		return nil, err
	}
	return resident.NewRing(ctx, machine.WithShortcut(e.quickestPowers), m, e.config.Limits)
}

func (e *Engine) newModulus(ctx context.Context, m *big.Int, newRing func(context.Context) (*resident.Ring, error)) (made *Modulus, err error) {
	err = e.opened().Call(ctx, func(ctx context.Context) error {
		if _, _, err := batch.MeasureProduct(nil, nil, m, e.config.Limits); err != nil {
			return err
		}
		if m.Bit(0) == 0 {
			return batch.ErrEvenModulus
		}
		ring, err := newRing(ctx)
		if err != nil {
			return err
		}
		o := &owner{engine: e, ring: ring, values: map[*slot]*resident.Value{}}
		e.engine.Own(o)
		made = &Modulus{owner: o, width: round.DivUp(m.BitLen(), 8)}
		runtime.AddCleanup(made, (*owner).abandon, o)
		return nil
	})
	return made, err
}

// abandon closes in the background, since waiting for the driver would hold up other cleanups.
func (o *owner) abandon() {
	go func() { _ = o.disown() }() // there is nobody left to tell
}

// opened returns nil for a nil or zero Modulus.
func (m *Modulus) opened() *owner {
	if m == nil {
		return nil
	}
	return m.owner
}

// Place says where the modulus's vectors lie.
func (m *Modulus) Place() batch.Place {
	if m.opened() == nil {
		return batch.Place{}
	}
	return m.owner.ring.Size().Place
}

// Width returns the modulus's length in bytes.
func (m *Modulus) Width() int {
	if m == nil {
		return 0
	}
	return m.width
}

// Close closes the modulus's vectors, and gives up their memory.
func (m *Modulus) Close() error {
	defer runtime.KeepAlive(m)
	return m.opened().disown()
}

func (o *owner) disown() error {
	return o.unlessClosing(func() error {
		o.engine.engine.Disown(o)
		return o.Close()
	})
}

// Close is what the engine calls.
func (o *owner) Close() error {
	o.mu.Lock()
	values := o.values
	o.values = nil
	o.mu.Unlock()
	if values == nil {
		return nil
	}
	for _, v := range values {
		v.Release()
	}
	return o.ring.Release()
}

// unlessClosing runs f unless the engine is closing, and so releases everything itself.
func (o *owner) unlessClosing(f func() error) error {
	if o == nil {
		return nil
	}
	err := o.engine.engine.Call(context.Background(), func(context.Context) error { return f() })
	if errors.Is(err, engine.ErrClosed) {
		return nil
	}
	return err
}
