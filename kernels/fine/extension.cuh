// Base extension by a block: a matrix of K by K words times the digits of two values, on the tensor cores.
//
// A warp makes 16 entries of the product. mma's k is the digit, its rows are the bytes of the matrix's
// words, and its eight columns are the four bytes of each value. So lane 4g+t gets half of the
// bytes of value t/2 times entries 2g and 2g+1, and swaps one with its neighbour to own entry 2g + t%2.
// The warp's entry 0 has a row of ones, and so adds the digits up. The other 15 belong to primes.
//
// Build flags: those of primes.cuh.
#pragma once

#include "primes.cuh"

constexpr int PER_WARP = 15, WARPS = (K + PER_WARP - 1) / PER_WARP, THREADS = 32 * WARPS;
// A chunk is 16 digits. A step of mma takes two, and an odd one at the end takes half a step.
constexpr int CHUNKS = (K + 15) / 16, STEPS = CHUNKS / 2;

// The digits of both values in shared memory, as mma's columns. Those past K must be zero.
struct alignas(16) Digits {
  static constexpr int LENGTH = 16 * (CHUNKS | 1);  // which keeps the columns in different banks
  uint8_t columns[8][LENGTH];
  uint8_t overrun[48];  // ldmatrix takes four chunks, wanted or not
};

// What a lane works on. An instance keeps what every extension needs of that in registers.
struct Seat {
  static DEVICE int lane() { return threadIdx.x % 32; }
  static DEVICE int half() { return lane() % 2; }
  static DEVICE int value() { return lane() / 2 % 2; }

  // Returns the row of the matrix for the lane's entry 2g + side: a prime's index, or K for the ones.
  static DEVICE int row(int side) {
    int entry = lane() / 4 * 2 + side;
    return entry ? min(int(threadIdx.x / 32) * PER_WARP + entry - 1, K) : K;
  }

  // A lane that owns no prime works with the last, to no purpose.
  static DEVICE bool owner() { return row(half()) < K; }
  static DEVICE int index() { return min(row(half()), K - 1); }

  // Where among the digits the lane's own is, and its row for ldmatrix.
  const uint32_t writes = ptx::inRegister(4 * value() * Digits::LENGTH + index());
  const uint32_t reads = ptx::inRegister(lane() % 8 * Digits::LENGTH + lane() / 8 * 16);
  // What the half that the lane keeps is worth, and the half that it takes from its neighbour.
  const uint32_t kept = ptx::inRegister(1 << 16 * half());
  const uint32_t taken = ptx::inRegister(1 << 16 * (1 - half()));
  // The lane with the upper half of this value's entry 0, and that with this entry of value 0.
  const uint32_t topsLane = ptx::inRegister(2 * value() + 1);
  const uint32_t twinLane = ptx::inRegister(lane() & ~2);
};

// A matrix in shared memory, on its way to the registers. Its words are below 2^30.
struct Matrix {
  uint32_t rows[K + 1][16 * CHUNKS + 1];  // an odd length keeps the rows in different banks

  // Sets the lane's row to scale * M/p for each prime p of a base whose product is M. That is the product of the
  // primes before p, times that of those after it. `scale` and the row are forms. The whole block calls it.
  DEVICE Matrix& fill(const Field& field, const uint32_t* base, uint32_t scale) {
    __syncthreads();
    if (threadIdx.x < K) rows[K][threadIdx.x] = 1;
    if (Seat::owner() && Seat::value() == 0) {
      uint32_t* row = rows[Seat::index()];
      uint32_t before = scale, after = field.one;
#pragma unroll 4
      for (int i = 0; i < K; i++) {
        row[i] = before;
        before = field.multiply(before, field.form(base[i]));
      }
#pragma unroll 4
      for (int i = K - 1; i >= 0; i--) {
        row[i] = field.trim(field.multiply(row[i], after));
        after = field.multiply(after, field.form(base[i]));
      }
    }
    __syncthreads();
    return *this;
  }

  // Returns one byte of each of the four words that the lane holds of a chunk of a row.
  DEVICE uint32_t fragment(int side, int chunk, int byte) const {
    const uint32_t* word = rows[Seat::row(side)] + 16 * chunk + 4 * (Seat::lane() % 4);
    uint32_t pick = 0x40 + 0x11 * byte;
    return __byte_perm(__byte_perm(word[0], word[1], pick), __byte_perm(word[2], word[3], pick), 0x5410);
  }
};

// A lane's part of a matrix. Its last `Parked` steps do not fit in registers, and wait in shared memory.
template <int Parked>
class Extension {
 public:
  // The parked fragments take the matrix's place, so it must not be filled again. The whole block calls this.
  DEVICE Extension(const Seat& seat, Matrix& matrix, Digits& digits, const Field& field)
      : parked(reinterpret_cast<uint32_t*>(&matrix) + 4 * threadIdx.x), seat(seat), digits(&digits.columns[0][0]) {
    // The halves are worth 1 and 2^16, and their high words 2^32 times that.
    uint32_t upper = field.trim(field.form(1 << 16));
    keptHigh = ptx::inRegister(Seat::half() ? upper : field.one);
    takenHigh = ptx::inRegister(Seat::half() ? field.one : upper);
    hold(matrix);
  }

  // Shows the block this lane's digit, which is below 2^31. Each extension has digits of its own,
  // so the other's barrier keeps this one's readers from its next writers.
  DEVICE void show(uint32_t digit) const {
    digit = ptx::opaque(digit);  // or the compiler branches around its computation
#pragma unroll
    for (int byte = 0; byte < 4; byte++) {
      if (Seat::owner()) digits[seat.writes + byte * Digits::LENGTH] = digit >> 8 * byte;
    }
    __syncthreads();
  }

  // Multiplies the matrix by the digits that were shown, and returns the addend plus the lane's entry, which is
  // below 2^53 and right modulo its prime. `tops` gets the sum of digit/2^16, each rounded down.
  DEVICE uint64_t multiply(uint64_t addend, uint32_t& tops) const {
    uint32_t sums[TILES][4] = {};
    accumulate(sums);
    uint64_t first = join(sums[0], sums[1]), second = join(sums[2], sums[3]);
    tops = __shfl_sync(ALL_LANES, uint32_t(first), seat.topsLane);
    uint64_t mine = seat.kept == 1 ? first : second, theirs = seat.kept == 1 ? second : first;
    uint32_t low = __shfl_xor_sync(ALL_LANES, uint32_t(theirs), 1), high = __shfl_xor_sync(ALL_LANES, uint32_t(theirs >> 32), 1);
    addend = multiplyWide(mine >> 32, keptHigh, multiplyWide(mine, seat.kept, addend));
    return multiplyWide(high, takenHigh, multiplyWide(low, seat.taken, addend));
  }

 private:
  // Tile 2*side + i has bytes 2i and 2i + 1 of the entries 2g + side, in rows g and g + 8.
  static constexpr int TILES = 4, HELD = STEPS - Parked;
  static_assert(Parked * TILES * THREADS * 16 <= sizeof(Matrix));

  uint32_t keptHigh, takenHigh;
  alignas(16) uint32_t steps[STEPS ? STEPS : 1][TILES][4];
  uint32_t halfStep[TILES][2];
  uint32_t* const parked;
  const Seat seat;
  uint8_t* const digits;

  DEVICE uint32_t* parkedAt(int step, int tile) const { return parked + 4 * THREADS * (TILES * (step - HELD) + tile); }

  DEVICE void hold(const Matrix& matrix) {
#pragma unroll
    for (int i = 0; i < 2 * CHUNKS * TILES; i++) {
      int chunk = i / (2 * TILES), tile = i / 2 % TILES, row = i % 2;
      uint32_t& to = chunk < 2 * STEPS ? steps[chunk / 2][tile][chunk % 2 * 2 + row] : halfStep[tile][row];
      to = matrix.fragment(tile / 2, chunk, tile % 2 * 2 + row);
    }
    if constexpr (Parked > 0) __syncthreads();
#pragma unroll
    for (int i = HELD * TILES; i < STEPS * TILES; i++) storeWords(parkedAt(i / TILES, i % TILES), steps[i / TILES][i % TILES]);
  }

  DEVICE void accumulate(uint32_t (&sums)[TILES][4]) const {
    uint32_t chunks[(CHUNKS + 3) / 4][4];
#pragma unroll
    for (int first = 0; first < CHUNKS; first += 4) ptx::loadMatrices(chunks[first / 4], digits + seat.reads + 16 * first);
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
    static_assert((2 * 255 + 256 * (255 + 63)) * 255ull * K < 1ull << 32);
    constexpr bool FITS = (1 + 2 * 256) * 255 * 255ull * K < 1ull << 32;
    uint32_t second = low[1] + low[2], middle = low[3] + high[0] + ((high[1] + high[2]) << 8);
    uint64_t ends = uint64_t(high[3]) << 32 | (FITS ? low[0] + (second << 8) : low[0]);
    return ends + (FITS ? 0 : uint64_t(second) << 8) + (uint64_t(middle) << 16);
  }
};
