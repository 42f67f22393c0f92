// A block's items and its shared memory, and how the items enter and leave their residues. A warp converts one at a time.
// No branch or address depends on a number.
//
// Build flags: those of extension.cuh, and SHARED.
#pragma once

#include "../../common/schedule.cuh"
#include "../number.cuh"
#include "extension.cuh"
#include "table.cuh"

// package kernels computes its size.
struct Workspace {
  Bases bases;
  OwnResidues constants[MAX_TILES];
  union {
    Cofactors cofactors;
    struct {
      Digits digits[MAX_TILES][2];
      Factors factors[MAX_TILES];
      Numbers numbers[2];
      uint32_t usable[MAX_CANDIDATES];
      uint32_t scratch[THREADS / 32][Number::WORDS];
    };
  };
};
static_assert(sizeof(Workspace) == SHARED);

// Block b of a grid of n has tile b, and tile n + b if the batch reaches that. The whole block calls each public member.
class Block {
 public:
  const Batch& batch;
  Workspace& shared = *reinterpret_cast<Workspace*>(ptx::sharedMemory());
  const int tiles;
  const Tables tables = {batch.table, ring() + (batch.secret ? RING : 0), gridTile(0), int(gridDim.x)};

  // Picks the primes, and in the first launch leaves R in entry 0 and xR in entry 1. A SQUARE has those
  // times R, as whole numbers in its first value. They are reduced only to below 1.001 * 2^BITS.
  DEVICE explicit Block(const Batch& batch) : batch(batch), tiles(gridTile(1) * TILE_ITEMS < batch.count ? 2 : 1) {
    forEachItem([&](int i, Item<W> item) { Number::load(SQUARE ? batch.constants : item.modulus()).store(shared.numbers[0][i], W + 1); });
    shared.bases.choose(shared.numbers[0], SQUARE || batch.mStride == 0 ? 1 : tiles * TILE_ITEMS, shared.usable);
    forEachSet([&](int tile, int set, const Field& field) {
      auto constant = [&](int value) { return shared.bases.modulusConstant(field, set, shared.numbers[0][place(tile, value)]); };
      shared.constants[tile][set] = {constant(0), SQUARE ? shared.bases.own(set).quotient : constant(1)};
    });
    if (batch.first == 0) enter();
  }

  DEVICE Item<W> itemOfValue(int tile, int value) const { return itemAt(tile, value / ITEM_VALUES); }

  // A table's entries are followed by the parked accumulator, and for secret digits by their ring.
  DEVICE int ring() const { return batch.parked() + 1; }

  // Writes the results, from B's digits. The last factor was 1, so a first value is below 2KN, and a second below 4KN.
  DEVICE void leave() const {
    forEachSet([&](int tile, int set, const Field& field) {
      if (Seat::base() == A || !Seat::owns(set)) return;
      uint32_t weight = field.form(shared.bases.own(set).weights[0]);
#pragma unroll
      for (int value = 0; value < 2; value++) {
        uint32_t& word = shared.digits[tile][B].values[Seat::firstValue() + value][Seat::place(set)];
        word = field.multiply(word, weight);
      }
    });
    forEachItem([&](int i, Item<W> item) {
      const auto* values = shared.digits[i / TILE_ITEMS][B].values + i % TILE_ITEMS * ITEM_VALUES;
      Divisor divisor(Number::load(item.modulus()), scratch());
      Number result = fromDigits(values[0], shared.bases.primes[B], divisor.unit());
      if constexpr (SQUARE) {
        Number second = fromDigits(values[1], shared.bases.primes[B], divisor.shifted(Number::load(batch.constants)));
        result = result.timesPlus(1, divisor.lowered(second, 4 * K).negated(), 1);
      }
      result = divisor.remainder(result);
      if (item.real()) result.store(item.result(), W);
    });
  }

 private:
  static DEVICE int gridTile(int tile) { return blockIdx.x + tile * gridDim.x; }
  static DEVICE int place(int tile, int value) { return tile * TILE_ITEMS + (Seat::firstValue() + value) / ITEM_VALUES; }
  DEVICE Item<W> itemAt(int tile, int i) const { return {batch, gridTile(tile) * TILE_ITEMS + i}; }
  DEVICE uint32_t* scratch() const { return shared.scratch[threadIdx.x / 32]; }

  // Gives each of the block's items, with its place among them, to one warp.
  template <class Visit>
  DEVICE void forEachItem(Visit visit) const {
    // The shuffle tells the compiler that a warp's lanes agree.
#pragma unroll 1
    for (int i = __shfl_sync(ALL_LANES, threadIdx.x / 32, 0); i < tiles * TILE_ITEMS; i += THREADS / 32) {
      visit(i, itemAt(i / TILE_ITEMS, i % TILE_ITEMS));
    }
    __syncthreads();
  }

  template <class Visit>
  DEVICE void forEachSet(Visit visit) const {
#pragma unroll 1
    for (int i = 0; i < tiles * SETS; i++) visit(i / SETS, i % SETS, shared.bases.field(i % SETS));
    __syncthreads();
  }

  DEVICE void enter() const {
    forEachItem([&](int i, Item<W> item) {
      Divisor divisor(Number::load(item.modulus()), scratch());
      Number one = Number::powerOfTwo(0), x = Number::load(item.find({Factor::X}));
#pragma unroll 1
      for (int step = 0; step < ITEM_VALUES * K; step++) {
        uint32_t prime = shared.bases.primes[A][step % K];
        one = divisor.multiply(one, prime);
        x = divisor.multiply(x, prime);
      }
      one.store(shared.numbers[0][i], W + 1);
      x.store(shared.numbers[1][i], W + 1);
    });
    forEachSet([&](int tile, int set, const Field& field) {
#pragma unroll 1
      for (int entry = 0; entry < 2; entry++) {
        auto residue = [&](int value) { return shared.bases.residue(field, set, shared.numbers[entry][place(tile, value)]); };
        tables.store(tile, entry, set, {residue(0), SQUARE ? 0 : residue(1)});
      }
    });
  }
};
