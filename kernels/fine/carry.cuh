// Carrying for Fine on words: from words that overflow by a few bits to a number.
#pragma once

#include "../common/words.cuh"

// A warp carries a segment of 31 words. Its lane 0 repeats the word below them, to learn what that passes on.
constexpr int SEGMENT = 31;
__host__ __device__ constexpr int segments(int words) { return (words + SEGMENT - 1) / SEGMENT; }

// Returns this lane's word in a segment.
DEVICE int wordOf(int segment) { return SEGMENT * segment + int(threadIdx.x % 32) - 1; }

// Both functions below return word i of the number whose unreduced words are sum(0),
// sum(1), ..., plus the overflow of sum(-1). i is wordOf a segment, and lane 0's result
// is not valid. A sum is below 2^35.

// Passes each overflow on by one word only. That is all it takes unless the word then
// overflows in turn, as about one random word in 2^30 does: `doubt` says so.
template <class Sum>
DEVICE uint32_t likelyWord(int i, Sum sum, bool& doubt) {
  uint64_t own = sum(i);
  uint32_t word = uint32_t(own) + __shfl_sync(ALL_LANES, uint32_t(own >> 32), threadIdx.x - 1);
  doubt = word < uint32_t(own);
  return word;
}

// Is always right. What likelyWord leaves are carries of one bit, and two votes resolve
// a warp's worth of those. The carry into the segment comes from the nearest word
// below it that does not pass one on.
template <class Sum>
DEVICE uint32_t exactWord(int i, Sum sum) {
  uint32_t word, generate, propagate;
  auto vote = [&](int at) {
    uint64_t value = at < 0 ? 0 : uint32_t(sum(at)) + (sum(at - 1) >> 32);
    word = value;
    generate = __ballot_sync(ALL_LANES, value >> 32 != 0), propagate = __ballot_sync(ALL_LANES, word == ~0u);
  };
  int below = i;
#pragma unroll 1
  do vote(below -= 32); while (propagate == ALL_LANES);
  uint32_t in = carries(generate, propagate) >> 32;
  vote(i);
  return word + (uint32_t(carries(generate, propagate, in)) >> threadIdx.x % 32 & 1);
}
