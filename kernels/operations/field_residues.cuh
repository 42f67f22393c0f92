// ecm.cu's Field on accumulator.cuh's multiplier. A Pair is a lane's two rows, so a warp has 8 curves.
// The constants are package rns's folded tables.
//
// A number may be negative, since the multiplier counts wraps to the nearest integer. In product.cuh's terms, let
// every product be within V = 2*C*L of zero. The largest factors are endDouble's 3*2^32 V and a difference, 2V.
// Their product over MA is within C*L, as it must be, if MA is at least 24*2^32*C*L.
//
// Build flags: those of accumulator.cuh. A block has 8 bytes of shared memory more for each of the K primes.
#pragma once

#include "../tensor/accumulator.cuh"

static_assert(FOLDED && !SQUARE);
static_assert(30 * K - 1 - BITS >= 5 + 32 + 18, "C is below 2^18");

constexpr int BLOCKS = 1;

class Field {
 public:
  static constexpr int WORDS = SLOT, PARTS = PAIRS;
  static constexpr bool ROOMY = K <= 72;
  // A row of a Quad: a lane's residues of two groups in base A, and then those in B. Each is below 2p.
  struct Part {
    uint32_t words[4];
  };
  struct Pair {
    Part first, second;
  };

  static DEVICE int curve() { return 8 * gridWarp() + int(threadIdx.x % 32 / 4); }
  static DEVICE bool idle(int) { return false; }

  DEVICE explicit Field(const uint32_t* tables) : accumulator(tables, nullptr) {
    for (int i = threadIdx.x; i < 2 * K; i += blockThreads()) {
      uint32_t p = reinterpret_cast<const Prime*>(tables)[i].p;
      raisers()[i] = (~uint64_t(0) - p + 1) % p;
    }
    __syncthreads();
  }

  DEVICE void leave() { accumulator.leave(); }

  static DEVICE Part load(const uint32_t* number, int part) {
    Part x;
    loadWords(x.words, ptx::global(number) + Quad::offset(part));
    return x;
  }

  static DEVICE void store(uint32_t* number, int part, const Part& x) { storeWords(number + Quad::offset(part), x.words); }

  // 4p fits a word.
  static DEVICE Part add(int part, const Part& x, const Part& y) {
    return eachResidue(part, [&](int i, const Prime& p) { return belowTwice(p, x.words[i] + y.words[i]); });
  }

  static DEVICE Part subtract(int part, const Part& x, const Part& y) {
    return eachResidue(part, [&](int i, const Prime& p) { return belowTwice(p, x.words[i] + 2 * p.p - y.words[i]); });
  }

  DEVICE Pair get(int part) const {
    Quad x = accumulator.read(part);
    return {{x.a[0].first, x.a[1].first, x.b[0].first, x.b[1].first}, {x.a[0].second, x.a[1].second, x.b[0].second, x.b[1].second}};
  }

  template <class Operand>
  DEVICE void set(const Operand& y) { accumulator.set(Quads<Operand>{y}); }

  template <class Operand>
  DEVICE void multiply(const Operand& y) { accumulator.multiply(Quads<Operand>{y}); }

  DEVICE void square() { accumulator.square(); }

  // For the squares a, b and e = a - b, it multiplies a, e by the integers 2^32 b and 2^32 b + sigma*e,
  // which need no reduction modulo N.
  DEVICE void endDouble(uint32_t sigma) {
    set([&](int part) {
      Pair squares = get(part);
      return Pair{squares.first, subtract(part, squares.first, squares.second)};
    });
    multiply([&](int part) {
      Part e = get(part).second, b = subtract(part, get(part).first, e);
      // sigma*e reduces to below 3p, so the sum is below 4p.
      Part sum = eachResidue(part, [&](int i, const Prime& p) { return b.words[i] + belowTwice(p, p.multiply(e.words[i], sigma)); });
      return Pair{raised(part, b), raised(part, sum)};
    });
  }

 private:
  // One of ecm.cu's operands, as one of the accumulator's.
  template <class Operand>
  struct Quads {
    static constexpr int REGISTERS = ROOMY ? 1 : 12;
    const Operand& operand;

    DEVICE Quad read(int part) const {
      Pair x = operand(part);
      return Quad::of(x.first.words, x.second.words);
    }
  };

  Accumulator accumulator;

  // Returns 2^64 modulo each prime.
  static DEVICE uint32_t* raisers() { return reinterpret_cast<uint32_t*>(ptx::sharedMemory() + SHARED); }

  static DEVICE uint32_t belowTwice(const Prime& prime, uint32_t x) { return min(x, x - 2 * prime.p); }

  // These say to which base and group word i of a part belongs.
  static DEVICE int baseOf(int i) { return i / 2; }
  static DEVICE int groupOf(int part, int i) { return 2 * part + i % 2; }

  // Returns the part whose word i is residue(i, its prime). The last part may lack its second group.
  template <class Function>
  static DEVICE Part eachResidue(int part, Function residue) {
    Part x = {};
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (groupOf(part, i) < G) x.words[i] = residue(i, Extension::prime(baseOf(i), groupOf(part, i)));
    return x;
  }

  // Returns 2^32 x. A residue below 4p, times a raiser, reduces to below 2p.
  static DEVICE Part raised(int part, const Part& x) {
    return eachResidue(part, [&](int i, const Prime& p) {
      return p.multiply(x.words[i], raisers()[baseOf(i) * K + 4 * groupOf(part, i) + threadIdx.x % 4]);
    });
  }
};
