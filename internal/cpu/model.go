package cpu

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/cpu/mont"
	"github.com/montgpu/montgpu/internal/cpu/simd"
	"github.com/montgpu/montgpu/internal/num/nat"
)

// machineCosts describes a [mont.Machine] of one size.
type machineCosts struct {
	mont.Costs
	rBits int
	// convert is the time to take an item into a lane and out, and prepare that of Prepare.
	convert, prepare float64
}

func (f *machineFit) at(r simd.Radix) machineCosts {
	costs := mont.Costs{Mul: f.mul.at(r.Limbs), Sqr: f.sqr.at(r.Limbs), Entry: f.entry.at(r.Limbs)}
	return machineCosts{Costs: costs, rBits: r.Bits(), convert: f.convert.at(r.Limbs)}
}

func wordsCosts(modBits int) machineCosts {
	return wordsFit.at(simd.Radix{Limbs: nat.Padded(batch.Words(modBits)), LimbBits: bits.UintSize})
}

// ofFine adds the time in which a fine machine inverts its modulus.
func (c machineCosts) ofFine() machineCosts {
	c.prepare = c.Mul + finePrepareTime
	return c
}

// ofPairs returns the costs modulo the square of the machine's modulus.
func (c machineCosts) ofPairs() machineCosts {
	return machineCosts{
		Costs:   mont.Costs{Mul: pairMulProducts * c.Mul, Sqr: c.Sqr + c.Mul, Entry: 2 * c.Entry},
		rBits:   2 * c.rBits,
		convert: 2*c.convert + pairConvertProducts*c.Mul,
		prepare: pairPrepareProducts * c.Mul,
	}
}

// forShape returns the time to start a worker, and that of a pass with an item in each lane.
func (c machineCosts) forShape(s batch.Shape, lanes int) (start, pass float64) {
	window, arithmetic := mont.Schedule(s, lanes, c.Costs)
	used := min(lanes, s.Count)
	start = machineStartTime + allocatedBitTime*float64(mont.Registers(window)*lanes*c.rBits)
	pass = arithmetic + float64(used)*(itemTime+c.convert)
	if s.OneModulus {
		return start + c.moduliTime(s, used), pass
	}
	return start, pass + c.moduliTime(s, used)
}

// moduliTime returns the time to give so many lanes their moduli, and to find R² for each.
func (c machineCosts) moduliTime(s batch.Shape, lanes int) float64 {
	fit := &publicDivisionFit
	if s.SecretModulus() {
		fit = &secretDivisionFit
	}
	words := batch.Words(s.ModBits)
	seedBits, squarings := mont.Seed(c.rBits, s.SecretModulus())
	quotientWords := batch.Words(c.rBits+seedBits) - words + 1
	division := fit.start + float64(quotientWords+fit.extraSteps)*fit.step.at(words)
	return float64(lanes)*(division+modulusWordTime*float64(words)) + c.prepare + float64(squarings)*c.Sqr
}

// divisionCost takes half of an exponent's bits to be set.
func divisionCost(s batch.Shape) (start, pass float64) {
	products := 1.0
	if s.Op != batch.ModMul {
		products = dividedSquareProducts*float64(max(s.ExpBits-1, 0)) + float64(s.ExpBits)/2
	}
	return workerStartTime, itemTime + products*dividedProductTime.at(nat.Padded(batch.Words(s.ModBits)))
}

func bigCost(s batch.Shape) (start, pass float64) {
	switch {
	case s.Op == batch.ModMul:
		return workerStartTime, itemTime + bigMulModTime(s.ModBits)
	case stepsSuit(s.ModBits, s.ExpBits):
		return workerStartTime, steppedBitProducts * float64(s.ExpBits+2) * bigMulModTime(s.ModBits)
	}
	return workerStartTime, bigExpTime(s.ModBits, s.ExpBits)
}

func bigMulModTime(modBits int) float64 {
	time, words := bigProductTime, batch.Words(modBits)
	if words > karatsubaWords {
		time.square *= math.Sqrt(math.Sqrt(karatsubaWords / float64(words)))
	}
	return time.at(words)
}

// bigExpTime follows big.Int.Exp, which divides after each bit of a one-word
// exponent, and otherwise takes five Montgomery products for four bits.
func bigExpTime(modBits, expBits int) float64 {
	if expBits <= bits.UintSize {
		return bigShortExpTime + bigShortExpBitProducts*float64(expBits)*bigMulModTime(modBits)
	}
	products := bigLongExpBitProducts*float64(batch.Words(expBits)*bits.UintSize) + bigLongExpTableProducts
	return bigLongExpTime + products*bigMontgomeryTime.at(batch.Words(modBits))
}

var bigSpeed = speedOf(bigMulModTime(2048), func() func() {
	m := new(big.Int).Exp(big.NewInt(3), big.NewInt(1292), nil) // 2048 bits with no pattern
	x, w := new(big.Int).Rsh(m, 1), new(bigWorker)
	return func() { w.mod(&w.z, w.product.Mul(x, m), m) }
})

func gcdCost(s batch.Shape) (start, pass float64) {
	if s.Op == batch.Jacobi {
		return workerStartTime, jacobiTime.at(batch.Words(s.ModBits))
	}
	return workerStartTime, gcdTime.at(batch.Words(s.ModBits))
}

func inverseCost(s batch.Shape) (start, pass float64) {
	inverse := inverseTime.at(batch.Words(s.ModBits))
	if s.OneModulus && s.Count > 1 {
		return inverse, sharedInverseTime + 3*bigMulModTime(s.ModBits)
	}
	return workerStartTime, inverse
}

// grainOf returns how many tasks of some time a core takes at once.
func grainOf(time float64) int { return int(grainTime/time) + 1 }

// productsGrain is grainOf for passes of so many products on resident numbers.
func productsGrain(words, products int) int {
	return grainOf(float64(max(products, 1)) * residentProductTime.at(words))
}

// copyGrain is grainOf for reading or writing resident numbers.
func copyGrain(words int) int { return grainOf(residentCopyTime.at(words)) }

// itemsOnWords returns the most items that are multiplied sooner one after the other on words than together in a vector.
func (b *Backend) itemsOnWords(words int) int {
	wordsCompete := b.vectors != nil && !b.vectorsOnly && nat.HasAssembly()
	switch {
	case !wordsCompete || words*bits.UintSize < wordsRivalBits:
		return 0
	case b.vectors == avx2Algorithms && words == nat.Padded(words):
		return avx2ItemsOnWords
	}
	return ifmaItemsOnWords
}
