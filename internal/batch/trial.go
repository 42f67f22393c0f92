package batch

import (
	"math/big"

	"github.com/montgpu/montgpu/internal/memory"
	"github.com/montgpu/montgpu/internal/round"
)

// Trial returns a group of some shape, whose numbers and results are of no interest.
func Trial(s Shape) (*Group, error) {
	width := round.DivUp(s.ModBits, 8)
	out, err := memory.Make[byte](s.Count * width)
	if err != nil {
		return nil, err
	}
	job := &Job{Op: s.Op, Interim: true, Out: Column{Data: out, Width: width}}
	m := trialModulus(s.ModBits)
	if s.Square {
		root := trialModulus(max(1, s.ModBits/2))
		job.Root = Pack(width, root)
		m.Mul(root, root)
	}
	job.M = Pack(width, m)
	job.X = job.M
	job.Y = Pack(round.DivUp(max(1, s.ExpBits), 8), trialModulus(max(1, s.ExpBits)))
	g := job.NewGroup(s)
	g.MinModBits = m.BitLen()
	return g, nil
}

// trialModulus returns an odd number of so many bits.
func trialModulus(bits int) *big.Int {
	m := new(big.Int).SetBit(big.NewInt(1), bits-1, 1)
	return m.SetBit(m, bits/2, 1)
}
