package nat

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// hardBytes mixes uniform bytes with long runs of ones and of zeros.
func hardBytes(seed, n int) []byte {
	source, b := rand.NewChaCha8([32]byte{byte(seed)}), make([]byte, n)
	_, _ = source.Read(b)
	for at := 0; at < n; {
		run := b[at:min(n, at+1+int(source.Uint64()%40))]
		if kind := source.Uint64() % 3; kind < 2 {
			copy(run, bytes.Repeat([]byte{byte(-kind)}, len(run)))
		}
		at += len(run)
	}
	return b
}

func TestLinearMapAgreesWithBigInt(t *testing.T) {
	for seed := range 256 {
		width, words := 1+seed%70, 1+seed%11
		encoded := hardBytes(seed, width)
		encoded[0] |= 1
		encoded[width-1] |= 1
		m := new(big.Int).SetBytes(encoded)
		// The second weight fills the table with m-1, its largest value.
		largest := new(big.Int).Lsh(big.NewInt(1), 128)
		largest.Sub(m, largest.ModInverse(largest, m))
		weights := []*big.Int{new(big.Int).SetBytes(hardBytes(seed+1, width+3)), largest}
		l := NewLinearMap(m, Term{weights[0], words}, Term{weights[1], 1})

		for _, first := range [][]byte{hardBytes(seed+2, 8*words), bytes.Repeat([]byte{0xff}, 8*words), make([]byte, 8*words)} {
			for _, second := range []uint64{0, math.MaxUint64} {
				x := make([]uint64, words+1)
				LoadWords(x[:words], first)
				x[words] = second
				got := make([]byte, width)
				l.Apply(got, x, make([]uint64, l.ScratchWords()))

				want := new(big.Int).Mul(weights[0], new(big.Int).SetBytes(first))
				want.Add(want, new(big.Int).Mul(weights[1], new(big.Int).SetUint64(second)))
				require.Equal(t, want.Mod(want, m).FillBytes(make([]byte, width)), got, "seed %d", seed)
			}
		}
	}
}
