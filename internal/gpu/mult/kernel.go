package mult

import (
	"fmt"
	"slices"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/kernels"
)

// Kernel is one of package kernels' on one card, which may not have loaded it.
type Kernel struct {
	*kernels.Kernel
	Card *card.Card
	traits
	pace pace
}

// traits is all that tells one family's kernels from another's. Each family has a file that fills it in.
type traits struct {
	strategy batch.Strategy
	form     form
	speed    Speed
	// blockStep is the least by which blocks can differ, in items.
	blockStep int
	// busyStep, if not 0, replaces that as the number of items by which a multiprocessor's time rises.
	busyStep int
	// dealSlowdown is how many times as long its multiplications take while it deals secret digits.
	dealSlowdown float64
	// selfContained says that the kernel needs nothing for a modulus but the number itself, even a secret one.
	selfContained bool
	// skipsZeros says that zero digits and leading ones cost nothing, so two blocks can share an item.
	skipsZeros bool
	// rightToLeft says that the kernel has no table, and takes a bit of the exponent in the time of one multiplication.
	rightToLeft bool
	// refuses, if not nil, says why the kernel cannot serve a shape of its size.
	refuses func(batch.Shape) error
}

// form is how numbers are kept while they are multiplied.
type form interface {
	// overhead returns how many multiplications it takes to enter and leave the form, and the
	// time of any conversions: that which a chunk waits for, and that which fills the card.
	overhead(k *Kernel, s batch.Shape) (multiplications int, fixed, busy time.Duration)
	// load finds any other kernels that the form needs, and returns what makes its multipliers.
	load(l *card.Loader, k *Kernel) func(schedule) Multiplier
}

// NewKernel returns a kernel on a card. `systems` keeps the tables of residues, and may be nil for words.
func NewKernel(c *card.Card, k *kernels.Kernel, systems *rns.Cache) *Kernel {
	own := &Kernel{Kernel: k, Card: c}
	switch k.Family {
	case kernels.Coarse:
		own.traits = coarse(k)
	case kernels.Warp:
		own.traits = warp(k)
	case kernels.Fine:
		own.traits = fine(c.Device, k)
	case kernels.Tensor:
		own.traits = tensor(c, k, systems)
	}
	return own
}

// Strategy returns the one that the kernel belongs to.
func (k *Kernel) Strategy() batch.Strategy { return k.strategy }

// SelfContained reports whether items of different moduli, even secret ones, cost the kernel no more than those of one.
func (k *Kernel) SelfContained() bool { return k.selfContained }

var (
	errDeclined = fmt.Errorf("%w: its primes divide a modulus", batch.ErrUnsupported)
	errNoSquare = fmt.Errorf("%w: pairs serve only a square modulus", batch.ErrUnsupported)
)

// Refusal returns [batch.ErrUnsupported] if the kernel cannot serve a shape of its size.
func (k *Kernel) Refusal(s batch.Shape) error {
	if s.Declined && k.Family == kernels.Tensor {
		return errDeclined
	}
	if k.Square && !s.Square {
		return errNoSquare
	}
	if k.refuses == nil {
		return nil
	}
	return k.refuses(s)
}

// Width returns the bytes of a number.
func (k *Kernel) Width() int { return k.Bits / 8 }

// ExponentWidth returns the bytes of a second operand. An exponent has a word to spare.
func (k *Kernel) ExponentWidth(s batch.Shape) int {
	if s.Op == batch.ModMul {
		return k.Width()
	}
	return 8 * (s.ExpBits/64 + 2)
}

// Loaded is a kernel that its card has loaded.
type Loaded struct {
	*Kernel
	run           card.Function
	newMultiplier func(schedule) Multiplier
}

// Load finds the kernel's functions, for [card.SetUp].
func (k *Kernel) Load(l *card.Loader) *Loaded {
	run := l.Function(&k.Module, "run")
	return &Loaded{Kernel: k, run: run, newMultiplier: k.form.load(l, k)}
}

// Wave returns how many items the card runs at once.
func (k *Loaded) Wave() int {
	if k.Cluster > 1 {
		return k.places()
	}
	return k.run.Blocks * k.Items
}

// Multiplier returns one for a problem that the kernel serves.
func (k *Loaded) Multiplier(p Problem) Multiplier {
	return k.newMultiplier(schedule{kernel: k, Problem: p, window: k.window(p.Shape)})
}

// Catalog is the kernels that one card can run.
type Catalog struct {
	Card *card.Card
	// Kernels is in the order of [kernels.All].
	Kernels []*Kernel
}

// NewCatalog returns a card's catalog, under a driver that supports some version of CUDA.
func NewCatalog(c *card.Card, cudaVersion int, systems *rns.Cache) *Catalog {
	catalog := &Catalog{Card: c}
	tooNew := func(m *kernels.Module) bool { return !m.LoadsUnder(cudaVersion) }
	for _, k := range kernels.All {
		if k.RunsOn(c.Capability(), c.SharedPerBlock) && !slices.ContainsFunc(k.Needs(), tooNew) {
			catalog.Kernels = append(catalog.Kernels, NewKernel(c, k, systems))
		}
	}
	return catalog
}

// mayLoseTo reports whether a later kernel of the same size is quicker for some shapes.
func (k *Kernel) mayLoseTo(later *Kernel) bool {
	return k.Family == kernels.Fine || k.Narrow && later.Folded && later.Square == k.Square && later.Capability == k.Capability
}

// Choose returns the kernel of a strategy for a shape: the best of the smallest that serve it.
// It fails with [batch.ErrUnsupported], or with the *device.Fault that is in the way.
func (c *Catalog) Choose(s batch.Shape, strategy batch.Strategy) (*Kernel, error) {
	var best *Kernel
	var refusal error
	largest := 0
	for _, k := range c.Kernels {
		if k.strategy != strategy || k.Square && !s.Square {
			continue
		}
		largest = max(largest, k.Bits)
		if k.Bits < s.ModBits || best != nil && k.Bits > best.Bits {
			continue
		}
		if err := k.Refusal(s); err != nil {
			refusal = err
		} else if best == nil || best.mayLoseTo(k) && k.Predict(s) < best.Predict(s) {
			best = k
		}
	}
	switch {
	case best != nil:
		return best, c.Card.Fault(&best.Module)
	case refusal != nil:
		return nil, refusal
	case largest == 0:
		return nil, fmt.Errorf("%w: the %s strategy needs compute capability 8.0, and %s has %d.%d",
			batch.ErrUnsupported, strategy, c.Card.Name, c.Card.Major, c.Card.Minor)
	}
	return nil, fmt.Errorf("%w: the %s strategy serves moduli of up to %d bits on %s, not %d",
		batch.ErrUnsupported, strategy, largest, c.Card.Name, s.ModBits)
}
