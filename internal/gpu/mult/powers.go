package mult

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/num/rns"
	"github.com/montgpu/montgpu/internal/resident"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

// These are in kernels/tensor/powers.cu.
const (
	powersConstants  = 3
	secretCandidates = 16
)

var errPowersRoom = fmt.Errorf("%w: the %s strategy's tables would be too large", batch.ErrUnsupported, batch.Tensor)

// PowersKernel is kernels/tensor/powers.cu on one card. It multiplies as a Tensor kernel does, and at that one's pace.
type PowersKernel struct {
	Module *kernels.Module
	tensor *Kernel
}

// Powers returns the kernel for numbers of exactly so many bits, or nil if the card has none.
func (c *Catalog) Powers(bits int) *PowersKernel {
	for _, k := range c.Kernels {
		if module := kernels.Powers[k.Kernel]; module != nil && k.Bits == bits {
			return &PowersKernel{module, k}
		}
	}
	return nil
}

// Wave returns how many items the card runs at once.
func (k PowersKernel) Wave() int { return k.tensor.Card.Multiprocessors * k.tensor.Items }

func (k PowersKernel) size() rns.Size {
	return rns.Size{K: k.tensor.Residues, Bits: k.tensor.Bits, Chunk: k.tensor.Chunk}
}

// PowersPlan is how a kernel computes Count products, AtOnce at a time. Without a FixedWindow,
// Table has only the bases, and the plan has its own Window.
type PowersPlan struct {
	resident.Powers
	Count, AtOnce int
	kernel        PowersKernel
}

// Plan returns the plan with the fewest multiplications whose scratch fits so many bytes, or [batch.ErrUnsupported].
// Only a fixed base may have secret exponents.
func (k PowersKernel) Plan(count int, p resident.Powers, room int) (PowersPlan, error) {
	plan := PowersPlan{Powers: p, Count: count, kernel: k}
	plan.AtOnce = min(count, k.Wave())
	plans := []PowersPlan{plan}
	for window := 1; window <= WidestWindow && p.FixedWindow == 0; window++ {
		plan.Window = window
		plan.Digits = round.DivUp(p.Digits*p.Window, window)
		plans = append(plans, plan)
	}
	plans = slices.DeleteFunc(plans, func(p PowersPlan) bool { return p.ScratchBytes() > room || p.steps() > math.MaxInt32/2 })
	if len(plans) == 0 {
		return PowersPlan{}, errPowersRoom
	}
	return slices.MinFunc(plans, func(a, b PowersPlan) int { return a.multiplications() - b.multiplications() }), nil
}

func (p PowersPlan) fixed() bool { return p.FixedWindow > 0 }

// steps counts an item's multiplications once the tables are there, as kernels/tensor/powers.cu does.
func (p PowersPlan) steps() int {
	if p.fixed() {
		return p.Digits + 1
	}
	return p.Digits*(p.Window+p.Terms) - p.Window + 1
}

// tables returns how many there are at once, and the window whose digits above 0 they have entries for.
// A fixed base's entries are all given, so each counts as a table of one.
func (p PowersPlan) tables() (count, window int) {
	if p.fixed() {
		return p.Table.Len, 1
	}
	return p.Terms * p.AtOnce, p.Window
}

func (p PowersPlan) multiplications() int {
	if p.fixed() {
		return p.steps()
	}
	return p.steps() + p.Terms*(1<<p.Window-1)
}

// Time predicts how long the plan takes.
func (p PowersPlan) Time() time.Duration {
	k := p.kernel.tensor
	conversions := p.Count * (1 + p.Terms)
	if p.fixed() {
		conversions = p.Count + p.Table.Len
	}
	_, fixed, busy := k.form.overhead(k, batch.Shape{Count: conversions / 2, OneModulus: true})
	return fixed + busy + time.Duration(p.multiplications())*k.Multiplication(p.Count)
}

// scratch is the byte offsets of what a plan keeps on the card. The constants come first.
type scratch struct{ results, entries, candidates, end int }

func (p PowersPlan) scratch() (s scratch) {
	value, spare := p.kernel.size().ValueBytes(), p.kernel.tensor.Items
	tables, window := p.tables()
	s.results = powersConstants * value
	s.entries = s.results + (p.AtOnce+spare)*value
	s.candidates = s.entries + (tables+spare)*(1<<window-1)*value
	s.end = s.candidates
	if p.Secret {
		s.end += p.Digits * secretCandidates * value
	}
	return s
}

// ScratchBytes returns how much device memory the plan needs, beside its operands.
func (p PowersPlan) ScratchBytes() int { return p.scratch().end }

func (k PowersKernel) systems() *rns.Cache { return k.tensor.form.(residues).systems }

// ConstantsTime predicts how long Constants would take. It is 0 for a modulus that has been used lately.
func (k PowersKernel) ConstantsTime(m *big.Int) time.Duration {
	if k.systems().HasFolded(k.size(), m) {
		return 0
	}
	return time.Duration(cost.FitSystem.At(k.tensor.Residues))
}

// Constants returns what a plan needs to know of its modulus: the numbers that kernels/tensor/powers.cu
// calls constants, and the tables of a system, which the caller must not change.
func (k PowersKernel) Constants(m *big.Int) (numbers, tables []byte) {
	size, width := k.size(), k.tensor.Width()
	tables = k.systems().Folded(size, m).Tables
	powers := tables[size.Offsets().Powers:] // R and R²
	numbers = make([]byte, powersConstants*width)
	one, enter, leave := numbers[:width], Words(numbers[width:2*width]), Words(numbers[2*width:])
	copy(one, powers)

	// A step of Montgomery's reduction divides by W, and leaves at most m.
	modulus, dividend := make([]big.Word, len(enter)), make([]big.Word, 2*len(enter))
	copy(modulus, m.Bits())
	copy(dividend, Words(powers[width:2*width]))
	nat.DivideByR(enter, dividend, modulus, big.Word(mont.NegInverse(uint64(modulus[0]))))

	w := new(big.Int).Lsh(big.NewInt(1), uint(size.Bits))
	copy(leave, w.Mod(w, m).Bits())
	return numbers, tables
}
