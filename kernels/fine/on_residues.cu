// The Fine strategy up to 4096 bits: a block takes one item from words to words, by way of residues.
//
// A number is kept modulo each prime of two bases, A and B, whose products are MA and MB. The block picks
// primes for A that do not divide its modulus N, and works out its own matrices. R is MA, and a product is
//
//   1. in A, a digit for each prime p, such that q = sum(digit * MA/p) is -xy/N modulo MA;
//   2. in B, r = (xy + qN)/MA, with q from the first matrix. B keeps every number as such digits;
//   3. in A, r again: sum(digit * MB/p) from the second matrix, less MB for each time that it wraps.
//
// A digit of step 1 is below 1.51 p, so r is below xy/MA + 1.51 K N. MA is above 16K * 2^BITS. So if y is
// below 2K * 2^BITS, r is below x/8 + 1.51 K N. Numbers below 2K * 2^BITS therefore stay so, and an x below 2KN does too.
//
// The exponent is read from its lowest bit up. The tensor cores have room for two values at once: the
// square, x^(2^i) R, and the product of the squares so far, which is not in Montgomery form. So a bit costs
// one multiplication and needs no table. No branch or address depends on the base, the exponent or the modulus.
//
// Build flags: BITS, BLOCKS, SHARED, and PARKED: how many steps of the second matrix stay in shared memory.
#include "extension.cuh"
#include "number.cuh"

// The block's shared memory. package kernels computes its size.
struct Workspace {
  Digits digits[2];
  Matrix matrix;
  uint32_t primesA[K], primesB[K];
  uint32_t scratch[2 * K];
  uint32_t number[Number::WORDS];
};
static_assert(sizeof(Workspace) == SHARED && THREADS >= 2 * K);

// A lane's residue in each base: below 1.01 p in A, and 2p in B.
struct Value { uint32_t a, b; };

// What a modulus makes of a lane's prime p in A, where x is kept as x*s. A product reduces to xy s^2/2^32, and
// step 1 wants xy/(2^32 z), for z = -N (MA/p)/2^32. p is 3 modulo 4, so s = z^((p - 3)/4) has s^2 z = 1 or -1.
// In the second case a factor is negated.
struct SideA {
  Field field;
  uint32_t scale;    // the form of s
  uint32_t negates;  // 0 or 1
  uint32_t wrap;     // the form of -MB s

  DEVICE SideA(const Workspace& shared) : field(shared.primesA[Seat::index()]) {
    uint32_t z = field.negate(field.multiply(field.residue(shared.number), field.product(shared.primesA, Seat::index())));
    scale = field.power(z, field.p / 4);
    negates = 1 ^ equal(field.plain(field.multiply(field.multiply(scale, scale), z)), 1);
    wrap = field.negate(field.multiply(scale, field.product(shared.primesB)));
  }
};

// The same for a prime p in B, where x is kept as the digit x*t, for t = p/MB.
struct SideB {
  Field field;
  uint32_t scale;     // the form of t
  uint32_t toFactor;  // takes y*t to the form of y/MA; below p
  uint32_t quotient;  // the form of t N/MA

  DEVICE SideB(const Workspace& shared) : field(shared.primesB[Seat::index()]) {
    uint32_t cofactor = field.product(shared.primesB, Seat::index()), radix = field.product(shared.primesA);
    uint32_t inverse = field.power(field.multiply(cofactor, radix), field.p - 2);  // t/MA
    scale = field.multiply(inverse, radix);
    toFactor = field.trim(field.form(field.multiply(field.multiply(inverse, cofactor), cofactor)));
    quotient = field.multiply(inverse, field.form(field.residue(shared.number)));
  }
};

// The shuffle tells the compiler that a warp's lanes agree.
static DEVICE bool firstWarp() { return __shfl_sync(ALL_LANES, threadIdx.x, 0) == 0; }

// Whether the lane has a residue of the product. Otherwise it has one of the square.
static DEVICE bool multiplies() { return Seat::value(); }

// Puts the modulus and the primes in shared memory, and clears the digits.
static DEVICE void prepare(Workspace& shared, const uint32_t* modulus) {
  if (firstWarp()) Number::load(modulus).store(shared.number, W + 1);
  for (int i = threadIdx.x; i < sizeof shared.digits / 4; i += THREADS) reinterpret_cast<uint32_t*>(shared.digits)[i] = 0;
  if (threadIdx.x < K) shared.primesB[threadIdx.x] = BASE_B.p[threadIdx.x];
  __syncthreads();
  uint32_t prime = coprimeCandidate(threadIdx.x, shared.number, shared.scratch);
  if (threadIdx.x < K) shared.primesA[threadIdx.x] = prime;
  __syncthreads();
}

// Returns the residues of xR, for x below 2^BITS.
static DEVICE Value enter(Workspace& shared, const SideA& a, const SideB& b, const uint32_t* x, const uint32_t* modulus) {
  __syncthreads();
  if (firstWarp()) {
    Divisor divisor(Number::load(modulus), shared.number);
    Number entered = Number::load(x);
#pragma unroll 1
    for (int i = 0; i < K; i++) entered = divisor.multiply(entered, shared.primesA[i]);
    __syncwarp();
    entered.store(shared.number, W + 1);
  }
  __syncthreads();
  uint32_t inA = a.field.multiply(a.field.residue(shared.number), a.scale);
  return {a.field.trim(inA), b.field.multiply(b.field.residue(shared.number), b.scale)};
}

// Returns how often sum(digit * MB/p) wraps past MB, given the sum of digit/2^16. The sum of digit/p is that count
// plus r/MB, which is below 1/8. Taking 2^30 for p, and rounding each term down, loses less than K/2^13.
static DEVICE uint32_t wraps(uint32_t tops) { return (tops + (1 << 13)) >> 14; }

// Writes the product modulo N, from its digits in B. It is below 2KN, so a Number holds it however far N is shifted.
static DEVICE void leave(Workspace& shared, uint32_t digit, const uint32_t* modulus, uint32_t* out) {
  if (Seat::owner() && multiplies()) shared.scratch[Seat::index()] = digit;
  __syncthreads();
  if (!firstWarp()) return;
  Divisor divisor(Number::load(modulus), shared.number);
  Number sum = {}, primes = divisor.unit();
  uint32_t tops = 0;
#pragma unroll 1
  for (int i = 0; i < K; i++) {
    sum = sum.timesPlus(shared.primesB[i], primes, shared.scratch[i]);
    primes = primes.times(shared.primesB[i]);
    tops += shared.scratch[i] >> 16;
  }
  divisor.remainder(sum.timesPlus(1, primes.negated(), wraps(tops))).store(out, W);
}

// The multiplications, with both matrices in registers. The whole block calls each member.
class Ladder {
 public:
  DEVICE Ladder(Workspace& shared, const SideA& a, const SideB& b)
      : a(a), b(b), toB(seat, shared.matrix.fill(b.field, shared.primesA, b.quotient), shared.digits[0], b.field),
        toA(seat, shared.matrix.fill(a.field, shared.primesB, a.scale), shared.digits[1], a.field) {}

  // Takes the square and the product past bits [first, last) of an exponent.
  // The product is a round behind, so that no lane waits for the square to reach it.
  DEVICE Value climb(Value x, const uint32_t* exponent, int first, int last) const {
    // A factor in A is x.a * sign + offset. The product's lanes have no sign, and the last square for an offset.
    uint32_t sign = ptx::inRegister(multiplies() ? 0 : 1 - 2 * a.negates);
    uint32_t offset = 2 * a.field.p * a.negates;
    uint32_t lastInB = 0, bit = 0, tops;
    bool product = ptx::inRegister(multiplies());
#pragma unroll 1
    for (uint32_t i = first; i <= last; i++) {
      // Step 1. x.a is below 1.01 p and the factor at most 2p, so the digit is below 1.51 p.
      uint32_t factorInA = x.a * sign + offset;
      toB.show(a.field.multiply(x.a, factorInA));

      // Step 2. The factor is below 1.5 p, so the product with the entry is below 2^32 p.
      uint32_t squareInB = b.field.multiply(x.b, b.toFactor);
      uint32_t inB = b.field.reduce(toB.multiply(multiplyWide(x.b, product ? lastInB : squareInB), tops));
      toA.show(inB);

      // The next round's factor and bit are fetched while the tensor cores work.
      uint32_t moves = product ? bit : i < last;
      uint32_t lastInA = fromSquare(factorInA);
      offset = product ? lastInA : offset;
      lastInB = fromSquare(squareInB);
      bit = exponent[i / 32] >> i % 32 & 1;

      // Step 3. The sum is below 2^54, and so reduces to below 1.01 p.
      uint64_t wrapped = toA.multiply(0, tops);
      uint32_t inA = a.field.reduce(multiplyWide(wraps(tops), a.wrap, wrapped));

      uint32_t kept[2] = {x.a, x.b};
      copyIf(moves, kept, {inA, inB});
      x = {kept[0], kept[1]};
    }
    return x;
  }

 private:
  const SideA a;
  const SideB b;
  const Seat seat = {};
  const Extension<0> toB;
  const Extension<PARKED> toA;

  DEVICE uint32_t fromSquare(uint32_t word) const { return __shfl_sync(ALL_LANES, word, seat.twinLane); }
};

__device__ const uint32_t FIRST_POWER = 1;

// A block finds x^y mod m for an exponent of so many bits, or x*y mod m if `bits` is 0. `out` may be x, and an exponent
// has a word to spare. Strides are in words, and zero where one number serves every item. A launch takes the bits
// [first, last), and parks a value of each thread for the next.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    run(const uint32_t* x, const uint32_t* y, const uint32_t* m, uint32_t* out, Value* parked, int xStride, int yStride, int mStride,
        int bits, int first, int last) {
  // From sharedMemoryInRegister, ptxas 12.4 and 13.0 work out a wrong address in `leave`.
  Workspace& shared = *reinterpret_cast<Workspace*>(ptx::sharedMemory());
  size_t item = blockIdx.x;
  x += item * xStride, y += item * yStride, m += item * mStride;
  parked += item * THREADS + threadIdx.x;

  prepare(shared, m);
  SideA a(shared);
  SideB b(shared);
  Value value = {a.field.plain(a.scale), b.field.plain(b.scale)};  // 1
  if (first > 0) value = *parked;
  // The operands are entered before the matrices take up the registers.
  Value entered = first == 0 ? enter(shared, a, b, x, m) : value;
  Value second = bits == 0 ? enter(shared, a, b, y, m) : value;
  Ladder ladder(shared, a, b);
  // x*y is x^1 times y^1.
#pragma unroll 1
  for (int pass = 0; pass < (bits ? 1 : 2); pass++) {
    if (!multiplies()) value = pass ? second : entered;
    value = ladder.climb(value, bits ? y : &FIRST_POWER, first, bits ? last : 1);
  }
  if (last < bits) *parked = value;
  else leave(shared, value.b, m, out + item * W);
}
