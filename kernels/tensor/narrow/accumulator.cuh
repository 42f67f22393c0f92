// The multiplier of ../accumulator.cuh on residues of three bytes, for folded matrices that stay in shared memory.
//
// It keeps, loads and stores the same words, and its matrices have the same size. A lane's words of three groups are a
// bundle of four residues, one after another, and so are its twelve columns of those groups.
//
// Build flags: those of ../accumulator.cuh, and TURNS: whether warpgroups take turns.
// A block has 12 bytes of shared memory more for each prime.
#pragma once

#include "../../common/ptx_sync.cuh"
#include "../accumulator.cuh"
#include "product.cuh"

static_assert(WGMMA && !STAGES && !SPILL && CHUNK % 3 == 0 && G % CHUNK == 0);

// A lane's residues of four primes, in both rows.
struct Bundle {
  Residue of[4];

  static DEVICE Bundle unpack(const Residue* words) {
    auto row = [&](uint32_t Residue::*row, Bundle& to) {
      to.of[0].*row = words[0].*row & 0xffffff;
      to.of[1].*row = ptx::threeBytes<3>(words[0].*row, words[1].*row);
      to.of[2].*row = ptx::threeBytes<2>(words[1].*row, words[2].*row);
      to.of[3].*row = words[2].*row >> 8;
    };
    Bundle x;
    row(&Residue::first, x);
    row(&Residue::second, x);
    return x;
  }

  DEVICE void pack(Residue* words) const {
    constexpr uint32_t PICKS[] = {0x4210, 0x5421, 0x6542};
#pragma unroll
    for (int i = 0; i < 3; i++) {
      words[i].first = ptx::opaque(__byte_perm(of[i].first, of[i + 1].first, PICKS[i]));
      words[i].second = ptx::opaque(__byte_perm(of[i].second, of[i + 1].second, PICKS[i]));
    }
  }
};

class NarrowAccumulator : public Accumulator {
 public:
  static constexpr bool IN_STEP = TURNS;

  // `tables` is where the wide multiplier expects them: PRIME_BYTES before the matrices.
  DEVICE NarrowAccumulator(const uint32_t* tables, const uint32_t*) : Accumulator(tables, nullptr) {
    const Prime* primes = reinterpret_cast<const Prime*>(tables + PRIME_BYTES / 4) - 2 * NARROW_PRIMES;
#pragma unroll 1
    for (int i = threadIdx.x; i < 2 * NARROW_PRIMES; i += blockThreads()) {
      uint32_t inverse = floatInverse(primes[i].p);
      PrimeWords& words = primeWords()[i / 16][i % 4];
      words[0][i / 4 % 4] = -primes[i].p;
      words[1][i / 4 % 4] = inverse;
      words[2][i / 4 % 4] = SQUARE ? primes[i].overRoot : inverse - (133 << 23);
    }
    __syncthreads();
    if (takesTurns() && warpgroup == warpgroups() - 1) passTurn();
  }

  DEVICE void leave() {
    if (takesTurns() && warpgroup == 0) awaitTurn();
    Accumulator::leave();
  }

  template <class Operand>
  DEVICE void multiply(const Operand& y) { beginProduct(y), reduce(false); }
  DEVICE void square() { beginSquare(), reduce(true); }

  template <class Operand>
  DEVICE void beginProduct(const Operand& y) {
    Residue inA[G], inB[G];
    forEachGroup(y, [&](int g, Residue a, Residue b) {
      inA[g] = a, inB[g] = b;
      if (g % 3 < 2) return;
      int first = g - 2;
      Bundle x = Bundle::unpack(target + first), factor = Bundle::unpack(inA + first), digits;
      forEachPrime(0, first, [&](int i, const NarrowPrime& prime) { digits.of[i] = quotientDigits(prime, product(prime, x.of[i], factor.of[i])); });
      x = Bundle::unpack(source + first), factor = Bundle::unpack(inB + first);
      forEachPrime(1, first, [&](int i, const NarrowPrime& prime) { x.of[i] = waiting(prime, product(prime, x.of[i], factor.of[i])); });
      digits.pack(source + first);
      x.pack(target + first);
    });
  }

  DEVICE void beginSquare() {
#pragma unroll
    for (int first = 0; first < G; first += 3) {
      Bundle x = Bundle::unpack(target + first);
      forEachPrime(0, first, [&](int i, const NarrowPrime& prime) { x.of[i] = quotientDigits(prime, ::square(prime, x.of[i])); });
#pragma unroll
      for (int g = first; g < first + 3; g++) target[g] = source[g];
      x.pack(source + first);
    }
  }

  DEVICE void reduce(bool square) {
#pragma unroll
    for (int part = 0; part < PARTS; part++) extendToB(part, square);
#pragma unroll
    for (int g = 0; g < G; g++) source[g] = target[g];
    Residue wraps;
    extendToA<true>(PARTS, wraps);
#pragma unroll
    for (int part = PARTS + 1; part < 2 * PARTS; part++) extendToA<false>(part, wraps);
  }

 private:
  // Each of a NarrowPrime's members, for the four primes of a lane's bundle.
  using PrimeWords = uint32_t[3][4];

  // The shuffle tells the compiler that a warp's lanes agree.
  const int warpgroup = __shfl_sync(ALL_LANES, threadIdx.x / 128, 0);

  // By bundle and lane.
  static DEVICE PrimeWords (*primeWords())[4] { return reinterpret_cast<PrimeWords(*)[4]>(ptx::sharedMemory() + Extension::BYTES); }

  // Returns the float 2^149/p, for p between 2^21 and 2^22. Its 24 bits are found one by one, since p may be secret.
  static DEVICE uint32_t floatInverse(uint32_t p) {
    uint32_t quotient = 0, rest = 1 << 21;
#pragma unroll 1
    for (int bit = 0; bit < 24; bit++) {
      rest *= 2;
      quotient = 2 * quotient + ((p - 1 - rest) >> 31);
      rest = min(rest, rest - p);
    }
    return (253 << 23) + quotient;
  }

  template <class Visit>
  static DEVICE void forEachPrime(int base, int firstGroup, Visit visit) {
    const PrimeWords& shared = primeWords()[(base * G + firstGroup) / 3][threadIdx.x % 4];
    PrimeWords words;
#pragma unroll
    for (int member = 0; member < 3; member++) loadWords(words[member], shared[member]);
#pragma unroll
    for (int i = 0; i < 4; i++) visit(i, NarrowPrime{words[0][i], words[1][i], words[2][i]});
  }

  // Returns a row's columns for prime i of a bundle, whose sums start there.
  static DEVICE Columns columns(const uint32_t* sums, int i, int row) {
    auto column = [&](int k) { return sums[k / 2 * 4 + 2 * row + k % 2]; };
    return {column(3 * i), column(3 * i + 1), column(3 * i + 2)};
  }

  // Warpgroups take turns to start their products, so that one's reductions overlap with another's products.
  static DEVICE int warpgroups() { return blockThreads() / 128; }
  static DEVICE bool takesTurns() { return TURNS && warpgroups() > 1; }
  DEVICE void awaitTurn() const { ptx::awaitSignal(1 + warpgroup, 256); }
  DEVICE void passTurn() const { ptx::signal(warpgroup + 1 == warpgroups() ? 1 : warpgroup + 2, 256); }

  template <int N>
  DEVICE void extend(uint32_t (&sums)[N], int part) {
    bool inTurn = takesTurns();
    if (inTurn) awaitTurn();
    extension.start(sums, source, part);
    if (inTurn) passTurn();
    extension.await(sums);
  }

  DEVICE void extendToB(int part, bool square) {
    uint32_t sums[8 * CHUNK] = {};
    extend(sums, part);
#pragma unroll
    for (int g = 0; g < CHUNK; g += 3) {
      Residue* words = target + CHUNK * part + g;
      Bundle x = Bundle::unpack(words);
      forEachPrime(1, CHUNK * part + g, [&](int i, const NarrowPrime& prime) {
        Columns first = columns(sums + 8 * g, i, 0), second = columns(sums + 8 * g, i, 1);
        Residue low = square ? ::square(prime, x.of[i], {first.low, second.low}) : Residue{x.of[i].first + first.low, x.of[i].second + second.low};
        x.of[i] = remainder(prime, low, first, second);
      });
      x.pack(words);
    }
  }

  template <bool CountsWraps>
  DEVICE void extendToA(int part, Residue& wraps) {
    uint32_t sums[8 * (CHUNK + CountsWraps)] = {};
    extend(sums, part);
    if constexpr (CountsWraps) wraps = countWraps(sums + 8 * CHUNK);
#pragma unroll
    for (int g = 0; g < CHUNK; g += 3) {
      Bundle x;
      forEachPrime(0, firstGroup(part) + g, [&](int i, const NarrowPrime& prime) {
        x.of[i] = {extended(prime, columns(sums + 8 * g, i, 0), wraps.first), extended(prime, columns(sums + 8 * g, i, 1), wraps.second)};
      });
      x.pack(target + firstGroup(part) + g);
    }
  }
};
