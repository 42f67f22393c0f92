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
  // The schedule's branches matter beside a short multiplication. Folded kernels with more primes have no register to spare for a copy.
  static constexpr bool SHORT = !STAGES && (K <= 36 || !FOLDED);

  static DEVICE bool idle(const Batch&) { return false; }

  DEVICE explicit Tensor(const Batch& batch) : batch(batch), accumulator(batch.constants, batch.m) {}

  DEVICE void set(Factor factor) {
    if (hidden(factor)) dealFirst(factor.index);
    accumulator.set(find(factor));
  }

  DEVICE void save(int entry) { accumulator.store(place(0, slotOf(entry)), place(1, slotOf(entry))); }
  DEVICE void finish() { save(batch.parked()); }
  DEVICE void leave() { accumulator.leave(); }

  DEVICE void step(int squarings, Factor factor) {
    bool dealing = hidden(factor) && dealsAgain();
    if (dealing && isTurn(factor.index)) dealItem<DEALT, RING>(itemInTurn(factor.index), factor.index, 0);
    Stored y = factor.kind == Factor::ONE ? one() : find(factor);
    // What is fetched any sooner may be out of the cache again before it is read.
    auto prefetch = [&] {
      if (squarings != 1) return;
      y.prefetch();
      if (dealing && isTurn(factor.index - 1)) prefetchItem(itemInTurn(factor.index - 1));
    };
    // A squaring of its own saves selections. Where the code is long, it is not worth having twice.
    if constexpr (WGMMA && !STAGES) {
#pragma unroll 1
      for (; squarings > 0; squarings--) prefetch(), accumulator.square();
      squarings = 0;
    }
#pragma unroll 1
    for (; squarings >= 0; squarings--) {
      prefetch();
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
  DEVICE uint32_t* dealtEntry(int item, int i) const { return entry(item, min(dealtPlace(i), batch.entries() - 1)); }

  // The warp's items take turns to have their rings filled, each once in RING digits. Blocks are out of step, to
  // spread the traffic out, and so are warpgroups that do not wait for each other.
  static constexpr int TURN = RING / ITEMS;
  DEVICE bool dealsAgain() const { return batch.digits > RING; }
  static DEVICE uint32_t phase(int position) { return position + blockIdx.x + (Multiplier::IN_STEP ? 0 : threadIdx.x / 128); }
  static DEVICE bool isTurn(int position) { return phase(position) % TURN == 0; }
  static DEVICE int itemInTurn(int position) { return phase(position) / TURN % ITEMS; }
  // Returns the highest position below `top` that is an item's turn.
  static DEVICE int firstTurn(int which, int top) { return top - 1 - (phase(top - 1) - TURN * which) % RING; }

  // Fills the ring of one of the warp's items, for the digits from `top` down. Those below `bottom` are not wanted.
  template <int Entries, int Positions>
  DEVICE void dealItem(int which, int top, int bottom) const {
    int item = ITEMS * gridWarp() + which;
    Deal<Entries, Positions> deal;
#pragma unroll
    for (int i = 0; i < deal.OWN_ENTRIES; i++) deal.entries[i] = dealtEntry(item, i);
#pragma unroll
    for (int i = 0; i < deal.OWN_POSITIONS; i++) {
      int position = top - dealtPlace(i);
      deal.places[i] = entry(item, ringPlace(position));
      deal.digits[i] = digitOf(item, max(position, 0));
      deal.wanted[i] = position >= bottom;
    }
    deal.template run<VALUE>();
  }

  // Deals every item's digits down to its first turn. A short exponent needs a quarter of the shuffles.
  DEVICE void dealFirst(int top) const {
#pragma unroll 1
    for (int i = 0; i < ITEMS; i++) {
      if (max(batch.digits, batch.entries()) <= LANE_PAIRS) dealItem<LANE_PAIRS, LANE_PAIRS>(i, top, 0);
      else dealItem<DEALT, RING>(i, top, dealsAgain() ? firstTurn(i, top) + 1 : 0);
    }
  }

  DEVICE void prefetchItem(int which) const {
#pragma unroll
    for (int i = 0; i < DEALT / LANE_PAIRS; i++) prefetchDeal<VALUE>(dealtEntry(ITEMS * gridWarp() + which, i));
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
