package prime

import (
	"math"
	"math/big"
	"runtime"

	"github.com/montgpu/montgpu/montgomery"
)

// tuning sizes the sieve and the batches of a search. It decides how soon a prime is found, never which.
type tuning struct {
	planner *montgomery.Engine
	bits    int
	// power is 1 for primes, and 2 for safe primes, of which two numbers must be prime.
	power float64
	// gap is the mean number of a sieve's slots from one prime to the next.
	gap float64
	// together is the most hunts at a time.
	together int
	// mayBeEmpty says that the range is narrow enough to hold no prime.
	mayBeEmpty bool
}

const (
	twinConstant = 0.6601618
	maxSlots     = 1 << 22
	// The host's times, in nanoseconds: for a pass, and on one core for a candidate,
	// for dividing a word, and for striking out a slot.
	passTime, candidateTime, divisionTime, strikeTime = 50e3, 400, 6, 1.5
)

func newTuning(e *montgomery.Engine, whole span, safe bool) tuning {
	t := tuning{planner: e, bits: new(big.Int).Sub(whole.to, one).BitLen(), power: 1}
	log := float64(t.bits) * math.Ln2
	if t.gap = log / 2; safe {
		t.power, t.gap = 2, log*log/(4*twinConstant)
	}
	// A hunt has a few numbers, and the survivors of a window.
	t.together = max(1, batchBytes/(512+t.bits+int(8*t.candidates(trialBits))))
	t.mayBeEmpty = whole.size().Cmp(big.NewInt(int64(400*t.gap))) < 0
	return t
}

// candidates returns how many survive a sieve for each prime, by Mertens's theorem.
func (t tuning) candidates(boundBits int) float64 {
	const eulerFactor = 1.7810724 // e to the power of Euler's constant
	return max(1, math.Pow(float64(t.bits)/(eulerFactor*float64(boundBits)), t.power))
}

// batchTime predicts a pass of n candidates.
func (t tuning) batchTime(n int) float64 {
	// If the engine cannot serve them, their batch will say so.
	plan, _ := t.planner.Plan(montgomery.Shape{Count: n, ModulusBits: t.bits, ExponentBits: t.bits})
	return passTime + float64(plan.Estimate) + float64(n)*candidateTime/float64(runtime.GOMAXPROCS(0))
}

// sieveFor returns the sieve at which more primes would cost some hunts more than they save.
func (t tuning) sieveFor(hunts int) sieve {
	best, least := sieve{safe: t.power == 2, slots: int(min(2*t.gap+64, maxSlots))}, math.Inf(1)
	waves := math.Ceil(float64(hunts) / float64(runtime.GOMAXPROCS(0)))
	for boundBits := trialBits; boundBits <= maxSieveBits; boundBits += 2 {
		primes := math.Exp2(float64(boundBits)) / (float64(boundBits) * math.Ln2)
		sieving := primes*divisionTime*(2+float64(t.bits*boundBits)/(64*64)) + 2*t.power*float64(best.slots)*strikeTime
		candidates := float64(hunts) * t.candidates(boundBits)
		batch := min(candidates, 1<<16)
		if time := waves*sieving + t.batchTime(int(batch))*candidates/batch; time < least {
			best.boundBits, least = boundBits, time
		}
	}
	return best
}

// offerFor returns how many candidates each hunt should put in a pass, for the most primes in a second.
func (t tuning) offerFor(s sieve, hunts int) int {
	best, most, candidates := 1, 0.0, t.candidates(s.boundBits)
	for offer := 1; hunts*offer*(128+t.bits/8) <= batchBytes && float64(offer) < 4*candidates; offer *= 2 {
		if rate := -math.Expm1(-float64(offer)/candidates) / t.batchTime(hunts*offer); rate > most {
			best, most = offer, rate
		}
	}
	return best
}
