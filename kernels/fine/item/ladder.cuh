// An item's multiplications, in a half for each base. A thread has one half or both.
//
// A number is kept modulo each prime of two bases, A and B, whose products are MA and MB. R is MA, and a product is
//
//   1. in A, a digit for each prime p, such that q = sum(digit * MA/p) is -xy/N modulo MA;
//   2. in B, r = (xy + qN)/MA, with q from the first matrix. B keeps every number as such digits;
//   3. in A, r again: sum(digit * MB/p) from the second matrix, less MB for each time that it wraps.
//
// A digit of step 1 is below 1.51 p, so r is below xy/MA + 1.51 K N. MA is above 16K * 2^BITS. So if y is
// below 2K * 2^BITS, r is below x/8 + 1.51 K N. Numbers below 2K * 2^BITS therefore stay so, and an x below 2KN does too.
//
// The exponent is read from its lowest bit up. The tensor cores have room for two values at once: the
// square, x^(2^i) R, and the product of the squares so far, which is not in Montgomery form. So a bit costs
// one multiplication and needs no table. The product is a round behind, so that no lane waits for the square to reach it.
//
// Build flags: those of extension.cuh, and PARKED: how many steps of the second matrix stay in shared memory.
#pragma once

#include "bases.cuh"
#include "extension.cuh"

// Whether the lane has a residue of the product. Otherwise it has one of the square.
DEVICE bool multiplies() { return Seat::value(); }

DEVICE uint32_t fromSquare(const Seat& seat, uint32_t word) { return __shfl_sync(ALL_LANES, word, seat.twinLane); }

// A round is `lead`, then `prepare` for the next round while others work, and `follow`. The lane's residue x changes only if `moves` is 1.
struct HalfA {
  static constexpr Base BASE = A;
  const SideA side;
  const Seat& seat;
  const Extension<PARKED> extension;
  Crossing crossing;
  uint32_t x;  // below 1.01 p

  DEVICE HalfA(const Seat& seat, const Bases& bases, Matrices& matrices, Crossing::Memory& memory)
      : side(bases), seat(seat), extension(seat, matrices, side.field, bases.primes[B], side.scale, memory.digits[B]), crossing(seat, memory, A) {}

  // A factor is x * sign + offset. The product's lanes have no sign, and the last square for an offset.
  DEVICE void begin() {
    sign = ptx::inRegister(multiplies() ? 0 : 1 - 2 * side.negates);
    offset = 2 * side.field.p * side.negates;
  }

  // Step 1. The factor is at most 2p, so the digit is below 1.51 p.
  DEVICE void lead(bool) {
    factor = x * sign + offset;
    crossing.show(side.field.multiply(x, factor));
  }

  DEVICE void prepare(bool product, uint32_t) {
    uint32_t last = fromSquare(seat, factor);
    offset = ptx::opaque(product ? last : offset);
  }

  // Step 3. The sum is below 2^54, and so reduces to below 1.01 p.
  DEVICE void follow(uint32_t moves) {
    crossing.await();
    uint64_t sum = extension.multiply([&](uint32_t ones) {
      return multiplyWide(wraps(__shfl_sync(ALL_LANES, ones, seat.topsLane)), side.wrap);
    });
    x = choose(moves, side.field.reduce(sum), x);
  }

 private:
  uint32_t sign, offset, factor;
};

struct HalfB {
  static constexpr Base BASE = B;
  const SideB side;
  const Seat& seat;
  const Extension<0> extension;
  Crossing crossing;
  uint32_t x;  // below 2p

  DEVICE HalfB(const Seat& seat, const Bases& bases, Matrices& matrices, Crossing::Memory& memory)
      : side(bases), seat(seat), extension(seat, matrices, side.field, bases.primes[A], side.quotient, memory.digits[A]), crossing(seat, memory, B) {}

  DEVICE void begin() { last = 0; }

  // Step 2. The factor is below 1.5 p, so the product with the entry is below 2^32 p.
  DEVICE void lead(bool product) {
    factor = side.field.multiply(x, side.toFactor);
    uint64_t xy = multiplyWide(x, product ? last : factor);
    crossing.await();
    result = side.field.reduce(extension.multiply([&](uint32_t) { return xy; }));
    crossing.show(result);
  }

  DEVICE void prepare(bool, uint32_t moves) {
    last = fromSquare(seat, factor);
    x = choose(moves, result, x);
  }

  DEVICE void follow(uint32_t) {}

 private:
  uint32_t last, factor, result;
};

// Takes the square and the product past bits [first, last) of an exponent. A's half comes before B's.
template <class... Half>
DEVICE void climb(const uint32_t* exponent, uint32_t first, uint32_t last, Half&... halves) {
  bool product = ptx::inRegister(multiplies());
  uint32_t bit = 0, moves;
  auto start = [&](uint32_t i) {
    (halves.lead(product), ...);
    moves = product ? bit : i < last;
    bit = exponent[i / 32] >> i % 32 & 1;
    (halves.prepare(product, moves), ...);
  };
  (halves.begin(), ...);
  // The loop turns round where each half has time to spare.
  start(first);
#pragma unroll 1
  for (uint32_t i = first + 1; i <= last; i++) {
    (halves.follow(moves), ...);
    start(i);
  }
  (halves.follow(moves), ...);
}
