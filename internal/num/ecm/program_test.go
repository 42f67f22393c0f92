package ecm

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/num/primes"
)

// scalarOf returns the number by which a program's ladder multiplies.
func scalarOf(p *Program) *big.Int {
	scalar, bit := new(big.Int), uint(0)
	for step := range p.Steps {
		bit ^= uint(p.Flips[step/32] >> (step % 32) & 1)
		scalar.SetBit(scalar, p.Steps-1-step, bit)
	}
	return scalar
}

// The scalar is compared modulo a prime of 61 bits.
func TestStage1TakesEveryPrimePower(t *testing.T) {
	modulus := big.NewInt(1<<61 - 1)
	for _, b1 := range []int64{2, 3, 1024, 2209, segment + 7} { // the last is a prime
		program, err := NewProgram(t.Context(), b1, 0)
		require.NoError(t, err)
		want := big.NewInt(1)
		for _, p := range primes.Between(2, b1+1) {
			for power := p; power <= b1; power *= p {
				want.Mod(want.Mul(want, big.NewInt(p)), modulus)
			}
		}
		assert.Equal(t, want, new(big.Int).Mod(scalarOf(program), modulus), "B1 = %d", b1)
	}
}

func TestStage2ComparesEveryPrimeOnceItsBoundIsReached(t *testing.T) {
	for _, bounds := range [][2]int64{{9, 151}, {100, 39989}, {1000, 2*segment + 17}, {segment + 6, segment + 50_000}} {
		program, err := NewProgram(t.Context(), 2, 0)
		require.NoError(t, err)
		require.NoError(t, program.addStage2(t.Context(), bounds[0], bounds[1]))
		var babies []int64
		for j := range program.stride / 2 {
			if new(big.Int).GCD(nil, nil, big.NewInt(j), big.NewInt(program.stride)).Int64() == 1 {
				babies = append(babies, j)
			}
		}
		// blockOf has the number of blocks after which each multiple of Q has been tried.
		blockOf := map[int64]int{}
		for giant := range program.Blocks * program.Giants {
			for i, j := range babies {
				if program.Masks[giant*MaskWords+i/32]>>(i%32)&1 == 1 {
					blockOf[int64(giant+1)*program.stride-j] = giant/program.Giants + 1
					blockOf[int64(giant+1)*program.stride+j] = giant/program.Giants + 1
				}
			}
		}
		for _, p := range primes.Between(max(bounds[0]+1, program.stride/2), bounds[1]+1) {
			block := blockOf[p]
			if block == 0 || p <= program.boundAfter(block-1) || p > program.boundAfter(block) {
				require.Failf(t, "a prime is not tried in its block", "%d, for the bounds %v", p, bounds)
			}
		}
		for blocks := range program.Blocks {
			assert.Equal(t, blocks+1, program.blocksWithin(program.boundAfter(blocks+1)))
			assert.Equal(t, blocks, program.blocksWithin(program.boundAfter(blocks+1)-1))
		}
	}
}
