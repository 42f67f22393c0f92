// Long division by one thread, in variable time. It serves set-up only.
#pragma once

#include "../common/words.cuh"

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
    reciprocal = (1 - 0x1p-48) / (leading(n) + 1);
  }

  // Replaces u[0..count) with its remainder. u has room for two more words.
  DEVICE void reduce(uint32_t* u, int count) const {
    count = significantWords(u, count);
    if (count < length) return;
    u[count] = u[count + 1] = 0;
    for (int i = count; i >= 0; i--) u[i] = __funnelshift_l(i ? u[i - 1] : 0, u[i], shift);

    // A place ends with its top word zero, and seldom takes a second pass, for which the whole warp would wait.
    for (int place = count - length; place >= 0; place--) {
      uint32_t* part = u + place;
      while (uint32_t q = estimate(part)) part[length] -= subtractMultiple(part, n, length, q);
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
  // It is so far below 1/(leading(n) + 1) that the few roundings, of 2^-53 each, cannot make an estimate too large.
  double reciprocal;

  // Returns the top two of `length` words.
  DEVICE double leading(const uint32_t* words) const { return 0x1p32 * words[length - 1] + (length > 1 ? words[length - 2] : 0); }

  // Returns at most the quotient of length + 1 words by n, and 0 only if their top word is 0. Before it is
  // rounded down, it is less than 2^-14 short of a quotient that fits a word.
  DEVICE uint32_t estimate(const uint32_t* part) const {
    double q = (0x1p64 * part[length] + leading(part)) * reciprocal;
    return max(q < 0x1p32 ? uint32_t(q) : ~0u, uint32_t(part[length] != 0));
  }
};
