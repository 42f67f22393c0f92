package rns

import (
	"math/big"
	"sync"
)

// Prepared keeps the systems of one secret modulus, for as long as its owner
// wants. Its zero value is empty, and it is safe for concurrent use.
type Prepared struct {
	mu     sync.Mutex
	tables map[fitting][]byte
}

type fitting struct {
	Size
	folded bool
}

// Fit does what the function of that name would. n is the same on every call.
func (p *Prepared) Fit(tables []byte, size Size, folded bool, n []big.Word) {
	p.mu.Lock()
	defer p.mu.Unlock()
	kept, ok := p.tables[fitting{size, folded}]
	if !ok {
		if p.tables == nil {
			p.tables = map[fitting][]byte{}
		}
		kept = make([]byte, size.Offsets().End)
		Fit(kept, size, folded, n)
		p.tables[fitting{size, folded}] = kept
	}
	copy(tables, kept)
}

// Wipe overwrites the systems with zeros, and forgets them.
func (p *Prepared) Wipe() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, tables := range p.tables {
		clear(tables)
	}
	p.tables = nil
}
