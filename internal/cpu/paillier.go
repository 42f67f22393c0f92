package cpu

import (
	"context"
	"sync"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/num/nat"
	"github.com/montgpu/montgpu/internal/resident"
)

func (s *stream) Decrypt(out batch.Column, x resident.Span, key *batch.Paillier) (refused []int, err error) {
	ciphertexts := newColumn(x.Len, 8*key.Factors[0].Reduce.Inputs)
	if err := s.Read(x, resident.Storing(ciphertexts, x.Width)); err != nil {
		return nil, err
	}
	powers, err := raiseResidues(s.ctx, key.Factors, ciphertexts, func(ctx context.Context, g *batch.Group) error {
		return s.backend.Run(ctx, g, s.strategy)
	})
	defer wipe(powers...)
	if err != nil {
		return nil, err
	}

	// The second power overwrites the high half of the first, so that the two values of L lie side by side.
	var mu sync.Mutex
	n := key.Quotients[0].Words()
	err = eachItem(s.ctx, x.Len, 3*n+key.Recombine.ScratchWords(), func(i int, words []uint64) {
		var inexact uint64
		for j, quotient := range key.Quotients {
			u := words[j*n:][:2*n]
			nat.LoadWords(u, at(powers[j], i))
			inexact |= quotient.Apply(u)
		}
		if inexact == 0 {
			key.Recombine.Apply(at(out, i), words[:2*n], words[3*n:])
			return
		}
		mu.Lock()
		defer mu.Unlock()
		refused = append(refused, i)
	})
	return refused, err
}
