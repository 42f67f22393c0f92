// Montgomery multiplication in a residue number system, for any kernel. product.cuh has
// its steps and their bounds, and convert.cu brings numbers into the system and back.
//
// A warp has 16 rows, each a value: lane 4r+t has residues t, t+4, ... of rows r and r+8.
// All the warps of a block must do the same number of multiplications.
//
// Build flags: those of product.cuh, SHARED, and SPILL: whether one base lies in shared memory, for want of registers.
#pragma once

#include "operands.cuh"

static_assert(SHARED == PRIME_BYTES + Feed::BYTES + SPILL * THREADS * G * sizeof(Residue));

DEVICE int gridWarp() { return (blockIdx.x * blockThreads() + threadIdx.x) / 32; }

// Returns the place in the grid of this lane's row 0 or 1.
DEVICE int gridRow(int row) { return 16 * gridWarp() + 8 * row + int(threadIdx.x % 32 / 4); }

// Returns the residues of 1, which those of 0 follow.
DEVICE const uint32_t* findOne(const uint32_t* tables) { return tables + (PRIME_BYTES + Feed::TABLE_BYTES) / 4; }

// A lane's share of two rows, which it multiplies side by side. It is an Operand too.
// It owns the first SHARED bytes of shared memory.
class Accumulator {
 public:
  // `tables` are package rns's. `constants` are the rows' moduli from convert.cu, unless the matrices are folded.
  DEVICE Accumulator(const uint32_t* tables, const uint32_t* constants) : extension(tables), constants(constants) {}

  // Must end the kernel.
  DEVICE void leave() { extension.leave(); }

  DEVICE Quad read(int pair) const {
    Quad x = {};
#pragma unroll
    for (int i = 0; i < groupsIn(pair); i++) x.a[i] = target[2 * pair + i], x.b[i] = source[2 * pair + i];
    return x;
  }

  template <class Operand>
  DEVICE void set(const Operand& y) {
    forEachGroup(y, [&](int g, Residue a, Residue b) { target[g] = a, source[g] = b; });
  }

  // Writes each row's value, in SLOT words.
  DEVICE void store(uint32_t* first, uint32_t* second) const {
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
      if (pair % atOnce(Stored::REGISTERS) == 0) ptx::schedulingBarrier();
      read(pair).store(first, second, pair);
    }
  }

  // These multiply, and divide by R. Each call has its own copy of reduce's code, which is long.
  template <class Operand>
  DEVICE void multiply(const Operand& y) { beginProduct(y), reduce(false); }
  DEVICE void square() { beginSquare(), reduce(true); }

  // Step 1. B's product waits for step 2 in one word, so that y need not be read again.
  template <class Operand>
  DEVICE void beginProduct(const Operand& y) {
    forEachGroup(y, [&](int g, Residue a, Residue b) {
      Residue waiting = reduced(Extension::prime(1, g), product(source[g], b));
      source[g] = quotientDigits(Extension::prime(0, g), product(target[g], a), constant(0, g));
      target[g] = waiting;
    });
  }

  // Step 1 of a square, whose product in B is left to step 2.
  DEVICE void beginSquare() {
#pragma unroll
    for (int g = 0; g < G; g++) {
      Residue a = target[g];
      target[g] = source[g];
      source[g] = quotientDigits(Extension::prime(0, g), rowByRow(a, squarer(a)), constant(0, g));
    }
  }

  // Steps 2 and 3 of what has been begun.
  DEVICE void reduce(bool square) {
#pragma unroll UNROLLED
    for (int part = 0; part < PARTS - 1; part++) extendToB<CHUNK>(part, square);
    extendToB<G - LAST_PART>(PARTS - 1, square);
#pragma unroll
    for (int g = 0; g < G; g++) source[g] = target[g];
    Residue wraps;
    extendToA<G - LAST_PART, true>(PARTS, wraps);
#pragma unroll UNROLLED
    for (int part = PARTS + 1; part < 2 * PARTS; part++) extendToA<CHUNK, false>(part, wraps);
  }

 private:
  // A thread's own residues in shared memory. A loop can index these, so the code for a part is there only once.
  struct Spilled {
    DEVICE Residue& operator[](int g) const {
      Residue* all = reinterpret_cast<Residue*>(ptx::sharedMemory() + PRIME_BYTES + Feed::BYTES);
      return all[threadIdx.x / 32 * 32 * G + threadIdx.x % 32 + 32 * g];
    }
  };
  static constexpr int UNROLLED = SPILL ? 1 : PARTS;

  Extension extension;
  const uint32_t* constants;
  // An extension goes from the source base to the target. Between multiplications these are B and A.
  Residues source = {};
#if SPILL
  Spilled target;
#else
  Residues target = {};
#endif

  static DEVICE int groupsIn(int pair) { return min(2, G - 2 * pair); }

  // Returns how many pairs the spare registers can take at once. Left free, ptxas loads more, and spills.
  static DEVICE int atOnce(int registers) {
    constexpr int ADDRESSES = 40;
    int spare = min(65536 / THREADS, 256) - (SPILL ? 4 : 8) * PAIRS - ADDRESSES;
    int turns = (PAIRS - 1) / max(spare / registers, 1) + 1;
    return (PAIRS - 1) / turns + 1;
  }

  template <class Operand, class Visit>
  static DEVICE void forEachGroup(const Operand& y, Visit visit) {
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
      if (pair % atOnce(Operand::REGISTERS) == 0) ptx::schedulingBarrier();
      Quad quad = y.read(pair);
#pragma unroll
      for (int i = 0; i < groupsIn(pair); i++) visit(2 * pair + i, quad.a[i], quad.b[i]);
    }
  }

  // Returns what the rows' moduli have for a prime, as constantWord places it.
  DEVICE Residue constant(int base, int g) const {
    if (FOLDED) return {};
    uint4 v = reinterpret_cast<const uint4*>(constants)[(size_t(gridWarp()) * 2 * PAIRS + base * PAIRS + g / 2) * 32 + threadIdx.x % 32];
    return g % 2 ? Residue{v.y, v.w} : Residue{v.x, v.z};
  }

  template <int Count>
  DEVICE void extendToB(int part, bool square) {
    int first = CHUNK * part;
    uint32_t sums[8 * Count] = {};
    extension.start(sums, source, part);
    Residue n[Count];
#pragma unroll
    for (int i = 0; i < Count; i++) n[i] = constant(1, first + i);
    extension.await(sums);
#pragma unroll
    for (int i = 0; i < Count; i++) {
      Prime prime = Extension::prime(1, first + i);
      Residue x = target[first + i];
      target[first + i] = remainder(prime, rowByRow(x, square ? squarer(x) : restorer(prime)), join(sums + 8 * i), n[i]);
    }
  }

  template <int Count, bool CountsWraps>
  DEVICE void extendToA(int part, Residue& wraps) {
    int first = firstGroup(part);
    uint32_t sums[8 * (Count + CountsWraps)] = {};
    extension.start(sums, source, part);
    extension.await(sums);
    if constexpr (CountsWraps) wraps = countWraps(sums + 8 * Count);
#pragma unroll
    for (int i = 0; i < Count; i++) target[first + i] = extended(Extension::prime(0, first + i), sums + 8 * i, wraps);
  }
};
