// Long division by one thread, in variable time. It serves set-up only.
#pragma once

#include "words.cuh"

// u[0..length) -= q*n[0..length). Returns what is to be borrowed from the word above.
// No branch or address depends on the numbers.
DEVICE uint32_t subtractMultiple(uint32_t* u, const uint32_t* n, int length, uint32_t q) {
  uint32_t borrow = 0;
#pragma unroll 4
  for (int i = 0; i < length; i++) {
    uint64_t product = uint64_t(q) * n[i] + borrow;
    borrow = (product >> 32) + (u[i] < uint32_t(product));
    u[i] -= uint32_t(product);
  }
  return borrow;
}

DEVICE int significantWords(const uint32_t* u, int length) {
  while (length > 0 && u[length - 1] == 0) length--;
  return length;
}

// A non-zero divisor of at most MaxWords words, shifted so that its top bit is set.
template <int MaxWords>
class Divisor {
 public:
  DEVICE Divisor(const uint32_t* words, int count) : length(significantWords(words, count)), shift(__clz(words[length - 1])) {
    for (int i = 0; i < length; i++) n[i] = __funnelshift_l(i ? words[i - 1] : 0, words[i], shift);
  }

  // Replaces u[0..count) with its remainder. u has room for two more words.
  DEVICE void reduce(uint32_t* u, int count) const {
    count = significantWords(u, count);
    if (count < length) return;
    u[count] = u[count + 1] = 0;
    for (int i = count; i >= 0; i--) u[i] = __funnelshift_l(i ? u[i - 1] : 0, u[i], shift);

    // The estimate is never too large and at most 3 short, so a second pass ends a
    // place. It leaves the top word zero and the next below `bound`: the next estimate fits a word.
    uint64_t bound = uint64_t(n[length - 1]) + 1;
    for (int place = count - length; place >= 0; place--) {
      uint32_t* top = u + place + length;
      while (uint32_t q = (uint64_t(top[0]) << 32 | top[-1]) / bound) top[0] -= subtractMultiple(u + place, n, length, q);
    }
    // What is left is below 2n.
    int i = length - 1;
    while (i > 0 && u[i] == n[i]) i--;
    if (u[i] >= n[i]) subtractMultiple(u, n, length, 1);
    for (i = 0; i < length; i++) u[i] = __funnelshift_r(u[i], u[i + 1], shift);
  }

 private:
  int length, shift;
  uint32_t n[MaxWords];
};
