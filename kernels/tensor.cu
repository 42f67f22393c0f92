// The Tensor strategy: the schedule on accumulator.cuh's multiplier, with a task in each row.
// No branch or address depends on a task's numbers, a public exponent's digits aside.
//
// Build flags: those of accumulator.cuh, and BLOCKS.
#include "accumulator.cuh"

class Tensor {
 public:
  using Seed = ConvertedSeed;
  static constexpr bool SHORT = false;

  static DEVICE bool idle(const Batch&) { return false; }

  DEVICE explicit Tensor(const Batch& batch) : batch(batch), accumulator(batch.constants, batch.m) {}

  DEVICE void set(Factor factor) { accumulator.set(find(factor)); }

  DEVICE void save(int entry) {
#pragma unroll
    for (int row = 0; row < 2; row++) accumulator.store(row, task(row).entry(entry));
  }

  DEVICE void finish() { save(batch.parked()); }
  DEVICE void leave() { accumulator.leave(); }

  DEVICE void step(int squarings, Factor factor) {
    Stored y = find(factor);
    y.prefetch();
    // A squaring of its own saves copies. Where the code is long, it is not worth having twice.
    if constexpr (WGMMA && !STREAM) {
#pragma unroll 1
      for (int i = 0; i < squarings; i++) accumulator.square();
      accumulator.multiply(y);
    } else {
#pragma unroll 1
      for (int i = squarings; i >= 0; i--) accumulator.multiply(y, i > 0);
    }
  }

 private:
  const Batch& batch;
  Accumulator accumulator;

  DEVICE Task<SLOT> task(int row) const { return {batch, gridRow(row)}; }

  DEVICE Stored find(Factor factor) const {
    if (factor.kind == Factor::DIGIT && batch.secret) scan(factor.index), factor = {Factor::ENTRY, batch.parked()};
    return {findConverted(task(0), factor), findConverted(task(1), factor)};
  }

  // Copies the entry that a secret digit names to the parked slot, which is free during a launch.
  // It reads every entry, and there are at least four. Tasks of one modulus have the same entry 0.
  DEVICE void scan(int digit) const {
    constexpr int RUN = PAIRS <= 5 ? PAIRS : 3;  // loads of each entry that registers have room for
    __syncwarp();
#pragma unroll 1
    for (int row = 0; row < 2; row++) {
      uint32_t* table = task(row).entry(0) + 4 * (threadIdx.x % 4);
      const uint32_t* unit = batch.mStride ? table : batch.table + 4 * (threadIdx.x % 4);
      int wanted = task(row).digit(digit);
#pragma unroll 1
      for (int first = 0; first < SLOT; first += 16 * RUN) {
        int at = min(first, SLOT - 16 * RUN);
        uint32_t chosen[RUN][4] = {}, candidate[4];
#pragma unroll 1
        for (int four = 0; four < batch.entries(); four += 4) {
#pragma unroll
          for (int i = 0; i < 4; i++) {
            const uint32_t* entry = (four + i ? table + (four + i) * SLOT : unit) + at;
#pragma unroll
            for (int j = 0; j < RUN; j++) loadWords(candidate, entry + 16 * j), copyIf(four + i == wanted, chosen[j], candidate);
          }
        }
#pragma unroll
        for (int j = 0; j < RUN; j++) storeWords(table + batch.parked() * SLOT + at + 16 * j, chosen[j]);
      }
    }
    __syncwarp();
  }
};

SCHEDULE_KERNEL(Tensor, THREADS, BLOCKS)
