package resident

import (
	"cmp"
	"context"
	"math/big"
	"math/bits"
	"unsafe"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

const wordBytes = bits.UintSize / 8

// work is one operation on a stream. It owns the scratch, and keeps the first error,
// after which its methods do nothing.
type work struct {
	Size
	moduli
	ctx     context.Context
	machine Machine
	stream  Stream
	secret  bool
	scratch []*Block
	err     error
}

// moduli holds one modulus, or one for each item, with what Montgomery form needs.
type moduli struct {
	m, rSquare, one Span
	// unit is 1, not in Montgomery form.
	unit Span
	// modulus is nil unless there is one.
	modulus *big.Int
}

// run returns the span that f returns, whose block is then the caller's. It frees all others.
func run(ctx context.Context, machine Machine, secret bool, f func(*work) Span) (Span, error) {
	stream, err := machine.Begin(ctx, secret)
	if err != nil {
		return Span{}, err
	}
	w := &work{Size: machine.Size(), ctx: ctx, machine: machine, stream: stream, secret: secret}
	var kept Span
	panicked := parallel.Catch(func() error {
		kept = f(w)
		return nil
	})
	err = cmp.Or(stream.End(cmp.Or(panicked, w.err)), ctx.Err())
	if err != nil {
		kept = Span{}
	}
	for _, block := range w.scratch {
		if block != kept.Block {
			machine.Free(block)
		}
	}
	return kept, err
}

// do takes a step of n items.
func (w *work) do(n int, step func() error) {
	if w.err == nil && n > 0 {
		w.err = step()
	}
}

func (w *work) allocWide(n, width int) Span {
	z := Span{Len: n, Width: width}
	w.do(n, func() (err error) {
		z.Block, err = w.machine.Alloc(w.ctx, n*width, w.secret)
		if err == nil {
			w.scratch = append(w.scratch, z.Block)
		}
		return err
	})
	return z
}

func (w *work) alloc(n int) Span { return w.allocWide(n, w.Words) }

// hostFits reports whether the work can go on with lists for so many more items on the host. If not, it fails.
func (w *work) hostFits(items int) bool {
	w.do(items, func() error { return memory.Check(int64(items) * int64(unsafe.Sizeof(List{}))) })
	return w.err == nil
}

func (w *work) write(z Span, v Visitor) { w.do(z.Len, func() error { return w.stream.Write(z, v) }) }
func (w *work) read(x Span, v Visitor)  { w.do(x.Len, func() error { return w.stream.Read(x, v) }) }

func (w *work) apply(op Op, z, x, y Span) {
	w.do(z.Len, func() error { return w.stream.Apply(op, z, x, y, w.m) })
}

func (w *work) multiply(z, x, y Span) { w.apply(Multiply, z, x, y) }
func (w *work) copy(z, x Span)        { w.multiply(z, x, w.one) }

func (w *work) fold(z, x Span, lists []List, index []uint32) {
	w.do(len(lists), func() error { return w.stream.Fold(z, x, w.one, w.m, lists, index) })
}

// gather returns x[from[0]], x[from[1]], ...
func (w *work) gather(x Span, from []int) Span {
	z := w.alloc(len(from))
	if !w.hostFits(len(from)) {
		return z
	}
	lists := make([]List, len(from))
	for k, i := range from {
		lists[k] = List{uint32(i % x.Len), 1, uint32(k)}
	}
	w.fold(z, x, lists, nil)
	return z
}

// scatter sets z[to[k]] to x[k].
func (w *work) scatter(z, x Span, to []int) {
	if !w.hostFits(len(to)) {
		return
	}
	lists := make([]List, len(to))
	for k, i := range to {
		lists[k] = List{uint32(k), 1, uint32(i)}
	}
	w.fold(z, x, lists, nil)
}

// enter fills z with the Montgomery forms of the numbers that a visitor gives.
func (w *work) enter(z Span, v Visitor) {
	w.write(z, v)
	w.multiply(z, w.rSquare, z)
}

// enterShort is enter for numbers of at most so many bytes, or of any length for 0.
func (w *work) enterShort(z Span, bytes int, v Visitor) {
	// Below this a copy takes less time than a launch.
	const worthSaving = 64 << 10
	words := round.Up(bytes, 8) / wordBytes
	widener, ok := w.stream.(Widener)
	if !ok || bytes == 0 || z.Len*(w.Words-words)*wordBytes < worthSaving {
		w.enter(z, v)
		return
	}
	short := w.allocWide(z.Len, words)
	w.write(short, v)
	w.do(z.Len, func() error { return widener.Widen(z, short) })
	w.multiply(z, w.rSquare, z)
}

// leave shows a visitor the plain numbers of x. With one modulus it takes little memory.
func (w *work) leave(x Span, v Visitor) {
	plain := w.alloc(min(x.Len, max(w.m.Len, w.Room/4/w.bytes())))
	for lo := 0; lo < x.Len; lo += plain.Len {
		part := plain.slice(0, min(plain.Len, x.Len-lo))
		w.multiply(part, x.slice(lo, lo+part.Len), w.unit)
		w.read(part, func() func(int, []big.Word) {
			visit := v()
			return func(i int, number []big.Word) { visit(lo+i, number) }
		})
	}
}

// ints returns the plain numbers of x.
func (w *work) ints(x Span) []*big.Int {
	ints := make([]*big.Int, x.Len)
	w.leave(x, storing(batch.Column{Ints: ints}, w.Words))
	return ints
}

// equal compares n items.
func (w *work) equal(n int, x, y Span) []bool {
	equal, differences := make([]bool, n), w.allocWide(n, 1)
	w.apply(Compare, differences, x, y)
	w.read(differences, func() func(int, []big.Word) {
		return func(i int, difference []big.Word) { equal[i] = difference[0] == 0 }
	})
	return equal
}

// setModuli prepares odd moduli, all in one block.
func (w *work) setModuli(m []*big.Int) {
	n, all := len(m), w.alloc(3*len(m)+1)
	w.moduli = moduli{m: all.slice(0, n), rSquare: all.slice(n, 2*n), unit: all.slice(2*n, 2*n+1), one: all.slice(2*n+1, 3*n+1)}
	if n == 1 {
		w.modulus = m[0]
	}
	square := powerOfTwo(2 * w.RBits)
	w.write(all.slice(0, 2*n+1), func() func(int, []big.Word) {
		var last *big.Int
		var quotient, rest big.Int
		return func(i int, number []big.Word) {
			switch {
			case i < n:
				fill(number, m[i])
			case i == 2*n:
				fill(number, powerOfTwo(0))
			default:
				if m[i-n] != last {
					last = m[i-n]
					quotient.QuoRem(square, last, &rest)
				}
				fill(number, &rest)
			}
		}
	})
	w.multiply(w.one, w.rSquare, w.unit)
}

// bytes returns the size of a number.
func (s Size) bytes() int { return s.Words * wordBytes }

// fill sets number to the absolute value of x.
func fill(number []big.Word, x *big.Int) { clear(number[copy(number, x.Bits()):]) }

// filling returns the visitor that writes the absolute value of at(i) to number i.
func filling(at func(i int) *big.Int) Visitor {
	return func() func(int, []big.Word) {
		return func(i int, number []big.Word) { fill(number, at(i)) }
	}
}

// storing returns the visitor that stores numbers in a column.
func storing(out batch.Column, words int) Visitor {
	return func() func(int, []big.Word) {
		writer := out.Writer(words)
		return writer.Store
	}
}

func powerOfTwo(e int) *big.Int { return new(big.Int).SetBit(new(big.Int), e, 1) }
