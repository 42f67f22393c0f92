// ModExp as a task, for batches whose exponents differ widely in length. Each task has
// its own window and stops with its own exponent. A step is one multiplication, so the
// tasks of a warp need not be at the same point. It takes variable time.
//
// With w the window, a task's table has x^i R for i below 2^w. `prepare` makes entries
// 0 and 1, and 2^w - 2 steps the rest. Each digit but the top one takes w + 1 steps,
// and a last step leaves Montgomery form.
//
// Build flags: BITS, LANES, THREADS, and BLOCKS, the least that a multiprocessor is to hold.
#include "lanes.cuh"
#include "tasks.cuh"

constexpr int WORDS = BITS / 32;

struct alignas(16) Progress {
  int filled;     // entries of the table
  int digits;     // of the exponent that are still to be multiplied in
  int squarings;  // before the next of those
  int done;
};

struct alignas(16) Record {
  Progress progress;
  int window;  // at least 2
  int table;   // its place in memory
  int padding[2];
  uint32_t acc[WORDS];  // the base at first, and the result in the end
  uint32_t modulus[WORDS];

  // The exponent follows, with a word to spare.
  DEVICE const uint32_t* exponent() const { return modulus + WORDS; }
};

class Power : LaneAccumulator<WORDS, LANES> {
 public:
  static constexpr int WIDTH = LANES;

  DEVICE explicit Power(uint4* memory) : memory(memory) { setPowerOfTwo(0); }

  DEVICE void start(bool now, uint4* place) {
    record = reinterpret_cast<Record*>(place);
    setModulus(record->modulus);
    window = record->window, table = record->table;
    if (now) at = record->progress, loadWords(acc, record->acc + K * lane);
  }

  DEVICE void step() {
    uint32_t factor[K];
#pragma unroll
    for (int i = 0; i < K; i++) factor[i] = acc[i];
    bool fills = !at.done && at.filled < 1 << window;
    int wanted = -1;
    if (fills) wanted = 1;
    else if (at.squarings) at.squarings--;
    else if (at.digits) wanted = nextDigit();
    else {
#pragma unroll
      for (int i = 0; i < K; i++) factor[i] = K * lane + i == 0;
      at.done = true;
    }
    if (wanted >= 0) loadWords(factor, entry(wanted));
    multiply(factor);
    if (fills) {
      storeWords(entry(at.filled), acc);
      if (++at.filled == 1 << window) loadWords(acc, entry(nextDigit()));
    }
  }

  DEVICE bool done() const { return at.done; }

  DEVICE void finish(uint4*) {
    if (lane == 0) record->progress = at;
    storeWords(record->acc + K * lane, acc);
  }

  // Turns the base into xR, and makes the first two entries. 2^(leastBits-1) is at most
  // the modulus. Doubling it reaches R and then 2^odd R, and squaring 2^k R gives 2^2k R.
  DEVICE void prepare(bool real, uint4* place, int leastBits) {
    constexpr int odd = BITS / (BITS & -BITS);
    start(false, place);
    setPowerOfTwo(leastBits - 1);
#pragma unroll 1
    for (int bit = leastBits - 1; bit < BITS + odd; bit++) {
      if (real && bit == BITS) storeWords(entry(0), acc);
      twice();
    }
#pragma unroll 1
    for (int bit = odd; bit <= BITS; bit *= 2) {
      uint32_t factor[K];
#pragma unroll
      for (int i = 0; i < K; i++) factor[i] = acc[i];
      if (real && bit == BITS) loadWords(factor, record->acc + K * lane);
      multiply(factor);
    }
    if (real) storeWords(entry(1), acc), storeWords(record->acc + K * lane, acc);
  }

 private:
  uint4* memory;
  Record* record;
  int window, table;
  Progress at = {0, 0, 0, true};

  DEVICE uint32_t* entry(int i) const { return reinterpret_cast<uint32_t*>(memory + table) + i * WORDS + K * lane; }

  DEVICE int nextDigit() {
    uint32_t bit = --at.digits * window;
    at.squarings = at.digits ? window : 0;
    const uint32_t* word = record->exponent() + bit / 32;
    return __funnelshift_r(word[0], word[1], bit) & ((1 << window) - 1);
  }
};

// Runs before the first launch, with a worker for each task. Memory starts with the length of the shortest modulus.
extern "C" __global__ void __launch_bounds__(THREADS) prepare(uint4* memory, const int* list, int count) {
  int entry = (blockIdx.x * THREADS + threadIdx.x) / LANES;
  Power(memory).prepare(entry < count, memory + list[min(entry, count - 1)], memory->x);
}

TASKS_KERNEL(Power, THREADS, BLOCKS)
