// Sums of long numbers by a whole warp, at any length. Unless a function says otherwise, lane l has words
// l, l + 32, ... of a number, and the warp takes them 32 at a time from the lowest up. No branch or address depends on a number.
#pragma once

#include "../common/words.cuh"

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

// Adds y and a carry to x, modulo their length. Lane l has words Run*l, Run*l + 1, ... of each.
template <int Run>
DEVICE void addRuns(uint32_t (&x)[Run], const uint32_t (&y)[Run], uint32_t carry) {
  uint32_t ones = ~0u;
  ptx::Chain own, incoming;
#pragma unroll
  for (int i = 0; i < Run; i++) ones &= x[i] = own.add(x[i], y[i]);
  uint32_t generate = __ballot_sync(ALL_LANES, own.end());
  uint32_t into = carries(generate, __ballot_sync(ALL_LANES, ones == ~0u), carry) >> lane() & 1;
#pragma unroll
  for (int i = 0; i < Run; i++) x[i] = incoming.add(x[i], i ? 0 : into);
}

// Brings u into [0, n), from within 2^bits n of zero. n has w words, fewer than Limit, and u has one more, in two's complement.
// The pass for a bit leaves u within 2^bit n of zero, and the last adds n if u is negative.
//
// There are many passes, so here a lane keeps a run of neighbouring words in registers, and a pass takes one pair of votes.
template <int Limit, int Run = 1>
DEVICE void shorten(uint32_t* u, const uint32_t* n, int w, int bits) {
  if constexpr (32 * Run < Limit) {
    if (w >= 32 * Run) return shorten<Limit, Run + 1>(u, n, w, bits);
  }
  int first = Run * lane();
  uint32_t words[Run], of[Run + 1], extension = -(u[w] >> 31);
#pragma unroll
  for (int i = 0; i < Run; i++) words[i] = first + i <= w ? u[first + i] : extension;
#pragma unroll
  for (int i = 0; i <= Run; i++) of[i] = wordOf(n, w, first + i - 1);
  __syncwarp();

#pragma unroll 1
  for (int bit = bits - 1; bit >= -1; bit--) {
    uint32_t negative = ptx::opaque(-(__shfl_sync(ALL_LANES, words[Run - 1], 31) >> 31));
    uint32_t flip = ~negative, keep = bit < 0 ? negative : ~0u, term[Run];
#pragma unroll
    for (int i = 0; i < Run; i++) term[i] = (__funnelshift_l(of[i], of[i + 1], max(bit, 0)) ^ flip) & keep;
    addRuns(words, term, flip & keep & 1);
  }

#pragma unroll
  for (int i = 0; i < Run; i++)
    if (first + i <= w) u[first + i] = words[i];
  __syncwarp();
}
