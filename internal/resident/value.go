package resident

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/memory"
)

// MaxLen is the most items that a value may have. The kernels count them in 32 bits.
const MaxLen = 1 << 30

// Value is a vector of residues, or a table of them. It starts with one holder.
type Value struct {
	Secret bool
	// Failures is in order of index. A failed item holds some residue that nothing shows.
	Failures []batch.Failure

	span    Span
	machine Machine
	holders atomic.Int64
	// A table has digits of `window` bits, for exponents of up to exponentBits.
	window, exponentBits int
}

func newValue(machine Machine, span Span, secret bool) *Value {
	v := &Value{Secret: secret, span: span, machine: machine}
	v.Hold()
	memory.Hold(v.bytes())
	return v
}

// Len returns the number of items.
func (v *Value) Len() int { return v.span.Len }

func (v *Value) bytes() int64 { return int64(v.span.Len) * int64(v.span.Width) * wordBytes }

// Hold adds a holder. Only a holder may call it.
func (v *Value) Hold() { v.holders.Add(1) }

// Release removes a holder. The last one frees the memory. A nil value has none.
func (v *Value) Release() {
	if v != nil && v.holders.Add(-1) == 0 && v.span.Block != nil {
		memory.Drop(v.bytes())
		v.machine.Free(v.span.Block)
	}
}

// resident says where the value's numbers lie.
func (v *Value) resident() batch.Resident {
	x := v.span
	r := batch.Resident{Place: v.machine.Size().Place, Len: x.Len, Words: x.Width}
	switch {
	case x.Block == nil:
	case r.OnGPU:
		r.Address = x.Block.Address + uint64(x.Offset*wordBytes)
	default:
		r.Host = x.Block.Words[x.Offset:]
	}
	return r
}

// failureOf returns item i's cause, or nil, from failures that are in order of index.
func failureOf(failures []batch.Failure, i int) error {
	at, failed := slices.BinarySearchFunc(failures, i, func(f batch.Failure, i int) int { return f.Index - i })
	if !failed {
		return nil
	}
	return failures[at].Err
}

// failuresOf returns the failures that n results inherit from v.
func (v *Value) failuresOf(n int) []batch.Failure {
	if v.Len() == n || len(v.Failures) == 0 {
		return v.Failures
	}
	return failing(batch.Indices(n), v.Failures[0].Err)
}

func failing(items []int, err error) []batch.Failure {
	failures := make([]batch.Failure, len(items))
	for k, i := range items {
		failures[k] = batch.Failure{Index: i, Err: err}
	}
	return failures
}

// union merges lists of failures. An item keeps the cause from the first list that has it.
func union(lists ...[]batch.Failure) []batch.Failure {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, func(a, b batch.Failure) int { return cmp.Compare(a.Index, b.Index) })
	return slices.CompactFunc(all, func(a, b batch.Failure) bool { return a.Index == b.Index })
}
