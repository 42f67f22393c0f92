// What a tile's Montgomery product does modulo one prime p.
//
// A value x is kept as -x/MB mod p in base A, and as x*2^32/MA mod p in base B. R is MA, and a product modulo N is
//
//   1. in A, a digit for each prime, such that q = sum(digit * MA/p) is -xy/N modulo MA;
//   2. in B, r = (xy + qN)/MA, with q from the first matrix;
//   3. in A, r again, from the second matrix. Each byte of a residue in B has its own weight in the Chinese remainder
//      theorem. A row of fractions tells how often their sum wraps past MB, and adding that count takes the wraps off.
//
// The matrices know nothing of N, so each item may have its own. N enters through one constant for each prime.
//
// With SQUARE the modulus is N^2, and a number is two values, x0 - x1*N. As tensor/product.cuh shows, the second value of
// a product is x0*y1 + x1*y0 + q reduced modulo N, where q is the first value's.
//
// Let N be below L = 2^VALUE_BITS. A digit is below 1.65 p, so q is below 1.65 K MA. MA is above 32 K L, so if the
// factors' values are below 2KL, a product's are below KL/4 + 1.65 K (N + 1), which is below 2KL and below MB/8.
// No branch or address depends on a value.
//
// Build flags: those of field.cuh, and SQUARE.
#pragma once

#include "../field.cuh"

// A tile has eight values, and a block has one tile or two.
constexpr int TILE_VALUES = 8, ITEM_VALUES = SQUARE ? 2 : 1, TILE_ITEMS = TILE_VALUES / ITEM_VALUES, MAX_TILES = 2;
constexpr int VALUE_BITS = BITS / ITEM_VALUES, MAX_MODULI = SQUARE ? 1 : MAX_TILES * TILE_ITEMS;
static_assert(hasRoom(32 * K, VALUE_BITS));

// B is the first K of these. Fewer than K of the others divide each modulus, so K are always left for A.
constexpr int MAX_CANDIDATES = (MAX_MODULI + 1) * K;
__device__ constexpr PrimeList<K + MAX_CANDIDATES, 1, 2> LARGEST_PRIMES;

// What crosses between the bases is below 2^31, so its bytes add up to at most 892. A weight is below 2^30.
constexpr uint64_t MAX_BYTE_SUM = 892 * K;

// A matrix's entry times a value's bytes is low + 2^16 high, where each is the sum for two bytes of the weights.
struct Sum {
  uint32_t low, high;

  DEVICE uint32_t top() const { return high + (low >> 16); }
};
static_assert(MAX_BYTE_SUM * 0xffff < 1ull << 32);

// Returns the count in a sum of fractions. They add up to wraps + r/MB, less under 2 MAX_BYTE_SUM/2^30 lost to rounding.
DEVICE uint32_t countWraps(Sum fractions) { return wraps(fractions.top()); }

// A field with its prime's negative, which saves each use an instruction if it stays in a register. The whole warp makes one.
struct Prime : Field {
  uint32_t minusP;

  DEVICE explicit Prime(const Field& field) : Field(field), minusP(ptx::inRegister(-p)) {}
};

// Returns a number that is congruent to a sum plus a count of wraps. Write p = 2^30 - c. Taking off p for each
// 2^30 of the sum leaves less than 2^30 + c MAX_BYTE_SUM, and there are at most MAX_BYTE_SUM wraps.
DEVICE uint32_t shortened(const Prime& prime, Sum sum, uint32_t wraps) {
  return sum.low + (sum.high << 16) + wraps + (sum.top() >> 14) * prime.minusP;
}

// Reports whether `shortened` gives less than `times` p, for the first so many primes.
constexpr bool shortensTo(double times, int primes) {
  uint32_t p = LARGEST_PRIMES.p[primes - 1];
  return CEILING + (CEILING - p + 1) * MAX_BYTE_SUM < times * p;
}
static_assert(shortensTo(SQUARE ? 1.5 : 2.5, K + MAX_CANDIDATES) && shortensTo(1.5, K));

// What a lane has for one prime, in two neighbouring values. Those are two items, or with SQUARE one.
struct alignas(8) Residue {
  uint32_t first, second;
};

struct WideResidue {
  uint64_t first, second;
};

DEVICE WideResidue product(Residue x, Residue y) {
  if (!SQUARE) return {multiplyWide(x.first, y.first), multiplyWide(x.second, y.second)};
  return {multiplyWide(x.first, y.first), multiplyWide(x.first, y.second, multiplyWide(x.second, y.first))};
}

// A residue is below 2^31 with SQUARE, so it can be doubled.
DEVICE WideResidue square(Residue x) {
  return {multiplyWide(x.first, x.first), multiplyWide(x.second, SQUARE ? 2 * x.first : x.second)};
}

// Below, `n` has each item's constant. With SQUARE there is only the first, and the second brings the first value's q
// into the second's sum. Both are below p.

// Step 1. Residues in A are below 2.5 p, or with SQUARE 1.5 p, so a sum is below 6.25 p^2.
// It reduces to below 2.57 p, and that times the constant to below 1.65 p.
DEVICE Residue quotientDigits(const Field& field, WideResidue xy, Residue n) {
  uint32_t first = field.multiply(field.reduce(xy.first), n.first);
  if (SQUARE) return {first, field.multiply(field.reduce(multiplyWide(first, n.second, xy.second)), n.first)};
  return {first, field.multiply(field.reduce(xy.second), n.second)};
}

// Step 2. Residues in B are below 2p and q is below 1.5 p, so a sum is below 5.5 p^2, and reduces to below 3p.
// A second value's is below 11 p^2. Reducing adds less than 2^32 p, which leaves it below 2^64, and gives less than 4p.
DEVICE Residue remainder(const Prime& prime, WideResidue xy, Residue q, Residue n) {
  auto finish = [&](uint64_t sum, uint32_t times) {
    uint32_t r = prime.reduce(sum);
    return min(r, r + times * prime.minusP);
  };
  uint32_t first = finish(multiplyWide(q.first, n.first, xy.first), 1);
  if (SQUARE) return {first, finish(multiplyWide(q.second, n.first, multiplyWide(q.first, n.second, xy.second)), 2)};
  return {first, finish(multiplyWide(q.second, n.second, xy.second), 1)};
}
