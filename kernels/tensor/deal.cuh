// How Tensor keeps a secret digit from picking an address.
//
// The entries that an item's next RING digits name are dealt to a ring at once. Two lanes load each entry, whatever
// the digits are. Shuffles, with a digit for their source lanes, hand its words to the two lanes of that digit's
// position, and those store them in the ring. The ring is then read by position, as a public digit's entry would be.
//
// Build flags: RING, and DEALT: the most entries. A longer ring reads the table less often, which saves power.
#pragma once

#include "operands.cuh"

// Two lanes move a whole sector of the cache, so a warp has 16 pairs. A pair has every 16th entry, and every 16th position.
constexpr int LANE_PAIRS = 16;

// Returns the lane's entry i of the table, or its position i among the digits, from the highest down.
DEVICE int dealtPlace(int i) { return LANE_PAIRS * i + freshLane() / 2; }

// Starts one of the lane's entries on its way to the L2 cache.
template <int Words>
DEVICE void prefetchDeal(const uint32_t* from) {
#pragma unroll
  for (int line = 0; line < Words + 24; line += 64) ptx::prefetch(from + min(line + 32 * (freshLane() % 2), Words - 1));
}

// A lane's part in dealing some of an item's entries to some positions.
template <int Entries, int Positions>
struct Deal {
  static constexpr int OWN_ENTRIES = Entries / LANE_PAIRS, OWN_POSITIONS = Positions / LANE_PAIRS;
  static_assert(OWN_ENTRIES == 1 || OWN_ENTRIES == 2);

  const uint32_t* entries[OWN_ENTRIES];
  // Its positions' places in the ring, their digits, and whether they will be read.
  uint32_t* places[OWN_POSITIONS];
  uint32_t digits[OWN_POSITIONS];
  bool wanted[OWN_POSITIONS];

  // The whole warp calls it.
  template <int Words>
  DEVICE void run() const {
    constexpr int SECTORS = Words / 8;
    constexpr int AT_ONCE = SECTORS % 6 == 0 ? 6 : SECTORS % 5 == 0 ? 5 : SECTORS % 7 == 0 ? 7 : 2;
    static_assert(SECTORS % AT_ONCE == 0);
    __syncwarp();
#pragma unroll 1
    for (int first = 4 * (threadIdx.x % 2); first < Words; first += 8 * AT_ONCE) {
      Loaded loaded[AT_ONCE];
#pragma unroll
      for (int i = 0; i < AT_ONCE * OWN_ENTRIES; i++) {
        ptx::loadOnce(loaded[i / OWN_ENTRIES][i % OWN_ENTRIES], entries[i % OWN_ENTRIES] + first + 8 * (i / OWN_ENTRIES));
      }
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++) handOut(loaded[i], first + 8 * i);
    }
    __syncwarp();
  }

 private:
  // Four words of each of the lane's entries.
  using Loaded = uint32_t[OWN_ENTRIES][4];

  DEVICE void handOut(const Loaded& loaded, int offset) const {
#pragma unroll
    for (int position = 0; position < OWN_POSITIONS; position++) {
      Loaded picked;
#pragma unroll
      for (int i = 0; i < 4 * OWN_ENTRIES; i++) {
        picked[i / 4][i % 4] = __shfl_sync(ALL_LANES, loaded[i / 4][i % 4], (2 * digits[position] + threadIdx.x % 2) % 32);
      }
      if constexpr (OWN_ENTRIES == 2) copyIf(digits[position] / LANE_PAIRS, picked[0], picked[1]);
      if (wanted[position]) storeWords(places[position] + offset, picked[0]);
    }
  }
};
