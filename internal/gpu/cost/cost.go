// Package cost has every fitted constant of the GPU's cost model, and nothing else.
//
// All were fitted to an H100 or an H200, which have the same multiprocessors.
// Times are in clocks of one multiprocessor unless they have a unit, so the model scales
// them by a card's clock, multiprocessors and tensor cores. Package mult then corrects them by the pace that it measures.
//
// The multipliers' figures are fitted, over a family's sizes, to kernels' times. This measures them, and prints the model's beside:
//
//	go test -run '^$' -bench Multiplication -benchtime 1x ./internal/gpu
//
// A latency is the time of one multiplication on an idle multiprocessor. A share is the time for which one takes up
// the whole of a busy multiprocessor. Each later section names the command whose times it was fitted to.
package cost

import "time"

// Curve is a polynomial in a size, from its constant term up.
type Curve [3]float64

// At returns the curve's value for a size.
func (c Curve) At(size int) float64 {
	x := float64(size)
	return c[0] + x*(c[1]+x*c[2])
}

// Coarse and Warp, by a number's words of 32 bits.
var (
	// In one thread's registers.
	ThreadLatency = Curve{300, 0, 12.3}
	ThreadShare   = Curve{1, 0, 0.067}
	// In one thread's local memory.
	LocalLatency = Curve{0, 0, 13.5}
	LocalShare   = Curve{0, 0, 0.083}
	// In several lanes. They divide LanesProducts among them, and each adds LaneShare.
	LanesLatency  = Curve{500, 20}
	LanesProducts = Curve{0, 0, 12}
	LanesShare    = Curve{2, 0, 0.066}
	LaneShare     = Curve{0, 0.13}
)

// TableReadBits over a number's bits is what reading an entry of a table costs, as a share of a multiplication.
const TableReadBits = 80

// Fine on words, by a number's words. The square terms of Fine's curves are the tensor cores'.
var (
	FineWordsLatency = Curve{1250, 0, 0.032}
	FineWordsShare   = Curve{150, 8.5}
)

// TwoBlocksCut is what the host takes to cut an exponent in two.
const TwoBlocksCut = 2 * time.Microsecond

// Fine on residues, by the primes in a base.
var (
	// FineLatency is by those primes times the warps of the busiest scheduler. Its linear term is the tensor cores'.
	FineLatency = Curve{430, 3.1}
	FineShare   = Curve{60, 3.2, 0.06}
	// FineSetUp is the multiplications that take as long as a block's tables and conversions.
	FineSetUp = Curve{50, 1}
)

// ClusterLatency is Fine's on a cluster of blocks, by the primes in a base.
var ClusterLatency = Curve{1200, 0, 0.01}

// ClusterPacking is the share of a card's multiprocessors that clusters fill. Each must lie within one group of them.
const ClusterPacking = 0.8

// Fine on tiles, by the primes in a base. The share is a whole tile's.
var (
	TileLatency = Curve{660, 0, 0.135}
	TileShare   = Curve{210, 0, 0.21}
	// TileSetUp is the multiplications that take as long as a block's matrices and conversions.
	TileSetUp = Curve{62, 1.1}
)

// TileDealing is how many times as long multiplications take while secret digits are dealt.
const TileDealing = 1.05

// Tensor's share for folded matrices, by the primes in a base, and by where the matrices lie.
var (
	TensorResident = Curve{0, 0.45, 0.0067}
	TensorNarrow   = Curve{0, 0.62}
	TensorRing     = Curve{0, 0, 0.0133}
	TensorCopied   = Curve{0, 0, 0.0155}
)

// Factors of Tensor's share.
const (
	TensorSquare  = 2.25
	TensorGeneral = 1.3
	TensorDealing = 1.12
	// TensorAlone is how many times its share the smallest block takes with a multiprocessor to itself.
	TensorAlone       = 1.375
	TensorNarrowAlone = 1.63
	// TensorCoreShare is how much of a multiplication on residues is the tensor cores' on Hopper. The rest is the integer pipe's.
	TensorCoreShare = 0.65
)

// TensorRates has, by compute capability, the byte products that a multiprocessor's tensor cores make
// in a clock. They are not fitted, but from NVIDIA's data sheets.
var TensorRates = map[int]float64{80: 2048, 86: 1024, 87: 2048, 89: 1024, 90: 4096, 103: 4096.0 / 13, 120: 1024}

// Conversions to and from Tensor's residues, in nanoseconds, by the primes in a base: `montbench ops`, for ModMul.
// A chunk waits for the first of each pair, and an item takes up a multiprocessor for the second.
var (
	ConvertChunk = Curve{17500, 200}
	ConvertItem  = Curve{100, 5, 0.16}
	// What moduli that differ add.
	PrepareChunk = Curve{9000, 300}
	PrepareItem  = Curve{0, 12, 0.3}
	// FitSystem is what the host takes to fit the matrices to a new modulus.
	FitSystem = Curve{0, 0, 280}
)

// ConvertSquare is how many times ConvertItem a pair takes.
const ConvertSquare = 2.6

// The host and the driver: `montbench ops`, on one short item and on large batches of ModMul.
const (
	// Launch is what one takes however little it does, and Chunk likewise, with its copies.
	Launch = 9 * time.Microsecond
	Chunk  = 35 * time.Microsecond
	// FirstPack is how long a card idles while a thousand items or more are packed and uploaded.
	FirstPack = 250 * time.Microsecond
	// HostRate is how many bytes a second are packed, copied and unpacked.
	HostRate = 20e9
	// Where the host and the card overlap, the quicker still adds PipelineEnds, and Contention of its time.
	PipelineEnds = time.Millisecond
	Contention   = 0.125
)

// Setting up: the first call of a process, with CUDA_CACHE_DISABLE=1 and without.
const (
	Context = 500 * time.Millisecond
	// What the driver takes over a module's PTX with nothing in its cache, and over one that is there.
	Compile        = 100 * time.Millisecond
	CompilePerByte = 5 * time.Microsecond
	Reload         = 10 * time.Millisecond
)

// ModInverse, GCD and Jacobi: `montbench gcd`. A round is thirty steps, on a warp that has its scheduler to itself.
const (
	GCDRound     = 1800
	JacobiRound  = 2100
	InverseRound = 3000
	// Random numbers take SpareRounds, and one more for each BitsPerRound.
	SpareRounds  = 4
	BitsPerRound = 14
)

// Joining the halves of an even modulus, by the words of its power of two: `montbench ops`, for even moduli.
var (
	// JoinProduct is a warp's time for one product.
	JoinProduct = Curve{200, 20, 0.3}
	// A power takes JoinSquarings products, and JoinSeries more over JoinSpread.
	JoinSquarings = Curve{48, 48.0 / 256}
	JoinSeries    = Curve{0, 1.5}
	JoinSpread    = Curve{1, 1.0 / 256}
)

// JoinProducts is how many any item takes.
const JoinProducts = 8

// Tasks of squarings: `montbench sched`.
const (
	// SquaringArithmetic is the share of an exponentiation's time that is not spent on its table.
	SquaringArithmetic = 0.9
	// What the rest of a step adds to a multiplication's latency and to its share.
	SquaringLatency = 60
	SquaringShare   = 2.5
	// SquaringSwitch is what a worker takes to begin another task.
	SquaringSwitch = 200
)

// Elliptic curves: `montbench prime --ops stage1,ecm`. A round lasts so many of its multiplier's multiplications.
const (
	CurveRoundOnWords    = 2.5
	CurveRoundOnResidues = 1.3
)

// RhoShare is that of one iteration of Pollard's rho, by a number's limbs: `montbench prime --ops factor`.
// Half of a walk's iterations take one product, and half two.
var RhoShare = Curve{0, 2.9, 3.05}

// The rest of rho's model.
const (
	// An iteration's latency is RhoLatency, plus RhoLatencyInShares times its share.
	RhoLatency         = 35
	RhoLatencyInShares = 4.5
	// RhoMixed is what a warp loses when its walks are not all in the same half.
	RhoMixed = 0.3
	// A walk modulo a product of two primes p takes about RhoWalk·√p iterations. The share of walks
	// that last t times as long is exp(-t^RhoWalkShape).
	RhoWalk      = 1.5
	RhoWalkShape = 1.5
)
