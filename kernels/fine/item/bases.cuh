// The two bases of a block that has one item, and what its modulus makes of a lane's primes.
// No branch or address depends on the modulus, or on which primes were picked.
//
// Build flags: those of seat.cuh.
#pragma once

#include "seat.cuh"

static_assert(hasRoom(16 * K, BITS));

// Fewer than K of these primes divide a modulus, so K of the 2K candidates are always left for base A.
__device__ constexpr PrimeList<2 * K, 3, 4> CANDIDATES;
__device__ constexpr PrimeList<K, 1, 4> BASE_B;

// Both bases and the modulus, in shared memory.
struct Bases {
  uint32_t primes[2][K];
  uint32_t modulus[W + 1];

  // The whole block calls it, once it has written the modulus.
  DEVICE void choose(uint32_t (&usable)[2 * K]) {
    __syncthreads();
#pragma unroll 1
    for (int first = 0; first < 2 * K; first += THREADS) {
      int i = first + threadIdx.x;
      Field field(CANDIDATES.p[min(i, 2 * K - 1)]);
      uint32_t divides = equal(field.trim(field.residue(modulus)), 0);
      if (i < 2 * K) usable[i] = field.p & (divides - 1);
    }
    __syncthreads();
    for (int i = threadIdx.x; i < K; i += THREADS) {
      primes[A][i] = pickPrime(i, usable, 2 * K);
      primes[B][i] = BASE_B.p[i];
    }
    __syncthreads();
  }
};

// A lane's prime p in A, where x is kept as x*s. A product reduces to xy s^2/2^32, and step 1 wants xy/(2^32 z),
// for z = -N (MA/p)/2^32. p is 3 modulo 4, so s = z^((p - 3)/4) has s^2 z = 1 or -1. In the second case a factor is negated.
struct SideA {
  Field field;
  uint32_t scale;    // the form of s
  uint32_t negates;  // 0 or 1
  uint32_t wrap;     // the form of -MB s

  DEVICE explicit SideA(const Bases& bases) : field(bases.primes[A][Seat::index()]) {
    uint32_t z = field.negate(field.multiply(field.residue(bases.modulus), field.product(bases.primes[A], Seat::index())));
    scale = field.power(z, field.p / 4);
    negates = 1 ^ equal(field.plain(field.multiply(field.multiply(scale, scale), z)), 1);
    wrap = field.negate(field.multiply(scale, field.product(bases.primes[B])));
  }
};

// The same for a prime p in B, where x is kept as the digit x*t, for t = p/MB.
struct SideB {
  Field field;
  uint32_t scale;     // the form of t
  uint32_t toFactor;  // takes y*t to the form of y/MA; below p
  uint32_t quotient;  // the form of t N/MA

  DEVICE explicit SideB(const Bases& bases) : field(bases.primes[B][Seat::index()]) {
    uint32_t cofactor = field.product(bases.primes[B], Seat::index()), radix = field.product(bases.primes[A]);
    uint32_t inverse = field.power(field.multiply(cofactor, radix), field.p - 2);  // t/MA
    scale = field.multiply(inverse, radix);
    toFactor = field.trim(field.form(field.multiply(field.multiply(inverse, cofactor), cofactor)));
    quotient = field.multiply(inverse, field.form(field.residue(bases.modulus)));
  }
};
