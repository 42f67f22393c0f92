// A task that makes a given number of Montgomery squarings, by which the schedules are
// compared. Memory starts with the modulus of all tasks.
//
// Build flags: BITS, LANES, THREADS, and BLOCKS, the least that a multiprocessor is to hold.
#include "../words/lanes.cuh"
#include "tasks.cuh"

class Squarings : LaneAccumulator<BITS / 32, LANES> {
 public:
  static constexpr int WIDTH = LANES;

  DEVICE explicit Squarings(const uint4* memory) {
    setModulus(reinterpret_cast<const uint32_t*>(memory));
    setPowerOfTwo(0);
  }

  DEVICE void start(bool now, uint4* record) {
    if (now) left = record->x, loadWords(acc, number(record));
  }

  DEVICE void step() {
    uint32_t copy[K];
#pragma unroll
    for (int i = 0; i < K; i++) copy[i] = acc[i];
    multiply(copy);
    left--;
  }

  DEVICE bool done() const { return left == 0; }

  DEVICE void finish(uint4* record) {
    if (lane == 0) record->x = left;
    storeWords(number(record), acc);
  }

 private:
  uint32_t left = 0;

  // A record has the squarings that are left, three words of padding, and a number below the modulus.
  DEVICE uint32_t* number(uint4* record) const { return reinterpret_cast<uint32_t*>(record + 1) + K * lane; }
};

TASKS_KERNEL(Squarings, THREADS, BLOCKS)
