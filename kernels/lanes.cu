// Montgomery multiplication in registers, by LANES lanes of a warp for each task.
// This is the Warp strategy and, with one lane, Coarse for small numbers.
//
// Build flags: BITS, LANES, THREADS, and BLOCKS, the least that a multiprocessor is to hold.
// No branch or address depends on a task's numbers, a public exponent's digits aside.
#include "schedule.cuh"

constexpr int W = BITS / 32;
constexpr int K = W / LANES;  // lane i holds words K*i and up
static_assert(K % 2 == 0 && K * LANES == W);

class Lanes {
 public:
  using Seed = DoublingSeed<BITS>;

  static DEVICE bool idle(const Batch& batch) { return int((blockIdx.x * THREADS + threadIdx.x) / 32 * (32 / LANES)) >= batch.count; }

  DEVICE explicit Lanes(const Batch& batch)
      : task{batch, int((blockIdx.x * THREADS + threadIdx.x) / LANES)}, lane(threadIdx.x % LANES) {
    loadWords(n, task.modulus() + K * lane);
    negInv = negatedInverse(from(0, n[0]));
  }

  DEVICE void set(Factor factor) { task.load(acc, factor, K * lane); }
  DEVICE void save(int entry) { storeWords(task.entry(entry) + K * lane, acc); }
  DEVICE void finish() { if (task.real()) storeWords(task.result() + K * lane, acc); }
  DEVICE void leave() {}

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

  DEVICE void step(int squarings, Factor factor) {
#pragma unroll 1
    for (int i = squarings; i >= 0; i--) {
      uint32_t b[K];
#pragma unroll
      for (int j = 0; j < K; j++) b[j] = acc[j];
      if (i == 0) task.load(b, factor, K * lane);
      multiply(b);
    }
  }

 private:
  Task<W> task;
  int lane;
  uint32_t acc[K], n[K], negInv;

  static DEVICE uint32_t from(int lane, uint32_t value) { return LANES == 1 ? value : __shfl_sync(ALL_LANES, value, lane, LANES); }

  // sum += x[parity], x[parity + 2], ... times y. The products do not overlap, so they make one chain.
  static DEVICE void addProducts(ptx::Chain chain, uint32_t (&sum)[K + 1], const uint32_t (&x)[K], int parity, uint32_t y) {
#pragma unroll
    for (int i = 0; i < K; i += 2) chain.multiplyAdd(sum[i], sum[i + 1], x[i + parity], y);
    sum[K] = chain.end(sum[K]);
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
    for (int owner = 0; owner < LANES; owner++) {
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
        uint32_t fromAbove = LANES == 1 ? 0 : from(lane + 1, even[0]);
        loose = even[1];
#pragma unroll
        for (int i = 0; i <= K; i++) {
          uint32_t shifted = i + 2 <= K ? even[i + 2] : 0;
          even[i] = odd[i], odd[i] = shifted;
        }
        if constexpr (LANES > 1) {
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

  // Bit i is the carry into this task's lane i, and bit LANES the carry out of the task.
  static DEVICE uint64_t laneCarries(bool generate, bool propagate) {
    int first = threadIdx.x % 32 / LANES * LANES;
    uint32_t mask = ALL_LANES >> (32 - LANES);
    return carries(__ballot_sync(ALL_LANES, generate) >> first & mask, __ballot_sync(ALL_LANES, propagate) >> first & mask);
  }

  // Adds a word to this lane's part of acc, and returns the carry.
  DEVICE uint32_t increase(uint32_t word) {
    ptx::Chain chain;
#pragma unroll
    for (int i = 0; i < K; i++) acc[i] = chain.add(acc[i], i ? 0 : word);
    return chain.end();
  }

  // Passes on each lane's `over`, the word above its part of acc, and subtracts N
  // if the whole is at least N. The whole must be at most 2N.
  DEVICE void settle(uint32_t over) {
    if constexpr (LANES > 1) {
      uint32_t fromBelow = from(lane + LANES - 1, over), ones = ~0u;
      uint32_t generate = increase(fromBelow & -uint32_t(lane != 0));
#pragma unroll
      for (int i = 0; i < K; i++) ones &= acc[i];
      uint64_t in = laneCarries(generate, ones == ~0u);
      increase(in >> lane & 1);
      over = from(0, fromBelow) + uint32_t(in >> LANES);
    }

    uint32_t less[K], any = 0;
    ptx::Borrow difference;
#pragma unroll
    for (int i = 0; i < K; i++) any |= less[i] = difference.subtract(acc[i], n[i]);
    uint32_t borrow = difference.end();
    if constexpr (LANES > 1) {
      uint64_t in = laneCarries(borrow, any == 0);
      ptx::Borrow decrease;
#pragma unroll
      for (int i = 0; i < K; i++) less[i] = decrease.subtract(less[i], i ? 0 : in >> lane & 1);
      borrow = in >> LANES;
    }
    copyIf(over | (borrow ^ 1), acc, less);
  }
};

SCHEDULE_KERNEL(Lanes, THREADS, BLOCKS)
