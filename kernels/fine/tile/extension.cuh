// Base extension of a tile: a warp's part of a matrix, which stays in its registers, times the bytes of eight values.
//
// mma's k is a byte of the other base's digits, and its columns are the values. Its 16 rows are two bytes of the
// weights for a set's eight slots, so a set takes two such blocks of rows. A short set has all four bytes in one.
//
// Build flags: those of bases.cuh.
#pragma once

#include "bases.cuh"

// For each prime of each base, the other base's cofactors, on their way to the registers.
struct Cofactors {
  uint32_t rows[2][K][K | 1];  // an odd length keeps the rows in different banks

  // The whole block calls it.
  DEVICE void fill(const Bases& bases) {
    int base = threadIdx.x / K % 2, i = threadIdx.x % K;
    Field field(bases.primes[base][i]);
    __syncthreads();
    if (threadIdx.x < 2 * K) findCofactors(rows[base][i], field, bases.primes[1 - base], base == A ? bases.constants[A][i].scale : field.one);
    __syncthreads();
  }
};

class Extension {
 public:
  // The whole block calls it. When it returns, the cofactors' memory is free.
  DEVICE Extension(const Bases& bases, Cofactors& cofactors) : Extension(bases, cofactors, Sets<SETS>()) {}

  DEVICE const Prime& prime(int set) const { return primes[set]; }

  // Returns the values that have these digits in the other base, as `shortened` leaves them.
  template <Base To>
  DEVICE Residues extend(const DigitsView& view, const Digits& digits) const {
    uint32_t columns[ROW_BLOCKS][4] = {};
    accumulate(columns, view, digits);
    Sum sums[SETS][2];
#pragma unroll
    for (int i = 0; i < 2 * SETS; i++) sums[i / 2][i % 2] = join(columns, i / 2, i % 2);

    uint32_t wrapped[2] = {};
#pragma unroll
    for (int value = 0; value < 2 && To == A; value++) {
      wrapped[value] = __shfl_sync(ALL_LANES, countWraps(sums[SETS - 1][value]), (SLOTS - 1) % 8 * 4 + Seat::lane() % 4);
    }
    Residues x;
#pragma unroll
    for (int set = 0; set < SETS; set++) {
      x.sets[set] = {shortened(primes[set], sums[set][0], wrapped[0]), shortened(primes[set], sums[set][1], wrapped[1])};
    }
    return x;
  }

 private:
  static constexpr int ROW_BLOCKS = SLOTS / 4;

  const Prime primes[SETS];
  // By chunk and block of rows, the lane's words in rows g and g + 8.
  uint32_t fragments[CHUNKS][ROW_BLOCKS][2] = {};

  // Sets<N> is a List of 0 to N - 1, by which the primes are made.
  template <int... Set> struct List {};
  template <int N, int... Set> struct Sets : Sets<N - 1, N - 1, Set...> {};
  template <int... Set> struct Sets<0, Set...> : List<Set...> {};

  template <int... Set>
  DEVICE Extension(const Bases& bases, Cofactors& cofactors, List<Set...>) : primes{Prime(bases.field(Set))...} {
    cofactors.fill(bases);
    // Registers cannot be indexed, so each chunk is made in the last place, and moves down from there.
#pragma unroll 1
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
#pragma unroll
      for (int i = 0; i < 2 * ROW_BLOCKS * (CHUNKS - 1); i++) {
        fragments[i / (2 * ROW_BLOCKS)][i / 2 % ROW_BLOCKS][i % 2] = fragments[i / (2 * ROW_BLOCKS) + 1][i / 2 % ROW_BLOCKS][i % 2];
      }
#pragma unroll
      for (int set = 0; set < SETS; set++) holdLast(bases, cofactors, set, 4 * chunk + Seat::lane() % 4);
    }
    __syncthreads();
  }

  // Sets the last chunk's fragments to what a prime of the other base adds to the lane's slot of a set.
  DEVICE void holdLast(const Bases& bases, const Cofactors& cofactors, int set, int prime) {
    int other = 1 - Seat::base(), from = min(prime, K - 1);
    uint32_t cofactor = cofactors.rows[Seat::base()][Seat::index(set)][from], gap = CEILING - bases.primes[other][from], entries[4];
#pragma unroll
    for (int byte = 0; byte < 4; byte++) {
      uint32_t weight = prime < K ? bases.constants[other][from].weights[byte] : 0;
      uint32_t fraction = weight + __umulhi(weight, 4 * gap);  // 2^30 weight/p, less under 2
      entries[byte] = Seat::slot(set) == SLOTS - 1 ? fraction : primes[set].trim(primes[set].multiply(weight, cofactor));
    }
    int lowest = Seat::isShort(set) ? Seat::lane() / 16 * 2 : 0;
#pragma unroll
    for (int byte = 0; byte < (Seat::isShort(set) ? 2 : 4); byte++) {
      uint32_t pick = 0x40 + 0x11 * (lowest + byte);
      uint32_t word = __byte_perm(__byte_perm(entries[0], entries[1], pick), __byte_perm(entries[2], entries[3], pick), 0x5410);
      fragments[CHUNKS - 1][2 * set + byte / 2][byte % 2] = word;
    }
  }

  DEVICE void accumulate(uint32_t (&columns)[ROW_BLOCKS][4], const DigitsView& view, const Digits& digits) const {
    uint32_t chunks[(CHUNKS + 3) / 4][4];
#pragma unroll
    for (int first = 0; first < CHUNKS; first += 4) view.loadChunks(chunks[first / 4], digits, first);
#pragma unroll
    for (int chunk = 0; chunk < CHUNKS; chunk += 2) {
      const uint32_t* words = chunks[chunk / 4] + chunk % 4;
      // The last block of rows goes first, since more depends on it.
#pragma unroll
      for (int block = ROW_BLOCKS - 1; block >= 0; block--) {
        const uint32_t(&low)[2] = fragments[chunk][block], (&high)[2] = fragments[min(chunk + 1, CHUNKS - 1)][block];
        if (chunk + 1 < CHUNKS) ptx::mma(columns[block], {low[0], low[1], high[0], high[1]}, words[0], words[1]);
        else ptx::mma(columns[block], low, words[0]);
      }
    }
  }

  static DEVICE Sum join(const uint32_t (&columns)[ROW_BLOCKS][4], int set, int value) {
    auto twoBytes = [&](int block) { return columns[block][value] + (columns[block][2 + value] << 8); };
    uint32_t low = twoBytes(2 * set);
    return {low, Seat::isShort(set) ? __shfl_xor_sync(ALL_LANES, low, 16) : twoBytes(2 * set + 1)};
  }
};
