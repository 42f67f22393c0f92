package prime

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/montgpu/montgpu/montgomery"
)

// The limits of [ECM].
const (
	// MaxECMBits is the length of the longest number that [ECM] and [Factor] take.
	MaxECMBits = 4096
	MaxB1      = 1 << 28
	MaxB2      = 1 << 35
)

// UsualB2 is the multiple of B1 that suits B2: stage 2 then takes about as long as stage 1.
const UsualB2 = 100

// Curves says which curves [ECM] tries, and how far. A curve finds a prime if its point's order
// modulo that prime divides lcm(1..B1), or does so but for one prime up to B2.
type Curves struct {
	// B1 is at least 2. There is no stage 2 unless B2 is above B1.
	B1, B2 int64
	// Count is the number of curves. For 0 it is about as many as a factor of the size that suits B1 takes.
	Count int
	// Sigma names the first curve in GMP-ECM's parametrisation 3, and the others follow it. For 0 it is random.
	Sigma uint32
	// Save, if not nil, is given the residues of the curves as they finish, each number's in order, up to the one
	// that finds a factor. A curve has none if its stage 1 has found something. An error ends the run.
	Save func([]Residue) error
}

// A level is a B1 that suits factors of one size, and about how many curves such a factor takes.
type level struct {
	b1     int64
	curves int
}

// levels are for factors of 10, 15, ... 60 digits.
var levels = [...]level{
	{400, 8}, {2000, 32}, {11_000, 96}, {50_000, 320}, {250_000, 800}, {1_000_000, 1900},
	{3_000_000, 5600}, {11_000_000, 11_000}, {43_000_000, 20_000}, {110_000_000, 52_000}, {260_000_000, 130_000},
}

// WithDefaults returns the curves with a Count and a Sigma in place of zeros. It fails, with
// [montgomery.ErrInvalid], for curves that [ECM] would refuse.
func (c Curves) WithDefaults() (Curves, error) {
	switch {
	case c.B1 < 2 || c.B1 > MaxB1:
		return c, fmt.Errorf("%w: B1 is %d, where 2 to %d are allowed", montgomery.ErrInvalid, c.B1, MaxB1)
	case c.B2 < 0 || c.B2 > MaxB2:
		return c, fmt.Errorf("%w: B2 is %d, where 0 to %d are allowed", montgomery.ErrInvalid, c.B2, int64(MaxB2))
	case c.Count < 0:
		return c, fmt.Errorf("%w: the number of curves is negative", montgomery.ErrInvalid)
	}
	if c.Count == 0 {
		for _, l := range levels {
			c.Count = l.curves
			if l.b1 >= c.B1 {
				break
			}
		}
	}
	lastStart := math.MaxUint32 - int64(c.Count-1)
	if max(int64(c.Sigma), 1) > lastStart {
		return c, fmt.Errorf("%w: the last curve's sigma is not below 2^32", montgomery.ErrInvalid)
	}
	if c.Sigma == 0 {
		c.Sigma = 1 + rand.Uint32N(uint32(lastStart))
	}
	return c, nil
}

// Residue is a curve's point after stage 1.
type Residue struct {
	N     *big.Int
	Sigma uint32
	B1    int64
	// X is the point's x, below N.
	X *big.Int
}

// String returns a line of a GMP-ECM save file, without a line ending. `ecm -resume` takes it through stage 2.
func (r Residue) String() string {
	const parametrisation, checksumModulus = 3, 4294967291
	checksum := new(big.Int).Mul(r.N, r.X)
	checksum.Mul(checksum, big.NewInt(r.B1*(parametrisation+1)))
	checksum.Mul(checksum, big.NewInt(int64(r.Sigma)))
	checksum.Mod(checksum, big.NewInt(checksumModulus))
	return fmt.Sprintf("METHOD=ECM; PARAM=%d; SIGMA=%d; B1=%d; N=%d; X=%#x; CHECKSUM=%d; PROGRAM=montgpu;",
		parametrisation, r.Sigma, r.B1, r.N, r.X, checksum)
}
