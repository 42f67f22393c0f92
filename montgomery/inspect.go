package montgomery

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
)

// Device describes a GPU.
type Device struct {
	// Index names it in [Config].Devices.
	Index int
	Name  string
	// Major and Minor are its compute capability.
	Major, Minor    int
	Multiprocessors int
	// Memory is its size in bytes.
	Memory int64
	// Err says why an engine cannot use it, and is nil if one can.
	Err error
}

// Devices lists the machine's NVIDIA GPUs. With none it returns a [*DeviceError]
// that says why.
func Devices() ([]Device, error) {
	all, err := device.List(device.CUDA{})
	if err != nil {
		return nil, err
	}
	devices := make([]Device, len(all))
	for i, d := range all {
		devices[i] = Device{d.Ordinal, d.Name, d.Major, d.Minor, d.Multiprocessors, d.Memory, device.Usable(d)}
	}
	return devices, nil
}

// Operation names one of the engine's operations, in either of its forms.
type Operation int

// The operations.
const (
	OpModExp       = Operation(batch.ModExp)
	OpModMul       = Operation(batch.ModMul)
	OpModExpSecret = Operation(batch.ModExpSecret)
)

// Shape describes a batch of odd moduli of about one length.
type Shape struct {
	Operation Operation
	Count     int
	// ExponentBits is ignored for OpModMul.
	ModulusBits, ExponentBits int
	// OneModulus says that m holds one number.
	OneModulus bool
	// SquareModulus says that this one is a square, which OpModExp finds out and turns to account.
	SquareModulus bool
}

// Plan is how an engine would run a batch.
type Plan struct {
	// Backend is CUDA or CPU, and Strategy is never Auto.
	Backend  Backend
	Strategy Strategy
	// Kernel names the code that would run. It is for people, and may change.
	Kernel string
	// Estimate is the predicted time, without one-time set-up, and at most the longest Duration.
	Estimate time.Duration
	// Provisional says that more such batches may come to run in another way: the
	// engine is putting off a set-up that has not paid yet, or has still to time them.
	Provisional bool
}

// Plan says how the engine would run a batch now, or gives the error with which
// it would refuse it. The answer may change as the engine is used, since it
// counts the cost of starting a GPU or compiling a kernel, and learns from the
// times of its batches.
func (e *Engine) Plan(s Shape) (Plan, error) {
	shape, err := s.resolve(e.core().Limits())
	if err != nil {
		return Plan{}, err
	}
	choice, err := e.core().Plan(shape)
	if err != nil {
		return Plan{}, err
	}
	estimate := time.Duration(math.MaxInt64)
	if scaled := float64(choice.Time) * (float64(s.Count) / float64(shape.Count)); scaled < math.MaxInt64 {
		estimate = time.Duration(scaled)
	}
	return Plan{Backend(choice.Backend), Strategy(choice.Method), choice.Kernel, estimate, choice.Provisional}, nil
}

// Warm returns when the kernels that these shapes would use are ready, and have run once. It also sets up
// every kernel that the calls so far would have gained by, whatever their operation.
// It keeps the fallback to the CPU: a GPU's fault is an error only if [Config].Backend is CUDA.
func (e *Engine) Warm(ctx context.Context, shapes ...Shape) error {
	resolved := make([]batch.Shape, len(shapes))
	for i, s := range shapes {
		var err error
		resolved[i], err = s.resolve(e.core().Limits())
		if err != nil {
			return err
		}
	}
	return e.core().Warm(ctx, resolved)
}

func (s Shape) resolve(limits batch.Limits) (batch.Shape, error) {
	if s.Operation == OpModMul {
		s.ExponentBits = 0
	}
	switch {
	case s.Operation < OpModExp || s.Operation > OpModExpSecret || s.Count < 1 || s.ModulusBits < 1 || s.ExponentBits < 0:
		return batch.Shape{}, fmt.Errorf("%w: %+v describes no batch", ErrInvalid, s)
	case s.ModulusBits > limits.Modulus:
		return batch.Shape{}, fmt.Errorf("ModulusBits is %d, %w of %d", s.ModulusBits, ErrTooLarge, limits.Modulus)
	case s.ExponentBits > limits.Exponent:
		return batch.Shape{}, fmt.Errorf("ExponentBits is %d, %w of %d", s.ExponentBits, ErrTooLarge, limits.Exponent)
	}
	oneModulus := s.OneModulus || s.Count == 1
	return batch.Shape{
		Op: batch.Op(s.Operation), Count: s.plannable(), ModBits: s.ModulusBits, ExpBits: s.ExponentBits,
		OneModulus: oneModulus, Square: oneModulus && s.SquareModulus && s.Operation == OpModExp,
	}, nil
}

// plannable returns Count, or about a year's items for one core if that is fewer. More would
// be run in the same way, and overflow the cost models' Durations.
func (s Shape) plannable() int {
	const mostBitProducts, overheadBits = 1 << 66, 256
	side := float64(s.ModulusBits + overheadBits)
	if most := mostBitProducts / (side * side * float64(s.ExponentBits+overheadBits)); most < float64(s.Count) {
		return int(most)
	}
	return s.Count
}
