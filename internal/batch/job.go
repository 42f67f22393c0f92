// Package batch is the form in which work passes from the public API to a back
// end. A [Job] is validated and split into [Group]s of like items, and a back
// end reads a group's operands and writes its results through an [Access].
package batch

import (
	"context"
	"math/big"
	"sync"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/num/rns"
)

// Op is the operation that a job applies to each item.
type Op int

// The operations.
const (
	ModExp       Op = iota // x^y mod m, in variable time
	ModMul                 // x·y mod m
	ModExpSecret           // x^y mod m; nothing may depend on more than the operands' widths
	ModInverse             // 1/x mod m
	GCD                    // the greatest common divisor of x and m, which is any integer
	Jacobi                 // the symbol (x/m)
)

var opNames = [...]string{
	ModExp: "ModExp", ModMul: "ModMul", ModExpSecret: "ModExpSecret", ModInverse: "ModInverse", GCD: "GCD", Jacobi: "Jacobi",
}

func (op Op) String() string { return opNames[op] }

// Public names the operands of ModExpSecret that need no hiding, which can save
// time. The base and the result are always hidden.
type Public struct{ Exponent, Modulus bool }

// Job is one call of the public API.
type Job struct {
	Op      Op
	X, Y, M Column
	// Public and Systems are for ModExpSecret. Systems, if not nil, keeps Tensor's
	// tables for the job's one modulus, which are otherwise made for each chunk.
	Public  Public
	Systems *rns.Prepared
	// Root, unless it is empty, holds the one packed number whose square is the job's one modulus.
	// Split finds it for a public modulus. With a secret one it is as secret, and the caller's to give.
	Root Column
	// Out has a slot for each item. Its Ints start as nil.
	Out Column
	// Progress, if not nil, is told how many items are done, one call at a time.
	Progress func(done, total int)

	// Invert, if not nil, takes the place of [Invert] for the bases of negative exponents.
	Invert func(ctx context.Context, x, m []*big.Int) ([]*big.Int, error)
	// Interim says that the job is a part of other work, which counts the results.
	Interim bool
	// PerResult, if not 0, is how many of its items make one result of the call.
	PerResult int

	// inverses holds 1/x mod m for the items with a negative exponent.
	inverses []*big.Int

	mu   sync.Mutex
	done int
	// noInverse has the items that were found to have none as they ran.
	noInverse atomic.Pointer[itemSet]
}

// Len returns the number of items.
func (j *Job) Len() int { return j.Out.Len() }

// NewGroup returns all the items of a job that needs no validation, as a group of some shape.
func (j *Job) NewGroup(s Shape) *Group {
	s.Count = j.Len()
	return &Group{Shape: s, Job: j, Items: SharedIndices(s.Count)}
}

// Advance reports that n more items are done.
func (j *Job) Advance(n int) {
	if j.Progress == nil || n == 0 {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.done += n
	j.Progress(j.done, j.Len())
}

// Shape is all that a plan may depend on.
type Shape struct {
	Op    Op
	Count int
	// PerItem, if not 0, says how many of the Count exponentiations belong to each item of the call.
	PerItem int
	// ModBits is the length of the longest modulus, and ExpBits that of the
	// longest exponent (0 for ModMul). For secrets they are the widths, in bits.
	ModBits, ExpBits int
	// OneModulus and OneExponent say that every item has the same one.
	OneModulus, OneExponent bool
	// Declined says that a prime of a residue number system divides each modulus, so kernels on residues cannot serve.
	Declined bool
	// Square says that the job has a Root.
	Square bool
	Public Public
	// Beside is how many times the group's own work the other groups of its job have.
	Beside float64
}

// SecretExponent reports whether the exponents must be hidden.
func (s Shape) SecretExponent() bool { return s.Op == ModExpSecret && !s.Public.Exponent }

// SecretModulus reports whether the moduli must be hidden.
func (s Shape) SecretModulus() bool { return s.Op == ModExpSecret && !s.Public.Modulus }

// Group is a set of valid items of one job, with moduli of one size class and
// exponents within a factor of two in length.
type Group struct {
	Shape
	Job *Job
	// Items holds the job's index of each of the group's Count items. Other jobs may share it.
	Items []int
	// MinModBits is the length of the shortest modulus. For secret moduli it is 1.
	MinModBits int
	// Even says that the moduli are even. Otherwise all of them are odd, unless the operation finds a GCD.
	Even bool
}

// Part is Subset without the copy where the items are all of g's. Its result must not be changed.
func (g *Group) Part(items []int) *Group {
	if len(items) == g.Count {
		return g
	}
	return g.Subset(items)
}

// Subset returns the group of some of g's items, given by their index in the job.
func (g *Group) Subset(items []int) *Group {
	sub := *g
	sub.Items, sub.Count = items, len(items)
	return &sub
}
