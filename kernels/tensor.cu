// Montgomery multiplication in a residue number system: the Tensor strategy.
// convert.cu brings numbers into the system and back. R is MA, and a product is
//
//   1. in A, u = x*y/2^32. Each byte of u has its own CRT weight, such that
//      q = sum(byte*weight) is -x*y/N mod MA, and at most 892*K*MA;
//   2. in B, r = (x*y + q*N)/MA, with q from the first matrix;
//   3. in A, r again, from the second matrix. Its extra group adds up the weights as
//      30-bit fractions of MB, which tells how often their sum wraps past MB. A's residues
//      are so scaled that adding this count takes the wraps off.
//
// Values stay below (892*K + 1)*N, provided that MA is (892*K + 1)^2 times N.
// No branch or address depends on a task's numbers, a public exponent's digits aside.
// A warp has 16 tasks: lane 4r+t has residues t, t+4, ... of tasks r and r+8.
//
// Build flags: those of extension.cuh, BLOCKS and FOLDED. Folded matrices hold -1/N
// and N, so they serve one modulus. Otherwise these are applied residue by residue.
#include "extension.cuh"

class Tensor {
 public:
  using Seed = ConvertedSeed;
  static constexpr bool SHORT = false;

  static DEVICE bool idle(const Batch&) { return false; }

  DEVICE explicit Tensor(const Batch& batch) : batch(batch), extension(batch.constants) {}

  DEVICE void set(Factor factor) {
    aim(factor);
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) loadFactor(a + 2 * pair, 0, pair), loadFactor(b + 2 * pair, 1, pair);
  }

  DEVICE void save(int entry) {
#pragma unroll
    for (int row = 0; row < 2; row++) {
      uint2* to = reinterpret_cast<uint2*>(task(row).entry(entry)) + threadIdx.x % 4;
#pragma unroll
      for (int pair = 0; pair < PAIRS; pair++) {
        to[4 * pair] = make_uint2(a[2 * pair][row], a[2 * pair + 1][row]);
        to[4 * (PAIRS + pair)] = make_uint2(b[2 * pair][row], b[2 * pair + 1][row]);
      }
    }
  }

  DEVICE void finish() { save(batch.parked()); }
  DEVICE void leave() { extension.leave(); }

  DEVICE void step(int squarings, Factor factor) {
    aim(factor);
#pragma unroll
    for (int row = 0; row < 2; row++) {
#pragma unroll
      for (int line = 0; line < SLOT; line += 128) ptx::prefetch(y[row] + min(line + 30 * int(threadIdx.x % 4), SLOT - 8) / 2);
    }
    // A squaring of its own saves copies. Where the code is long, it is not worth having twice.
    if constexpr (WGMMA && !STREAM) {
#pragma unroll 1
      for (int i = 0; i < squarings; i++) multiply(true);
      multiply(false);
    } else {
#pragma unroll 1
      for (int i = squarings; i >= 0; i--) multiply(i > 0);
    }
  }

 private:
  const Batch& batch;
  Extension extension;
  Residues a = {}, b = {};
  const uint2* y[2];  // this lane's first pair of the factor, for each task

  static DEVICE int warp() { return (blockIdx.x * blockThreads() + threadIdx.x) / 32; }
  DEVICE Task<SLOT> task(int row) const { return {batch, 16 * warp() + 8 * row + int(threadIdx.x % 32 / 4)}; }

  DEVICE void aim(Factor factor) {
    if (factor.kind == Factor::DIGIT && batch.secret) scan(factor.index), factor = {Factor::ENTRY, batch.parked()};
#pragma unroll
    for (int row = 0; row < 2; row++) y[row] = reinterpret_cast<const uint2*>(findConverted(task(row), factor)) + threadIdx.x % 4;
  }

  // Copies the entry that a secret digit names to the parked slot, which is free during a launch.
  // It reads every entry, and there are at least four. Tasks of one modulus have the same entry 0.
  DEVICE void scan(int digit) const {
    constexpr int RUN = PAIRS <= 5 ? PAIRS : 3;  // loads of each entry that registers have room for
    __syncwarp();
#pragma unroll 1
    for (int row = 0; row < 2; row++) {
      uint32_t* table = task(row).entry(0) + 4 * (threadIdx.x % 4);
      const uint32_t* unit = batch.mStride ? table : batch.table + 4 * (threadIdx.x % 4);
      int wanted = task(row).digit(digit);
#pragma unroll 1
      for (int first = 0; first < SLOT; first += 16 * RUN) {
        int at = min(first, SLOT - 16 * RUN);
        uint32_t chosen[RUN][4] = {}, candidate[4];
#pragma unroll 1
        for (int four = 0; four < batch.entries(); four += 4) {
#pragma unroll
          for (int i = 0; i < 4; i++) {
            const uint32_t* entry = (four + i ? table + (four + i) * SLOT : unit) + at;
#pragma unroll
            for (int j = 0; j < RUN; j++) loadWords(candidate, entry + 16 * j), copyIf(four + i == wanted, chosen[j], candidate);
          }
        }
#pragma unroll
        for (int j = 0; j < RUN; j++) storeWords(table + batch.parked() * SLOT + at + 16 * j, chosen[j]);
      }
    }
    __syncwarp();
  }

  DEVICE void loadFactor(uint32_t (*to)[2], int base, int pair) const {
#pragma unroll
    for (int row = 0; row < 2; row++) {
      uint2 v = y[row][4 * (base * PAIRS + pair)];
      to[0][row] = v.x, to[1][row] = v.y;
    }
  }

  // Gives `Count` of the other operand's residues, from residue `First` on, and the modulus's constants for them.
  template <int First, int Count>
  struct Operands {
    static constexpr int EVEN = Count + Count % 2;
    uint32_t y[EVEN][2], n[EVEN][2];

    DEVICE Operands(const Tensor& tensor, const Residues& x, int base, bool square) {
#pragma unroll
      for (int i = 0; i < EVEN; i += 2) {
        int pair = (First + i) / 2;
        if (square) y[i][0] = x[First + i][0], y[i][1] = x[First + i][1], y[i + 1][0] = x[First + i + 1][0], y[i + 1][1] = x[First + i + 1][1];
        else tensor.loadFactor(y + i, base, pair);
        if constexpr (!FOLDED) {
          uint4 v = reinterpret_cast<const uint4*>(tensor.batch.m)[(size_t(warp()) * 2 * PAIRS + base * PAIRS + pair) * 32 + threadIdx.x % 32];
          n[i][0] = v.x, n[i + 1][0] = v.y, n[i][1] = v.z, n[i + 1][1] = v.w;
        }
      }
    }
  };

  DEVICE void multiply(bool square) {
    multiplyInA<0>(square);
    extendToB<0>(square);
    uint32_t wraps[2];
    extendToA<PARTS>(wraps);
  }

  // Step 1. A product is below 4p^2 < 2^32 p, so it reduces to below 2p.
  template <int Index>
  DEVICE void multiplyInA(bool square) {
    using P = Part<Index>;
    Operands<P::FIRST, P::COUNT> with(*this, a, 0, square);
#pragma unroll
    for (int i = 0; i < P::COUNT; i++) {
      Prime prime = Extension::prime(0, P::FIRST + i);
#pragma unroll
      for (int row = 0; row < 2; row++) {
        uint32_t& x = a[P::FIRST + i][row];
        x = prime.multiply(x, with.y[i][row]);
        if constexpr (!FOLDED) x = prime.multiply(x, with.n[i][row]);
      }
    }
    if constexpr (Index + 1 < PARTS) multiplyInA<Index + 1>(square);
  }

  // Step 2. A joined sum is below 892*K*p < 2^18 p. With p below 2^30 - 2^16, the folded total
  // is below 2^32 p. Otherwise it is below 5p^2 + 2^16 p, which reduces to below 3p.
  template <int Index>
  DEVICE void extendToB(bool square) {
    using P = Part<Index>;
    typename P::Sums sums = {};
    extension.start<P>(sums, a);
    Operands<P::FIRST, P::COUNT> with(*this, b, 1, square);
    Extension::await(sums);
#pragma unroll
    for (int i = 0; i < P::COUNT; i++) {
      Prime prime = Extension::prime(1, P::FIRST + i);
#pragma unroll
      for (int row = 0; row < 2; row++) {
        uint32_t& x = b[P::FIRST + i][row];
        uint64_t multiple = join(sums + 8 * i, row);
        if constexpr (!FOLDED) multiple = uint64_t(prime.reduce(multiple)) * with.n[i][row];
        x = prime.reduce(uint64_t(x) * with.y[i][row] + multiple);
        if constexpr (!FOLDED) x = prime.trim(x);
      }
    }
    if constexpr (Index + 1 < PARTS) extendToB<Index + 1>(square);
  }

  // Step 3. The fractions add up to wraps + r/MB, less under 892*K/2^30 lost to
  // rounding. Both of those are far below a half, so the nearest integer is right.
  template <int Index>
  DEVICE void extendToA(uint32_t (&wraps)[2]) {
    using P = Part<Index>;
    typename P::Sums sums = {};
    extension.start<P>(sums, b);
    Extension::await(sums);
    if constexpr (Index == PARTS) {
#pragma unroll
      for (int row = 0; row < 2; row++) wraps[row] = (join(sums + 8 * P::COUNT, row) + (1 << 29)) >> 30;
    }
#pragma unroll
    for (int i = 0; i < P::COUNT; i++) {
      Prime prime = Extension::prime(0, P::FIRST + i);
#pragma unroll
      for (int row = 0; row < 2; row++) {
        a[P::FIRST + i][row] = prime.reduce(join(sums + 8 * i, row, wraps[row]));
      }
    }
    if constexpr (Index + 1 < 2 * PARTS) extendToA<Index + 1>(wraps);
  }
};

SCHEDULE_KERNEL(Tensor, THREADS, BLOCKS)
