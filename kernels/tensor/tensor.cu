// The Tensor strategy: the schedule on accumulator.cuh's multiplier. An item has one row, or with SQUARE two.
// No branch or address depends on an item's numbers, a public exponent's digits aside.
// A secret exponent's digits have two bits.
//
// convert.cu leaves R in entry 0, x in entry 1, and R^2 parked. For ModMul entry 0 has the second factor.
//
// Build flags: those of accumulator.cuh.
#include "accumulator.cuh"
#include "../common/schedule.cuh"

constexpr int VALUE = SQUARE ? 2 * SLOT : SLOT;  // words in an entry of an item's table

class Tensor {
 public:
  struct Seed {
    static constexpr int SQUARINGS = 0;

    static DEVICE void load(Tensor& tensor, const Batch& batch) {
      if constexpr (SQUARE) tensor.splitInputs();
      else tensor.set({Factor::ENTRY, batch.parked()});
    }
  };
  static constexpr bool SHORT = false;

  static DEVICE bool idle(const Batch&) { return false; }

  DEVICE explicit Tensor(const Batch& batch) : batch(batch), accumulator(batch.constants, batch.m) {}

  DEVICE void set(Factor factor) {
    if (hidden(factor)) accumulator.set(choose(item(0).digit(factor.index), item(1).digit(factor.index)));
    else accumulator.set(find(factor));
  }

  DEVICE void save(int entry) { accumulator.store(place(0, entry), place(1, entry)); }
  DEVICE void finish() { save(batch.parked()); }
  DEVICE void leave() { accumulator.leave(); }

  DEVICE void step(int squarings, Factor factor) {
    bool secret = hidden(factor);
    // The digits are read now, so that they and a public factor are on their way during the squarings.
    int first = entryOf(0, factor), second = entryOf(1, factor);
    Stored y = secret ? entries(1, 1) : factor.kind == Factor::ONE ? one() : entries(first, second);
    if (!secret) y.prefetch();
    // A squaring of its own saves selections. Where the code is long, it is not worth having twice.
    if constexpr (WGMMA && !STAGES) {
#pragma unroll 1
      for (; squarings > 0; squarings--) accumulator.square();
      squarings = 0;
    }
#pragma unroll 1
    for (; squarings >= 0; squarings--) {
      if (squarings > 0) accumulator.beginSquare();
      else if (secret) accumulator.beginProduct(Chosen<VALUE>(unit(), y, first, second));
      else accumulator.beginProduct(y);
      accumulator.reduce(squarings > 0);
    }
  }

 private:
  const Batch& batch;
  Accumulator accumulator;

  DEVICE Item<VALUE> item(int row) const { return {batch, SQUARE ? 8 * gridWarp() + int(threadIdx.x % 32 / 4) : gridRow(row)}; }
  DEVICE uint32_t* place(int row, int entry) const { return item(row).entry(entry) + SQUARE * row * SLOT; }
  DEVICE Stored entries(int first, int second) const { return {place(0, first), place(1, second)}; }
  DEVICE bool hidden(Factor factor) const { return factor.kind == Factor::DIGIT && batch.secret; }

  DEVICE Stored one() const { return {findOne(batch.constants), findOne(batch.constants) + SQUARE * SLOT}; }

  DEVICE int entryOf(int row, Factor factor) const {
    if (factor.kind == Factor::DIGIT) return item(row).digit(factor.index);
    return factor.kind == Factor::ENTRY ? factor.index : factor.kind == Factor::X;
  }

  DEVICE Stored find(Factor factor) const { return entries(entryOf(0, factor), entryOf(1, factor)); }

  // Returns entry 0. Items of one modulus have the same, so a warp reads only its first item's.
  DEVICE Stored unit() const {
    if (!FOLDED && batch.mStride) return entries(0, 0);
    const uint32_t* first = Item<VALUE>{batch, (SQUARE ? 8 : 16) * gridWarp()}.entry(0);
    return {first, first + SQUARE * SLOT};
  }

  DEVICE Chosen<VALUE> choose(int first, int second) const { return Chosen<VALUE>(unit(), entries(1, 1), first, second); }

  // convert.cu gives a SQUARE whole numbers, below L^2, in the first row. A multiplication by 1 brings that
  // row below L^2/MA + C*N, within its bound, and divides by R. So it is given R^2, x and R^4, for R, x/R and R^3.
  DEVICE void splitInputs() {
#pragma unroll 1
    for (int i = 0; i < 3; i++) {
      int entry = i < 2 ? i : batch.parked();
      accumulator.set(Stored{place(0, entry), one().second});
      accumulator.multiply(one());
      save(entry);
    }
    __syncwarp();
  }
};

SCHEDULE_KERNEL(Tensor, THREADS, 1)
