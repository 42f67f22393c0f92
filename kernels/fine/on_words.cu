// Montgomery multiplication on words by a whole thread block: the Fine strategy above 4096 bits,
// and below for products and short exponents, which would not pay for the tables of residues.
//
// Word-serial Montgomery has a dependent step for each word. This has three at any
// length, each a product that the warps share and then a pass of carries:
//   T = a*b,   q = T*(-1/N) mod R,   (T + q*N)/R.
// GROUP tiles of a product share SPLITS warps. Those of the low half make T and
// q. Meanwhile those of the high half make their part of T, which stays in their
// registers, and add q*N to it. The last pass makes the result both with and
// without N taken off, side by side.
//
// Build flags: BITS, GROUP, SPLITS, WARPS, SHARED, and HELD: whether the warps keep -1/N and N in registers.
// It takes variable time: a multiplication is first tried with short carries only.
#include "carry.cuh"
#include "../common/schedule.cuh"
#include "toeplitz.cuh"

constexpr int W = BITS / 32;
constexpr int TILES = (2 * W + 63) / 64, LOW_TILES = (W + 63) / 64;
// The low half's warps come first, and the high half's last. Any between them only carry.
constexpr int LOW_WARPS = LOW_TILES / GROUP * SPLITS, HIGH_WARPS = (TILES - LOW_TILES) / GROUP * SPLITS, THREADS = 32 * WARPS;
static_assert(W % 4 == 0 && THREADS >= W && WARPS >= LOW_WARPS + HIGH_WARPS);

struct alignas(8) Verdict {
  uint32_t chosen;  // the offset of the right result, in bytes
  uint32_t doubt;   // not zero if none is right
};

// The block's shared memory. package kernels computes its size.
struct Workspace {
  struct Number { uint32_t padding[PADDING], words[W]; };
  struct Halves { uint32_t before[4], words[64 * TILES], after[32]; };

  Number n, negInv, t, q, operand;
  Number result[4];  // H and H - N, twice over, so that a multiplication can be repeated
  Number addend[2];  // 0 and R - N, with half a unit below word 0
  uint32_t padding[PADDING];
  Halves low[SPLITS], high[SPLITS];  // each warp's sums
  Verdict verdict;

  // Returns word i of a product, with the high halves of the word below.
  DEVICE uint64_t sum(int i) const {
    uint32_t lows[SPLITS], highs[SPLITS];
#pragma unroll
    for (int split = 0; split < SPLITS; split++) lows[split] = (+low[split].words)[i], highs[split] = (+high[split].words)[i - 1];
    ptx::schedulingBarrier();  // or ptxas saves registers by waiting for some loads before it starts the rest
    uint64_t total = 0;
    uint32_t small = 0;
#pragma unroll
    for (int split = 0; split < SPLITS; split++) total += lows[split], small += highs[split];
    return total + small;
  }
};
static_assert(sizeof(Workspace) == SHARED);

class Fine {
 public:
  using Seed = DoublingSeed<BITS>;
  static constexpr bool SHORT = true;

  static DEVICE bool idle(const Batch&) { return false; }

  DEVICE explicit Fine(const Batch& batch)
      : item{batch, int(blockIdx.x)}, shared(*reinterpret_cast<Workspace*>(ptx::sharedMemoryInRegister())),
        warp(__shfl_sync(ALL_LANES, threadIdx.x / 32, 0)),  // by which the compiler knows that it is uniform
        seat(high() ? warp - (WARPS - HIGH_WARPS) + LOW_WARPS : min(warp, LOW_WARPS - 1)), share(seat / SPLITS, seat % SPLITS) {
#pragma unroll 1
    for (int i = threadIdx.x; i < SHARED / 4; i += THREADS) reinterpret_cast<uint32_t*>(&shared)[i] = 0;
    __syncthreads();
    uint32_t n = owner() ? item.modulus()[own()] : 0;
    if (owner()) shared.addend[1].words[own()] = ~n | (own() == 0);
    if (threadIdx.x < 2) shared.addend[threadIdx.x].padding[PADDING - 1] = 1u << 31;
    publish(shared.n.words, n);
    invert();
    if constexpr (HELD) share.hold(heldInverse, shared.negInv.words), share.hold(heldModulus, shared.n.words);
  }

  DEVICE void set(Factor factor) { publish(acc(), fetch(factor)), unity = isZeroDigit(factor); }
  DEVICE void save(int entry) { if (owner()) item.entry(entry)[own()] = acc()[own()]; }
  DEVICE void finish() { if (owner()) item.result()[own()] = acc()[own()]; }
  DEVICE void leave() {}
  DEVICE void setPowerOfTwo(int bit) { publish(acc(), powerOfTwo(bit, own())); }

  // Only before the first multiplication, while the other sums are zero.
  DEVICE void twice() {
    if (owner()) shared.low[0].words[W + own()] = acc()[own()] << 1, shared.high[0].words[W + own()] = acc()[own()] >> 31;
    __syncthreads();
    settle<true>();
    current = shared.verdict.chosen;
  }

  // A zero digit needs no multiplication, and leading ones no squaring either.
  DEVICE void step(int squarings, Factor factor) {
    int least = isZeroDigit(factor);
    if (unity && (unity = least)) return;
    uint32_t word = fetch(factor);  // on its way during the squarings
    if (squarings == 0) publish(shared.operand.words, word);
    auto other = [&](int left) { return left ? acc() : shared.operand.words; };
    int left = squarings;
#pragma unroll 1
    do {
      // The repeat lies outside the inner loop, which so takes one jump a multiplication.
      Verdict verdict;
#pragma unroll 1
      do {
        if (left == 1 && owner()) shared.operand.words[own()] = word;
        multiply<false>(other(left));
        verdict = shared.verdict;
        if (!verdict.doubt) current = verdict.chosen, left--;
      } while (!verdict.doubt & (left >= least));
      if (verdict.doubt) multiply<true>(other(left--)), current = shared.verdict.chosen;
    } while (left >= least);
  }

 private:
  using Tile = Share<BITS / 8, SPLITS, GROUP>;

  Item<W> item;
  Workspace& shared;
  const int warp;
  const int seat;  // among the warps that multiply
  const Tile share;
  Tile::Held heldInverse, heldModulus;
  uint32_t current = 0;  // the accumulator's offset among the results
  bool unity = false;    // whether it has met only zero digits, and so is 1

  DEVICE uint32_t* acc() const { return reinterpret_cast<uint32_t*>(reinterpret_cast<uint8_t*>(shared.result[0].words) + current); }
  DEVICE bool low() const { return LOW_WARPS == WARPS || warp < LOW_WARPS; }
  DEVICE bool high() const { return HIGH_WARPS > 0 && warp >= WARPS - HIGH_WARPS; }

  // The last W threads, which have the least else to do, each move a word to and from global memory.
  static DEVICE int own() { return int(threadIdx.x) - (THREADS - W); }
  static DEVICE bool owner() { return own() >= 0; }

  DEVICE bool isZeroDigit(Factor factor) const { return factor.kind == Factor::DIGIT && item.digit(factor.index) == 0; }
  DEVICE uint32_t fetch(Factor factor) const { return factor.kind == Factor::ONE || !owner() ? own() == 0 : item.find(factor)[own()]; }

  static DEVICE void publish(uint32_t* number, uint32_t word) {
    if (owner()) number[own()] = word;
    __syncthreads();
  }

  // Finds -1/N mod R a word at a time, as the multiple of N that makes 1 + that
  // multiple zero. The owner of word i gathers column i: the low halves of its own products
  // and the high halves of those below, so less than 2^33 W.
  DEVICE void invert() {
    uint32_t *inverse = shared.negInv.words, *carry = shared.q.words, *n = shared.n.words;
    uint32_t first = negatedInverse(n[0]);
    int i = own();
    uint64_t column = i == 0;
#pragma unroll 1
    for (int j = 0; j < W; j++) {
      if (i == j) {
        inverse[j] = uint32_t(column) * first;
        carry[j] = (column + uint32_t(inverse[j] * n[0])) >> 32;
      }
      __syncthreads();
      if (i > j) column += uint64_t(inverse[j] * n[i - j]) + __umulhi(inverse[j], n[i - j - 1]) + (i == j + 1 ? carry[j] : 0);
    }
  }

  // Stores the first `Tiles` tiles, which have the terms of so many products.
  template <int Products, int Tiles = GROUP>
  DEVICE void store(const Tile::Sums& sums) {
#pragma unroll
    for (int i = 0; i < Tiles; i++) {
      int split = seat % SPLITS, first = 64 * share.tile(i);
      sums[i].store<Products * Tile::TERMS>(shared.low[split].words + first, shared.high[split].words + first);
    }
  }

  // Carries a segment of a number, stores this lane's word of it, and returns that word.
  template <bool Exact, class Sum>
  DEVICE uint32_t carry(uint32_t* number, int segment, Sum sum) {
    int i = wordOf(segment);
    bool doubt = false, valid = threadIdx.x % 32 && i < W;
    uint32_t word = Exact ? exactWord(i, sum) : likelyWord(i, sum, doubt);
    if (valid) number[i] = word;
    if (valid && doubt) shared.verdict.doubt = 1;
    return word;
  }

  // Turns the low W sums into a number.
  template <bool Exact>
  DEVICE void carryInto(uint32_t* number) {
#pragma unroll
    for (int first = 0; first < segments(W); first += WARPS) {
      if (first + warp < segments(W)) carry<Exact>(number, first + warp, [&](int i) { return shared.sum(i); });
    }
  }

  // Chooses H mod N, for H = sums/R, at most 2N.
  //
  // The low half of the sums is a multiple of R. The words below add next to nothing to its
  // top word, so that word alone, rounded to the nearest unit, gives the carry into H.
  // H + (R - N) reaches R, and so has a 1 in word W, exactly when H is at least N.
  template <bool Exact>
  DEVICE void settle() {
    int pair = current < 2 * sizeof(Workspace::Number) ? 2 : 0;
#pragma unroll
    for (int first = 0; first < segments(W + 1); first += WARPS) {
      int segment = first + warp, i = wordOf(segment);
      if (segment >= segments(W + 1)) break;
      uint64_t own = shared.sum(W + i);
      uint32_t addends[2] = {(+shared.addend[0].words)[i], (+shared.addend[1].words)[i]};
#pragma unroll
      for (int less = 0; less < 2; less++) {
        auto sum = [&](int at) { return Exact ? shared.sum(W + at) + (+shared.addend[less].words)[at] : own + addends[less]; };
        uint32_t word = carry<Exact>(shared.result[pair + less].words, segment, sum);
        if (less && threadIdx.x % 32 && i == W) shared.verdict.chosen = (pair + word) * sizeof(Workspace::Number);
      }
    }
    __syncthreads();
  }

  // Chooses acc*b/R mod N, for acc < N and b < R.
  template <bool Exact>
  DEVICE void multiply(const uint32_t* b) {
    Tile::Sums t;
    if (low()) share.add(t, acc(), b), store<1>(t);
    __syncthreads();
    if (Exact && threadIdx.x == 0) shared.verdict.doubt = 0;
    carryInto<Exact>(shared.t.words);
    __syncthreads();
    if (low()) {
      Tile::Sums q;
      if constexpr (HELD) share.add(q, shared.t.words, heldInverse);
      else share.add(q, shared.t.words, shared.negInv.words);
      store<1>(q);
#pragma unroll
      for (int i = 1; i < GROUP; i++) t[i] = {};  // which frees their registers for q
    } else if (high()) {
      share.add(t, acc(), b);  // only now, to leave shared memory to the low half, on which all else waits
    }
    __syncthreads();
    carryInto<Exact>(shared.q.words);
    __syncthreads();
    if (high()) {
      if constexpr (HELD) share.add(t, shared.q.words, heldModulus);
      else share.add(t, shared.q.words, shared.n.words);
      store<2>(t);
    } else if (low() && share.tile(0) == LOW_TILES - 1) {  // of the low half, only the top word is wanted
      if constexpr (HELD) share.add<1>(t, shared.q.words, heldModulus);
      else share.add<1>(t, shared.q.words, shared.n.words);
      store<2, 1>(t);
    }
    __syncthreads();
    settle<Exact>();
  }
};

SCHEDULE_KERNEL(Fine, THREADS, 1)
