// What accumulator.cuh multiplies by. An Operand has a value for each of a lane's two rows,
// and a member read(pair) that returns the Quad of its groups 2*pair and 2*pair + 1.
#pragma once

#include "product.cuh"

// A lane's residues of two groups in each base. Those of a row lie in 16 bytes, as residueWord says.
struct Quad {
  Residue a[2], b[2];

  static DEVICE int offset(int pair) { return 16 * pair + 4 * (threadIdx.x % 4); }

  static DEVICE Quad of(const uint32_t (&first)[4], const uint32_t (&second)[4]) {
    return {{{first[0], second[0]}, {first[1], second[1]}}, {{first[2], second[2]}, {first[3], second[3]}}};
  }

  DEVICE void store(uint32_t* first, uint32_t* second, int pair) const {
    storeWords<4>(first + offset(pair), {a[0].first, a[1].first, b[0].first, b[1].first});
    storeWords<4>(second + offset(pair), {a[0].second, a[1].second, b[0].second, b[1].second});
  }
};

// Starts some words on their way to the L2 cache, with the four lanes of a row.
template <int Words>
DEVICE void prefetchWords(const uint32_t* words) {
#pragma unroll
  for (int line = 0; line < Words + 16; line += 128) ptx::prefetch(words + min(line + 32 * int(threadIdx.x % 4), Words - 1));
}

// Two values in global memory, each of SLOT words.
struct Stored {
  static constexpr int REGISTERS = 8 + 8 * !FOLDED;
  const uint32_t *first, *second;

  DEVICE Quad read(int pair) const {
    uint32_t rows[2][4];
    loadWords(rows[0], ptx::global(first) + Quad::offset(pair));
    loadWords(rows[1], ptx::global(second) + Quad::offset(pair));
    return Quad::of(rows[0], rows[1]);
  }

  DEVICE void prefetch() const { prefetchWords<SLOT>(first), prefetchWords<SLOT>(second); }
};

// For each row, the one of four values that its secret digit names. All four are read.
template <int Stride>
class Chosen {
 public:
  static constexpr int REGISTERS = 28 + 12 * !FOLDED;

  // Values 1 to 3 start at `others`, Stride words apart.
  DEVICE Chosen(Stored zeroth, Stored others, int firstDigit, int secondDigit)
      : first(zeroth.first, others.first, firstDigit), second(zeroth.second, others.second, secondDigit) {}

  DEVICE Quad read(int pair) const {
    uint32_t rows[2][4];
    first.read(rows[0], Quad::offset(pair));
    second.read(rows[1], Quad::offset(pair));
    return Quad::of(rows[0], rows[1]);
  }

 private:
  struct Row {
    const uint32_t *zeroth, *others;
    uint32_t masks[3];

    DEVICE Row(const uint32_t* zeroth, const uint32_t* others, int digit) : zeroth(zeroth), others(others) {
#pragma unroll
      for (int i = 0; i < 3; i++) masks[i] = ptx::opaque(-(digit == i + 1));
    }

    DEVICE void read(uint32_t (&to)[4], int offset) const {
      loadWords(to, ptx::global(zeroth) + offset);
#pragma unroll
      for (int i = 0; i < 3; i++) {
        uint32_t candidate[4];
        const uint32_t* from = ptx::global(others) + i * Stride + offset;
        loadWords(candidate, from);
#pragma unroll
        for (int j = 0; j < 4; j++) to[j] = (candidate[j] & masks[i]) | (to[j] & ~masks[i]);
      }
    }
  } first, second;
};
