// How a block picks its primes, and what it works out for each. product.cuh says what those constants are for.
// No branch or address depends on a modulus, or on which primes were picked.
//
// Build flags: those of seat.cuh.
#pragma once

#include "seat.cuh"

// A number for each item of a block, as Field::residue reads them.
using Numbers = uint32_t[MAX_TILES * TILE_ITEMS][W + 1];

// What does not depend on a modulus. "Its weight" is a residue's in the other base, as a multiple of M/p.
struct alignas(16) PrimeConstants {
  uint32_t weights[4];  // of each byte, below p
  uint32_t scale;       // the form of the residue of 1
  uint32_t one;         // the residue of 1, below p
  uint32_t modulus;     // Field::multiply takes this and the form of 1/N in A, or N in B, to a modulus's constant
  uint32_t quotient;    // the second constant of a SQUARE, below p
};

// Base A keeps x*s, for s = -1/MB. Two reductions leave xy s^2 n/2^64, which must be -xy/(N MA/p). Modulo p, q is its digit times MA/p.
// The arguments are the forms of MA/p and MB, and of their inverses.
DEVICE PrimeConstants constantsInA(const Field& f, uint32_t cofactor, uint32_t other, uint32_t overCofactor, uint32_t overOther) {
  uint32_t scale = f.negate(overOther);
  uint32_t modulus = f.form(f.negate(f.multiply(f.multiply(other, other), overCofactor)));
  return {{1, 1 << 8, 1 << 16, 1 << 24}, scale, f.plain(scale), modulus, f.plain(f.multiply(f.multiply(scale, scale), cofactor))};
}

// Base B keeps x*t, for t = 2^32/MA. One reduction takes (xy + qN) t^2 to r*t. A residue's weight is 1/(t MB/p).
DEVICE PrimeConstants constantsInB(const Field& f, uint32_t other, uint32_t overCofactor, uint32_t overOther) {
  uint32_t scale = f.form(overOther), squared = f.multiply(scale, scale), weight = f.plain(f.multiply(other, overCofactor));
  PrimeConstants constants = {{}, scale, f.plain(scale), squared, f.plain(squared)};
#pragma unroll
  for (int byte = 0; byte < 4; byte++) constants.weights[byte] = f.trim(f.multiply(weight, 1 << 8 * byte));
  return constants;
}

// Returns 1 if the field's prime divides one of four numbers, and otherwise 0.
DEVICE uint32_t dividesAny(const Field& field, const uint32_t (*numbers)[W + 1]) {
  uint32_t rests[4] = {}, divides = 0;  // a number over a power of 2^32, at most p + 1
#pragma unroll 2
  for (int word = 0; word < VALUE_BITS / 32; word++) {
#pragma unroll
    for (int i = 0; i < 4; i++) rests[i] = field.reduce(uint64_t(rests[i]) + numbers[i][word]);
  }
#pragma unroll
  for (uint32_t rest : rests) divides |= equal(field.trim(rest), 0);
  return divides;
}

// Both bases, in shared memory. The whole block calls each member.
struct Bases {
  PrimeConstants constants[2][K];
  uint32_t primes[2][K];

  // Picks the primes for the first so many moduli, which copies follow up to a multiple of four.
  DEVICE void choose(const Numbers& moduli, int count, uint32_t (&usable)[MAX_CANDIDATES]) {
    int candidates = (count + 1) * K;
#pragma unroll 1
    for (int first = 0; first < candidates; first += THREADS) {
      int i = first + threadIdx.x;
      Field field(LARGEST_PRIMES.p[K + min(i, candidates - 1)]);
      uint32_t divides = 0;
#pragma unroll 1
      for (int modulus = 0; modulus < count; modulus += 4) divides |= dividesAny(field, moduli + modulus);
      if (i < candidates) usable[i] = field.p & (divides - 1);
    }
    __syncthreads();
    if (threadIdx.x < K) {
      primes[A][threadIdx.x] = pickPrime(threadIdx.x, usable, candidates);
      primes[B][threadIdx.x] = LARGEST_PRIMES.p[threadIdx.x];
    }
    __syncthreads();
    findConstants();
  }

  DEVICE Field field(int set) const { return Field(primes[Seat::base()][Seat::index(set)]); }
  DEVICE const PrimeConstants& own(int set) const { return constants[Seat::base()][Seat::index(set)]; }

  // Returns a number's residue.
  DEVICE uint32_t residue(const Field& field, int set, const uint32_t* number) const {
    return field.trim(field.multiply(field.residue(number), own(set).scale));
  }

  // Returns a modulus's constant.
  DEVICE uint32_t modulusConstant(const Field& field, int set, const uint32_t* modulus) const {
    uint32_t n = field.residue(modulus);
    if (Seat::base() == A) n = field.power(field.form(n), field.p - 2);
    return field.trim(field.multiply(n, own(set).modulus));
  }

 private:
  DEVICE void findConstants() {
    int base = threadIdx.x / K % 2, i = threadIdx.x % K;
    Field f(primes[base][i]);
    uint32_t cofactor = f.product(primes[base], i), other = f.product(primes[1 - base]);
    uint32_t overBoth = f.power(f.multiply(cofactor, other), f.p - 2);
    uint32_t overCofactor = f.multiply(overBoth, other), overOther = f.multiply(overBoth, cofactor);
    if (threadIdx.x < K) constants[A][i] = constantsInA(f, cofactor, other, overCofactor, overOther);
    else if (threadIdx.x < 2 * K) constants[B][i] = constantsInB(f, other, overCofactor, overOther);
    __syncthreads();
  }
};
