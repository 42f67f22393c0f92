// A tile's table of powers in global memory, and the way from there to the threads. Each warp has a part of its own.
//
// A secret digit must not pick an address. So the entries that 32 digits name are dealt to a ring at once: lane e loads
// entry e, a shuffle with digit i for its source lane hands that to lane i, and lane i stores it in place i of the ring.
// The ring is then read by position. A secret window therefore has at most 5 bits.
//
// Build flags: those of seat.cuh.
#pragma once

#include "seat.cuh"

// A run is one value's residues in a set: the eight words that make a sector of the cache.
constexpr int RUN_WORDS = 8, RING = 32;

// What a tile is about to be multiplied by, in shared memory.
struct alignas(16) Factors {
  uint32_t words[THREADS / 32 * SETS * TILE_VALUES * RUN_WORDS];

  // Returns where one of the warp's runs starts. The lanes' first values come first, which keeps a load's words in different banks.
  static DEVICE int run(int set, int value) { return ((threadIdx.x / 32 * SETS + set) * TILE_VALUES + value / 2 + value % 2 * 4) * RUN_WORDS; }

  // Returns what Tables::fetch has asked for.
  DEVICE Residues load() {
    ptx::awaitCopies();
    __syncwarp();
    const uint32_t* own = words + run(0, Seat::firstValue()) + Seat::lane() / 4;
    Residues y;
#pragma unroll
    for (int set = 0; set < SETS; set++) y.sets[set] = {own[set * TILE_VALUES * RUN_WORDS], own[(set * TILE_VALUES + 4) * RUN_WORDS]};
    return y;
  }
};

// The tables of a block's tiles. Each has so many places for each run, side by side: its entries, then any others.
// The whole warp calls each member.
class Tables {
 public:
  // The tiles are `first` among those of the grid, and the one so many after it.
  DEVICE Tables(uint32_t* all, int places, int first, int apart)
      : places(places), words(all + size_t(first) * tileWords()), apart(size_t(apart) * tileWords()) {}

  DEVICE void store(int tile, int place, int set, Residue x) const {
    uint32_t* to = at(tile, place) + Seat::lane() / 4;
    to[run(set, Seat::firstValue())] = x.first;
    to[run(set, Seat::firstValue() + 1)] = x.second;
  }

  // Starts to copy a place of each value. Lanes 4v to 4v + 3 name that of value v, and each copies half a run from every other set.
  DEVICE void fetch(Factors& to, int tile, int place) const {
    __syncwarp();
#pragma unroll
    for (int set = 0; set < SETS; set += 2) {
      uint32_t* into = to.words + set * TILE_VALUES * RUN_WORDS + fetchedTo;
      if (set + Seat::lane() / 2 % 2 < SETS) ptx::copyAsync(into, at(tile, 0) + (fetchedFrom + (set * TILE_VALUES * places + place) * RUN_WORDS));
    }
  }

  // Fills a value's ring, which starts at some place. Lane i gives the digit for its place i.
  DEVICE void deal(int tile, int value, int entries, int ring, uint32_t digit) const {
    uint32_t dealt[SETS][RUN_WORDS];
    __syncwarp();
#pragma unroll
    for (int set = 0; set < SETS; set++) loadWords(dealt[set], at(tile, min(Seat::lane(), entries - 1)) + run(set, value));
#pragma unroll
    for (int set = 0; set < SETS; set++) {
#pragma unroll
      for (uint32_t& word : dealt[set]) word = __shfl_sync(ALL_LANES, word, digit);
      storeWords(at(tile, ring + Seat::lane()) + run(set, value), dealt[set]);
    }
  }

 private:
  const int places;
  uint32_t* const words;
  const size_t apart;
  const uint32_t fetchedFrom = ptx::inRegister(run(Seat::lane() / 2 % 2, Seat::lane() / 4) + Seat::lane() % 2 * 4);
  const uint32_t fetchedTo = ptx::inRegister(Factors::run(Seat::lane() / 2 % 2, Seat::lane() / 4) + Seat::lane() % 2 * 4);

  DEVICE int tileWords() const { return THREADS / 32 * SETS * TILE_VALUES * places * RUN_WORDS; }
  DEVICE uint32_t* at(int tile, int place) const { return words + tile * apart + place * RUN_WORDS; }
  DEVICE int run(int set, int value) const { return ((threadIdx.x / 32 * SETS + set) * TILE_VALUES + value) * places * RUN_WORDS; }
};
