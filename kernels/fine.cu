// Montgomery multiplication by a whole thread block: the Fine strategy.
//
// Word-serial Montgomery has a dependent step for each word. This has three at any
// length, each a product that all the warps share and then a pass of carries:
//   T = a*b,   q = T*(-1/N) mod R,   (T + q*N)/R.
// The last pass makes the result both with and without N taken off, side by side.
//
// Build flags: BITS, WARPS, and SPLITS, the number of warps that share a tile.
// It takes variable time: a carry's search stops where it can.
#include "schedule.cuh"
#include "toeplitz.cuh"

constexpr int W = BITS / 32, BYTES = BITS / 8, THREADS = 32 * WARPS;
constexpr int TILES = (2 * W + 63) / 64, LOW_TILES = (W + 63) / 64;
static_assert(W % 4 == 0 && THREADS >= W && 8 % SPLITS == 0);

// The block's shared memory. package kernels computes its size.
struct Workspace {
  struct Number { uint32_t padding[PADDING], words[W]; };
  struct Sums { uint64_t before[2], words[64 * TILES], after[32]; };

  Number n, minusN, negInv, q, operand, result[2];
  uint32_t padding[PADDING], t[2 * W], after[PADDING];
  Sums sums[SPLITS];  // a word of a product is the total over these

  DEVICE uint64_t sum(int i) const {
    uint64_t total = 0;
#pragma unroll
    for (int split = 0; split < SPLITS; split++) total += (+sums[split].words)[i];
    return total;
  }
};
static_assert(sizeof(Workspace) == SHARED);

// This warp's share of tiles [First, End) of a product.
template <int First, int End>
class Product {
  static constexpr int UNITS = (End - First) * SPLITS;
  // The chunks that a warp takes in a round: fewer where a number is shorter than a tile.
  static constexpr int SPAN = endOffset(0, BYTES) - firstOffset(0, BYTES);
  static constexpr int CHUNKS = ((SPAN + 31) / 32 + SPLITS - 1) / SPLITS;

  static constexpr int rounds(int tile = First) {
    if (tile == End) return 0;
    int own = (endOffset(tile, BYTES) - firstOffset(tile, BYTES) + ROUND_BYTES - 1) / ROUND_BYTES, rest = rounds(tile + 1);
    return own > rest ? own : rest;
  }
  static constexpr int ROUNDS = rounds();

 public:
  static DEVICE void run(Workspace& shared, const uint32_t* a, const uint32_t* b) {
#pragma unroll
    for (int pass = 0; pass < UNITS; pass += WARPS) {
      int unit = pass + threadIdx.x / 32, tile = First + unit / SPLITS, split = unit % SPLITS;
      if (UNITS % WARPS && unit >= UNITS) break;
      TileSums sums;
      int round = firstOffset(tile, BYTES);
#pragma unroll 1
      do {
        Toeplitz matrix[CHUNKS];
#pragma unroll
        for (int i = 0; i < CHUNKS; i++) matrix[i].load(b, round + 32 * (split + SPLITS * i));
#pragma unroll
        for (int i = 0; i < CHUNKS; i++) sums.add(a, tile, round + 32 * (split + SPLITS * i), matrix[i]);
        round += ROUND_BYTES;
      } while (ROUNDS > 1 && round < endOffset(tile, BYTES));
      sums.store(shared.sums[split].words, tile);
    }
  }
};

// A warp carries 31 words. Its lane 0 repeats the word below them, to learn what that passes on.
constexpr int SEGMENT = 31;
__host__ __device__ constexpr int segments(int words) { return (words + SEGMENT - 1) / SEGMENT; }

// Returns word i of the number whose unreduced words are sum(0), sum(1), ..., plus
// the high half of sum(-1). The warp's lanes must have consecutive i, from -1 up at
// the least, and lane 0's result is not valid.
//
// A word's low half plus the high half of the one below is less than 2^32 + 2^22,
// which leaves carries of one bit, and two votes resolve those.
template <class Sum>
DEVICE uint32_t carriedWord(int i, Sum sum) {
  uint32_t word, generate, propagate;
  auto vote = [&](int at) {
    uint64_t value = uint32_t(sum(at)) + (sum(at - 1) >> 32);
    word = value;
    generate = __ballot_sync(ALL_LANES, (at >= 0) & (value >> 32 != 0));
    propagate = __ballot_sync(ALL_LANES, (at >= 0) & (word == ~0u));
  };
  vote(i);
  uint32_t own = word, ownGenerate = generate, ownPropagate = propagate, in = 0;
  if (propagate & 1) {
    // One word in 2^32, if they are random: look down for one that does not propagate.
#pragma unroll 1
    do vote(max(i -= 32, -1)); while (propagate == ALL_LANES);
    in = carries(generate, propagate) >> 32;
  }
  return own + (uint32_t(carries(ownGenerate, ownPropagate, in)) >> threadIdx.x % 32 & 1);
}

class Fine {
 public:
  using Seed = DoublingSeed<BITS>;

  static DEVICE bool idle(const Batch&) { return false; }

  DEVICE explicit Fine(const Batch& batch)
      : task{batch, int(blockIdx.x)}, shared(*reinterpret_cast<Workspace*>(ptx::sharedMemory())), acc(shared.result[0].words) {
#pragma unroll 1
    for (int i = threadIdx.x; i < SHARED / 4; i += THREADS) reinterpret_cast<uint32_t*>(&shared)[i] = 0;
    __syncthreads();
    uint32_t n = owner() ? task.modulus()[threadIdx.x] : 0;
    if (owner()) shared.minusN.words[threadIdx.x] = ~n | (threadIdx.x == 0);
    publish(shared.n.words, n);
    invert();
  }

  DEVICE void set(Factor factor) { publish(acc, fetch(factor)); }
  DEVICE void save(int entry) { if (owner()) task.entry(entry)[threadIdx.x] = acc[threadIdx.x]; }
  DEVICE void finish() { if (owner()) task.result()[threadIdx.x] = acc[threadIdx.x]; }
  DEVICE void leave() {}
  DEVICE void setPowerOfTwo(int bit) { publish(acc, powerOfTwo(bit, threadIdx.x)); }

  // Only before the first multiplication, while T and the other sums are zero.
  DEVICE void twice() {
    if (owner()) shared.sums[0].words[W + threadIdx.x] = 2 * uint64_t(acc[threadIdx.x]);
    __syncthreads();
    settle();
  }

  DEVICE void step(int squarings, Factor factor) {
    uint32_t word = fetch(factor);  // on its way during the squarings
#pragma unroll 1
    for (int i = squarings; i >= 0; i--) {
      if (i == 0) publish(shared.operand.words, word);
      multiply(i ? acc : shared.operand.words);
    }
  }

 private:
  Task<W> task;
  Workspace& shared;
  uint32_t* acc;  // one of the two results

  // Thread i moves word i of a number to and from global memory.
  static DEVICE bool owner() { return threadIdx.x < W; }

  DEVICE uint32_t fetch(Factor factor) const {
    return factor.kind == Factor::ONE || !owner() ? threadIdx.x == 0 : task.find(factor)[threadIdx.x];
  }

  static DEVICE void publish(uint32_t* number, uint32_t word) {
    if (owner()) number[threadIdx.x] = word;
    __syncthreads();
  }

  // Finds -1/N mod R a word at a time, as the multiple of N that makes 1 + that
  // multiple zero. Thread i gathers column i: the low halves of its own products
  // and the high halves of those below, so less than 2^33 W.
  DEVICE void invert() {
    uint32_t *inverse = shared.negInv.words, *carry = shared.q.words, *n = shared.n.words;
    uint32_t first = negatedInverse(n[0]);
    uint64_t column = threadIdx.x == 0;
    int i = threadIdx.x;
#pragma unroll 1
    for (int j = 0; j < W; j++) {
      if (i == j) {
        inverse[j] = uint32_t(column) * first;
        carry[j] = (column + uint32_t(inverse[j] * n[0])) >> 32;
      }
      __syncthreads();
      if (i > j && owner()) column += uint64_t(inverse[j] * n[i - j]) + __umulhi(inverse[j], n[i - j - 1]) + (i == j + 1 ? carry[j] : 0);
    }
  }

  // Calls f(job, i) for this warp's share of `Jobs` numbers of `Words` words, i being this lane's word.
  template <int Jobs, int Words, class F>
  static DEVICE void forSegments(F f) {
    constexpr int EACH = segments(Words);
#pragma unroll
    for (int pass = 0; pass < Jobs * EACH; pass += WARPS) {
      int unit = pass + threadIdx.x / 32, job = Jobs > 1 && unit >= EACH;
      if (unit < Jobs * EACH) f(job, SEGMENT * (unit - job * EACH) + int(threadIdx.x % 32) - 1);
    }
  }

  // Turns the low `Words` sums into a number.
  template <int Words>
  DEVICE void carryInto(uint32_t* number) {
    __syncthreads();
    forSegments<1, Words>([&](int, int i) {
      uint32_t word = carriedWord(i, [&](int at) { return shared.sum(at); });
      if (threadIdx.x % 32 && i < Words) number[i] = word;
    });
    __syncthreads();
  }

  // acc = H mod N, for H = (T + sums)/R, at most 2N.
  //
  // The low half of T + sums is a multiple of R. Its lower words add less than 2^32 to
  // its top word, so that word alone, rounded up, gives the carry into H.
  // H + (R - N) reaches R, and so has a word W, exactly when H is at least N.
  DEVICE void settle() {
    bool reduce = false;
    forSegments<2, W + 1>([&](int less, int i) {
      uint32_t word = carriedWord(i, [&](int at) {
        uint32_t extra = at < 0 ? ~0u : (+shared.minusN.words)[at] & -less;
        return shared.sum(W + at) + (+shared.t)[W + at] + extra;
      });
      if (threadIdx.x % 32 && i < W) shared.result[less].words[i] = word;
      reduce |= less && threadIdx.x % 32 && i == W && word;
    });
    acc = shared.result[__syncthreads_or(reduce) != 0].words;
  }

  // acc = acc*b/R mod N, for acc < N and b < R.
  DEVICE void multiply(const uint32_t* b) {
    Product<0, TILES>::run(shared, acc, b);
    carryInto<2 * W>(shared.t);
    Product<0, LOW_TILES>::run(shared, shared.t, shared.negInv.words);
    carryInto<W>(shared.q.words);
    Product<(W - 1) / 64, TILES>::run(shared, shared.q.words, shared.n.words);
    __syncthreads();
    settle();
  }
};

SCHEDULE_KERNEL(Fine, THREADS, 1)
