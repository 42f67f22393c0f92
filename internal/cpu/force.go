package cpu

import (
	"fmt"
	"sync/atomic"
)

// Multiplier names the instructions that a back end multiplies with.
type Multiplier string

// The multipliers. Their names are those that MONTGPU_REQUIRE takes.
const (
	IFMA     Multiplier = "ifma"
	AVX2     Multiplier = "avx2"
	Portable Multiplier = "portable"
)

// Multipliers lists them all, the fastest first.
var Multipliers = []Multiplier{IFMA, AVX2, Portable}

// forced is the back end that New returns, unless it is nil.
var forced atomic.Pointer[Backend]

// Force is for tests and benchmarks. Until undo is called, [New] returns a back end that runs
// every odd modulus on one multiplier, even where another is faster.
func Force(m Multiplier) (undo func(), err error) {
	b, err := m.backend()
	if err != nil {
		return nil, err
	}
	b.vectorsOnly = b.vectors != nil
	before := forced.Swap(b)
	return func() { forced.Store(before) }, nil
}

// backend returns the back end of a processor whose fastest multiplier is m.
func (m Multiplier) backend() (*Backend, error) {
	b := &Backend{}
	switch m {
	case IFMA:
		b.vectors = ifmaAlgorithms
	case AVX2:
		b.vectors = avx2Algorithms
	}
	if b.vectors != nil && !b.vectors.set.Available() {
		return nil, fmt.Errorf("the processor has no %s, or the build or GODEBUG turns it off", b.vectors.set.Name)
	}
	return b, nil
}
