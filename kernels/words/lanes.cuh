// Montgomery arithmetic in registers, by 1 to 32 lanes of a warp for each number.
// With more than one lane, the whole warp must make every call together.
// No branch or address depends on a number.
#pragma once

#include "../common/words.cuh"

// An accumulator and its odd modulus N, of W words. R is 2^32W.
template <int W, int Lanes>
class LaneAccumulator {
 public:
  static constexpr int K = W / Lanes;  // lane i holds words K*i and up
  static_assert(K % 2 == 0 && K * Lanes == W);

  const int lane = threadIdx.x % Lanes;
  uint32_t acc[K], n[K];

  DEVICE void setModulus(const uint32_t* modulus) {
    loadWords(n, modulus + K * lane);
    negInv = negatedInverse(from(0, n[0]));
  }

  DEVICE void setPowerOfTwo(int bit) {
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = powerOfTwo(bit, K * lane + i);
  }

  DEVICE void twice() {
    ptx::Chain chain;
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = chain.add(acc[i], acc[i]);
    settle(chain.end());
  }

  // acc = acc*b/R mod N, for acc < N and b < R, a word of b at a time.
  //
  // A lane's part of the running sum is even + 2^32 odd + loose, which keeps each
  // product in an aligned pair of registers. Dividing by 2^32 swaps even and odd.
  // With B = 2^32K, a part below 3B gains less than 2^33 B from a word, and after
  // the division less than B from the lane above: so it is below 3B again.
  DEVICE void multiply(const uint32_t (&b)[K]) {
    uint32_t even[K + 1] = {}, odd[K + 1] = {}, loose = 0;
#pragma unroll 1
    for (int owner = 0; owner < Lanes; owner++) {
#pragma unroll
      for (int j = 0; j < K; j++) {
        uint32_t word = from(owner, b[j]);
        ptx::Chain chain;
        even[0] = chain.add(even[0], loose);
        addProducts(chain, odd, acc, 1, word);
        addProducts({}, even, acc, 0, word);
        uint32_t q = from(0, even[0] * negInv);
        addProducts({}, even, n, 0, q);
        addProducts({}, odd, n, 1, q);

        // Lane 0's low word is now zero, which is what the top lane must receive.
        uint32_t fromAbove = Lanes == 1 ? 0 : from(lane + 1, even[0]);
        loose = even[1];
#pragma unroll
        for (int i = 0; i <= K; i++) {
          uint32_t shifted = i + 2 <= K ? even[i + 2] : 0;
          even[i] = odd[i], odd[i] = shifted;
        }
        if constexpr (Lanes > 1) {
          ptx::Chain top;
          odd[K - 2] = top.add(odd[K - 2], fromAbove);
          odd[K - 1] = top.end();
        }
      }
    }
    ptx::Chain chain;
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = chain.add(even[i], i ? odd[i - 1] : loose);
    settle(chain.end(even[K] + odd[K - 1]));
  }

  // Passes on each lane's `over`, the word above its part of acc, and subtracts N
  // if the whole is at least N. The whole must be at most 2N.
  DEVICE void settle(uint32_t over) {
    if constexpr (Lanes > 1) {
      uint32_t fromBelow = from(lane + Lanes - 1, over), ones = ~0u;
      uint32_t generate = increase(fromBelow & -uint32_t(lane != 0));
#pragma unroll
      for (int i = 0; i < K; i++) ones &= acc[i];
      uint64_t in = laneCarries(generate, ones == ~0u);
      increase(in >> lane & 1);
      over = from(0, fromBelow) + uint32_t(in >> Lanes);
    }

    uint32_t less[K], any = 0;
    ptx::Borrow difference;
#pragma unroll
    for (int i = 0; i < K; i++) any |= less[i] = difference.subtract(acc[i], n[i]);
    uint32_t borrow = difference.end();
    if constexpr (Lanes > 1) {
      uint64_t in = laneCarries(borrow, any == 0);
      ptx::Borrow decrease;
#pragma unroll
      for (int i = 0; i < K; i++) less[i] = decrease.subtract(less[i], i ? 0 : in >> lane & 1);
      borrow = in >> Lanes;
    }
    copyIf(over | (borrow ^ 1), acc, less);
  }

 private:
  uint32_t negInv;

  static DEVICE uint32_t from(int lane, uint32_t value) { return Lanes == 1 ? value : __shfl_sync(ALL_LANES, value, lane, Lanes); }

  // sum += x[parity], x[parity + 2], ... times y. The products do not overlap, so they make one chain.
  static DEVICE void addProducts(ptx::Chain chain, uint32_t (&sum)[K + 1], const uint32_t (&x)[K], int parity, uint32_t y) {
#pragma unroll
    for (int i = 0; i < K; i += 2) chain.multiplyAdd(sum[i], sum[i + 1], x[i + parity], y);
    sum[K] = chain.end(sum[K]);
  }

  // Bit i is the carry into this item's lane i, and bit Lanes the carry out of the item.
  static DEVICE uint64_t laneCarries(bool generate, bool propagate) {
    int first = threadIdx.x % 32 / Lanes * Lanes;
    uint32_t mask = ALL_LANES >> (32 - Lanes);
    return carries(__ballot_sync(ALL_LANES, generate) >> first & mask, __ballot_sync(ALL_LANES, propagate) >> first & mask);
  }

  // Adds a word to this lane's part of acc, and returns the carry.
  DEVICE uint32_t increase(uint32_t word) {
    ptx::Chain chain;
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = chain.add(acc[i], i ? 0 : word);
    return chain.end();
  }
};
