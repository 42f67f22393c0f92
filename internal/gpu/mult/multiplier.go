// Package mult has the GPU's Montgomery multipliers, and what each costs.
//
// A [Kernel] is one of package kernels' on one card. Once it is [Loaded], it gives a [Multiplier]
// for a [Problem], which works on words (words.go) or on residues (residues.go, fine_residues.go).
// An operation lays out its [Operands], wherever they come from, and has the multiplier raise them.
package mult

import (
	"math/big"
	"math/bits"
	"time"
	"unsafe"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/num/rns"
)

// Problem is what a multiplier is made for: everything about some powers, or products, but their operands.
type Problem struct {
	batch.Shape
	// MinModBits is the length of the shortest modulus.
	MinModBits int
	// Modulus and Root are a job's M and Root. They are read only if the shape has one modulus.
	Modulus, Root batch.Column
	// Systems, if not nil, keeps the tables of a secret modulus from one chunk to the next.
	Systems *rns.Prepared
}

// ProblemOf returns that of a group.
func ProblemOf(g *batch.Group) Problem {
	return Problem{Shape: g.Shape, MinModBits: g.MinModBits, Modulus: g.Job.M, Root: g.Job.Root, Systems: g.Job.Systems}
}

// Multiplier computes x^y mod m on a card, or x·y mod m for ModMul. It is safe for concurrent use.
type Multiplier interface {
	// Kernel returns the one that it runs on.
	Kernel() *Loaded
	// Cost predicts the time that n items take.
	Cost(n int) time.Duration
	// Place adds its tables and scratch to a chunk. It takes the exponents in windows of at most
	// `widest` bits, if it has the choice: a narrower window is slower, and needs less memory.
	Place(l *card.Layout, o Operands, widest int) Ladder
	// MayDecline reports whether a result can be all ones, which says that the item needs another kernel.
	MayDecline() bool
	// ReadsOnce reports whether its ladders read each word of an item's operands only once.
	ReadsOnce() bool
}

// Ladder is a multiplier's work on one chunk.
type Ladder interface {
	// Prepare fills the staging of its tables. The moduli must have been packed.
	Prepare()
	// Enter brings X into the multiplier's own form, Follow does the multiplications, and Leave writes Z.
	Enter(q *card.Queue)
	Follow(q *card.Queue)
	Leave(q *card.Queue)
}

// Raise takes a prepared ladder from its operands to its results.
func Raise(q *card.Queue, l Ladder) {
	l.Enter(q)
	l.Follow(q)
	l.Leave(q)
}

// Operands are those of Count items. They may be uploaded, resident, or the results of other kernels.
// X, M and Z have the kernel's width, and Y that of [Kernel.ExponentWidth]. Z may be the same as X.
type Operands struct {
	Count      int
	Z, X, Y, M Column
}

// Column is little-endian numbers of Width bytes each, one after another.
type Column struct {
	card.Region
	Width int
	// Shared says that one number serves every item.
	Shared bool
}

// Input places a column that is uploaded.
func Input(l *card.Layout, n, width int, shared bool) Column {
	if shared {
		n = 1
	}
	return Column{l.Input(n * width), width, shared}
}

// Output places a column that is downloaded.
func Output(l *card.Layout, n, width int) Column {
	return Column{Region: l.Output(n * width), Width: width}
}

// Scratch places a column that stays on the card.
func Scratch(l *card.Layout, n, width int) Column {
	return Column{Region: l.Scratch(n * width), Width: width}
}

// After returns the column of the numbers from n on.
func (c Column) After(n int) Column {
	c.Region = c.From(n * c.Width)
	return c
}

// Number returns number i in the staging.
func (c Column) Number(i int) []big.Word { return Words(c.Bytes()[i*c.Width:][:c.Width]) }

// Only returns the column in which number i serves every item.
func (c Column) Only(i int) Column {
	c = c.After(i)
	c.Shared = true
	return c
}

// stride returns the distance from one item's number to the next, in a kernel's 32-bit words.
func (c Column) stride() uint64 {
	if c.Shared {
		return 0
	}
	return uint64(c.Width / 4)
}

// Words returns a number of the staging as words. The hosts that CUDA runs on are little-endian, as the GPU is.
func Words(number []byte) []big.Word {
	return unsafe.Slice((*big.Word)(unsafe.Pointer(&number[0])), len(number)*8/bits.UintSize)
}
