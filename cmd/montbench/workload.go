package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/montgomery"
)

const generationGrain = 2048

// workload is one batch of seeded uniform numbers, made when a row first needs
// it. Moduli are odd, moduli and exponents have exactly their lengths, and bases
// and factors are one bit shorter than the moduli.
type workload struct {
	montgomery.Shape
	oneExponent bool
	// checks is how many items of each run are compared with an oracle.
	checks int

	packed  [3]montgomery.Packed // x, y and m
	dst     montgomery.Packed
	ints    [3][]*big.Int
	sample  []int
	answers map[string][]*big.Int // each oracle's, for the start of the sample
}

func (w *workload) generate(ctx context.Context) error {
	if w.sample != nil {
		return nil
	}
	counts, lengths := [3]int{w.Count, w.Count, w.Count}, [3]int{w.ModulusBits - 1, w.ExponentBits, w.ModulusBits}
	if w.Operation == montgomery.OpModMul {
		lengths[1] = lengths[0]
	}
	if w.oneExponent {
		counts[1] = 1
	}
	if w.OneModulus {
		counts[2] = 1
	}
	if err := w.checkRoom(1); err != nil {
		return err
	}
	for operand, bits := range lengths {
		p := newPacked(counts[operand], (bits+7)/8)
		err := parallel.For(ctx, p.Len(), generationGrain, func(lo, hi int) {
			seed := [32]byte{8: byte(operand)}
			binary.LittleEndian.PutUint64(seed[:], uint64(lo))
			_, _ = rand.NewChaCha8(seed).Read(p.Data[lo*p.Width : hi*p.Width])
			for i, top := lo, byte(1)<<((bits-1)%8); i < hi; i++ {
				z := p.At(i)
				z[0] = z[0]&(top-1) | top
				if operand == 2 {
					z[len(z)-1] |= 1
				}
			}
		})
		if err != nil {
			return err
		}
		w.packed[operand] = p
	}
	if w.SquareModulus {
		lowerToSquare(w.packed[2].Data)
	}
	w.dst, w.answers = newPacked(w.Count, w.packed[2].Width), map[string][]*big.Int{}
	w.sample = sampleOf(w.Count, w.checks)
	return nil
}

// lowerToSquare replaces a number by the largest odd square that is not above it.
func lowerToSquare(number []byte) {
	root := new(big.Int).SetBytes(number)
	root.Sqrt(root).Sub(root, big.NewInt(1)).SetBit(root, 0, 1)
	root.Mul(root, root).FillBytes(number)
}

// sampleOf returns n different indices below count: the first, the last, then random ones.
func sampleOf(count, n int) []int {
	random := rand.New(rand.NewPCG(uint64(count), 0))
	sample := slices.Compact([]int{0, count - 1})
	taken := map[int]bool{0: true, count - 1: true}
	for len(sample) < min(n, count) {
		if i := random.IntN(count); !taken[i] {
			sample, taken[i] = append(sample, i), true
		}
	}
	return sample
}

// checkRoom counts three operands and a result, in so many copies.
func (w *workload) checkRoom(copies int) error {
	meanBits := (3*w.ModulusBits + max(w.ModulusBits, w.ExponentBits)) / 4
	return checkRoom("--counts", w.Count, meanBits, 4*copies)
}

func (w *workload) makeInts(ctx context.Context) error {
	// Packed, as big.Ints, and packed again by the engine.
	if err := w.checkRoom(3); err != nil {
		return err
	}
	for operand, p := range w.packed {
		if w.ints[operand] != nil {
			continue
		}
		ints, err := onAllCores(ctx, p.Len(), func(i int) *big.Int { return number(p, i) })
		if err != nil {
			return err
		}
		w.ints[operand] = ints
	}
	return nil
}

// expected returns the right results for the sample. When the oracle itself is
// being timed, the other library checks the first and last items.
func (w *workload) expected(ctx context.Context, c *contender) ([]*big.Int, error) {
	oracle, sample := bigref.Best(), w.sample
	if c.library.Name == oracle.Name {
		oracle, sample = bigref.Big(), sample[:min(2, len(sample))]
	}
	if known := w.answers[oracle.Name]; len(known) >= len(sample) {
		return known, nil
	}
	var operands [3][]*big.Int
	for operand, p := range w.packed {
		for _, i := range sample {
			operands[operand] = append(operands[operand], number(p, i))
		}
	}
	answers, err := oracleFunc(oracle, w.Operation).Batch(ctx, operands[0], operands[1], operands[2])
	w.answers[oracle.Name] = answers
	return answers, err
}

// trial returns the work of giving the batch to a contender, as big.Ints or packed.
func (w *workload) trial(c *contender, op montgomery.Operation, onInts bool) measure.Trial {
	var want, results []*big.Int
	return measure.Trial{
		Prepare: func(ctx context.Context) (err error) {
			if err := w.generate(ctx); err != nil {
				return err
			}
			if want, err = w.expected(ctx, c); err != nil || !onInts {
				return err
			}
			return w.makeInts(ctx)
		},
		Run: func(ctx context.Context) (err error) {
			if !onInts {
				return c.onPacked(ctx, op, w.dst, w.packed[0], w.packed[1], w.packed[2])
			}
			results, err = c.onInts(ctx, op, w.ints[0], w.ints[1], w.ints[2])
			return err
		},
		Check: func() (int, error) {
			defer func() {
				results = nil
				for _, i := range w.sample {
					clear(w.dst.At(i)) // the next run must write it again
				}
			}()
			for k, right := range want {
				i := w.sample[k]
				got := number(w.dst, i)
				if onInts {
					got = results[i]
				}
				if got == nil || got.Cmp(right) != 0 {
					return 0, fmt.Errorf("item %d has a wrong result", i)
				}
			}
			return len(want), nil
		},
	}
}
