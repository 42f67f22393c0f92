package cpu

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/montgpu/montgpu/internal/batch"
)

func TestSecret(t *testing.T) {
	rng := rand.NewChaCha8([32]byte{})
	for _, width := range []int{1, 7, 8, 9, 24, 32, 65, 128} {
		for _, baseWidth := range []int{1, width, 2*width + 3} {
			const count = 40
			column := func(width int) batch.Column {
				c := batch.Column{Data: make([]byte, count*width), Width: width}
				_, _ = rng.Read(c.Data)
				return c
			}
			job := &batch.Job{Op: batch.ModExpSecret, X: column(baseWidth), Y: column(9), M: column(width), Out: column(width)}
			at := func(c batch.Column, i int) *big.Int { return new(big.Int).SetBytes(c.Data[i*c.Width:][:c.Width]) }
			for i := range count {
				m := at(job.M, i)
				m.SetBit(m.Rsh(m, uint(8*width*i/(count-1))), 0, 1).FillBytes(job.M.Data[i*width:][:width])
			}
			split, err := job.Split(t.Context(), batch.Limits{})
			if err != nil {
				t.Fatal(err)
			}
			if err := New().Run(t.Context(), split.Groups[0], batch.Coarse); err != nil {
				t.Fatal(err)
			}
			for i := range count {
				if want := new(big.Int).Exp(at(job.X, i), at(job.Y, i), at(job.M, i)); want.Cmp(at(job.Out, i)) != 0 {
					t.Fatalf("width %d, base width %d: item %d is wrong", width, baseWidth, i)
				}
			}
		}
	}
}
