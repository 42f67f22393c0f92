package montgomery

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"sync"

	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/resident"
)

// More causes for which a call on a [Vector] is refused.
var (
	ErrMixedModuli = errors.New("the operands belong to different moduli")
	ErrSecret      = resident.ErrSecret // the operation cannot be done in constant time
)

// closedError is ErrClosed for something that an engine owns.
type closedError string

func (e closedError) Error() string      { return string(e) + " is closed" }
func (closedError) Is(target error) bool { return target == ErrClosed }

var errNoModulus = fmt.Errorf("%w: a Modulus comes from NewModulus, a Vector from NewVector and a Table from NewTable", ErrInvalid)

// Modulus is a public odd modulus, prepared on one GPU or on the CPU, where its vectors
// and tables then stay. It owns them, and its engine owns it: closing an owner closes
// what it owns. It is safe for concurrent use.
type Modulus modulus

// modulus has the Close that the engine calls.
type modulus struct {
	engine *ops.Engine
	ring   *resident.Ring
	place  ops.Place
	width  int

	mu sync.Mutex
	// values has those of the open vectors and tables that have one. It is nil once the modulus is closed.
	values map[*handle]*resident.Value
}

// handle is a vector's or a table's place in its modulus, whose lock guards it.
type handle struct {
	modulus *modulus
	closed  bool
}

// NewModulus prepares an odd m > 0. It goes to the first GPU that works if the engine has
// any, and its vectors never move: after a fault of that GPU, operations fail.
func (e *Engine) NewModulus(ctx context.Context, m *big.Int) (*Modulus, error) {
	return e.newModulus(ctx, m, func(ctx context.Context) (*resident.Ring, ops.Place, error) {
		return e.core().NewRing(ctx, m)
	})
}

// NewModulusOn is [Engine.NewModulus] on the GPU with a given [Device.Index], and nowhere else.
// It fails with [ErrNoDevice] if the engine does not use that GPU.
func (e *Engine) NewModulusOn(ctx context.Context, device int, m *big.Int) (*Modulus, error) {
	return e.newModulus(ctx, m, func(ctx context.Context) (*resident.Ring, ops.Place, error) {
		ring, err := e.core().NewRingOn(ctx, device, m)
		return ring, ops.Place{OnGPU: true, Device: device}, err
	})
}

func (e *Engine) newModulus(ctx context.Context, m *big.Int, newRing func(context.Context) (*resident.Ring, ops.Place, error)) (*Modulus, error) {
	prepared := &modulus{engine: e.core(), values: map[*handle]*resident.Value{}}
	err := e.core().Call(ctx, func(ctx context.Context) (err error) {
		if prepared.ring, prepared.place, err = newRing(ctx); err != nil {
			return err
		}
		prepared.width = (m.BitLen() + 7) / 8
		e.core().Own(prepared)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return (*Modulus)(prepared), nil
}

// Device returns the index of the modulus's GPU, and false if it is on the CPU.
func (m *Modulus) Device() (index int, onGPU bool) {
	if m == nil {
		return 0, false
	}
	return m.place.Device, m.place.OnGPU
}

// Width returns the modulus's length in bytes.
func (m *Modulus) Width() int {
	if m == nil {
		return 0
	}
	return m.width
}

// Close closes the modulus's vectors and tables, and gives up their memory. While the engine has
// other work on that GPU, it keeps the memory for reuse, and frees it afterwards. Closing again does nothing.
func (m *Modulus) Close() error {
	own := (*modulus)(m)
	return own.release(func() error {
		m.engine.Disown(own)
		return own.Close()
	})
}

func (m *modulus) Close() error {
	m.mu.Lock()
	values := m.values
	m.values = nil
	m.mu.Unlock()
	if values == nil {
		return nil
	}
	for _, v := range values {
		v.Release()
	}
	m.ring.Constants.Release()
	return m.ring.Trim()
}

// release runs f unless the engine is closing, and so releases everything itself.
func (m *modulus) release(f func() error) error {
	if m == nil || m.engine == nil {
		return nil
	}
	if err := m.engine.Call(context.Background(), func(context.Context) error { return f() }); !errors.Is(err, ErrClosed) {
		return err
	}
	return nil
}

// use calls f with the values of some handles, which it holds meanwhile.
func (m *modulus) use(ctx context.Context, operands []*handle, f func(context.Context, []*resident.Value) error) error {
	if m == nil || m.engine == nil {
		return errNoModulus
	}
	return m.engine.Call(ctx, func(ctx context.Context) error {
		values, err := m.hold(operands)
		if err != nil {
			return err
		}
		for _, v := range values {
			defer v.Release()
		}
		return f(ctx, values)
	})
}

// hold returns the operands' values, and then the ring's constants.
func (m *modulus) hold(operands []*handle) (values []*resident.Value, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		return nil, closedError("the modulus")
	}
	values = make([]*resident.Value, 0, len(operands)+1)
	for _, h := range operands {
		switch {
		case h.owner() == nil:
			return nil, errNoModulus
		case h.modulus != m:
			return nil, ErrMixedModuli
		case h.closed:
			return nil, closedError("an operand")
		case m.values[h] == nil:
			return nil, fmt.Errorf("%w: an operand has not been given a value", ErrInvalid)
		}
		values = append(values, m.values[h])
	}
	values = append(values, m.ring.Constants)
	for _, v := range values {
		v.Hold()
	}
	return values, nil
}

// step makes a value from those of some operands.
type step func(ctx context.Context, ring *resident.Ring, operands []*resident.Value) (*resident.Value, error)

// assign gives h the value that f makes, or else leaves it as it is.
func (h *handle) assign(ctx context.Context, f step, operands ...*handle) error {
	m := h.owner()
	return m.use(ctx, operands, func(ctx context.Context, values []*resident.Value) error {
		if _, open := h.peek(); !open {
			return closedError("the destination")
		}
		made, err := f(ctx, m.ring, values)
		if err != nil {
			return err
		}
		m.mu.Lock()
		old := m.values[h]
		if h.closed || m.values == nil {
			old, err = made, closedError("the destination")
		} else {
			m.values[h] = made
		}
		m.mu.Unlock()
		old.Release()
		return err
	})
}

func (h *handle) owner() *modulus {
	if h == nil {
		return nil
	}
	return h.modulus
}

// peek returns h's value, if any, without holding it.
func (h *handle) peek() (v *resident.Value, open bool) {
	m := h.owner()
	if m == nil {
		return nil, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values[h], m.values != nil && !h.closed
}

func (h *handle) close() error {
	m := h.owner()
	return m.release(func() error {
		m.mu.Lock()
		v := m.values[h]
		h.closed = true
		delete(m.values, h)
		m.mu.Unlock()
		v.Release()
		return nil
	})
}
