// What a Montgomery product does modulo one prime p of three bytes. The steps, and the bounds on values, are those of ../product.cuh.
//
// Wide multiplications hold up the tensor cores, and narrow ones do not. A whole number below 2^24 has the same bits as the
// float that is 2^-149 times as large. So a product of floats finds a quotient, and the remainder is right modulo 2^32.
// Every rounding is towards zero and loses less than a part in 2^23, so a quotient is never too large.
//
// A value x is kept as -x/MB mod p in A, and as x/MA mod p in B. A residue is below 1.04 p. No branch or address depends on a value.
//
// Build flags: those of ../product.cuh, in which K counts the words of a base and not its primes.
#pragma once

#include "../../common/ptx_narrow.cuh"
#include "../product.cuh"

// Three words hold four residues.
constexpr int NARROW_PRIMES = K / 3 * 4;
constexpr double LEAST_PRIME = 3'392'000, GREATEST_PRIME = 3'400'000;
static_assert(K % 12 == 0 && FOLDED);

// What crosses between the bases is below 2^23, so C is at most this. A weight's top byte is at most 51.
constexpr uint64_t NARROW_C = 637 * NARROW_PRIMES;
static_assert(NARROW_C <= BYTE_SUM * K, "../product.cuh counts the wraps");

// MA and MB must be 2 (C + 2)^2 L. A prime is above 2^21.69.
static_assert(21.69 * NARROW_PRIMES > ROW_BITS + 33 && NARROW_C + 2 < 1 << 16);

// Two roundings lose less than this many times p from a product's quotient, for each p^2 in the product.
constexpr double LOSS = GREATEST_PRIME / (1 << 22);
constexpr double RESIDUE_BOUND = 1.04, PRODUCT_BOUND = 1 + RESIDUE_BOUND * RESIDUE_BOUND * LOSS;
static_assert(PRODUCT_BOUND * GREATEST_PRIME < 1 << 23);

// A second row's sum of products, and the first row's quotient times a constant.
constexpr double CROSS_BOUND = 2 * PRODUCT_BOUND, QUOTIENT_BOUND = 1 + RESIDUE_BOUND * LOSS;
static_assert(CROSS_BOUND * GREATEST_PRIME < 1 << 24 && (PRODUCT_BOUND + 1 + PRODUCT_BOUND * LOSS) * GREATEST_PRIME < 1 << 24);

// A prime's three columns: the sums for each byte of the weights.
struct Columns {
  uint32_t low, middle, high;
};

struct NarrowPrime {
  uint32_t minusP;
  uint32_t inverse;  // the float 2^149/p
  uint32_t third;    // with SQUARE, -1/N mod p in A and 1/N in B; otherwise highInverse()

  // Returns the float 2^16/p, which has the same digits.
  DEVICE uint32_t highInverse() const { return SQUARE ? inverse - (133 << 23) : third; }

  // Returns x*y + addend, less a multiple of p that leaves under 1 + LOSS xy/p^2 times p of the product. That is below 2^24 p.
  DEVICE uint32_t multiply(uint32_t x, uint32_t y, uint32_t addend = 0) const {
    return ptx::multiplyFloats(x, ptx::multiplyFloats(y, inverse)) * minusP + ptx::opaque(x * y + addend);
  }

  // Returns a residue that is congruent to a sum of columns. Up to 8p may have been added to the lowest.
  // `rest` is less than 2^16 short of the sum, and its one rounding loses less than rest/2^7.
  DEVICE uint32_t reduce(Columns sum) const {
    constexpr double MOST_REST = 51 * NARROW_C + (1 << 16);
    static_assert(257 * 255 * NARROW_C + 8 * GREATEST_PRIME < 1ull << 32 && MOST_REST < 1 << 24);
    static_assert((1 << 16) + MOST_REST / (1 << 7) < (RESIDUE_BOUND - 1) * LEAST_PRIME);
    uint32_t low = ptx::opaque(sum.low + (sum.middle << 8)), rest = sum.high + (low >> 16);
    return ptx::multiplyFloats(rest, highInverse()) * minusP + ptx::opaque(low + (sum.high << 16));
  }

  // The same for a number below 2^32.
  DEVICE uint32_t reduce(uint32_t x) const { return ptx::multiplyFloats(x >> 16, highInverse()) * minusP + x; }
};

// Returns x*y. Its rows are below PRODUCT_BOUND p, but for the second row of a SQUARE, which is below CROSS_BOUND p.
DEVICE Residue product(const NarrowPrime& prime, Residue x, Residue y) {
  uint32_t first = prime.multiply(x.first, y.first);
  if (!SQUARE) return {first, prime.multiply(x.second, y.second)};
  return {first, prime.multiply(x.second, y.first, prime.multiply(x.first, y.second))};
}

// Returns x^2 plus an addend, within the same bounds.
DEVICE Residue square(const NarrowPrime& prime, Residue x, Residue addend = {}) {
  uint32_t first = prime.multiply(x.first, x.first, addend.first);
  return {first, SQUARE ? prime.multiply(2 * x.second, x.first, addend.second) : prime.multiply(x.second, x.second, addend.second)};
}

// Returns a product as it can wait for step 2: below 2^23.
DEVICE Residue waiting(const NarrowPrime& prime, Residue xy) { return {xy.first, SQUARE ? prime.reduce(xy.second) : xy.second}; }

// Step 1. The digits are below 2^23.
DEVICE Residue quotientDigits(const NarrowPrime& prime, Residue xy) {
  return {xy.first, SQUARE ? prime.reduce(prime.multiply(xy.first, prime.third, xy.second)) : xy.second};
}

// Step 2, from each row's columns. `low` is their lowest plus the product.
DEVICE Residue remainder(const NarrowPrime& prime, Residue low, Columns first, Columns second) {
  static_assert(CROSS_BOUND + QUOTIENT_BOUND < 8);
  if (SQUARE) low.second = prime.multiply(prime.reduce(first), prime.third, low.second);
  return {prime.reduce({low.first, first.middle, first.high}), prime.reduce({low.second, second.middle, second.high})};
}

// Step 3.
DEVICE uint32_t extended(const NarrowPrime& prime, Columns sum, uint32_t wraps) { return prime.reduce({sum.low + wraps, sum.middle, sum.high}); }
