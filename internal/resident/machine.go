// Package resident computes on vectors of residues that stay where they are computed,
// in Montgomery form. Its algorithms are written once, over the few steps of a
// [Machine], which each back end supplies.
//
// A [Value] never changes. So operands may be shared and aliased freely, and an
// operation that fails has changed nothing.
package resident

import (
	"context"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/memory"
)

// Machine holds and multiplies numbers of one size. It is safe for concurrent use.
type Machine interface {
	Size() Size
	// Begin returns a stream, which the caller must End. A secret one wipes what it has used.
	Begin(ctx context.Context, secret bool) (Stream, error)
	// Alloc returns a block with any contents, and Free takes back one that no stream is using.
	// A secret block is wiped then.
	Alloc(ctx context.Context, words int, secret bool) (*Block, error)
	Free(*Block)
	// Trim gives up the freed blocks that are kept for reuse, as soon as that holds up no work, and reports any failure of Free.
	Trim() error
}

// Size describes a machine.
type Size struct {
	batch.Place
	// Words is the length of a number, and 2^RBits the Montgomery radix R.
	Words, RBits int
	// Workers is how many items the machine works on at once.
	Workers int
	// Wave, if not 0, is how many items a [Shortcut] takes at once.
	Wave int
	// Room is how many bytes of scratch an operation should stay within, if it has the choice.
	Room int
	// Sorts says that its streams are each a [Sorter].
	Sorts bool
}

// ScratchBytes returns how many to ask for when so many are needed for a moment. A GPU keeps freed blocks for requests
// of about their size. Powers of two let a few serve tiles of every shape, where each shape's own would fill its memory.
func (s Size) ScratchBytes(needed int) int {
	rounded := 1 << bits.Len(uint(needed-1))
	if !s.OnGPU || rounded > s.Room {
		return needed
	}
	return rounded
}

// Stream does steps in order, maybe after their calls have returned. It belongs to one
// goroutine. After an error it is good for nothing but End.
//
// A step has an item for each number of z, which is not empty. Moduli m are odd, and
// numbers are below them. No branch or address depends on a number, public exponents aside.
type Stream interface {
	// Write has a visitor fill z, and Read shows x to one.
	Write(z Span, v Visitor) error
	Read(x Span, v Visitor) error
	// Apply sets z to x op y. z may be the very same as x or y.
	Apply(op Op, z, x, y, m Span) error
	// Fold has an item for each list instead. It multiplies the numbers of x that the list names,
	// and one is R mod m. A nil index names the numbers in order. z and x do not overlap.
	Fold(z, x, one, m Span, lists []List, index []uint32) error
	Powers(z, m Span, p Powers) error
	// Overlap has the machine start on the steps so far, before the host turns to work of its own.
	Overlap()
	// End waits for the steps, or for as many as it must after a failure, and returns what went wrong.
	End(failure error) error
}

// Shortcut is a [Stream] with a second way to do Powers for one modulus, which is given on the host too.
type Shortcut interface {
	// QuickestPowers takes that way, or else calls `ordinary`. It makes its own tables, so
	// without a FixedWindow, p's has only its row 1.
	QuickestPowers(z, m Span, modulus *big.Int, p Powers, ordinary func() error) error
}

// Sorter is a [Stream] that makes a padding's lists by itself.
type Sorter interface {
	// Sort returns a fold for each level, and a last one for the groups that are kept. They must be taken in that order,
	// but a [Shortcut] may stand in for the first. `pieces` has that one's index, as the Y of [Powers] with no Columns.
	Sort(p Padding, keys Keys) (folds []Fold, pieces Span, err error)
}

// Widener is a [Stream] to which short numbers are better written as they are.
type Widener interface {
	// Widen sets z to the numbers of x, which have fewer words.
	Widen(z, x Span) error
}

// Visitor is called once on each goroutine that takes part, and its result once for each number.
type Visitor func() func(i int, number []big.Word)

// Op is what [Stream].Apply does.
type Op int

// The operations. kernels/operations/resident.cu has the same values.
const (
	Multiply Op = iota // x·y/R, where y may be any number that fits
	Add
	Subtract
	Compare // z has numbers of one word, which are zero if x = y
)

// List names Count numbers, from Start on in an index, and the Place in z of their product.
type List struct{ Start, Count, Place uint32 }

// Powers describes products of table entries, which the digits of exponents name.
// Row r of the table holds the r-th powers of row 1.
type Powers struct {
	Table   Span
	Columns int
	// Y holds the exponents, each with a word to spare after its Digits digits of Window bits.
	Y              Span
	Window, Digits int
	// An item is a product of Terms powers. Term t of item i has exponent and column
	// t·Columns/Terms + i, and the product is squared Window times between digits.
	Terms int
	// FixedWindow, if not zero, is a multiple of Window and says that there is one base x, one
	// term and no squaring: row 1 holds x^(2^(FixedWindow·c)) in column c.
	// For a [Shortcut] there may be no Columns instead: a digit then has 32 bits and names any number of the
	// table, and only the last exponent has a word to spare.
	FixedWindow int
	// Secret, for a fixed base only, has a digit's entry picked out of a scan of all that it might name.
	Secret bool
}

// Block is memory that a machine has lent: Words on the host, or Bytes at an Address on a GPU.
type Block struct {
	Words   []big.Word
	Address uint64
	Bytes   int
	Secret  bool
	// Host owns the Words.
	Host memory.Words
}

// Span is Len numbers of Width words each, from word Offset of a block on. As an operand
// it gives item i its number i mod Len.
type Span struct {
	Block              *Block
	Offset, Len, Width int
}

// At returns item i's number, of a span on the host.
func (s Span) At(i int) []big.Word { return s.Block.Words[s.Offset+i%s.Len*s.Width:][:s.Width] }

func (s Span) slice(lo, hi int) Span { return Span{s.Block, s.Offset + lo*s.Width, hi - lo, s.Width} }
