package main

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/prime"
)

func runsCurves(op string) bool { return op == "stage1" || op == "ecm" }

// curvesTrial runs curves modulo a prime, so that none ends the run early. Their residues are
// worked out as for a save file, and the last is held against that of a curve which the CPU runs alone.
func (w *primeWork) curvesTrial(e *montgomery.Engine, count int) measure.Trial {
	var last, want prime.Residue
	curves := prime.Curves{B1: w.b1, Count: count, Sigma: 1 << 31, Save: func(finished []prime.Residue) error {
		if len(finished) > 0 {
			last = finished[len(finished)-1]
		}
		return nil
	}}
	alone := prime.Curves{B1: w.b1, Count: 1, Sigma: curves.Sigma + uint32(count-1), Save: curves.Save}
	if w.op == "ecm" {
		curves.B2 = prime.UsualB2 * w.b1
	}
	return measure.Trial{
		Prepare: func(ctx context.Context) (err error) {
			w.numbers, err = prime.Generate(ctx, w.factorEngine, rand.NewChaCha8([32]byte{}), prime.Spec{Bits: w.bits}, 1)
			if err == nil {
				_, err = prime.ECM(ctx, w.factorEngine, w.numbers[0], alone)
				want = last
			}
			return err
		},
		Run: func(ctx context.Context) error {
			last = prime.Residue{}
			_, err := prime.ECM(ctx, e, w.numbers[0], curves)
			return err
		},
		Check: func() (int, error) {
			if last.X == nil || last.String() != want.String() {
				return 0, errors.New("the last curve's residue differs from the CPU's")
			}
			return 1, nil
		},
	}
}
