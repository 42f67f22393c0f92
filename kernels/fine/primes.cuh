// The primes of on_residues.cu, and arithmetic modulo one of them.
// Which primes a block has is as secret as its modulus, so nothing here divides or branches on a value.
//
// Build flag: BITS.
#pragma once

#include "../common/words.cuh"

// A base has K primes, each less than 2^14 below 2^30, so its product is above 2^(30K - 1).
// That is at least 16K * 2^BITS, which is the room that on_residues.cu asks for.
constexpr int W = BITS / 32, K = (BITS + 13 + 29) / 30;
constexpr uint32_t CEILING = 1 << 30, FLOOR = CEILING - (1 << 14);
static_assert(16 * K <= 1 << 12);

// No composite below 3.2 * 10^9 passes Miller and Rabin's test to the bases 2, 3, 5 and 7.
constexpr bool isPrime(uint32_t n) {
  constexpr uint64_t bases[] = {2, 3, 5, 7};
  uint32_t odd = n - 1;
  while (odd % 2 == 0) odd /= 2;
  for (uint64_t base : bases) {
    uint64_t x = 1;
    for (uint32_t e = odd; e; e /= 2, base = base * base % n) x = e % 2 ? x * base % n : x;
    bool passes = x == 1;
    for (uint32_t e = odd; e < n - 1; e *= 2, x = x * x % n) passes |= x == n - 1;
    if (!passes) return false;
  }
  return true;
}

// The largest primes below 2^30 that leave a remainder modulo 4.
template <int Count, int Remainder>
struct PrimeList {
  uint32_t p[Count] = {};

  constexpr PrimeList() {
    uint32_t n = CEILING - 4 + Remainder;
    for (int i = 0; i < Count; n -= 4) {
      if (isPrime(n)) p[i++] = n;
    }
  }
};

// Fewer than K of these primes divide a modulus, so K of the 2K candidates are always left for base A.
__device__ constexpr PrimeList<2 * K, 3> CANDIDATES;
__device__ constexpr PrimeList<K, 1> BASE_B;
static_assert(CANDIDATES.p[2 * K - 1] > FLOOR && BASE_B.p[K - 1] > FLOOR);

// Returns 1 if x and y are equal, and otherwise 0. Both are below 2^31.
DEVICE uint32_t equal(uint32_t x, uint32_t y) { return ((x ^ y) - 1) >> 31; }

// Returns a*b + c. As a chain it is one instruction, where from C++ the compiler often makes two.
DEVICE uint64_t multiplyWide(uint32_t a, uint32_t b, uint64_t c = 0) {
  uint32_t low = c, high = c >> 32;
  ptx::Chain().multiplyAdd(low, high, a, b);
  return uint64_t(high) << 32 | low;
}

// The form of x is x * 2^32 mod p, below 2p. `multiply` takes two forms to that of their product,
// and a form and a plain number to their plain product.
struct Field {
  uint32_t p;
  uint32_t negInv;  // -1/p mod 2^32
  uint32_t one;     // the form of 1, below 2^16
  uint32_t radix;   // the form of 2^32, below p

  // The whole warp calls it.
  DEVICE explicit Field(uint32_t prime) : p(prime), negInv(ptx::inRegister(negatedInverse(prime))), one(4 * (CEILING - prime)) {
    uint32_t square = one * one;
    radix = trim(square - square / CEILING * p);
  }

  // Returns v/2^32 mod p, below v/2^32 + p.
  DEVICE uint32_t reduce(uint64_t v) const { return multiplyWide(uint32_t(v) * negInv, p, v) >> 32; }
  DEVICE uint32_t multiply(uint32_t x, uint32_t y) const { return reduce(multiplyWide(x, y)); }

  // Returns x - p, or x if that is below p.
  DEVICE uint32_t trim(uint32_t x) const { return min(x, x - p); }

  DEVICE uint32_t form(uint32_t x) const { return multiply(x, radix); }
  DEVICE uint32_t plain(uint32_t x) const { return trim(reduce(x)); }
  DEVICE uint32_t negate(uint32_t x) const { return trim(p - trim(x)); }

  // Returns a number of W + 1 words modulo p, below 2p.
  DEVICE uint32_t residue(const uint32_t* number) const {
    uint32_t rest = 0;
#pragma unroll 4
    for (int i = W; i >= 0; i--) rest = reduce(multiplyWide(rest, radix, multiplyWide(number[i], one)));
    return rest;
  }

  // Takes a form to that of its power, for an exponent below 2^30.
  DEVICE uint32_t power(uint32_t x, uint32_t exponent) const {
    uint32_t result[1] = {one};
#pragma unroll 2
    for (int bit = 0; bit < 30; bit++) {
      copyIf(exponent >> bit & 1, result, {multiply(result[0], x)});
      x = multiply(x, x);
    }
    return result[0];
  }

  // Returns the form of the product of a base's primes, without that at index `skipped`.
  DEVICE uint32_t product(const uint32_t* base, int skipped = K) const {
    uint32_t result = one;
#pragma unroll 4
    for (int i = 0; i < K; i++) result = multiply(result, form(i == skipped ? 1 : base[i]));
    return result;
  }
};

// Returns the candidate that is number `index` among those that do not divide n.
// The whole block calls it, with room for 2K words.
DEVICE uint32_t coprimeCandidate(int index, const uint32_t* n, uint32_t* usable) {
  Field field(CANDIDATES.p[threadIdx.x % (2 * K)]);
  uint32_t divides = equal(field.trim(field.residue(n)), 0);
  if (threadIdx.x < 2 * K) usable[threadIdx.x] = field.p & (divides - 1);
  __syncthreads();
  uint32_t chosen[1] = {}, before = 0;
#pragma unroll 4
  for (int i = 0; i < 2 * K; i++) {
    copyIf(equal(before, index), chosen, {usable[i]});
    before += usable[i] & 1;
  }
  return chosen[0];
}
