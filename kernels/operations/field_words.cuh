// ecm.cu's Field on lanes.cuh's multiplier. Every Value is below N, and the constants are N.
//
// Build flags: BITS, LANES, THREADS, and BLOCKS, the least that a multiprocessor is to hold.
#pragma once

#include "../words/lanes.cuh"

class Field : LaneAccumulator<BITS / 32, LANES> {
 public:
  static constexpr int WORDS = BITS / 32;
  struct Value {
    uint32_t words[K];
  };
  struct Pair {
    Value first, second;
  };

  static DEVICE int curve() { return (blockIdx.x * THREADS + threadIdx.x) / LANES; }
  static DEVICE bool idle(int curves) { return curve() / (32 / LANES) * (32 / LANES) >= curves; }

  DEVICE explicit Field(const uint32_t* modulus) { setModulus(modulus); }
  DEVICE void leave() {}

  static DEVICE Value zero() { return {}; }
  DEVICE Value one() const { return {{lane == 0}}; }

  static DEVICE Value load(const uint32_t* number) {
    Value x;
    loadWords(x.words, number + K * (threadIdx.x % LANES));
    return x;
  }

  static DEVICE void store(uint32_t* number, const Value& x) { storeWords(number + K * (threadIdx.x % LANES), x.words); }

  DEVICE Value add(const Value& x, const Value& y) {
    ptx::Chain chain;
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = chain.add(x.words[i], y.words[i]);
    settle(chain.end());
    return result();
  }

  // A lane's part of x + N - y may be negative. So each but the last borrows one from the lane above.
  DEVICE Value subtract(const Value& x, const Value& y) {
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

  DEVICE void multiply(Pair& x, const Pair& y) { x = {product(x.first, y.first), product(x.second, y.second)}; }
  DEVICE void square(Pair& x) { multiply(x, x); }

  // In Montgomery form d is sigma*R/2^32, which has sigma for its top word.
  DEVICE void weigh(Pair& x, const Value& b, uint32_t sigma) {
    Value d = {};
    d.words[K - 1] = lane == LANES - 1 ? sigma : 0;
    multiply(x, {b, add(b, product(x.second, d))});
  }

 private:
  DEVICE Value result() const {
    Value x;
#pragma unroll
    for (int i = 0; i < K; i++) x.words[i] = acc[i];
    return x;
  }

  DEVICE Value product(const Value& x, const Value& y) {
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = x.words[i];
    LaneAccumulator::multiply(y.words);
    return result();
  }
};
