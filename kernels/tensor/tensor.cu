// The Tensor strategy: the schedule on accumulator.cuh's multiplier. An item has one row, or with SQUARE two.
// No branch or address depends on an item's numbers, a public exponent's digits aside.
//
// convert.cu leaves R in entry 0, x in entry 1, and R^2 parked. For ModMul entry 0 has the second factor.
//
// Build flags: those of accumulator.cuh and deal.cuh, or with NARROW those of narrow/accumulator.cuh.
#include "../common/schedule.cuh"
#include "deal.cuh"

#ifdef NARROW
#include "narrow/accumulator.cuh"
using Multiplier = NarrowAccumulator;
#else
#include "accumulator.cuh"
using Multiplier = Accumulator;
#endif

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
#pragma unroll 1
    for (int i = 0; i < ITEMS && hidden(factor); i++) dealItem(i, factor.index);
    accumulator.set(find(factor));
  }

  DEVICE void save(int entry) { accumulator.store(place(0, slotOf(entry)), place(1, slotOf(entry))); }
  DEVICE void finish() { save(batch.parked()); }
  DEVICE void leave() { accumulator.leave(); }

  DEVICE void step(int squarings, Factor factor) {
    // The warp's items take turns to have their rings filled, which spreads the traffic out.
    constexpr int TURN = RING / ITEMS;
    if (hidden(factor) && batch.digits > RING) {
      if (factor.index % TURN == 0) dealItem(factor.index / TURN % ITEMS, factor.index);
      if ((factor.index + RING - 1) % TURN == 0) prefetchDeal<VALUE>(dealtEntry((factor.index + RING - 1) / TURN % ITEMS));
    }
    // The factor is found now, so that it is on its way during the squarings.
    Stored y = factor.kind == Factor::ONE ? one() : find(factor);
    y.prefetch();
    // A squaring of its own saves selections. Where the code is long, it is not worth having twice.
    if constexpr (WGMMA && !STAGES) {
#pragma unroll 1
      for (; squarings > 0; squarings--) accumulator.square();
      squarings = 0;
    }
#pragma unroll 1
    for (; squarings >= 0; squarings--) {
      if (squarings > 0) accumulator.beginSquare();
      else accumulator.beginProduct(y);
      accumulator.reduce(squarings > 0);
    }
  }

 private:
  static constexpr int ITEMS = SQUARE ? 8 : 16;  // in a warp

  const Batch& batch;
  Multiplier accumulator;

  DEVICE int itemOf(int row) const { return SQUARE ? 8 * gridWarp() + int(threadIdx.x % 32 / 4) : gridRow(row); }
  DEVICE bool hidden(Factor factor) const { return factor.kind == Factor::DIGIT && batch.secret; }

  // An item's entries are followed by its ring, if its digits are secret, and last by its parked value.
  DEVICE int ringPlace(int position) const { return batch.entries() + (position & (RING - 1)); }
  DEVICE int slotOf(int entry) const { return entry == batch.parked() ? entry + batch.secret * RING : entry; }
  DEVICE uint32_t* entry(int item, int i) const { return batch.table + (size_t(item) * (slotOf(batch.parked()) + 1) + i) * VALUE; }
  DEVICE uint32_t* place(int row, int i) const { return entry(itemOf(row), i) + SQUARE * row * SLOT; }

  DEVICE Stored one() const { return {findOne(batch.constants), findOne(batch.constants) + SQUARE * SLOT}; }

  DEVICE Stored places(int first, int second) const { return {place(0, first), place(1, second)}; }

  // Both rows' digits are read on one branch, so that they are awaited together.
  DEVICE Stored find(Factor factor) const {
    int both = factor.kind == Factor::ENTRY ? slotOf(factor.index) : factor.kind == Factor::X;
    if (factor.kind == Factor::DIGIT) {
      if (batch.secret) both = ringPlace(factor.index);
      else if (batch.isListed()) both = batch.listed(factor.index).entry;
      else return places(digitOf(itemOf(0), factor.index), digitOf(itemOf(1), factor.index));
    }
    return places(both, both);
  }

  DEVICE int digitOf(int item, int position) const { return Item<VALUE>{batch, item}.digit(position); }
  DEVICE uint32_t* dealtEntry(int which) const { return entry(ITEMS * gridWarp() + which, min(dealtPlace(), batch.entries() - 1)); }

  // Fills the ring of one of the warp's items, for the digits from `top` down.
  DEVICE void dealItem(int which, int top) const {
    int item = ITEMS * gridWarp() + which, position = top - dealtPlace();
    deal<VALUE>(entry(item, ringPlace(position)), dealtEntry(which), digitOf(item, max(position, 0)));
  }

  // convert.cu gives a SQUARE whole numbers, below L^2, in the first row. A multiplication by 1 brings that
  // row below L^2/MA + C*N, within its bound, and divides by R. So it is given R^2, x and R^4, for R, x/R and R^3.
  DEVICE void splitInputs() {
#pragma unroll 1
    for (int i = 0; i < 3; i++) {
      int entry = i < 2 ? i : batch.parked();
      accumulator.set(Stored{place(0, slotOf(entry)), one().second});
      accumulator.multiply(one());
      save(entry);
    }
    __syncwarp();
  }
};

template <>
constexpr bool SLIDES<Tensor> = true;

SCHEDULE_KERNEL(Tensor, THREADS, 1)
