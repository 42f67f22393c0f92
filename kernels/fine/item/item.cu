// The Fine strategy for few items: a block, or a cluster of blocks, takes one item from words to words, by way of residues.
// It picks primes that do not divide the modulus, and works out its own matrices.
// No branch or address depends on the base, the exponent or the modulus.
//
// Build flags: those of ladder.cuh, BLOCKS, SHARED, and LAUNCH_BITS: the most bits of an exponent that a launch takes.
#include "../number.cuh"
#include "ladder.cuh"

// The block's shared memory. package kernels computes its size, and may ask for more.
struct Workspace {
  Crossing::Memory crossing;
  Matrices matrices;
  Bases bases;
  uint32_t scratch[2 * K];
  uint32_t rotation[Number::WORDS];
  uint32_t entered[2][W + 1];
  uint32_t exponent[LAUNCH_BITS / 32 + 2];  // from the word of the launch's first bit
};
static_assert(sizeof(Workspace) <= SHARED);

// An item's residues between launches, by base and value.
using Parked = uint32_t[2][2][K];

// One item's arguments.
struct Task {
  const uint32_t *x, *y, *m;
  Parked& parked;
  int bits, first, last;

  // x*y is x^1 times y^1.
  DEVICE int passes() const { return bits ? 1 : 2; }
};

// The shuffle tells the compiler that a warp's lanes agree.
static DEVICE int warpInBlock() { return __shfl_sync(ALL_LANES, threadIdx.x / 32, 0); }

// Copies the operands, which may lie across the bus, all at once. The whole block calls it, and a barrier must follow.
static DEVICE void fetch(Workspace& shared, const Task& task) {
  for (int i = threadIdx.x; i <= W; i += THREADS) {
    uint32_t m = i < W ? task.m[i] : 0, x = i < W ? task.x[i] : 0, y = i < W && !task.bits ? task.y[i] : 0;
    shared.bases.modulus[i] = m, shared.entered[0][i] = x, shared.entered[1][i] = y;
  }
  // The last threads take the exponent, so that they wait for it meanwhile.
  for (int i = THREADS - 1 - threadIdx.x; task.first / 32 + i <= task.last / 32; i += THREADS) {
    shared.exponent[i] = task.bits ? task.y[task.first / 32 + i] : 1;
  }
}

// Has one warp write a number that is congruent to xR, for the operand of each pass.
static DEVICE void enter(Workspace& shared, const Task& task) {
  Divisor divisor(Number::load(shared.bases.modulus), shared.rotation);
#pragma unroll 1
  for (int pass = 0; pass < task.passes(); pass++) {
    Number entered = Number::load(shared.entered[pass]);
#pragma unroll 1
    for (int i = 0; i < K; i++) entered = divisor.multiply(entered, shared.bases.primes[A][i]);
    entered.store(shared.entered[pass], W + 1);
  }
}

// Has one warp write the product modulo N, from its digits in B. It is below 2KN, so a Number holds it however far N is shifted.
static DEVICE void leave(Workspace& shared, const Task& task, uint32_t* out) {
  for (int i = threadIdx.x; i < K; i += 32) shared.scratch[i] = task.parked[B][1][i];
  __syncwarp();
  Divisor divisor(Number::load(shared.bases.modulus), shared.rotation);
  divisor.remainder(fromDigits(shared.scratch, shared.bases.primes[B], divisor.unit())).store(out, W);
}

template <class Half>
static DEVICE uint32_t& parkedResidue(const Task& task, const Half&) { return task.parked[Half::BASE][Seat::value()][Seat::index()]; }

// Sets a half's residue for a pass: the square's to the operand, and the product's to 1 at first.
template <class Half>
static DEVICE void load(Half& half, const Workspace& shared, const Task& task, int pass) {
  const Field& field = half.side.field;
  if (task.first > 0) half.x = Seat::owner() ? parkedResidue(task, half) : 0;
  else if (!multiplies()) half.x = field.trim(field.multiply(field.residue(shared.entered[pass]), half.side.scale));
  else if (pass == 0) half.x = field.plain(half.side.scale);
}

template <class Half>
static DEVICE void park(const Half& half, const Task& task) {
  if (Seat::owner()) parkedResidue(task, half) = half.x;
}

template <class... Half>
static DEVICE void raise(const Workspace& shared, const Task& task, Half&&... halves) {
#pragma unroll 1
  for (int pass = 0; pass < task.passes(); pass++) {
    (load(halves, shared, task, pass), ...);
    climb(shared.exponent, task.first % 32, task.last - task.first / 32 * 32, halves...);
  }
  (park(halves, task), ...);
}

// Finds x^y mod m for an exponent of so many bits, or x*y mod m if `bits` is 0. `out` may be x, and an exponent has a word
// to spare. Strides are in words, and zero where one number serves every item. A launch takes the bits [first, last), which for a product is [0, 1).
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
#if CLUSTER > 1
    __cluster_dims__(CLUSTER, 1, 1)
#endif
    run(const uint32_t* x, const uint32_t* y, const uint32_t* m, uint32_t* out, Parked* parked, int xStride, int yStride, int mStride,
        int bits, int first, int last) {
  // From sharedMemoryInRegister, ptxas 12.4 and 13.0 work out a wrong address in `leave`.
  Workspace& shared = *reinterpret_cast<Workspace*>(ptx::sharedMemory());
  size_t item = blockIdx.x / CLUSTER;
  Task task = {x + item * xStride, y + item * yStride, m + item * mStride, parked[item], bits, first, last};

  shared.crossing.open();
  fetch(shared, task);
  shared.bases.choose(shared.scratch);
  if (first == 0 && warpInBlock() == 0) enter(shared, task);
  Crossing::meet();

  const Seat seat = {};
  if constexpr (!SPLIT) {
    HalfB inB(seat, shared.bases, shared.matrices, shared.crossing);
    raise(shared, task, HalfA(seat, shared.bases, shared.matrices, shared.crossing), inB);
  } else if (warpInBlock() < WARPS) {
    raise(shared, task, HalfA(seat, shared.bases, shared.matrices, shared.crossing));
  } else {
    raise(shared, task, HalfB(seat, shared.bases, shared.matrices, shared.crossing));
  }

  Crossing::meet();
  if (last >= bits && blockIdx.x % CLUSTER == 0 && warpInBlock() == 0) leave(shared, task, out + item * W);
}
