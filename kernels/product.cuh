// What a Montgomery product does modulo one prime p. R is MA, and a product is
//
//   1. in A, u = x*y/2^32. Each byte of u has its own CRT weight, such that
//      q = sum(byte*weight) is -x*y/N mod MA, and at most C*MA, for C = BYTE_SUM*K;
//   2. in B, r = (x*y + q*N)/MA, with q from the first matrix;
//   3. in A, r again, from the second matrix. Its extra group adds up the weights as
//      30-bit fractions of MB, which tells how often their sum wraps past MB. A's residues
//      are so scaled that adding this count takes the wraps off.
//
// Let N be below L. Values stay below (C + 1)*L, provided that MA is (C + 1)^2 times L.
//
// With SQUARE the modulus is N^2, and a lane's two rows are one number, x0 - x1*N. As x0*y0 = r*R - q*N,
//
//   x*y/R = r - N*(x0*y1 + x1*y0 + q)/R  (mod N^2)
//
// and the last factor matters only modulo N. So the second row is a reduction modulo N too, by the same
// matrices, of a sum that includes the first row's q. It gives at most 2*x*y/MA + C + C*N, so values stay
// below (C + 2)*L, provided that MA is 2*(C + 2)^2 times L, and L is above C.
//
// Every residue is below 2p. p is above 2^30 - 2^20, and in B below 2^30 - 2^16.
// No branch or address depends on a value.
//
// Build flags: those of extension.cuh, SQUARE and FOLDED. Folded matrices hold -1/N and N, so they
// serve one modulus. Otherwise these are applied residue by residue, and are the argument n.
#pragma once

#include "extension.cuh"

static_assert(K <= MAX_PRIMES && (FOLDED || !SQUARE));

// A base's primes are above 2^30 - 2^20, so its product is above 2^(30K - 1). L is 2^ROW_BITS.
constexpr int ROW_BITS = SQUARE ? BITS / 2 : BITS;
constexpr uint64_t GROWTH = BYTE_SUM * K + 2;
static_assert(30 * K - 1 - ROW_BITS >= 37 || 2 * GROWTH * GROWTH < 1ull << (30 * K - 1 - ROW_BITS) % 64);

// A group's four columns are sums over one byte of the weights each, and together make a sum below C*p < 2^18 p.
// A column is at most COLUMN. The weights' top bytes are below 64, so the last column is at most TOP_COLUMN.
constexpr uint64_t COLUMN = BYTE_SUM * 255 * K, TOP_COLUMN = BYTE_SUM * 63 * K;
static_assert(COLUMN + (TOP_COLUMN << 8) + (COLUMN >> 7) < 1ull << 32, "a sum without its low 16 bits must fit a word");

// Returns a row's sum. It is put together from its low 16 bits and the rest: as a sum of
// shifts it becomes a wide multiplication, and those hold up the tensor cores.
DEVICE uint64_t join(const uint32_t* group, int row) {
  const uint32_t *low = group + 2 * row, *high = low + 4;
  uint32_t lowPair = low[0] + (low[1] << 8);
  uint32_t carried = COLUMN + (COLUMN << 8) < 1ull << 32 ? lowPair >> 16 : (low[1] + (low[0] >> 8)) >> 8;
  uint32_t rest = high[0] + (high[1] << 8) + carried;
  return uint64_t(rest >> 16) << 32 | __byte_perm(lowPair, rest, 0x5410);
}

DEVICE Wide join(const uint32_t* group) { return {join(group, 0), join(group, 1)}; }

DEVICE Wide rowByRow(Residue x, Residue y) { return {uint64_t(x.first) * y.first, uint64_t(x.second) * y.second}; }
DEVICE Residue reduced(const Prime& prime, Wide v) { return {prime.reduce(v.first), prime.reduce(v.second)}; }

// Returns x*y. Its rows are below 4p^2, but for the second row of a SQUARE, which is below 8p^2.
DEVICE Wide product(Residue x, Residue y) {
  if (!SQUARE) return rowByRow(x, y);
  return {uint64_t(x.first) * y.first, uint64_t(x.first) * y.second + uint64_t(x.second) * y.first};
}

// Returns what multiplies x row by row to make its square. 4p fits a word.
DEVICE Residue squarer(Residue x) { return {x.first, SQUARE ? 2 * x.first : x.second}; }

// Returns what multiplies a reduced product row by row to undo the reduction: 2^32 mod p, which is below 2^22.
// That product is below 3p, so this one keeps within the bounds of `product`.
DEVICE Residue restorer(const Prime& prime) { return {-(4 * prime.p), -(4 * prime.p)}; }

// Returns (v + q/N)/2^32 for the second row of a SQUARE, with q below 2p. For v below 8p^2 + 2^18 p the sum is below
// 11p^2. Reducing adds less than 2^32 p, which leaves it below 2^64, and gives less than 4p.
DEVICE uint32_t reduceWithQuotient(const Prime& prime, uint64_t v, uint32_t q) {
  uint32_t x = prime.reduce(v + uint64_t(q) * prime.overRoot);
  return min(x, x - 2 * prime.p);
}

// Step 1. 4p^2 is below 2^32 p, so it reduces to below 2p.
DEVICE Residue quotientDigits(const Prime& prime, Wide xy, Residue n) {
  if (SQUARE) {
    uint32_t u = prime.reduce(xy.first);
    return {u, reduceWithQuotient(prime, xy.second, u)};
  }
  Residue u = reduced(prime, xy);
  return FOLDED ? u : reduced(prime, rowByRow(u, n));
}

// Step 2. A folded total is below 4p^2 + 2^18 p < 2^32 p. Otherwise it is below 5p^2 + 2^16 p, which reduces to below 3p.
DEVICE Residue remainder(const Prime& prime, Wide xy, Wide q, Residue n) {
  if (SQUARE) return {prime.reduce(xy.first + q.first), reduceWithQuotient(prime, xy.second + q.second, prime.reduce(q.first))};
  if (!FOLDED) q = rowByRow(reduced(prime, q), n);
  Residue r = reduced(prime, {xy.first + q.first, xy.second + q.second});
  return FOLDED ? r : Residue{prime.trim(r.first), prime.trim(r.second)};
}

// Step 3. The fractions add up to wraps + r/MB, less under C/2^30 lost to
// rounding. Both of those are far below a half, so the nearest integer is right.
DEVICE Residue countWraps(const uint32_t* group) {
  return {uint32_t((join(group, 0) + (1 << 29)) >> 30), uint32_t((join(group, 1) + (1 << 29)) >> 30)};
}

// Base A of a folded system has the largest primes below 2^30 that suit its modulus.
// Up to 140 primes, none of those is more than NEAR_GAP below.
constexpr bool NEAR = FOLDED && K <= 140;
constexpr uint64_t NEAR_GAP = 8000;

// Returns a number below 2p that is congruent to v, a row's sum plus at most C wraps, with no wide multiplication.
//
// Write p = 2^30 - c. `rest` is at most v/2^16, and v - 2^16 rest is below SLACK. So for t = rest/2^14, which is
// at most C, v - t*p is below 2^30 + SLACK + C*c. For NEAR primes that is below 2p. For the others `rest` is first
// raised by rest*c/2^30, less at most 2^8 lost to rounding. Then t*p is still at most v, and short of it by less than
// 2^30 + SLACK + 2^24 + 2^48 (c/2^30)^2, of which the last is at most 2^28.
DEVICE uint32_t extended(const Prime& prime, const uint32_t* group, int row, uint32_t wraps) {
  constexpr uint64_t SLACK = COLUMN + GROWTH + (1 << 16);
  static_assert(NEAR ? SLACK + (GROWTH + 2) * NEAR_GAP < 1 << 30 : SLACK + (1 << 24) + (1 << 28) + (2 << 20) < 1 << 30);
  static_assert((GROWTH << 14) + (GROWTH << 4) < 1ull << 32, "`rest` must fit a word when it is raised");
  const uint32_t *low = group + 2 * row, *high = low + 4;
  uint32_t highPair = high[0] + (high[1] << 8), rest = highPair + (low[1] >> 8);
  // The last three columns' sum, modulo 2^32. A short column has a zero byte to spare, which saves an instruction.
  uint32_t upper = COLUMN < 1 << 24 ? __byte_perm(low[1], rest, 0x5403) : (low[1] << 8) + (highPair << 16);
  if (!NEAR) rest += (rest >> 16) * (((1 << 30) - prime.p) >> 4) >> 10;
  return low[0] + wraps + upper - (rest >> 14) * prime.p;
}

DEVICE Residue extended(const Prime& prime, const uint32_t* group, Residue wraps) {
  return {extended(prime, group, 0, wraps.first), extended(prime, group, 1, wraps.second)};
}
