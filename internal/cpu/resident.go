package cpu

import (
	"context"
	"math/big"
	"math/bits"
	"runtime"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/resident"
)

// residentRoom keeps the scratch of a multi-exponentiation's concurrent batches within half a gigabyte.
const residentRoom = 64 << 20

// machine is a [resident.Machine] in the host's memory.
type machine struct {
	size       resident.Size
	width      int // the lanes of a vector
	newMachine func(modBits, registers int) mont.Machine
	// A step of at most `few` items runs on words, since it would leave most of a vector idle.
	few int
}

// Machine returns one for odd moduli of up to modBits bits.
func (b *Backend) Machine(modBits int) resident.Machine {
	m := &machine{few: b.itemsOnWords(batch.Words(modBits)), newMachine: mont.NewWords}
	if b.vectors != nil {
		m.newMachine = b.vectors.set.NewCoarse
	}
	sample := m.newMachine(modBits, 0)
	m.width = sample.Lanes()
	m.size = resident.Size{Words: batch.Words(modBits), RBits: sample.RBits(), Workers: m.width * runtime.GOMAXPROCS(0), Room: residentRoom}
	return m
}

func (m *machine) Size() resident.Size { return m.size }
func (m *machine) Trim() error         { return nil }

func (m *machine) Alloc(_ context.Context, words int, secret bool) (*resident.Block, error) {
	host, err := memory.NewWords(words)
	if err != nil {
		return nil, err
	}
	return &resident.Block{Words: host.All, Host: host, Secret: secret}, nil
}

func (m *machine) Free(b *resident.Block) {
	if b.Secret {
		clear(b.Words)
	}
	b.Host.Free()
}

func (m *machine) Begin(ctx context.Context, secret bool) (resident.Stream, error) {
	return &stream{machine: m, ctx: ctx, secret: secret}, nil
}

// stream does each step at once, on all cores.
type stream struct {
	*machine
	ctx    context.Context
	secret bool

	mu     sync.Mutex
	toWipe []*lanes
}

// Overlap has nothing to start, since each step is done before its call returns.
func (s *stream) Overlap() {}

func (s *stream) End(failure error) error {
	for _, m := range s.toWipe {
		m.Wipe()
		clear(m.picked)
	}
	return failure
}

func (s *stream) Write(z resident.Span, v resident.Visitor) error { return s.Read(z, v) }

func (s *stream) Read(x resident.Span, v resident.Visitor) error {
	return parallel.ForWorkers(s.ctx, x.Len, copyGrain(x.Width), func() func(lo, hi int) {
		visit := v()
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				visit(i, x.At(i))
			}
		}
	})
}

func (s *stream) Apply(op resident.Op, z, x, y, m resident.Span) error {
	if op == resident.Multiply {
		return s.multiplying(z.Len, 1, m, func(w *lanes) {
			w.load(product, x.At)
			w.times(y.At)
			w.store(z.At)
		})
	}
	return s.Read(z, func() func(int, []big.Word) {
		return func(i int, z []big.Word) { combine(op, z, x.At(i), y.At(i), m.At(i)) }
	})
}

// combine adds, subtracts or compares, with no branch or address that depends on a number.
func combine(op resident.Op, z, x, y, m []big.Word) {
	if op == resident.Compare {
		var difference big.Word
		for i := range x {
			difference |= x[i] ^ y[i]
		}
		z[0] = ^nat.ZeroMask(difference)
		return
	}
	// z becomes x + y - m or x - y. If that is negative, m is added.
	var word, carry, borrow uint
	for i := range z {
		subtrahend := y[i]
		word = uint(x[i])
		if op == resident.Add {
			word, carry = bits.Add(word, uint(y[i]), carry)
			subtrahend = m[i]
		}
		word, borrow = bits.Sub(word, uint(subtrahend), borrow)
		z[i] = big.Word(word)
	}
	negative := -(borrow &^ carry)
	carry = 0
	for i := range z {
		word, carry = bits.Add(uint(z[i]), uint(m[i])&negative, carry)
		z[i] = big.Word(word)
	}
}

func (s *stream) Fold(z, x, one, m resident.Span, lists []resident.List, index []uint32) error {
	return s.multiplying(len(lists), int(lists[0].Count), m, func(w *lanes) {
		var at, longest uint32
		for _, l := range lists[w.first : w.first+w.used] {
			longest = max(longest, l.Count)
		}
		named := func(i int) []big.Word {
			switch l := lists[i]; {
			case at >= l.Count:
				return one.At(i)
			case index == nil:
				return x.At(int(l.Start + at))
			default:
				return x.At(int(index[l.Start+at]))
			}
		}
		w.load(product, named)
		for at = 1; at < longest; at++ {
			w.times(named)
		}
		w.store(func(i int) []big.Word { return z.At(int(lists[i].Place)) })
	})
}

func (s *stream) Powers(z, m resident.Span, p resident.Powers) error {
	return s.multiplying(z.Len, p.Digits*p.Terms, m, func(w *lanes) {
		var bit, term int
		entry := func(i int) []big.Word { return w.entry(&p, term*(p.Columns/p.Terms)+i, bit) }
		top := (p.Digits - 1) * p.Window
		for bit = top; bit >= 0 && s.ctx.Err() == nil; bit -= p.Window {
			if bit < top && p.FixedWindow == 0 {
				for range p.Window {
					w.Sqr(product, product)
				}
			}
			for term = 0; term < p.Terms; term++ {
				if bit == top && term == 0 {
					w.load(product, entry)
				} else {
					w.times(entry)
				}
			}
		}
		w.store(z.At)
	})
}
