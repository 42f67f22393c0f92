// What Tensor needs for a batch whose items have moduli of their own. No branch or address depends on a number.
//
// A prime of base A may divide a modulus, and the item then has no result. If the moduli are secret, that must not show.
// So every chunk has REPAIRS of its items done again by a kernel that picks its own primes: those that need it, or else item 0.
//
// Build flags: BITS, PRIMES, THREADS, REPAIRS, SHARED, and the LANES that share a modulus.
#include "../common/number.cuh"
#include "rns.cuh"

constexpr int W = BITS / 32, K = PRIMES;
using Number = SpreadNumber<W, LANES>;
static_assert(SHARED == THREADS / LANES * Number::WORDS * 4);

static DEVICE int thread() { return blockIdx.x * THREADS + threadIdx.x; }

// The lanes of each modulus write MA mod N and MA^2 mod N, one after the other.
extern "C" __global__ void __launch_bounds__(THREADS) prepare(uint32_t* powers, const uint32_t* m, const Prime* primes, int count) {
  int item = thread() / LANES;
  uint32_t* scratch = reinterpret_cast<uint32_t*>(ptx::sharedMemory()) + threadIdx.x / LANES * Number::WORDS;
  // Lanes past the last item keep their warp whole, and store nothing.
  SpreadDivisor<W, LANES> divisor(Number::load(m + size_t(min(item, count - 1)) * W), scratch);
  Number shifted = divisor.unit();
#pragma unroll 1
  for (int power = 0; power < 2; power++) {
#pragma unroll 1
    for (int i = 0; i < K; i++) shifted = divisor.multiply(shifted, primes[i].p);
    divisor.remainder(shifted).store(powers + (2 * size_t(item) + power) * W, item < count ? W : 0);
  }
}

// The highest items that need repair, in descending order, and then zeros. The last is not zero if there are too many.
using Picked = uint32_t[REPAIRS + 1];

// A thread for each item looks for a zero among its constants in A. `picked` starts as zeros.
extern "C" __global__ void __launch_bounds__(THREADS) pick(Picked* picked, const uint32_t* constants, int count) {
  if (thread() >= count) return;
  uint32_t least = 1;
#pragma unroll 4
  for (int i = 0; i < K; i++) least = min(least, constants[constantWord(thread(), 0, i, pairsOf(K))]);
  // Each place keeps the larger of two items, and passes the smaller on.
  uint32_t passed = choose(least, 0, thread());
#pragma unroll
  for (uint32_t& place : *picked) passed = min(passed, atomicMax(&place, passed));
}

// Copies the picked items' numbers, which have so many words, by reading all. `to` starts as zeros.
extern "C" __global__ void __launch_bounds__(THREADS) gather(uint32_t* to, const uint32_t* from, const Picked* picked, int count, int words) {
  for (int word = threadIdx.x; word < words; word += THREADS) {
    uint32_t found[REPAIRS] = {};
#pragma unroll 4
    for (int item = blockIdx.x; item < count; item += gridDim.x) {
      uint32_t own = from[size_t(item) * words + word];
#pragma unroll
      for (int i = 0; i < REPAIRS; i++) found[i] = choose(equal((*picked)[i], item), own, found[i]);
    }
#pragma unroll
    for (int i = 0; i < REPAIRS; i++) atomicOr(to + size_t(i) * words + word, found[i]);
  }
}

// A thread for each word of the results puts the repaired ones in their places.
// If too many need repair it declines every item, so that it does not show which.
extern "C" __global__ void __launch_bounds__(THREADS) scatter(uint32_t* out, const uint32_t* repaired, const Picked* picked, int count) {
  int item = thread() / W, word = thread() % W;
  if (item >= count) return;
  uint32_t result = out[thread()];
#pragma unroll
  for (int i = 0; i < REPAIRS; i++) result = choose(equal((*picked)[i], item), repaired[i * W + word], result);
  out[thread()] = choose(equal((*picked)[REPAIRS], 0), result, ~0u);
}
