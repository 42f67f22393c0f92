package ops

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/resident"
)

// Vector names a value of a [Modulus]: a vector or a table. The value is freed when the vector is closed, or
// can no longer be reached. The public Vector and Table are defined as this type, so it has no exported or embedded field.
type Vector struct {
	modulus *Modulus
	slot    *slot
	cleanup runtime.Cleanup
}

// slot is a vector's place in its modulus, whose lock guards it.
type slot struct {
	owner  *owner
	closed bool
}

// NewVector returns one that has no value.
func (m *Modulus) NewVector() *Vector {
	z := &Vector{modulus: m, slot: &slot{owner: m.opened()}}
	z.cleanup = runtime.AddCleanup(z, func(s *slot) { _ = s.close() }, z.slot)
	return z
}

// Modulus returns the vector's, or nil.
func (z *Vector) Modulus() *Modulus {
	if z == nil {
		return nil
	}
	return z.modulus
}

// Step makes a value from those of some operands. It runs within a call of the engine.
type Step func(ctx context.Context, ring *resident.Ring, operands []*resident.Value) (*resident.Value, error)

// Assign gives z the value that f makes, or else leaves it as it is.
func (z *Vector) Assign(ctx context.Context, f Step, operands ...*Vector) error {
	return z.assign(ctx, f, operands, false)
}

// Compute is Assign for results that the engine's Stats count.
func (z *Vector) Compute(ctx context.Context, f Step, operands ...*Vector) error {
	return z.assign(ctx, f, operands, true)
}

func (z *Vector) assign(ctx context.Context, f Step, operands []*Vector, counted bool) error {
	o := z.Modulus().opened()
	if o == nil {
		return errNoModulus
	}
	defer runtime.KeepAlive(z)
	return o.use(ctx, operands, func(ctx context.Context, values []*resident.Value) error {
		if _, open := z.Peek(); !open {
			return closedError("the destination")
		}
		made, err := f(ctx, o.ring, values)
		if err != nil {
			return err
		}
		if counted {
			o.engine.engine.Count(z.modulus.Place().OnGPU, made.Len()-len(made.Failures))
		}
		return z.slot.set(made)
	})
}

// Read calls f with the values of z and of some others, within a call of the engine.
func (z *Vector) Read(ctx context.Context, f func(context.Context, *resident.Ring, []*resident.Value) error, others ...*Vector) error {
	o := z.Modulus().opened()
	if o == nil {
		return errNoModulus
	}
	return o.use(ctx, append([]*Vector{z}, others...), func(ctx context.Context, values []*resident.Value) error {
		return f(ctx, o.ring, values)
	})
}

// use calls f with the operands' values, within a call of the engine.
func (o *owner) use(ctx context.Context, operands []*Vector, f func(context.Context, []*resident.Value) error) error {
	return o.engine.engine.Call(ctx, func(ctx context.Context) (err error) {
		values, err := o.hold(operands)
		if err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, o.release(values...)) }()
		return f(ctx, values)
	})
}

// hold returns the operands' values. They and the ring stay until `release`, whatever is closed meanwhile.
func (o *owner) hold(operands []*Vector) ([]*resident.Value, error) {
	defer runtime.KeepAlive(operands)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.values == nil {
		return nil, closedError("the modulus")
	}
	values := make([]*resident.Value, len(operands))
	for i, x := range operands {
		switch {
		case x.Modulus().opened() == nil:
			return nil, errNoModulus
		case x.slot.owner != o:
			return nil, ErrMixedModuli
		case x.slot.closed:
			return nil, closedError("an operand")
		case o.values[x.slot] == nil:
			return nil, fmt.Errorf("%w: an operand has not been given a value", batch.ErrInvalid)
		}
		values[i] = o.values[x.slot]
	}
	o.ring.Hold()
	for _, v := range values {
		v.Hold()
	}
	return values, nil
}

func (o *owner) release(values ...*resident.Value) error {
	for _, v := range values {
		v.Release()
	}
	return o.ring.Release()
}

// Peek returns z's value, if it has one, without holding its memory.
func (z *Vector) Peek() (v *resident.Value, open bool) {
	o := z.Modulus().opened()
	if o == nil {
		return nil, false
	}
	defer runtime.KeepAlive(z)
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.values[z.slot], o.values != nil && !z.slot.closed
}

// set takes over a value, and releases the one that was there.
func (s *slot) set(v *resident.Value) error {
	o := s.owner
	o.mu.Lock()
	if s.closed || o.values == nil {
		o.mu.Unlock()
		v.Release()
		return closedError("the destination")
	}
	old := o.values[s]
	o.values[s] = v
	o.mu.Unlock()
	old.Release()
	return nil
}

// Close releases z's value.
func (z *Vector) Close() error {
	if z.Modulus() == nil {
		return nil
	}
	z.cleanup.Stop()
	return z.slot.close()
}

func (s *slot) close() error {
	o := s.owner
	return o.unlessClosing(func() error {
		o.mu.Lock()
		v := o.values[s]
		s.closed = true
		delete(o.values, s)
		if v == nil {
			o.mu.Unlock()
			return nil
		}
		o.ring.Hold()
		o.mu.Unlock()
		return o.release(v)
	})
}
