// Base extension: the bytes of a warp's 16 values times a constant matrix, on the tensor cores.
//
// A group makes one residue for each of a task's four lanes. A matrix is taken in
// parts of CHUNK groups, to bound the registers for sums.
//
// Build flags: PRIMES, WARPS, CHUNK (even), WGMMA, and STREAM: whether the matrices pass
// through two buffers in shared memory, for want of room to stay there. If they do not,
// a block may have fewer warps, in fours.
#pragma once

#include "tables.cuh"

constexpr int THREADS = 32 * WARPS;
constexpr int PARTS = (G + CHUNK - 1) / CHUNK, LAST_PART = CHUNK * (PARTS - 1);
constexpr int BUFFER_BYTES = (G - LAST_PART == CHUNK ? CHUNK + 1 : CHUNK) * GROUP_BYTES;
static_assert(CHUNK % 2 == 0 && WARPS % 4 == 0 && PRIME_BYTES % 128 == 0);
static_assert(SHARED == PRIME_BYTES + (STREAM ? 2 * BUFFER_BYTES : MATRIX_BYTES));

DEVICE int blockThreads() { return STREAM ? THREADS : blockDim.x; }

// A lane's residues in one base, for its two tasks. This is the layout of both an
// A operand and a result, so nothing is ever shuffled.
using Residues = uint32_t[2 * PAIRS][2];

// One of the 2*PARTS products in a multiplication, in the order in which they come.
// The second matrix's last part goes first, since its extra group counts the wraps.
template <int Index>
struct Part {
  static constexpr bool SECOND = Index >= PARTS;
  static constexpr int FIRST = Index == PARTS ? LAST_PART : CHUNK * (SECOND ? Index - PARTS - 1 : Index);
  static constexpr int COUNT = FIRST == LAST_PART ? G - LAST_PART : CHUNK;  // residues per lane
  static constexpr int GROUPS = COUNT + (Index == PARTS);
  static constexpr int OFFSET = PRIME_BYTES + (SECOND * G + FIRST) * GROUP_BYTES;  // in the tables
  static constexpr int PLACE = STREAM ? PRIME_BYTES + Index % 2 * BUFFER_BYTES : OFFSET;  // in shared memory
  using Next = Part<(Index + 1) % (2 * PARTS)>;
  using Sums = uint32_t[8 * GROUPS];
};

// Returns the sum of a group's four columns, each weighted by its byte, for one task, plus
// an addend of at most 892*K. A column's sum is at most 892*255*K. The top bytes of the weights
// are below 64, so the high pair fits a word; the low pair does up to K = 73, with the addend.
DEVICE uint64_t join(const uint32_t* group, int row, uint32_t addend = 0) {
  const uint32_t *low = group + 2 * row, *high = low + 4;
  uint32_t spilt = K <= 73 ? 0 : low[1] >> 8;
  uint32_t lowPair = low[0] + addend + ((K <= 73 ? low[1] : low[1] & 0xff) << 8), highPair = high[0] + (high[1] << 8) + spilt;
  // Written with a shift, this becomes a multiplication, and the multiplier is what is scarce.
  ptx::Chain chain;
  uint32_t word = chain.add(lowPair, __byte_perm(highPair, 0, 0x1044));
  return uint64_t(chain.end(highPair >> 16)) << 32 | word;
}

class Extension {
 public:
  DEVICE explicit Extension(const uint32_t* tables) : tables(reinterpret_cast<const uint8_t*>(tables)) {
    copy<PRIME_BYTES + (STREAM ? 0 : MATRIX_BYTES)>(0, 0);
    if constexpr (STREAM) fetch<Part<0>>();
    ptx::awaitCopies();
    __syncthreads();
  }

  DEVICE void leave() { ptx::awaitCopies(); }

  static DEVICE Prime prime(int base, int g) { return reinterpret_cast<const Prime*>(ptx::sharedMemory())[base * K + 4 * g + threadIdx.x % 4]; }

  // Starts sums = x times part P. Until await, neither may be touched. The sums must start as
  // zero, also for wgmma, which ignores them: else the compiler keeps them alive around every loop.
  template <class P>
  DEVICE void start(typename P::Sums& sums, const Residues& x) {
    if constexpr (STREAM) {
      // Past this barrier P has landed, and everyone is done with the other buffer.
      ptx::awaitCopies();
      __syncthreads();
      if constexpr (!WGMMA) fetch<typename P::Next>();
    }
    // Left free, ptxas moves the last part's reductions below this, and spills two parts' sums.
    ptx::schedulingBarrier();
    issue(sums, x, ptx::sharedMemory() + P::PLACE);
    if constexpr (STREAM && WGMMA) fetch<typename P::Next>();
  }

#if WGMMA
  template <int N>
  static DEVICE void await(uint32_t (&sums)[N]) { ptx::wgmmaAwait(sums); }
#else
  static DEVICE void await(const uint32_t*) {}
#endif

 private:
  const uint8_t* tables;

  template <int Bytes>
  DEVICE void copy(int place, int offset) {
#pragma unroll 4
    for (int i = 16 * threadIdx.x; i < Bytes; i += 16 * blockThreads()) ptx::copyAsync(ptx::sharedMemory() + place + i, tables + offset + i);
  }

  template <class P>
  DEVICE void fetch() { copy<P::GROUPS * GROUP_BYTES>(P::PLACE, P::OFFSET); }

  template <int N>
  static DEVICE void issue(uint32_t (&sums)[N], const Residues& x, const uint8_t* matrix) {
#if WGMMA
    uint64_t descriptor = ptx::describeMatrix(matrix, TILE_BYTES);
    ptx::wgmmaBegin();
#else
    matrix += threadIdx.x % 32 / 16 * TILE_BYTES + threadIdx.x % 16 * 16;
#endif
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
      uint32_t a[4] = {x[2 * pair][0], x[2 * pair][1], x[2 * pair + 1][0], x[2 * pair + 1][1]};
#if WGMMA
      if (pair == 0) ptx::wgmma<false>(sums, a, descriptor);
      else ptx::wgmma<true>(sums, a, descriptor + 16 * pair);
#else
#pragma unroll
      for (int group = 0; group < N / 8; group++) {
        uint32_t b[4];
        ptx::loadMatrices(b, matrix + group * GROUP_BYTES + 256 * pair);
        ptx::mma(sums + 8 * group, a, b[0], b[1]), ptx::mma(sums + 8 * group + 4, a, b[2], b[3]);
      }
#endif
    }
#if WGMMA
    ptx::wgmmaCommit();
#endif
  }
};
