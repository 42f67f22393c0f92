// How Tensor keeps a secret digit from picking an address.
//
// The entries that an item's next RING digits name are dealt to a ring at once. Two lanes load each entry, whatever
// the digits are. Shuffles, with a digit for their source lanes, hand its words to the two lanes of that digit's
// position, and those store them in the ring. The ring is then read by position, as a public digit's entry would be.
//
// Build flag: RING, which is also the most entries.
#pragma once

#include "../common/words.cuh"

// Two lanes move a whole sector of the cache. With one lane for each of 32 entries, the wider window did not pay for that.
static_assert(RING == 16);

// The lane's entry of the table, and its position among the digits, from the highest down.
DEVICE int dealtPlace() { return threadIdx.x % 32 / 2; }

// Starts the lane's entry on its way to the L2 cache.
template <int Words>
DEVICE void prefetchDeal(const uint32_t* from) {
#pragma unroll
  for (int line = 0; line < Words + 24; line += 64) ptx::prefetch(from + min(line + 32 * int(threadIdx.x % 2), Words - 1));
}

// `from` is the lane's entry, `to` the place of its position, and `digit` the one at that position. The whole warp calls it.
template <int Words>
DEVICE void deal(uint32_t* to, const uint32_t* from, uint32_t digit) {
  constexpr int SECTORS = Words / 8, AT_ONCE = SECTORS % 6 == 0 ? 6 : SECTORS % 5 == 0 ? 5 : SECTORS % 7 == 0 ? 7 : 2;
  static_assert(SECTORS % AT_ONCE == 0);
  int half = threadIdx.x % 2;
  __syncwarp();
#pragma unroll 1
  for (int first = 4 * half; first < Words; first += 8 * AT_ONCE) {
    uint32_t runs[AT_ONCE][4];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) ptx::loadOnce(runs[i], from + first + 8 * i);
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
#pragma unroll
      for (uint32_t& word : runs[i]) word = __shfl_sync(ALL_LANES, word, 2 * digit + half);
      storeWords(to + first + 8 * i, runs[i]);
    }
  }
  __syncwarp();
}
