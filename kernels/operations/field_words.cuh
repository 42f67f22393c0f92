// ecm.cu's Field on lanes.cuh's multiplier. Every number is below N, and the constants are N.
//
// Build flags: BITS, LANES, THREADS, and BLOCKS, the least that a multiprocessor is to hold.
#pragma once

#include "../words/lanes.cuh"

class Field : LaneAccumulator<BITS / 32, LANES> {
 public:
  static constexpr int WORDS = BITS / 32, PARTS = 1;
  static constexpr bool ROOMY = true;
  struct Part {
    uint32_t words[K];
  };
  struct Pair {
    Part first, second;
  };

  static DEVICE int curve() { return (blockIdx.x * THREADS + threadIdx.x) / LANES; }
  static DEVICE bool idle(int count) { return curve() / (32 / LANES) * (32 / LANES) >= count; }

  DEVICE explicit Field(const uint32_t* modulus) { setModulus(modulus); }
  DEVICE void leave() {}

  static DEVICE Part load(const uint32_t* number, int) {
    Part x;
    loadWords(x.words, number + K * (threadIdx.x % LANES));
    return x;
  }

  static DEVICE void store(uint32_t* number, int, const Part& x) { storeWords(number + K * (threadIdx.x % LANES), x.words); }

  DEVICE Part add(int, const Part& x, const Part& y) {
    ptx::Chain chain;
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = chain.add(x.words[i], y.words[i]);
    settle(chain.end());
    return result();
  }

  // A lane's part of x + N - y may be negative. So each but the last borrows one from the lane above.
  DEVICE Part subtract(int, const Part& x, const Part& y) {
    ptx::Chain chain;
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = chain.add(x.words[i], n[i]);
    uint32_t over = chain.end();
    ptx::Borrow difference;
    if constexpr (LANES > 1) difference.subtract(0, lane > 0);
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = difference.subtract(acc[i], y.words[i]);
    over -= difference.end();
    settle(over + (lane < LANES - 1));
    return result();
  }

  DEVICE Pair get(int) const { return held; }

  template <class Operand>
  DEVICE void set(const Operand& y) { held = y(0); }

  template <class Operand>
  DEVICE void multiply(const Operand& y) { multiplyBy(y(0)); }

  DEVICE void square() { multiplyBy(held); }

  // For the squares a, b and e = a - b, it multiplies a, e by b, b + d*e.
  // In Montgomery form d is sigma*R/2^32, which has sigma for its top word.
  DEVICE void endDouble(uint32_t sigma) {
    Part b = held.second, d = {};
    d.words[K - 1] = lane == LANES - 1 ? sigma : 0;
    held.second = subtract(0, held.first, b);
    multiplyBy({b, add(0, b, product(held.second, d))});
  }

 private:
  Pair held;

  DEVICE Part result() const {
    Part x;
#pragma unroll
    for (int i = 0; i < K; i++) x.words[i] = acc[i];
    return x;
  }

  DEVICE void multiplyBy(Pair y) { held = {product(held.first, y.first), product(held.second, y.second)}; }

  DEVICE Part product(const Part& x, const Part& y) {
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = x.words[i];
    LaneAccumulator::multiply(y.words);
    return result();
  }
};
