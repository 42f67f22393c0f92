package cpu

// This file has every fitted cost of the back end, and model.go the formulas that use them.
//
// Times are nanoseconds on the reference processor, an AMD Zen 4 core. Each is fitted to the shortest of many runs,
// at lengths from 256 to 32768 bits. Those of words and of AVX2 were taken on other AMD cores, and scaled by math/big's time there.
// The first command times the machines' operations. The second holds whole runs against the model, and the other costs are fitted to that.
//
//	go test ./internal/cpu -run '^$' -bench Machine
//	go test ./internal/cpu -run '^$' -bench Estimate -cpu 1

// A polynomial is a time that grows with the length of the numbers.
type polynomial struct{ square, linear, constant float64 }

func (p polynomial) at(length int) float64 {
	n := float64(length)
	return p.square*n*n + p.linear*n + p.constant
}

// machineFit has the times of a machine's operations, by the number of its limbs.
type machineFit struct {
	mul, sqr polynomial
	// entry is what a scan takes for each entry of its table, and convert takes an item into a lane and out.
	entry, convert polynomial
}

var (
	wordsFit = machineFit{
		mul:     polynomial{square: 0.85, linear: 2, constant: 18},
		sqr:     polynomial{square: 0.64, linear: 4, constant: 15},
		entry:   polynomial{linear: 0.4, constant: 1},
		convert: polynomial{linear: 5},
	}
	ifmaCoarseFit = machineFit{
		mul:     polynomial{square: 1.19, constant: 8},
		sqr:     polynomial{square: 0.89, linear: 0.6, constant: 10},
		entry:   polynomial{linear: 0.6},
		convert: polynomial{linear: 5.6},
	}
	ifmaFineFit = machineFit{
		mul:     polynomial{square: 0.16, linear: 3, constant: 30},
		sqr:     polynomial{square: 0.118, linear: 3, constant: 35},
		entry:   polynomial{linear: 0.08, constant: 1},
		convert: polynomial{linear: 5.6},
	}
	avx2CoarseFit = machineFit{
		mul:     polynomial{square: 0.33, linear: 2, constant: 20},
		sqr:     polynomial{square: 0.245, linear: 2, constant: 20},
		entry:   polynomial{linear: 0.33},
		convert: polynomial{linear: 4.5},
	}
	avx2FineFit = machineFit{
		mul:     polynomial{square: 0.091, linear: 1, constant: 25},
		sqr:     polynomial{square: 0.069, linear: 1.2, constant: 30},
		entry:   polynomial{linear: 0.06, constant: 1},
		convert: polynomial{linear: 6},
	}
)

// What a worker on a machine spends beside the products of its items.
const (
	machineStartTime = 700
	// allocatedBitTime is for each bit of its registers.
	allocatedBitTime = 1.0 / 32
	// itemTime finds an item's operands and its result's place.
	itemTime = 50
	// finePrepareTime is what a fine machine takes to invert its modulus, beyond the time of one product.
	finePrepareTime = 300
	// modulusWordTime loads a word of a modulus.
	modulusWordTime = 4
)

// Pairs take the time of so many of their machine's products.
const (
	pairMulProducts     = 2.5
	pairConvertProducts = 2
	pairPrepareProducts = 8
)

// divisionFit is the time of the division that starts Montgomery's form.
type divisionFit struct {
	// step finds a word of the quotient, by the words of the modulus. Setting up takes `start`, and so many steps more.
	step       polynomial
	start      float64
	extraSteps int
}

var (
	publicDivisionFit = divisionFit{step: polynomial{linear: 0.6, constant: 22}, start: 60}
	secretDivisionFit = divisionFit{step: polynomial{linear: 3, constant: 10}, start: 200, extraSteps: 8}
)

// The algorithms that need no machine, by the words of the modulus.
var (
	// dividedProductTime is a product and its remainder by long division.
	dividedProductTime = polynomial{square: 1.08, linear: 22, constant: 20}
	// bigProductTime is the same in math/big, up to karatsubaWords.
	bigProductTime = polynomial{square: 1.2, linear: 32, constant: 10}
	// bigMontgomeryTime is a product inside big.Int.Exp.
	bigMontgomeryTime = polynomial{square: 1.04, linear: 6, constant: 20}

	// `-bench RatioOfGCD` measures these three.
	gcdTime     = polynomial{square: 1.3, linear: 190, constant: 100}
	inverseTime = polynomial{square: 2.8, linear: 200, constant: 200}
	jacobiTime  = polynomial{square: 7, linear: 240, constant: 300}
)

const (
	workerStartTime = 300
	// A squaring by long division, and a bit of an exponent in powerInParts, take so many products.
	dividedSquareProducts = 0.88
	steppedBitProducts    = 0.85
	// Above karatsubaWords the time of a product in math/big grows with the power 1.75 of its length.
	karatsubaWords = 64
	// big.Int.Exp has one method for exponents of a word, and one for longer ones. Each takes a time to start, and products for each bit.
	bigShortExpTime, bigShortExpBitProducts = 100, 1.2
	bigLongExpTime, bigLongExpBitProducts   = 1000, 1.25
	bigLongExpTableProducts                 = 20
	// sharedInverseTime is what an item that shares an inversion takes, beyond its three products.
	sharedInverseTime = 200
)

// Where one method overtakes another.
const (
	// Above foldingBits, Karatsuba's method makes powerInParts faster than big.Int.Exp, for exponents from foldingExpBits.
	foldingBits, foldingExpBits = 3584, 16
	// lastFoldWords is the excess over the modulus at which dividing is cheaper than folding.
	lastFoldWords = 2
	// From wordsRivalBits, a vector's product takes as long as one or two on words with IFMA, and as two or three with AVX2.
	// `-bench Lone/./vector` measures that.
	wordsRivalBits                     = 1024
	ifmaItemsOnWords, avx2ItemsOnWords = 1, 2
)

// Sharing work between cores. `-bench Threads` measures it.
const (
	// grainTime is the least work that is worth waking a core for.
	grainTime = 40e3
	// minThreadsTime is the least for which it is worth measuring what hyperthreads lose.
	minThreadsTime = 400e3
)

// Steps on resident numbers, by their words. These only size a core's share, so they are rough.
var (
	residentProductTime = polynomial{square: 2, constant: 100}
	residentCopyTime    = polynomial{linear: 4, constant: 20}
)

// Elliptic curves.
const (
	// A round takes about as long as so many bits of an exponent.
	curveRoundBits = 2
)

// An iteration of Pollard's rho on one core, modulo one word and modulo two: `montbench prime --ops factor`.
const rhoOnOneWord, rhoOnTwoWords = 4, 12

// The host's part in a search for primes, which sizes its sieve: a profile of `montbench prime --ops generate,safe`.
const (
	SearchPassTime = 50e3
	// These are one core's: for a candidate, for dividing a word, and for marking a multiple.
	CandidateTime     = 400
	SieveDivisionTime = 6
	SieveMarkTime     = 1.5
)
