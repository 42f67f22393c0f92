package montgomery

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/resident"
)

// More causes for which a call on a [Vector] is refused.
var (
	ErrMixedModuli = ops.ErrMixedModuli // the operands belong to different moduli
	ErrSecret      = resident.ErrSecret // the operation cannot be done in constant time
)

// Modulus is a public odd modulus, prepared on one GPU or on the CPU, where its vectors
// and tables then stay. It owns them, and its engine owns it: closing an owner closes what it owns.
// The garbage collector closes what nothing refers to. It is safe for concurrent use, and must not be copied.
type Modulus ops.Modulus

func (m *Modulus) core() *ops.Modulus { return (*ops.Modulus)(m) }

// NewModulus prepares an odd m > 0. It goes to the first GPU that works if the engine has
// any, and its vectors never move: after a fault of that GPU, operations fail.
func (e *Engine) NewModulus(ctx context.Context, m *big.Int) (*Modulus, error) {
	made, err := e.core().NewModulus(ctx, m)
	return (*Modulus)(made), err
}

// NewModulusOn is [Engine.NewModulus] on the GPU with a given [Device.Index], and nowhere else.
// It fails with [ErrNoDevice] if the engine does not use that GPU.
func (e *Engine) NewModulusOn(ctx context.Context, device int, m *big.Int) (*Modulus, error) {
	made, err := e.core().NewModulusOn(ctx, device, m)
	return (*Modulus)(made), err
}

// Device returns the index of the modulus's GPU, and false if it is on the CPU.
func (m *Modulus) Device() (index int, onGPU bool) {
	place := m.core().Place()
	return place.Device, place.OnGPU
}

// Width returns the modulus's length in bytes.
func (m *Modulus) Width() int { return m.core().Width() }

// Close closes the modulus's vectors and tables, and gives up their memory. While the engine has
// other work on that GPU, it keeps the memory for reuse, and frees it afterwards. Closing again does nothing.
func (m *Modulus) Close() error { return m.core().Close() }
