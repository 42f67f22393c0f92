// Montgomery multiplication by one thread, for numbers too long for its registers.
//
// The numbers lie in local memory, which the hardware interleaves between lanes,
// so every access is coalesced. They are multiplied a column of B-word tiles at a
// time: 2B words loaded feed B^2 products, and the column's sum stays in registers.
//
// Build flags: BITS, THREADS, and BLOCKS, the least that a multiprocessor is to hold.
// No branch or address depends on an item's numbers, a public exponent's digits aside.
#include "../common/schedule.cuh"

constexpr int W = BITS / 32, B = 16, TILES = W / B;
static_assert(W % B == 0);

using Tile = uint32_t[B];

// A sum of products of tiles: even + 2^32 odd + 2^32B spilt. Products at even and
// odd words are kept apart so that each has an aligned pair of registers, and the
// carry out of a row is counted in `spilt` rather than passed on.
class Column {
 public:
  DEVICE void addProduct(const uint32_t* xWords, const uint32_t* yWords) {
    Tile x, y;
    loadWords(x, xWords), loadWords(y, yWords);
#pragma unroll
    for (int row = 0; row < B; row++) addRow(x, y[row], row);
  }

  // Adds q*n for the q that clears the sum's low B words.
  DEVICE void cancel(Tile& q, const uint32_t* nWords, uint32_t negInv) {
    Tile n;
    loadWords(n, nWords);
    uint32_t carry = 0;
#pragma unroll
    for (int row = 0; row < B; row++) {
      auto word = [&] { return uint64_t(even[row]) + (row ? odd[row - 1] : 0) + carry; };
      q[row] = uint32_t(word()) * negInv;
      addRow(n, q[row], row);
      carry = word() >> 32;
    }
  }

  // Takes out the low B words, and divides the sum by 2^32B.
  // A column has at most 2*TILES products, so its top word is at most that.
  DEVICE void shift(Tile& low) {
    ptx::Chain merge, spill;
#pragma unroll
    for (int i = 1; i < 2 * B; i++) even[i] = merge.add(even[i], odd[i - 1]);
    uint32_t top = merge.end(spilt[B]);
#pragma unroll
    for (int i = 0; i < B; i++) low[i] = even[i], even[i] = spill.add(even[B + i], spilt[i]);
    top = spill.end(top);
#pragma unroll
    for (int i = 0; i < B; i++) even[B + i] = odd[i] = odd[B + i] = spilt[i] = 0;
    even[B] = top, spilt[B] = 0;
  }

  DEVICE uint32_t lowWord() const { return even[0]; }

 private:
  uint32_t even[2 * B] = {}, odd[2 * B] = {}, spilt[B + 1] = {};

  // Adds x*y*2^(32 row).
  DEVICE void addRow(const Tile& x, uint32_t y, int row) {
#pragma unroll
    for (int parity = 0; parity < 2; parity++) {
      ptx::Chain chain;
#pragma unroll
      for (int i = parity; i < B; i += 2) {
        int at = row + i;
        if (at % 2) chain.multiplyAdd(odd[at - 1], odd[at], x[i], y);
        else chain.multiplyAdd(even[at], even[at + 1], x[i], y);
      }
      spilt[row + parity] = chain.end(spilt[row + parity]);
    }
  }
};

class Coarse {
 public:
  using Seed = DoublingSeed<BITS>;
  static constexpr bool SHORT = false;

  static DEVICE bool idle(const Batch& batch) { return index() >= batch.count; }

  DEVICE explicit Coarse(const Batch& batch) : item{batch, index()} {
    copy(n, item.modulus());
    negInv = negatedInverse(n[0]);
  }

  DEVICE void set(Factor factor) { load(acc, factor); }
  DEVICE void save(int entry) { copy(item.entry(entry), acc); }
  DEVICE void finish() { copy(item.result(), acc); }
  DEVICE void leave() {}

  DEVICE void setPowerOfTwo(int bit) {
#pragma unroll 1
    for (int i = 0; i < W; i++) acc[i] = powerOfTwo(bit, i);
  }

  DEVICE void twice() {
    uint32_t carry = 0;
#pragma unroll 1
    for (int at = 0; at < W; at += B) {
      Tile x;
      loadWords(x, acc + at);
      ptx::Chain chain;
      chain.add(carry, ~0u);
#pragma unroll
      for (int i = 0; i < B; i++) x[i] = chain.add(x[i], x[i]);
      carry = chain.end();
      storeWords(work + at, x);
    }
    settle(carry);
  }

  DEVICE void step(int squarings, Factor factor) {
#pragma unroll 1
    for (int i = squarings; i >= 0; i--) {
      if (i == 0) load(operand, factor);
      multiply(i ? acc : operand);
    }
  }

 private:
  Item<W> item;
  uint32_t negInv;
  alignas(16) uint32_t acc[W], operand[W], n[W], work[W];

  static DEVICE int index() { return blockIdx.x * THREADS + threadIdx.x; }

  static DEVICE void copy(uint32_t* to, const uint32_t* from) {
#pragma unroll 1
    for (int at = 0; at < W; at += B) {
      Tile x;
      loadWords(x, from + at), storeWords(to + at, x);
    }
  }

  DEVICE void load(uint32_t* to, Factor factor) {
#pragma unroll 1
    for (int at = 0; at < W; at += B) {
      Tile x;
      item.load(x, factor, at), storeWords(to + at, x);
    }
  }

  // acc = acc*b/R mod N, for acc < N and b < R. `work` holds the quotient's tiles,
  // and the result's take their places as they fall out of use.
  DEVICE void multiply(const uint32_t* b) {
    Column sum;
#pragma unroll 1
    for (int column = 0; column < 2 * TILES; column++) {
#pragma unroll 1
      for (int i = max(0, column - TILES + 1); i <= min(column, TILES - 1); i++) {
        sum.addProduct(acc + B * i, b + B * (column - i));
        if (i < column) sum.addProduct(work + B * i, n + B * (column - i));
      }
      Tile tile;
      if (column < TILES) sum.cancel(tile, n, negInv), storeWords(work + B * column, tile);
      sum.shift(tile);
      if (column >= TILES) storeWords(work + B * (column - TILES), tile);
    }
    settle(sum.lowWord());
  }

  // Subtracts N's tile from x, and returns the borrow.
  DEVICE uint32_t subtract(Tile& x, int at, uint32_t borrow) {
    Tile y;
    loadWords(y, n + at);
    ptx::Borrow chain;
    chain.subtract(0, borrow);
#pragma unroll
    for (int i = 0; i < B; i++) x[i] = chain.subtract(x[i], y[i]);
    return chain.end();
  }

  // acc = over*R + work, less N if that is at least N. It must be at most 2N.
  DEVICE void settle(uint32_t over) {
    uint32_t borrow = 0;
    Tile less, same;
#pragma unroll 1
    for (int at = 0; at < W; at += B) loadWords(less, work + at), borrow = subtract(less, at, borrow), storeWords(acc + at, less);
#pragma unroll 1
    for (int at = 0; at < W; at += B) {
      loadWords(less, acc + at), loadWords(same, work + at);
      copyIf(borrow & ~over, less, same);
      storeWords(acc + at, less);
    }
  }
};

SCHEDULE_KERNEL(Coarse, THREADS, BLOCKS)
