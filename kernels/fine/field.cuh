// The primes of Fine's residues, and arithmetic modulo one of them.
// Which primes a block has is as secret as its moduli, so nothing here divides or branches on a value.
//
// Build flags: BITS, and PRIMES in a base.
#pragma once

#include "../common/masks.cuh"

// Every prime is less than 2^15 below 2^30, so a base's product is above 2^(30K - 1).
constexpr int W = BITS / 32, K = PRIMES;
constexpr uint32_t CEILING = 1 << 30, WIDEST_GAP = 1 << 15;
static_assert(K < 1 << 14);

enum Base { A, B };

// Reports whether a base's product is above `factor` times 2^bits.
constexpr bool hasRoom(int factor, int bits) { return 30 * K - 1 - bits >= 31 || factor <= 1 << (30 * K - 1 - bits); }

// The largest primes below 2^30 that leave an odd remainder modulo a power of two, in descending order.
template <int Count, int Remainder, int Modulus>
struct PrimeList {
  uint32_t p[Count] = {};

  constexpr PrimeList() {
    bool composite[WIDEST_GAP] = {};  // by the distance below 2^30
    for (uint32_t d = 3; d * d < CEILING; d += 2) {
      uint32_t gap = CEILING % d;
      for (gap += gap % 2 ? 0 : d; gap < WIDEST_GAP; gap += 2 * d) composite[gap] = true;
    }
    for (uint32_t i = 0, gap = Modulus - Remainder; i < Count; gap += Modulus) {
      if (!composite[gap]) p[i++] = CEILING - gap;
    }
  }
};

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
  uint32_t one;     // the form of 1, below 2^17
  uint32_t radix;   // the form of 2^32, below p

  // The whole warp calls it.
  DEVICE explicit Field(uint32_t prime) : p(prime), negInv(ptx::inRegister(negatedInverse(prime))), one(4 * (CEILING - prime)) {
    uint64_t square = multiplyWide(one, one);
    radix = trim(uint32_t(square) - uint32_t(square / CEILING) * p);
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
    uint32_t result = one;
#pragma unroll 2
    for (int bit = 0; bit < 30; bit++) {
      result = choose(exponent >> bit & 1, multiply(result, x), result);
      x = multiply(x, x);
    }
    return result;
  }

  // Returns the form of the product of a base's primes, without that at index `skipped`.
  DEVICE uint32_t product(const uint32_t* base, int skipped = K) const {
    uint32_t result = one;
#pragma unroll 4
    for (int i = 0; i < K; i++) result = multiply(result, form(i == skipped ? 1 : base[i]));
    return result;
  }
};

// Sets row[i] to scale * M/p, for prime i of a base whose product is M. That is the product of the
// primes before it, times that of those after it. `scale` and the row are forms, and the row is below the field's prime.
DEVICE void findCofactors(uint32_t* row, const Field& field, const uint32_t* base, uint32_t scale) {
  uint32_t before = scale, after = field.one;
#pragma unroll 4
  for (int i = 0; i < K; i++) {
    row[i] = before;
    before = field.multiply(before, field.form(base[i]));
  }
#pragma unroll 4
  for (int i = K - 1; i >= 0; i--) {
    row[i] = field.trim(field.multiply(row[i], after));
    after = field.multiply(after, field.form(base[i]));
  }
}

// Returns the one that is number `index` among the primes of a list, which has zeros between them.
DEVICE uint32_t pickPrime(int index, const uint32_t* list, int length) {
  uint32_t chosen = 0, before = 0;
#pragma unroll 4
  for (int i = 0; i < length; i++) {
    chosen = choose(equal(before, index), list[i], chosen);
    before += list[i] & 1;
  }
  return chosen;
}

// Returns how often sum(digit * M/p) wraps past M, given the sum of digit/2^16. The sum of digit/p is that count plus
// the value over M, which must be below 1/8. Taking 2^30 for p, and rounding each term down, loses less than K/2^12.
DEVICE uint32_t wraps(uint32_t tops) {
  static_assert(K < 1 << 10);
  return (tops + (1 << 13)) >> 14;
}
