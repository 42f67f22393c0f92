// Sums of long numbers by a whole warp, at any length. Lane l has words l, l + 32, ... of a number, and
// the warp takes them 32 at a time from the lowest up. No branch or address depends on a number.
#pragma once

#include "words.cuh"

DEVICE int lane() { return threadIdx.x % 32; }

// Returns word i of a number, which is zero outside its length.
DEVICE uint32_t wordOf(const uint32_t* number, int length, int i) { return uint32_t(i) < uint32_t(length) ? number[i] : 0; }

// Adds two numbers, 32 words in each call.
struct Adder {
  uint32_t carry = 0;

  DEVICE uint32_t add(uint32_t a, uint32_t b) {
    uint32_t sum = a + b;
    uint64_t into = carries(__ballot_sync(ALL_LANES, sum < a), __ballot_sync(ALL_LANES, sum == ~0u), carry);
    carry = into >> 32;
    return sum + (uint32_t(into) >> lane() & 1);
  }
};

// Moves a number up by one word, 32 words in each call.
struct Raiser {
  uint32_t last = 0;

  DEVICE uint32_t raise(uint32_t word) {
    uint32_t below = __shfl_sync(ALL_LANES, lane() == 31 ? last : word, lane() - 1);
    last = word;
    return below;
  }
};

// Adds to u, modulo its length, the sum of digits[i] times number i, whose words term(i, word) gives.
// There are fewer than 2^16 terms, so what a column passes to the next is below 2^48.
template <class Term>
DEVICE void addMultiples(uint32_t* u, int length, const uint32_t* digits, int count, Term term) {
  Raiser highs, tops, spills;
  Adder adder;
  __syncwarp();
#pragma unroll 1
  for (int first = 0; first < length; first += 32) {
    int word = min(first + lane(), length - 1);
    uint32_t low = wordOf(u, length, first + lane()), high = 0, top = 0;
#pragma unroll 8
    for (int i = 0; i < count; i++) {
      uint32_t digit = digits[i], factor = term(i, word);
      ptx::Chain chain;
      chain.multiplyAdd(low, high, digit, factor);
      top = chain.end(top);
    }
    uint64_t column = low + (uint64_t(tops.raise(top)) << 32 | highs.raise(high));
    uint32_t sum = adder.add(column, spills.raise(column >> 32));
    if (first + lane() < length) u[word] = sum;
  }
  __syncwarp();
}

// Brings u into [0, n), from within 2^bits n of zero. n has w words, and u has one more, in two's complement.
// The pass for a bit leaves u within 2^bit n of zero, and the last adds n if u is negative.
DEVICE void shorten(uint32_t* u, const uint32_t* n, int w, int bits) {
  uint32_t sign = u[w];
  __syncwarp();
#pragma unroll 1
  for (int bit = bits - 1; bit >= -1; bit--) {
    uint32_t negative = ptx::opaque(-(sign >> 31)), flip = ~negative, keep = bit < 0 ? negative : ~0u, sum;
    Adder adder{flip & keep & 1};
#pragma unroll 1
    for (int first = 0; first <= w; first += 32) {
      int i = first + lane();
      uint32_t shifted = __funnelshift_l(wordOf(n, w, i - 1), wordOf(n, w, i), max(bit, 0));
      sum = adder.add(wordOf(u, w + 1, i), (shifted ^ flip) & keep);
      if (i <= w) u[i] = sum;
    }
    sign = __shfl_sync(ALL_LANES, sum, w % 32);
  }
}
