package prime

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/num/ecm"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

// savingRun is a run that keeps its residues, by their numbers.
type savingRun struct {
	*ECMRun
	residues map[string][]string
}

func newSavingRun(t *testing.T, numbers []*big.Int, curves Curves) savingRun {
	r := savingRun{residues: map[string][]string{}}
	curves.Save = func(residues []Residue) error {
		for _, residue := range residues {
			r.residues[residue.N.String()] = append(r.residues[residue.N.String()], residue.String())
		}
		return nil
	}
	run, err := NewECMRun(numbers, curves)
	require.NoError(t, err)
	r.ECMRun = run
	return r
}

func (r savingRun) finish(t *testing.T, e *montgomery.Engine) (finds []string) {
	require.NoError(t, r.Continue(watched(t, progressParts), e, nil))
	for i := range r.searches {
		found, ended := r.Result(i)
		require.True(t, ended)
		finds = append(finds, fmt.Sprint(found))
	}
	return finds
}

func checkpointOf(t *testing.T, r *ECMRun) []byte {
	text, err := r.Checkpoint()
	require.NoError(t, err)
	return text
}

func TestNumbersThatShareARunGetTheirOwnResults(t *testing.T) {
	m127 := power(127, -1)
	numbers := []*big.Int{
		product(big.NewInt(10007), m127), big.NewInt(14), product(power(61, -1), m127), big.NewInt(1),
		product(big.NewInt(200003), power(89, -1)), product(big.NewInt(100003), m127, m127), big.NewInt(10007 * 10009),
	}
	curves := Curves{B1: 20, B2: 300, Sigma: 7, Count: 40}
	var want []string
	wantResidues := map[string][]string{}
	for _, n := range numbers {
		found, residues := saved(t, onCPU(t), n, curves)
		want = append(want, fmt.Sprint(found))
		for _, r := range residues {
			wantResidues[n.String()] = append(wantResidues[n.String()], r.String())
		}
	}
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ bool) {
		run := newSavingRun(t, numbers, curves)
		assert.Equal(t, want, run.finish(t, e))
		assert.Equal(t, wantResidues, run.residues)
	})
}

func TestAGPUTakesOverWhenItHasStarted(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	fast := emulator.Hopper()
	fast.ClockKHz *= 100
	driver := emulator.New(t, fast)
	// The work is worth starting the GPU for, but not worth waiting for. The GPU is held back until the CPU has done a leg.
	started := make(chan struct{})
	driver.Hook = func(call string, _ int) error {
		if call == "Load" {
			<-started
		}
		return nil
	}
	e := open(t, ops.Config{Backend: engine.Either, Driver: driver})
	curves := Curves{B1: 200, Sigma: 1, Count: 1}
	program, err := ecm.NewProgram(t.Context(), curves.B1, 0)
	require.NoError(t, err)
	n := power(127, -1)
	for cpu.New().CurvesTime(program.Queues([]*ecm.Search{{N: n, Count: curves.Count}})[0]) < cost.Context/2 {
		curves.Count *= 2
	}

	run, handedOver := newSavingRun(t, []*big.Int{n}, curves), errors.New("handed over")
	start := sync.OnceFunc(func() {
		close(started)
		saved(t, open(t, ops.Config{Backend: engine.CUDA, Driver: driver}), n, Curves{B1: 2, Count: 1}) // waits for the emulator's compiler
	})
	err = run.Continue(t.Context(), e, func() error {
		if e.Stats().CPUItems > 0 {
			start()
			time.Sleep(time.Millisecond) // the set-up needs the one core too
		}
		if e.Stats().GPUItems > 0 {
			return handedOver
		}
		return nil
	})
	assert.ErrorIs(t, err, handedOver)
	assert.Positive(t, e.Stats().CPUItems)
}

// The sample has a number that has split, an even one, one whose factor is in a begun curve's product, and one with curves in each stage.
var (
	sampleNumbers = []*big.Int{product(big.NewInt(10007), power(127, -1)), big.NewInt(14), product(big.NewInt(1000000007), power(127, -1)), power(128, 1)}
	sampleCurves  = Curves{B1: 100, B2: 200_000, Sigma: 1000, Count: 6}
)

func readSample(t *testing.T) []byte {
	text, err := os.ReadFile("../../testdata/ecm/checkpoint-v1.json")
	require.NoError(t, err)
	return text
}

func TestTheSampleCheckpointGoesOnToTheSameResidues(t *testing.T) {
	unbroken := newSavingRun(t, sampleNumbers, sampleCurves)
	want := unbroken.finish(t, onCPU(t))
	delete(unbroken.residues, sampleNumbers[0].String())
	onEveryBackend(t, func(t *testing.T, e *montgomery.Engine, _ bool) {
		anySigma := sampleCurves
		anySigma.Sigma = 0
		run := newSavingRun(t, sampleNumbers, anySigma)
		require.NoError(t, run.Restore(readSample(t)))
		assert.JSONEq(t, string(readSample(t)), string(checkpointOf(t, run.ECMRun)))
		assert.Equal(t, want, run.finish(t, e))
		assert.Equal(t, unbroken.residues, run.residues)
	})
}

func TestACurveCutAnywhereFindsWhatItWouldHave(t *testing.T) {
	e, numbers := onCPU(t), []*big.Int{product(big.NewInt(4000037), power(127, -1))}
	program, err := ecm.NewProgram(t.Context(), 20, 200_000)
	require.NoError(t, err)
	stages := map[int]int{}
	for sigma := range uint32(20) {
		curves := Curves{B1: program.B1, B2: program.B2, Sigma: sigma + 1, Count: 1}
		unbroken, run := newSavingRun(t, numbers, curves), newSavingRun(t, numbers, curves)
		for range program.Steps + program.Blocks {
			advanceOnCPU(t, program, run.searches[0], 1, 1)
			require.NoError(t, run.Restore(checkpointOf(t, run.ECMRun)))
		}
		require.True(t, program.Finished(run.searches[0].Begun[0]))
		assert.Equal(t, unbroken.finish(t, e), run.finish(t, e))
		assert.Equal(t, unbroken.residues, run.residues)
		stages[run.searches[0].Stage]++
	}
	assert.Positive(t, stages[0])
	assert.Positive(t, stages[2])
}

func TestACancelledRunGoesOnWithoutLosingOrRepeatingACurve(t *testing.T) {
	e, numbers, curves := onCPU(t), []*big.Int{power(128, 1), power(127, -1)}, Curves{B1: 50, B2: 500, Sigma: 1, Count: 16 * runtime.GOMAXPROCS(0)}
	unbroken, run := newSavingRun(t, numbers, curves), newSavingRun(t, numbers, curves)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := run.Continue(ctx, e, func() error {
		if len(run.residues) > 0 {
			cancel()
		}
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
	_, ended := run.Result(0)
	require.False(t, ended)
	require.NoError(t, run.Restore(checkpointOf(t, run.ECMRun)))
	assert.Equal(t, unbroken.finish(t, e), run.finish(t, e))
	assert.Equal(t, unbroken.residues, run.residues)
}

func TestAFailedSaveKeepsTheFactorAndTheUnsavedCurves(t *testing.T) {
	p, full := big.NewInt(200003), errors.New("the disk is full")
	numbers := []*big.Int{product(p, power(127, -1)), power(128, 1)}
	curves := Curves{B1: 50, B2: 5000, Sigma: stage2Curve(p, 50, 5000), Count: 1, Save: func([]Residue) error { return full }}
	found, err := ECM(t.Context(), onCPU(t), numbers[0], curves)
	assert.ErrorIs(t, err, full)
	assert.Equal(t, p, found.Factor)

	failing, err := NewECMRun(numbers, curves)
	require.NoError(t, err)
	require.ErrorIs(t, failing.Continue(t.Context(), onCPU(t), nil), full)
	run := newSavingRun(t, numbers, curves)
	require.NoError(t, run.Restore(checkpointOf(t, failing)))
	run.finish(t, onCPU(t))
	assert.Len(t, run.residues[numbers[1].String()], 1)
}

func TestTheCheckpointOfAnotherRunIsRefused(t *testing.T) {
	for want, change := range map[string]func(c *Curves, numbers *[]*big.Int){
		"its B1 is 100, not 101":           func(c *Curves, _ *[]*big.Int) { c.B1++ },
		"its B2 is 200000, not 0":          func(c *Curves, _ *[]*big.Int) { c.B2 = c.B1 },
		"its first sigma is 1000, not 7":   func(c *Curves, _ *[]*big.Int) { c.Sigma = 7 },
		"it has 6 curves, not 5":           func(c *Curves, _ *[]*big.Int) { c.Count-- },
		"its count of numbers is 4, not 3": func(_ *Curves, n *[]*big.Int) { *n = (*n)[1:] },
		"its number 4 is a different one":  func(_ *Curves, n *[]*big.Int) { *n = append((*n)[:3:3], power(128, 3)) },
	} {
		curves, numbers := sampleCurves, sampleNumbers
		change(&curves, &numbers)
		err := newSavingRun(t, numbers, curves).Restore(readSample(t))
		assert.ErrorIs(t, err, ErrOtherCheckpoint)
		assert.ErrorContains(t, err, want)
	}
	more := sampleCurves
	more.Count++
	assert.NoError(t, newSavingRun(t, sampleNumbers, more).Restore(readSample(t)))
}

func TestADamagedCheckpointIsRefused(t *testing.T) {
	sample := readSample(t)
	replaced := func(old, with string) []byte { return bytes.Replace(sample, []byte(old), []byte(with), 1) }
	// forged has a digest that fits.
	forged := func(change func(searches []storedSearch)) []byte {
		stored, err := readCheckpoint(sample)
		require.NoError(t, err)
		change(stored.Numbers)
		run, err := json.Marshal(stored)
		require.NoError(t, err)
		text, err := json.Marshal(storedFile{checkpointFormat, checkpointVersion, run, digest(run)})
		require.NoError(t, err)
		return text
	}
	run := newSavingRun(t, sampleNumbers, sampleCurves)
	before := checkpointOf(t, run.ECMRun)
	for name, text := range map[string][]byte{
		"cut short":       sample[:len(sample)/2],
		"other JSON":      []byte(`{"b1": 100}`),
		"a later version": replaced(`"version": 1`, `"version": 2`),
		"a changed point": replaced(`"x": "0x`, `"x": "0x0`),
		"no factor":       forged(func(s []storedSearch) { s[0].Factor = "10009" }),
		"too many curves": forged(func(s []storedSearch) { s[3].Tried = 6 }),
		"a point above n": forged(func(s []storedSearch) { s[3].Begun[0].X = s[3].N }),
		"a negative step": forged(func(s []storedSearch) { s[3].Begun[0].Steps = -1 }),
	} {
		assert.ErrorIs(t, run.Restore(text), ErrBadCheckpoint, name)
	}
	assert.Equal(t, before, checkpointOf(t, run.ECMRun))
	assert.NoError(t, run.Restore(bytes.ReplaceAll(sample, []byte("\n"), []byte("\r\n"))))
}
