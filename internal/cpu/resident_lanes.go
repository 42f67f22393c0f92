package cpu

import (
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
)

// The registers of [lanes].
const (
	product mont.Reg = iota
	factor
	registers
)

// lanes works on the resident items from first on, one in each lane that is used.
//
// A product stays below R, and a step ends on a factor that is below N. So what is
// stored is below 2N, and one subtraction reduces it.
type lanes struct {
	mont.Machine
	first, used int
	// ready counts the lanes that have a modulus.
	ready  int
	picked []big.Word
}

// multiplying has f compute n items, which take about `steps` multiplications each.
func (s *stream) multiplying(n, steps int, m resident.Span, f func(*lanes)) error {
	passes := productsGrain(s.size.Words, steps)
	return parallel.ForWorkers(s.ctx, n, passes*s.width, func() func(lo, hi int) {
		w := s.newLanes(n)
		return func(lo, hi int) {
			for w.first = lo; w.first < hi; w.first += w.used {
				w.used = min(w.Lanes(), hi-w.first)
				if m.Len > 1 || w.ready < w.used {
					w.setModuli(m)
				}
				f(w)
			}
		}
	})
}

// newLanes returns one for a step of n items.
func (s *stream) newLanes(n int) *lanes {
	w, modBits := &lanes{}, s.size.Words*bits.UintSize
	if n <= s.few {
		w.Machine = mont.NewWordsWithRadix(modBits, s.size.RBits, int(registers))
	} else {
		w.Machine = s.newMachine(modBits, int(registers))
	}
	if s.secret {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.toWipe = append(s.toWipe, w)
	}
	return w
}

func (w *lanes) setModuli(m resident.Span) {
	for lane := range w.used {
		w.SetModulus(lane, m.At(w.first+lane))
	}
	w.Prepare()
	w.ready = w.used
}

func (w *lanes) load(z mont.Reg, number func(item int) []big.Word) {
	for lane := range w.used {
		w.Load(z, lane, number(w.first+lane))
	}
}

func (w *lanes) times(number func(item int) []big.Word) {
	w.load(factor, number)
	w.Mul(product, product, factor)
}

func (w *lanes) store(number func(item int) []big.Word) {
	w.Reduce(product)
	for lane := range w.used {
		w.Store(number(w.first+lane), product, lane)
	}
}

// entry returns the table entry that an exponent's digit at a bit names. It is valid until the next call.
func (w *lanes) entry(p *resident.Powers, exponent, bit int) []big.Word {
	digit := nat.BitsAt(p.Y.At(exponent), bit, p.Window)
	column, step := exponent, p.Columns
	if p.FixedWindow > 0 {
		column, step = bit/p.FixedWindow, p.Columns<<(bit%p.FixedWindow)
	}
	if !p.Secret {
		return p.Table.At(column + int(digit)*step)
	}
	w.picked = memory.Resized(w.picked, p.Table.Width)
	for row := range 1 << p.Window {
		nat.Assign(w.picked, p.Table.At(column+row*step), nat.ZeroMask(big.Word(row)^digit))
	}
	return w.picked
}
