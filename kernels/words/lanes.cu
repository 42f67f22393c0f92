// The schedule on LANES lanes of a warp for each item: the Warp strategy and,
// with one lane, Coarse for small numbers.
//
// Build flags: BITS, LANES, THREADS, and BLOCKS, the least that a multiprocessor is to hold.
// No branch or address depends on an item's numbers, a public exponent's digits aside.
#include "lanes.cuh"
#include "../common/schedule.cuh"

class Lanes : public LaneAccumulator<BITS / 32, LANES> {
 public:
  using Seed = DoublingSeed<BITS>;
  static constexpr bool SHORT = false;

  static DEVICE bool idle(const Batch& batch) { return int((blockIdx.x * THREADS + threadIdx.x) / 32 * (32 / LANES)) >= batch.count; }

  DEVICE explicit Lanes(const Batch& batch) : item{batch, int((blockIdx.x * THREADS + threadIdx.x) / LANES)} { setModulus(item.modulus()); }

  DEVICE void set(Factor factor) { item.load(acc, factor, K * lane); }
  DEVICE void save(int entry) { storeWords(item.entry(entry) + K * lane, acc); }
  DEVICE void finish() { if (item.real()) storeWords(item.result() + K * lane, acc); }
  DEVICE void leave() {}

  DEVICE void step(int squarings, Factor factor) {
#pragma unroll 1
    for (int i = squarings; i >= 0; i--) {
      uint32_t b[K];
#pragma unroll
      for (int j = 0; j < K; j++) b[j] = acc[j];
      if (i == 0) item.load(b, factor, K * lane);
      multiply(b);
    }
  }

 private:
  Item<BITS / 32> item;
};

SCHEDULE_KERNEL(Lanes, THREADS, BLOCKS)
