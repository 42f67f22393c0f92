package prime

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/bigref"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

// saved runs some curves, and also returns their residues.
func saved(t *testing.T, e *montgomery.Engine, n *big.Int, curves Curves) (found Find, residues []Residue) {
	curves.Save = func(more []Residue) error {
		residues = append(residues, more...)
		return nil
	}
	found, err := ECM(watched(t, progressParts), e, n, curves)
	require.NoError(t, err)
	return found, residues
}

// stage2Curve returns a curve on which the point's order modulo p, after stage 1, is a prime between two bounds.
func stage2Curve(p *big.Int, b1, b2 int64) (sigma uint32) {
	k := bigref.LCM(b1)
	for sigma = 1000; ; sigma++ {
		if order := orderAfter(bigref.NewCurve(sigma, p), k); order > b2/2 && order <= b2 && big.NewInt(order).ProbablyPrime(0) {
			return sigma
		}
	}
}

func TestStage2FindsWhatStage1DoesNot(t *testing.T) {
	p := big.NewInt(200003)
	n, sigma := product(p, power(127, -1)), stage2Curve(p, 50, 5000)
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ bool) {
		found, _ := saved(t, e, n, Curves{B1: 50, Sigma: sigma, Count: 1})
		assert.Zero(t, found)
		found, _ = saved(t, e, n, Curves{B1: 50, B2: 5000, Sigma: sigma, Count: 1})
		assert.Equal(t, Find{p, sigma, 2}, found)
	})
}

func TestARunStopsAtTheSameCurveEverywhere(t *testing.T) {
	n := product(number("10000019"), power(127, -1))
	curves := Curves{B1: 20, B2: 100, Sigma: 1, Count: 1 << 20}
	want, wantResidues := saved(t, onCPU(t), n, curves)
	require.Equal(t, "10000019", want.Factor.String())
	assert.Len(t, wantResidues, int(want.Sigma)+want.Stage-2)
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ bool) {
		found, residues := saved(t, e, n, curves)
		assert.Equal(t, want, found)
		assert.Equal(t, fmt.Sprint(wantResidues), fmt.Sprint(residues))
		assert.Less(t, e.Stats().CPUItems+e.Stats().GPUItems, int64(curves.Count))
	})
}

func TestALongRunWaitsForTheGPU(t *testing.T) {
	fast := emulator.Hopper()
	fast.ClockKHz *= 100
	driver, n := emulator.New(t, fast), product(big.NewInt(10007), power(127, -1))
	// Another engine has the kernel, so the wait is shorter than the run on any number of cores.
	curves := Curves{B1: 200, Sigma: 1, Count: 1 << 20}
	saved(t, open(t, ops.Config{Backend: engine.CUDA, Driver: driver}), n, curves)
	e := open(t, ops.Config{Backend: engine.Either, Driver: driver})
	found, _ := saved(t, e, n, curves)
	assert.Equal(t, "10007", found.Factor.String())
	assert.Positive(t, e.Stats().GPUItems)
	assert.Zero(t, e.Stats().CPUItems)
}

func TestACurveThatFindsEverythingIsRunAgain(t *testing.T) {
	e := onCPU(t)
	for _, curves := range []Curves{{B1: 20_000}, {B1: 8, B2: 20_000}} {
		curves.Sigma, curves.Count = 77, 1
		n := big.NewInt(10007 * 10009)
		plain := &call{engine: e}
		divisor, err := plain.repeat(t.Context(), &ecm.Curve{N: n, Sigma: curves.Sigma}, curves.B1, curves.B2)
		require.NoError(t, err)
		require.Equal(t, n, divisor)
		found, _ := saved(t, e, n, curves)
		assert.Contains(t, []string{"10007", "10009"}, found.Factor.String())
	}
}

func TestECMOnSmallNumbers(t *testing.T) {
	e := onCPU(t)
	for i := int64(1); i < 400; i++ {
		n := big.NewInt(i)
		found, err := ECM(t.Context(), e, n, Curves{B1: 100, B2: 1000, Sigma: 5, Count: 50})
		require.NoError(t, err)
		if i == 1 || n.ProbablyPrime(0) {
			assert.Zero(t, found, i)
		} else if assert.NotNil(t, found.Factor, i) {
			f := found.Factor.Int64()
			assert.True(t, f > 1 && f < i && i%f == 0, "%d: %d", i, f)
		}
	}
}

func TestWhatECMRefuses(t *testing.T) {
	e, n := onCPU(t), power(127, -1)
	for _, curves := range []Curves{
		{B1: 1}, {B1: MaxB1 + 1}, {B1: 9, B2: -1}, {B1: 9, B2: MaxB2 + 1}, {B1: 9, Count: -1},
		{B1: 9, Count: 2, Sigma: 1<<32 - 1}, {B1: 9, Count: 1 << 32},
	} {
		_, err := ECM(t.Context(), e, n, curves)
		assert.ErrorIs(t, err, montgomery.ErrInvalid, "%+v", curves)
	}
	for n, want := range map[*big.Int]error{nil: montgomery.ErrNil, new(big.Int): ErrNotPositive, power(MaxECMBits, 1): montgomery.ErrTooLarge} {
		_, err := ECM(t.Context(), e, n, Curves{B1: 9})
		assert.ErrorIs(t, err, want)
	}
}

func TestSaveCanEndARun(t *testing.T) {
	e, n, full := onCPU(t), power(127, -1), errors.New("the disk is full")
	curves := Curves{B1: 100, Count: 1 << 30, Save: func([]Residue) error { return full }}
	_, err := ECM(t.Context(), e, n, curves)
	assert.ErrorIs(t, err, full)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	curves.Save = func([]Residue) error {
		cancel()
		return nil
	}
	_, err = ECM(ctx, e, n, curves)
	assert.ErrorIs(t, err, context.Canceled)
}

// gmpECM runs that program, and returns what it printed. Its exit status is not 0 if it has found a factor.
func gmpECM(t *testing.T, input string, args ...string) string {
	path, err := exec.LookPath("ecm")
	need.Or(t, "gmp-ecm", err)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Stdin = strings.NewReader(input)
	output, _ := cmd.CombinedOutput()
	return string(output)
}

func TestResiduesAreThoseOfGMPECM(t *testing.T) {
	e := onCPU(t)
	for _, n := range []*big.Int{power(128, 1), power(521, -1), power(3217, -1)} {
		for _, curves := range []Curves{{B1: 2, Sigma: 7}, {B1: 1024, Sigma: 1<<32 - 2}, {B1: 2209, Sigma: 123456}} {
			curves.Count = 2
			_, residues := saved(t, e, n, curves)
			require.Len(t, residues, curves.Count)
			for _, r := range residues {
				file := filepath.Join(t.TempDir(), "saved")
				output := gmpECM(t, n.String(), "-sigma", fmt.Sprint("3:", r.Sigma), "-save", file, fmt.Sprint(r.B1), "0")
				theirs, err := os.ReadFile(file)
				require.NoError(t, err, output)
				want, _, _ := strings.Cut(string(theirs), "PROGRAM")
				assert.Equal(t, want+"PROGRAM=montgpu;", r.String())
			}
		}
	}
}

func TestGMPECMResumesAResidue(t *testing.T) {
	p := big.NewInt(200003)
	_, residues := saved(t, onCPU(t), product(p, power(127, -1)), Curves{B1: 50, Sigma: stage2Curve(p, 50, 5000), Count: 1})
	output := gmpECM(t, residues[0].String()+"\n", "-resume", "-", "50", "5000")
	assert.Contains(t, output, "Factor found in step 2: 200003")
}
