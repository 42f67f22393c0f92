// Steps on vectors that stay in device memory, with LANES lanes of a warp for each item.
// A number has BITS bits, and is below its modulus unless a kernel says otherwise.
// An operand of `length` numbers gives item i its number i mod length.
//
// Build flags: BITS, LANES, THREADS, and BLOCKS, the least that a multiprocessor is to hold.
// No branch or address depends on a number, a public exponent's digits aside.
#include "../words/lanes.cuh"

constexpr int WORDS = BITS / 32;

// One of the items from `first` up to `end`. Those past the end fill out the last
// warp: they repeat the last item, and store nothing.
class Item : public LaneAccumulator<WORDS, LANES> {
 public:
  const int index;

  static DEVICE bool idle(int first, int end) { return first + thread() / 32 * (32 / LANES) >= end; }

  DEVICE Item(int first, int end) : index(min(first + thread() / LANES, end - 1)), real(first + thread() / LANES < end) {}

  DEVICE const uint32_t* own(const uint32_t* operand, uint32_t length) const { return operand + size_t(uint32_t(index) % length) * WORDS; }
  DEVICE void load(uint32_t (&to)[K], const uint32_t* number) const { loadWords(to, number + K * lane); }
  DEVICE void store(uint32_t* z, size_t place) const { if (real) storeWords(z + place * WORDS + K * lane, acc); }
  DEVICE bool leads() const { return real && lane == 0; }

 private:
  const bool real;

  static DEVICE int thread() { return blockIdx.x * THREADS + threadIdx.x; }
};

// Names `count` numbers, from `start` on in an index, and where their product goes.
struct List {
  uint32_t start, count, place;
};

// With no lists, z = x*y/R, where y need only be below R.
//
// With a list for each item, multiplies the numbers of x that it names. y is then R mod N,
// which pads a list to the longest in its warp. A null index names the numbers in order.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    multiply(uint32_t* z, const uint32_t* x, const uint32_t* y, const uint32_t* m, int xLength, int yLength, int mLength,
             const List* lists, const uint32_t* index, int first, int end) {
  if (Item::idle(first, end)) return;
  Item item(first, end);
  item.setModulus(item.own(m, mLength));
  List list = lists ? lists[item.index] : List{uint32_t(item.index) % xLength, 1, uint32_t(item.index)};
  auto factor = [&](uint32_t i) {
    return i >= list.count ? item.own(y, yLength) : x + size_t(index ? index[list.start + i] : list.start + i) * WORDS;
  };
  item.load(item.acc, factor(0));
#pragma unroll 1
  for (uint32_t i = 1; __any_sync(ALL_LANES, i < (lists ? list.count : 2)); i++) {
    uint32_t b[Item::K];
    item.load(b, factor(i));
    item.multiply(b);
  }
  item.store(z, list.place);
}

// The values of package resident's Op.
enum Op { ADD = 1, SUBTRACT, COMPARE };

// z = x + y or x - y. To COMPARE, z has 64 bits for each item, which are zero if x = y.
extern "C" __global__ void __launch_bounds__(THREADS)
    add(uint32_t* z, const uint32_t* x, const uint32_t* y, const uint32_t* m, int xLength, int yLength, int mLength, int op, int first, int end) {
  if (Item::idle(first, end)) return;
  Item item(first, end);
  item.setModulus(item.own(m, mLength));
  uint32_t b[Item::K];
  item.load(item.acc, item.own(x, xLength));
  item.load(b, item.own(y, yLength));
  if (op == COMPARE) {
    uint32_t difference = 0;
#pragma unroll
    for (int i = 0; i < Item::K; i++) difference |= item.acc[i] ^ b[i];
#pragma unroll
    for (int flip = 1; flip < LANES; flip *= 2) difference |= __shfl_xor_sync(ALL_LANES, difference, flip);
    if (item.leads()) reinterpret_cast<uint2*>(z)[item.index] = make_uint2(difference != 0, 0);
    return;
  }
  // x - y + N, which lies between 0 and 2N, is x + ~y + 1 + N - R.
  uint32_t minus = -uint32_t(op == SUBTRACT);
  uint64_t sum = minus & (item.lane == 0);
#pragma unroll
  for (int i = 0; i < Item::K; i++) {
    sum += uint64_t(item.acc[i]) + (b[i] ^ minus) + (item.n[i] & minus);
    item.acc[i] = sum, sum >>= 32;
  }
  item.settle(uint32_t(sum) - (minus & (item.lane == LANES - 1)));
  item.store(z, item.index);
}

// Multiplies the table entries that exponents' digits name, as package resident's
// Powers describes. It does the digits from `high` - 1 down to `low`, and goes on from
// the value in z unless they are the `top` ones. An exponent has a word to spare.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    powers(uint32_t* z, const uint32_t* table, const uint32_t* y, const uint32_t* m, int yWords, int mLength, int columns, int terms,
           int window, int fixedWindow, int secret, int top, int high, int low, int first, int end) {
  if (Item::idle(first, end)) return;
  Item item(first, end);
  item.setModulus(item.own(m, mLength));
  if (!top) item.load(item.acc, z + size_t(item.index) * WORDS);
#pragma unroll 1
  for (int bit = (high - 1) * window; bit >= low * window; bit -= window) {
    // The terms below zero are squarings.
#pragma unroll 1
    for (int term = top || fixedWindow ? 0 : -window; term < terms; term++) {
      uint32_t b[Item::K];
#pragma unroll
      for (int i = 0; i < Item::K; i++) b[i] = term < 0 ? item.acc[i] : 0;
      if (term >= 0) {
        size_t exponent = term * (columns / terms) + item.index;
        const uint32_t* word = y + exponent * yWords + bit / 32;
        uint32_t digit = __funnelshift_r(word[0], word[1], bit) & ((1 << window) - 1);
        const uint32_t* column = table + (fixedWindow ? bit / fixedWindow : exponent) * WORDS;
        size_t step = size_t(columns) * WORDS << (fixedWindow ? bit % fixedWindow : 0);
        if (secret) {
#pragma unroll 1
          for (uint32_t row = 0; row < 1u << window; row++) {
            uint32_t candidate[Item::K];
            item.load(candidate, column + row * step);
            copyIf(row == digit, b, candidate);
          }
        } else {
          item.load(b, column + digit * step);
        }
      }
      if (top) copyIf(1, item.acc, b);
      else item.multiply(b);
      top = false;
    }
  }
  item.store(z, item.index);
}
