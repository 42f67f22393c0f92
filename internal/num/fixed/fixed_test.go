package fixed

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
)

func powerOfTwo(bits int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(bits)) }

func newNumber(bits int) *Number {
	f := NewFormat(powerOfTwo(bits), 0)
	return &f.NewCodec(f.Bytes()).Numbers[0]
}

// nearest rounds v·2^scale to an integer, and to the even one of two.
func nearest(v float64, scale int) *big.Int {
	exact, _ := new(big.Float).SetMantExp(big.NewFloat(v), scale).Rat(nil)
	floor, rest := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	if side := rest.Lsh(rest, 1).Cmp(exact.Denom()); side > 0 || side == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	return floor
}

func TestFloatsRoundToTheNearestInteger(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{0, math.Copysign(0, -1), 0.5, 1.5, 2.5, -2.5, 0.75, math.MaxFloat64, math.SmallestNonzeroFloat64, 0x1p-1022, 0x1.8p-129, 0x1p-129}
	for range 1000 {
		// The low bits are cleared at random, which makes ties.
		values = append(values, math.Ldexp(float64(random.Int64()>>random.IntN(63)-1<<10), random.IntN(400)-260))
	}
	for _, bits := range []int{1, 190, 2200} {
		x := newNumber(bits)
		for _, v := range values {
			for _, scale := range []int{0, 128, -8, 1100, -5000} {
				want := nearest(v, scale)
				if x.SetFloat(v, scale) {
					require.Equal(t, want.String(), x.Big(new(big.Int)).String(), "%x·2^%d", v, scale)
				} else {
					require.Greater(t, want.BitLen(), bits+1, "%x·2^%d", v, scale)
				}
			}
		}
	}
}

func TestIntegersRoundToTheNearestFloat(t *testing.T) {
	source, random, x := bigref.NewGenerator(1), rand.New(rand.NewPCG(1, 2)), newNumber(1200)
	for i := range 20_000 {
		v := source.Hard(random.IntN(200))
		v.Lsh(v, uint(random.IntN(1000))).Add(v, big.NewInt(int64(i%3)))
		if i%2 == 1 {
			v.Neg(v)
		}
		// The results lie about the smallest floats, about 1, and about the largest.
		scale := []int{-1050, 0, 1023}[random.IntN(3)] + random.IntN(80) - 40 - v.BitLen()
		want, _ := new(big.Float).SetMantExp(new(big.Float).SetInt(v), scale).Float64()
		require.True(t, x.SetBig(v))
		got, finite := x.Float(scale)
		require.Equal(t, !math.IsInf(want, 0), finite)
		if finite {
			require.Equal(t, math.Float64bits(want), math.Float64bits(got), "%x·2^%d", v, scale)
		}
	}
}

func TestMachineIntegersAtTheirLimits(t *testing.T) {
	x := newNumber(70)
	for _, bits := range []int{0, 63, 64} {
		for _, offset := range []int64{-1, 0, 1} {
			magnitude := new(big.Int).Add(powerOfTwo(bits), big.NewInt(offset))
			for _, v := range []*big.Int{magnitude, new(big.Int).Neg(magnitude)} {
				require.True(t, x.SetBig(v))
				signed, fits := x.Int64()
				require.Equal(t, v.IsInt64(), fits, "%d", v)
				unsigned, fits := x.Uint64()
				require.Equal(t, v.IsUint64(), fits, "%d", v)
				if v.IsInt64() {
					x.SetInt64(signed)
					require.Equal(t, v.String(), x.Big(new(big.Int)).String())
				}
				if v.IsUint64() {
					require.Equal(t, v.Uint64(), unsigned)
				}
			}
		}
	}
}

func TestSlotsHoldTheirRangeAndNoMore(t *testing.T) {
	for _, slotBits := range []int{3, 63, 64, 65, 128, 131} {
		bound := powerOfTwo(slotBits - 2)
		values := []*big.Int{new(big.Int).Neg(bound), big.NewInt(-1), new(big.Int), bound, big.NewInt(1)}
		f := NewFormat(bound, 0, slotBits, 2*slotBits, 3*slotBits, 4*slotBits)
		c, want := f.NewCodec(f.Bytes()+1), new(big.Int).Set(f.Bias)
		for j, v := range values {
			require.True(t, c.Numbers[j].SetBig(v) && f.Holds(&c.Numbers[j]))
			want.Add(want, new(big.Int).Lsh(v, uint(j*slotBits)))
		}
		plaintext := make([]byte, f.Bytes()+1)
		c.Pack(plaintext)
		require.Equal(t, want, new(big.Int).SetBytes(plaintext))

		c.Wipe()
		require.True(t, c.Unpack(plaintext))
		for j, v := range values {
			require.Equal(t, v.String(), c.Numbers[j].Big(new(big.Int)).String())
		}
		for _, excess := range []*big.Int{big.NewInt(-1), powerOfTwo(3 * slotBits), powerOfTwo(5 * slotBits)} {
			require.False(t, c.Unpack(new(big.Int).Add(want, excess).FillBytes(plaintext)))
		}
		c.Numbers[0].SetBig(new(big.Int).Not(bound))
		require.False(t, f.Holds(&c.Numbers[0]))
	}
}
