// ecm.cu's Field on accumulator.cuh's multiplier. A Pair is a lane's two rows, so a warp has 8 curves.
// The constants are package rns's folded tables.
//
// A Value may be negative, since the multiplier counts wraps to the nearest integer. In product.cuh's terms, let
// every product be within V = 2*C*L of zero. The largest factors are weigh's 3*2^32 V and a difference, 2V.
// Their product over MA is within C*L, as it must be, if MA is at least 24*2^32*C*L.
//
// Build flags: those of accumulator.cuh. A block has 8 bytes of shared memory more for each of the K primes.
#pragma once

#include "../tensor/accumulator.cuh"

static_assert(FOLDED && !SQUARE && !SPILL);
static_assert(30 * K - 1 - BITS >= 5 + 32 + 18, "C is below 2^18");

constexpr int BLOCKS = 1;

class Field {
 public:
  static constexpr int WORDS = SLOT;
  // A lane's residues in base A, and then those in B. Each is below 2p.
  struct Value {
    uint32_t words[2 * G];
  };

  // It is an Operand too.
  struct Pair {
    static constexpr int REGISTERS = 1;
    Value first, second;

    DEVICE Quad read(int pair) const { return quadOf(*this, pair); }
    DEVICE Residue at(int i) const { return {first.words[i], second.words[i]}; }
  };

  static DEVICE int curve() { return 8 * gridWarp() + int(threadIdx.x % 32 / 4); }
  static DEVICE bool idle(int) { return false; }

  DEVICE explicit Field(const uint32_t* tables) : tables(tables), accumulator(tables, nullptr) {
    for (int i = threadIdx.x; i < 2 * K; i += blockThreads()) {
      uint32_t p = reinterpret_cast<const Prime*>(tables)[i].p;
      raisers()[i] = (~uint64_t(0) - p + 1) % p;
    }
    __syncthreads();
  }

  DEVICE void leave() { accumulator.leave(); }

  static DEVICE Value zero() { return {}; }
  DEVICE Value one() const { return load(findOne(tables)); }

  static DEVICE Value load(const uint32_t* number) {
    Value x;
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
      uint32_t words[4];
      loadWords(words, number + Quad::offset(pair));
#pragma unroll
      for (int i = 0; i < 4; i++)
        if (isGroup(pair, i)) x.words[place(pair, i)] = words[i];
    }
    return x;
  }

  static DEVICE void store(uint32_t* number, const Value& x) {
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
      uint32_t words[4];
#pragma unroll
      for (int i = 0; i < 4; i++) words[i] = isGroup(pair, i) ? x.words[place(pair, i)] : 0;
      storeWords(number + Quad::offset(pair), words);
    }
  }

  // 4p fits a word.
  static DEVICE Value add(Value x, const Value& y) {
#pragma unroll
    for (int i = 0; i < 2 * G; i++) x.words[i] = belowTwice(prime(i), x.words[i] + y.words[i]);
    return x;
  }

  static DEVICE Value subtract(Value x, const Value& y) {
#pragma unroll
    for (int i = 0; i < 2 * G; i++) x.words[i] = belowTwice(prime(i), x.words[i] + 2 * prime(i).p - y.words[i]);
    return x;
  }

  DEVICE void multiply(Pair& x, const Pair& y) {
    accumulator.set(x);
    accumulator.multiply(y);
    x = result();
  }

  DEVICE void square(Pair& x) {
    accumulator.set(x);
    accumulator.square();
    x = result();
  }

  DEVICE void weigh(Pair& x, const Value& b, uint32_t sigma) {
    accumulator.set(x);
    accumulator.multiply(Weighed{b, x.second, sigma});
    x = result();
  }

 private:
  // The integers 2^32 b and 2^32 b + sigma*e, which need no reduction modulo N.
  // This Operand works them out as it is read, since the registers have no room for all.
  struct Weighed {
    static constexpr int REGISTERS = 1;
    const Value &b, &e;
    uint32_t sigma;

    DEVICE Quad read(int pair) const { return quadOf(*this, pair); }

    // sigma*e reduces to below 3p. A number below 4p, times a raiser, reduces to below 2p.
    DEVICE Residue at(int i) const {
      Prime p = prime(i);
      uint32_t raiser = raisers()[4 * i + threadIdx.x % 4];
      uint32_t sum = b.words[i] + belowTwice(p, p.multiply(e.words[i], sigma));
      return {p.multiply(b.words[i], raiser), p.multiply(sum, raiser)};
    }
  };

  const uint32_t* tables;
  Accumulator accumulator;

  // Returns 2^64 modulo each prime.
  static DEVICE uint32_t* raisers() { return reinterpret_cast<uint32_t*>(ptx::sharedMemory() + SHARED); }

  static DEVICE Prime prime(int i) { return Extension::prime(i / G, i % G); }
  static DEVICE uint32_t belowTwice(const Prime& prime, uint32_t x) { return min(x, x - 2 * prime.p); }

  // These say whether word i of a row's part of a Quad is a residue, and where a Value has it.
  static DEVICE bool isGroup(int pair, int i) { return 2 * pair + i % 2 < G; }
  static DEVICE int place(int pair, int i) { return i / 2 * G + 2 * pair + i % 2; }

  template <class Operand>
  static DEVICE Quad quadOf(const Operand& y, int pair) {
    Quad quad = {};
#pragma unroll
    for (int i = 0; i < 2; i++)
      if (isGroup(pair, i)) quad.a[i] = y.at(2 * pair + i), quad.b[i] = y.at(G + 2 * pair + i);
    return quad;
  }

  DEVICE Pair result() const {
    Pair x;
#pragma unroll
    for (int g = 0; g < G; g++) {
      Quad quad = accumulator.read(g / 2);
      x.first.words[g] = quad.a[g % 2].first, x.second.words[g] = quad.a[g % 2].second;
      x.first.words[G + g] = quad.b[g % 2].first, x.second.words[G + g] = quad.b[g % 2].second;
    }
    return x;
  }
};
