// The positional numbers by which Fine enters and leaves its residues. A whole warp holds each.
//
// Build flags: those of field.cuh.
#pragma once

#include "../common/number.cuh"
#include "field.cuh"

using Number = SpreadNumber<W, 32>;
using Divisor = SpreadDivisor<W, 32>;

// Returns `unit` times the value that has these digits in a base: sum(digit * M/p), less M for each time that it wraps.
DEVICE Number fromDigits(const uint32_t* digits, const uint32_t* base, const Number& unit) {
  Number sum = {}, primes = unit;
  uint32_t tops = 0;
#pragma unroll 1
  for (int i = 0; i < K; i++) {
    sum = sum.timesPlus(base[i], primes, digits[i]);
    primes = primes.times(base[i]);
    tops += digits[i] >> 16;
  }
  return sum.timesPlus(1, primes.negated(), wraps(tops));
}
