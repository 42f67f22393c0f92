// Products of table entries, as package resident's Powers describes them, on accumulator.cuh's multiplier.
// No branch or address depends on a number, a public exponent's digits aside.
//
// Vectors hold x*W mod N, for W = 2^BITS, and this multiplier wants x*R. So every entry is first multiplied by
// R^2/W mod N, and every result last by W mod N. An entry starts below L, within the bound of product.cuh.
// The last factor is below N, so a result is below (C + 1)*L*N/MA + C*N < (C + 1)*N, as convert.cu needs.
//
// Build flags: those of accumulator.cuh.
#include "accumulator.cuh"

static_assert(FOLDED && !SQUARE);

// The order of three values: R, R^2/W and W, all modulo N.
enum Constant { ONE, ENTER, LEAVE };

// A secret digit has at most four bits. It picks its entry by a product on the tensor cores: a row
// of 16 bytes, of which the one at the digit is 1 and the others 0, times the bytes of all 16 entries.
// Each sum has one term that is not zero, so it is a byte of the entry.
constexpr int CANDIDATES = 16;

// The candidates of one digit lie as the B operands of those products: for each pair and lane, two for each word of a Quad's row.
constexpr int CANDIDATE_WORDS = PAIRS * 32 * 8;
static_assert(CANDIDATE_WORDS == CANDIDATES * SLOT);

// For each row, the candidate that its secret digit names.
class Picked {
 public:
  static constexpr int REGISTERS = 16;

  DEVICE Picked(const uint32_t* candidates, uint32_t first, uint32_t second)
      : own(candidates + 8 * (threadIdx.x % 32)), marks{mark(first), mark(second), 0, 0} {}

  DEVICE Quad read(int pair) const {
    uint32_t bytes[8], rows[2][4];
    loadWords(bytes, ptx::global(own) + 32 * 8 * pair);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      uint32_t low[4] = {}, high[4] = {};
      ptx::mma(low, marks, bytes[2 * i], 0);
      ptx::mma(high, marks, bytes[2 * i + 1], 0);
#pragma unroll
      for (int row = 0; row < 2; row++) rows[row][i] = __byte_perm(half(low + 2 * row), half(high + 2 * row), 0x5410);
    }
    return Quad::of(rows[0], rows[1]);
  }

 private:
  const uint32_t* own;
  uint32_t marks[4];

  // Returns this lane's four bytes of a digit's row.
  static DEVICE uint32_t mark(uint32_t digit) { return ptx::opaque(digit / 4 == threadIdx.x % 4) << digit % 4 * 8; }
  static DEVICE uint32_t half(const uint32_t* bytes) { return __byte_perm(bytes[0], bytes[1], 0x40); }
};

// Returns the entry of a fixed table for a digit that starts at some bit. With no columns, the digit names it alone.
DEVICE size_t fixedEntry(uint32_t digit, int bit, int columns, int fixedWindow) {
  return columns ? size_t(digit << bit % fixedWindow) * columns + bit / fixedWindow : digit;
}

// A thread for each digit, pair and lane lays out the candidates. Those that a shorter digit cannot name repeat the others.
extern "C" __global__ void __launch_bounds__(THREADS)
    layOut(uint32_t* candidates, const uint32_t* entries, int columns, int window, int fixedWindow, int digits) {
  int thread = blockIdx.x * THREADS + threadIdx.x;
  int bit = thread / (32 * PAIRS) * window, pair = thread / 32 % PAIRS, column = thread % 32 / 4;
  if (bit >= digits * window) return;
  uint32_t bytes[8] = {};
#pragma unroll
  for (int k = 0; k < 4; k++) {
    uint32_t digit = (4 * (thread % 4) + k) & ((1 << window) - 1), words[4];
    loadWords(words, entries + fixedEntry(digit, bit, columns, fixedWindow) * SLOT + 16 * pair + column / 2 * 4);
#pragma unroll
    for (int i = 0; i < 8; i++) bytes[i] |= (words[i / 2] >> (i % 2 * 16 + column % 2 * 8) & 0xff) << 8 * k;
  }
  storeWords(candidates + size_t(8) * thread, bytes);
}

// One of two jobs, which share their multiplication because its code is long. A step is one multiplication.
//
// With no exponents, a row fills a table: entry 1 has been encoded, and step s writes entry s + 1.
// Otherwise a row is an item. Its steps are, for each digit, any squarings and then the terms; the last leaves.
// Between launches its value lies in z. Both z and the tables have room for the rows that fill out the last block.
struct Job {
  uint32_t *z, *entries;
  const uint32_t *y, *candidates, *constants;
  // Term t of an item has the exponent `columns`/`terms` after that of term t - 1, and the table `count` after.
  int count, yWords, columns, terms, window, fixedWindow, digits;

  DEVICE bool fills() const { return !y; }
  DEVICE int squarings() const { return fixedWindow ? 0 : window; }

  // These return which of its digit's terms a step takes, below zero for a squaring, and where that digit starts.
  // The top digit has no squarings.
  DEVICE int term(int step) const { return (step + squarings()) % (squarings() + terms) - squarings(); }
  DEVICE int bit(int step) const { return (digits - 1 - (step + squarings()) / (squarings() + terms)) * window; }

  DEVICE bool squares(int step) const { return !fills() && bit(step) >= 0 && term(step) < 0; }
  DEVICE bool hides(int step) const { return candidates && bit(step) >= 0; }

  DEVICE const uint32_t* constant(Constant which) const { return constants + which * SLOT; }
  DEVICE int item(int row) const { return min(gridRow(row), count - 1); }

  // A table has no entry 0.
  DEVICE uint32_t* entry(size_t table, int digit) const { return entries + (table * ((1 << window) - 1) + digit - 1) * SLOT; }

  DEVICE uint32_t digit(int row, int step) const {
    const uint32_t* word = y + (size_t(term(step)) * (columns / terms) + item(row)) * yWords + bit(step) / 32;
    return __funnelshift_r(word[0], word[1], bit(step)) & ~0u >> (32 - window);
  }

  // Returns where a step's result goes.
  DEVICE uint32_t* after(int row, int step) const { return fills() ? entry(gridRow(row), step + 1) : z + size_t(gridRow(row)) * SLOT; }

  DEVICE const uint32_t* before(int row, int step) const {
    if (step > 0) return after(row, step - 1);
    return fills() ? entry(gridRow(row), 1) : constant(ONE);
  }

  DEVICE const uint32_t* factor(int row, int step) const {
    if (fills()) return step == 0 ? constant(ENTER) : entry(gridRow(row), 1);
    if (bit(step) < 0) return constant(LEAVE);
    uint32_t named = digit(row, step);
    if (fixedWindow) return entries + fixedEntry(named, bit(step), columns, fixedWindow) * SLOT;
    return named ? entry(size_t(term(step)) * count + item(row), named) : constant(ONE);
  }

  DEVICE Stored factors(int step) const { return {factor(0, step), factor(1, step)}; }
  DEVICE Picked picked(int step) const { return {candidates + size_t(bit(step) / window) * CANDIDATE_WORDS, digit(0, step), digit(1, step)}; }
};

// Takes the steps from `first` up to `end`. `candidates` is null unless the exponents are secret.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    run(uint32_t* z, uint32_t* entries, const uint32_t* y, const uint32_t* candidates, const uint32_t* constants, const uint32_t* tables,
        int count, int yWords, int columns, int terms, int window, int fixedWindow, int digits, int first, int end) {
  Job job{z, entries, y, candidates, constants, count, yWords, columns, terms, window, fixedWindow, digits};
  Accumulator accumulator(tables, nullptr);
  accumulator.set(Stored{job.before(0, first), job.before(1, first)});
#pragma unroll 1
  for (int step = first; step < end; step++) {
    bool square = job.squares(step);
    if (square) accumulator.beginSquare();
    else if (job.hides(step)) accumulator.beginProduct(job.picked(step));
    else accumulator.beginProduct(job.factors(step));
    if (step + 1 < end && !candidates && !job.squares(step + 1)) job.factors(step + 1).prefetch();
    accumulator.reduce(square);
    if (job.fills() || step + 1 == end) accumulator.store(job.after(0, step), job.after(1, step));
  }
  accumulator.leave();
}
