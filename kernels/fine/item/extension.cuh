// Base extension of one item: a matrix of K by K words times the digits of two values, on the tensor cores.
//
// mma's k is the digit, its rows are the bytes of the matrix's words, and its eight columns are the four bytes of each value.
// So lane 4g+t gets half of the bytes of value t/2 times entries 2g and 2g+1, and swaps one with its neighbour.
//
// Build flags: those of crossing.cuh.
#pragma once

#include "crossing.cuh"

// A step of mma takes two chunks, and an odd one at the end takes half a step.
constexpr int STEPS = CHUNKS / 2;

// A warp's rows of a matrix, in shared memory on their way to the registers. Their words are below 2^30.
struct Matrix {
  uint32_t rows[16][16 * CHUNKS + 1];  // an odd length keeps the rows in different banks

  // Sets row 0 to ones, and each prime's to `scale` times a base's cofactors. The whole warp calls it.
  DEVICE void fill(const Field& field, const uint32_t* base, uint32_t scale) {
    __syncwarp();
    for (int i = Seat::lane(); i < K; i += 32) rows[0][FIRST_PLACE + i] = 1;
    if (Seat::entry() > 0 && Seat::value() == 0) findCofactors(rows[Seat::entry()] + FIRST_PLACE, field, base, scale);
    __syncwarp();
  }

  // Returns one byte of each of the four words that the lane holds of a chunk of row 2g + side.
  DEVICE uint32_t fragment(int side, int chunk, int byte) const {
    const uint32_t* word = rows[Seat::lane() / 4 * 2 + side] + CHUNK_PRIMES * chunk + 4 * (Seat::lane() % 4);
    uint32_t pick = 0x40 + 0x11 * byte;
    return __byte_perm(__byte_perm(word[0], word[1], pick), __byte_perm(word[2], word[3], pick), 0x5410);
  }
};

using Matrices = Matrix[THREADS / 32];

// A lane's part of a matrix. Its last `Parked` steps do not fit in registers, and wait in shared memory.
template <int Parked>
class Extension {
 public:
  // The parked fragments take the warp's matrix's place, so that must not be filled again. The whole warp calls this.
  DEVICE Extension(const Seat& seat, Matrices& matrices, const Field& field, const uint32_t* base, uint32_t scale, const Digits& digits)
      : parked(matrices[threadIdx.x / 32].rows[0] + 4 * Seat::lane()), seat(seat), digits(digits.columns[0]) {
    // The halves are worth 1 and 2^16, and their high words 2^32 times that.
    uint32_t upper = field.trim(field.form(1 << 16));
    keptHigh = ptx::inRegister(Seat::half() ? upper : field.one);
    takenHigh = ptx::inRegister(Seat::half() ? field.one : upper);
    Matrix& matrix = matrices[threadIdx.x / 32];
    matrix.fill(field, base, scale);
    hold(matrix);
  }

  // Multiplies the matrix by the digits, and returns an addend plus the lane's entry, which is below 2^53 and
  // right modulo its prime. `addend` is given the lane's half of entry 0: in topsLane, the sum of digit/2^16.
  template <class Addend>
  DEVICE uint64_t multiply(Addend addend) const {
    uint32_t sums[TILES][4] = {};
    accumulate(sums);
    uint64_t sum = addend(sums[0][0] + (sums[0][1] << 8));
    uint64_t first = join(sums[0], sums[1]), second = join(sums[2], sums[3]);
    uint64_t mine = seat.kept == 1 ? first : second, theirs = seat.kept == 1 ? second : first;
    uint32_t low = __shfl_xor_sync(ALL_LANES, uint32_t(theirs), 1), high = __shfl_xor_sync(ALL_LANES, uint32_t(theirs >> 32), 1);
    sum = multiplyWide(mine >> 32, keptHigh, multiplyWide(mine, seat.kept, sum));
    return multiplyWide(high, takenHigh, multiplyWide(low, seat.taken, sum));
  }

 private:
  // Tile 2*side + i has bytes 2i and 2i + 1 of the entries 2g + side, in rows g and g + 8.
  static constexpr int TILES = 4, HELD = STEPS - Parked;
  static_assert(K < 480, "a half's high word is below 2^14 K, and the two times their weights must stay below 2^53");
  static_assert(Parked * TILES * 32 * 16 <= sizeof(Matrix));

  uint32_t keptHigh, takenHigh;
  alignas(16) uint32_t steps[STEPS ? STEPS : 1][TILES][4];
  uint32_t halfStep[TILES][2];
  uint32_t* const parked;
  const Seat& seat;
  const uint8_t* const digits;

  DEVICE uint32_t* parkedAt(int step, int tile) const { return parked + 4 * 32 * (TILES * (step - HELD) + tile); }

  DEVICE void hold(const Matrix& matrix) {
#pragma unroll
    for (int i = 0; i < 2 * CHUNKS * TILES; i++) {
      int chunk = i / (2 * TILES), tile = i / 2 % TILES, byte = i % 2;
      uint32_t& to = chunk < 2 * STEPS ? steps[chunk / 2][tile][chunk % 2 * 2 + byte] : halfStep[tile][byte];
      to = matrix.fragment(tile / 2, chunk, tile % 2 * 2 + byte);
    }
    __syncwarp();
#pragma unroll
    for (int i = HELD * TILES; i < STEPS * TILES; i++) storeWords(parkedAt(i / TILES, i % TILES), steps[i / TILES][i % TILES]);
  }

  DEVICE void accumulate(uint32_t (&sums)[TILES][4]) const {
    uint32_t chunks[(CHUNKS + 3) / 4][4];
#pragma unroll
    for (int first = 0; first < CHUNKS; first += 4) ptx::loadMatrices(chunks[first / 4], digits + seat.row + 16 * first);
    auto chunk = [&](int i) { return chunks[i / 4][i % 4]; };
#pragma unroll
    for (int i = 0; i < STEPS * TILES; i++) {
      int step = i / TILES, tile = i % TILES;
      uint32_t fragments[4];
      loadWords(fragments, step < HELD ? steps[step][tile] : parkedAt(step, tile));
      ptx::mma(sums[tile], fragments, chunk(2 * step), chunk(2 * step + 1));
    }
    if constexpr (CHUNKS % 2) {
#pragma unroll
      for (int tile = 0; tile < TILES; tile++) ptx::mma(sums[tile], halfStep[tile], chunk(CHUNKS - 1));
    }
  }

  // Returns the sum of K words times 16-bit halves of digits, from its bytes' products: below 2^46 K.
  // A sum of bytes' products is at most 255^2 K, or 63 * 255 K with a word's top byte.
  static DEVICE uint64_t join(const uint32_t (&low)[4], const uint32_t (&high)[4]) {
    // The bytes at 2^0 and 2^8 are joined in one word where they fit, and so are those at 2^16 and 2^24.
    constexpr bool LOW_FITS = (1 + 2 * 256) * 255 * 255ull * K < 1ull << 32;
    constexpr bool HIGH_FITS = (2 * 255 + 256 * (255 + 63)) * 255ull * K < 1ull << 32;
    uint32_t second = low[1] + low[2], third = low[3] + high[0], fourth = high[1] + high[2];
    uint64_t ends = uint64_t(high[3]) << 32 | (LOW_FITS ? low[0] + (second << 8) : low[0]);
    uint64_t middle = HIGH_FITS ? third + (fourth << 8) : third + (uint64_t(fourth) << 8);
    return ends + (LOW_FITS ? 0 : uint64_t(second) << 8) + (middle << 16);
  }
};
