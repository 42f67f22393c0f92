// Base extension: the bytes of a warp's 16 values times a part of a constant matrix, on the tensor cores.
// A group of the part makes one residue for each of a value's four lanes.
//
// Build flags: those of feed.cuh.
#pragma once

#include "feed.cuh"

// What a lane has for one prime, in its two rows.
template <class Word>
struct alignas(2 * sizeof(Word)) Rows {
  Word first, second;
};
using Residue = Rows<uint32_t>;
using Wide = Rows<uint64_t>;

// A lane's residues in one base. This is the layout of both an A operand and a result, so nothing is ever shuffled.
using Residues = Residue[2 * PAIRS];

class Extension {
 public:
  DEVICE explicit Extension(const uint32_t* tables) : feed(reinterpret_cast<const uint8_t*>(tables)) {}

  DEVICE void leave() { feed.leave(); }

  static DEVICE Prime prime(int base, int g) { return reinterpret_cast<const Prime*>(ptx::sharedMemory())[base * K + 4 * g + threadIdx.x % 4]; }

  // Starts sums = x times a part. Until await, neither may be touched. The sums must start as
  // zero, also for wgmma, which ignores them: else the compiler keeps them alive around every loop.
  template <int N>
  DEVICE void start(uint32_t (&sums)[N], const Residues& x, int part) {
#pragma unroll
    for (int slice = 0; slice < SLICES; slice++) {
      const uint8_t* matrix = feed.acquire(part);
      // Left free, ptxas moves the last part's reductions below this, and spills two parts' sums.
      if (slice == 0) ptx::schedulingBarrier();
      issue(sums, x, matrix, slice * SLICE);
#if WGMMA
      if (slice > 0) ptx::wgmmaAwaitEarlier(), feed.release(slice - 1);
#endif
    }
  }

  template <int N>
  DEVICE void await(uint32_t (&sums)[N]) {
#if WGMMA
    ptx::wgmmaAwait(sums);
#endif
    feed.release(SLICES - 1);
  }

 private:
  Feed feed;

  // Multiplies by a slice, whose rows are those of x's pairs from `first` on.
  template <int N>
  static DEVICE void issue(uint32_t (&sums)[N], const Residues& x, const uint8_t* matrix, int first) {
#if WGMMA
    uint64_t descriptor = ptx::describeMatrix(matrix, Feed::TILE);
    ptx::wgmmaBegin();
#else
    matrix += threadIdx.x % 32 / 16 * Feed::TILE + threadIdx.x % 16 * 16;
#endif
#pragma unroll
    for (int step = 0; step < SLICE; step++) {
      int pair = first + step;
      if (pair == PAIRS) break;
      uint32_t a[4] = {x[2 * pair].first, x[2 * pair].second, x[2 * pair + 1].first, x[2 * pair + 1].second};
#if WGMMA
      if (pair == 0) ptx::wgmma<false>(sums, a, descriptor);
      else ptx::wgmma<true>(sums, a, descriptor + step * Feed::STEP / 16);
#else
#pragma unroll
      for (int group = 0; group < N / 8; group++) {
        uint32_t b[4];
        ptx::loadMatrices(b, matrix + 2 * group * Feed::TILE + step * Feed::STEP);
        ptx::mma(sums + 8 * group, a, b[0], b[1]), ptx::mma(sums + 8 * group + 4, a, b[2], b[3]);
      }
#endif
    }
#if WGMMA
    ptx::wgmmaCommit();
#endif
  }
};
