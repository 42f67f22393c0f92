package montgomery

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/ops"
)

// The longest numbers that an engine accepts, in bits.
const (
	MaxModulusBits = batch.MaxModulusBits
	MaxOperandBits = batch.MaxOperandBits // bases, factors and, by default, exponents
	// MaxLongExponentBits is the most that [Config].MaxExponentBits may be.
	MaxLongExponentBits = batch.MaxLongExponentBits
)

// Backend says where work runs.
type Backend int

// The back ends.
const (
	// AnyBackend takes whichever is faster for each batch, and finishes a batch
	// on the CPU if the GPU fails. No other value moves work between the two.
	AnyBackend = Backend(engine.Either)
	CUDA       = Backend(engine.CUDA)
	CPU        = Backend(engine.CPU)
)

// String returns "auto", "cuda" or "cpu".
func (b Backend) String() string {
	if b < AnyBackend || b > CPU {
		return fmt.Sprintf("Backend(%d)", int(b))
	}
	return [...]string{"auto", "cuda", "cpu"}[b]
}

// Strategy says how much of the processor works on one item. A forced strategy
// runs on the GPU when there is one, and otherwise on the CPU, which can have
// Coarse and Fine only.
type Strategy int

// The strategies.
const (
	// Auto takes the one predicted to be fastest for each batch.
	Auto = Strategy(batch.Auto)
	// Coarse gives an item one thread: for small numbers in large batches.
	Coarse = Strategy(batch.Coarse)
	// Warp gives an item 4 to 32 lanes of a warp: for large batches.
	Warp = Strategy(batch.Warp)
	// Fine gives an item a whole thread block: for the lowest latency.
	// On a GPU it hides secrets of up to 4096 bits, or 8192 on Hopper.
	Fine = Strategy(batch.Fine)
	// Tensor multiplies in a residue number system on the tensor cores: for the
	// highest throughput, with moduli of up to 4096 bits, or up to 8192 on Hopper or for a square.
	Tensor = Strategy(batch.Tensor)
)

// String returns the strategy's name in lower case.
func (s Strategy) String() string { return batch.Strategy(s).String() }

// Config sets up an [Engine]. Its zero value suits most programs.
type Config struct {
	Backend  Backend
	Strategy Strategy
	// Devices lists the GPUs to use, by [Device.Index]. Open fails if one of them
	// is not usable. Nil means every usable GPU.
	Devices []int
	// MemoryLimit bounds the engine's buffers on each GPU, in bytes. Zero means
	// half of what is free when the GPU is first used, up to 8 GiB.
	MemoryLimit int64
	// MaxModulusBits and MaxExponentBits tighten the limits, for untrusted input.
	// Zero means the package's MaxModulusBits and MaxOperandBits. MaxExponentBits
	// may also raise its limit, up to MaxLongExponentBits.
	MaxModulusBits, MaxExponentBits int
	// Logger hears when work moves to the CPU, and never sees an operand. Nil
	// means no logging.
	Logger *slog.Logger
}

func (c Config) resolve(driver device.Driver) (ops.Config, error) {
	var err error
	switch {
	case c.Backend < AnyBackend || c.Backend > CPU:
		err = fmt.Errorf("%w: %v is not a back end", ErrInvalid, c.Backend)
	case c.Strategy < Auto || c.Strategy > Tensor:
		err = fmt.Errorf("%w: Strategy(%d) is not a strategy", ErrInvalid, int(c.Strategy))
	case c.MemoryLimit < 0:
		err = fmt.Errorf("%w: MemoryLimit is negative", ErrInvalid)
	case c.MaxModulusBits < 0 || c.MaxModulusBits > MaxModulusBits:
		err = fmt.Errorf("%w: MaxModulusBits is %d, outside 0 to %d", ErrInvalid, c.MaxModulusBits, MaxModulusBits)
	case c.MaxExponentBits < 0 || c.MaxExponentBits > MaxLongExponentBits:
		err = fmt.Errorf("%w: MaxExponentBits is %d, outside 0 to %d", ErrInvalid, c.MaxExponentBits, MaxLongExponentBits)
	}
	return ops.Config{
		Backend:     engine.Backend(c.Backend),
		Strategy:    batch.Strategy(c.Strategy),
		Driver:      driver,
		Devices:     c.Devices,
		MemoryLimit: c.MemoryLimit,
		Limits:      batch.Limits{Modulus: cmp.Or(c.MaxModulusBits, MaxModulusBits), Exponent: cmp.Or(c.MaxExponentBits, MaxOperandBits)},
		Logger:      cmp.Or(c.Logger, slog.New(slog.DiscardHandler)),
	}, err
}
