package prime

import (
	"math"
	"math/big"
	"runtime"

	"github.com/montgpu/montgpu/internal/cpu"
	"github.com/montgpu/montgpu/montgomery"
)

// tuning sizes the sieve and the batches of a search. It decides how soon a prime is found, never which.
type tuning struct {
	planner *montgomery.Engine
	bits    int
	// power is 1 for primes, and 2 for safe primes, of which two numbers must be prime.
	power float64
	// gap is the mean number of a sieve's positions from one prime to the next.
	gap float64
	// maxScans is the most scans that run at a time.
	maxScans int
	// mayBeEmpty says that the range is narrow enough to hold no prime.
	mayBeEmpty bool
}

const (
	twinConstant = 0.6601618
	maxPositions = 1 << 22
	// A range of so many mean gaps is taken to hold a prime.
	safeGaps = 400
)

func newTuning(e *montgomery.Engine, whole span, safe bool) tuning {
	t := tuning{planner: e, bits: new(big.Int).Sub(whole.to, one).BitLen(), power: 1}
	log := float64(t.bits) * math.Ln2
	t.gap = log / 2
	if safe {
		t.power, t.gap = 2, log*log/(4*twinConstant)
	}
	// A scan's memory is a few numbers, and the survivors of a window.
	t.maxScans = max(1, batchBytes/(512+t.bits+int(8*t.candidates(trialBits))))
	t.mayBeEmpty = whole.size().Cmp(big.NewInt(int64(safeGaps*t.gap))) < 0
	return t
}

// candidates returns how many survive a sieve for each prime, by Mertens's theorem.
func (t tuning) candidates(boundBits int) float64 {
	const eulerFactor = 1.7810724 // e to the power of Euler's constant
	return max(1, math.Pow(float64(t.bits)/(eulerFactor*float64(boundBits)), t.power))
}

// batchTime predicts the nanoseconds of a pass that tests n candidates.
func (t tuning) batchTime(n int) float64 {
	// The error can be ignored, since running the batch returns it too.
	plan, _ := t.planner.Plan(montgomery.Shape{Operation: montgomery.OpModExpSecret, Count: n, ModulusBits: t.bits, ExponentBits: t.bits})
	return cpu.SearchPassTime + float64(plan.Estimate) + float64(n)*cpu.CandidateTime/float64(runtime.GOMAXPROCS(0))
}

// sieveFor returns the sieve with which that many scans are predicted to end soonest.
// More sieving primes take longer on the host, and leave fewer candidates to test.
func (t tuning) sieveFor(scans int) sieve {
	best, least := sieve{safe: t.power == 2, positions: int(min(2*t.gap+64, maxPositions))}, math.Inf(1)
	waves := math.Ceil(float64(scans) / float64(runtime.GOMAXPROCS(0)))
	for boundBits := trialBits; boundBits <= maxSieveBits; boundBits += 2 {
		primes := math.Exp2(float64(boundBits)) / (float64(boundBits) * math.Ln2)
		sieving := primes*cpu.SieveDivisionTime*(2+float64(t.bits*boundBits)/(64*64)) + 2*t.power*float64(best.positions)*cpu.SieveMarkTime
		candidates := float64(scans) * t.candidates(boundBits)
		batch := min(candidates, 1<<16)
		if time := waves*sieving + t.batchTime(int(batch))*candidates/batch; time < least {
			best.boundBits, least = boundBits, time
		}
	}
	return best
}

// candidatesPerPass returns how many candidates of each scan a pass should test, to
// find the most primes in a second.
func (t tuning) candidatesPerPass(s sieve, scans int) int {
	candidates := t.candidates(s.boundBits)
	best, most := 1, 0.0
	for perScan := 1; scans*perScan*(128+t.bits/8) <= batchBytes && float64(perScan) < 4*candidates; perScan *= 2 {
		if rate := -math.Expm1(-float64(perScan)/candidates) / t.batchTime(scans*perScan); rate > most {
			best, most = perScan, rate
		}
	}
	return best
}
