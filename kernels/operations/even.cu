// Powers and products modulo an even number 2^k m, given those modulo the odd m. It finds them
// modulo 2^k, by products of which only the low words are made, and joins the two.
// A warp has an item, of any size. It takes variable time.
//
// Build flags: THREADS, and SLOTS, the numbers of scratch that an item has.
#include "../common/words.cuh"

static DEVICE int lane() { return threadIdx.x % 32; }

// A factor or a term is anything with a length in words, and an operator [] that gives 0 past that.
struct Words {
  const uint32_t* at;
  int length;

  DEVICE uint32_t operator[](int i) const { return i < length ? at[i] : 0; }
  DEVICE Words above(int words) const { return {at + words, max(length - words, 0)}; }

  DEVICE bool isZero() const {
    uint32_t any = 0;
    for (int i = lane(); i < length; i += 32) any |= at[i];
    return !__any_sync(ALL_LANES, any);
  }
};

struct Word {
  uint32_t value;
  static constexpr int length = 1;

  DEVICE uint32_t operator[](int i) const { return i ? 0 : value; }
};

enum Sign : uint32_t { PLUS = 0, MINUS = ~0u };

// Sets the n words at z to c + a b or c - a b, which is ~(~c + a b). z may be c, but neither a nor b.
// A lane sums a column of the product, 32 columns at a time.
template <class C, class B>
static DEVICE void multiplyAdd(uint32_t* z, int n, C c, Sign sign, Words a, B b) {
  uint64_t carried = 0;  // in lane 0, from the columns before
#pragma unroll 1
  for (int i = lane(); i - lane() < n; i += 32) {
    uint32_t word = c[i] ^ sign, high = 0, top = 0;
    int end = i < n ? min(i + 1, int(b.length)) : 0;
#pragma unroll 4
    for (int j = max(0, i + 1 - a.length); j < end; j++) {
      ptx::Chain chain;
      chain.multiplyAdd(word, high, a.at[i - j], b[j]);
      top = chain.end(top);
    }

    // Each pass moves what is over a word up by a lane. Three are nearly always enough.
    uint64_t over = uint64_t(top) << 32 | high, waiting = carried;
    carried = 0;
    do {
      uint64_t in = uint64_t(__shfl_sync(ALL_LANES, uint32_t(over >> 32), lane() - 1)) << 32;
      in |= __shfl_sync(ALL_LANES, uint32_t(over), lane() - 1);
      if (lane() == 0) carried += in, in = waiting, waiting = 0;
      in += word;
      word = in, over = in >> 32;
    } while (__any_sync(ALL_LANES, over != 0));
    if (i < n) z[i] = word ^ sign;
  }
  __syncwarp();
}

// Arithmetic modulo 2^32n, in an item's scratch.
class Ring {
 public:
  const int n;

  DEVICE Ring(uint32_t* scratch, int n) : n(n), spare(scratch), unused(scratch + n) {}

  // Returns a new number, with a slot of its own.
  DEVICE Words make(uint32_t value) {
    Words z = {unused, 0};
    unused += n;
    set(z, Word{value}, PLUS, z, Word{0});
    return z;
  }

  // z = c + a b, or c - a b. Any of them may be z.
  template <class C, class B>
  DEVICE void set(Words& z, C c, Sign sign, Words a, B b) {
    multiplyAdd(spare, n, c, sign, a, b);
    replace(z);
  }

  template <class B>
  DEVICE void multiply(Words& z, B b) { set(z, Word{0}, PLUS, z, b); }

  // z = z / 2^bits, for fewer than 32.
  DEVICE void shiftDown(Words& z, int bits) {
    for (int i = lane(); i < n; i += 32) spare[i] = __funnelshift_r(z[i], z[i + 1], bits);
    __syncwarp();
    replace(z);
  }

  // z = z / d, for an odd d, by Newton's iteration for 1/d. Each step doubles the words that are right.
  DEVICE void divide(Words& z, Words d) {
    Words inverse = make(-negatedInverse(d[0])), step = make(0);
#pragma unroll 1
    for (int right = 1; right < n; right *= 2) {
      set(step, Word{2}, MINUS, d, Words{inverse.at, right});
      set(inverse, Word{0}, PLUS, step, Words{inverse.at, right});
    }
    multiply(z, inverse);
  }

 private:
  uint32_t *spare, *unused;

  // Gives z the spare slot, and keeps its own as that.
  DEVICE void replace(Words& z) {
    uint32_t* old = const_cast<uint32_t*>(z.at);
    z = {spare, n};
    spare = old;
  }
};

// Multiplies z by (1 + t)^e, where 2^(32 s) divides t, and by the odd `denominator` that it sets.
// The binomial series then ends within n/s terms. Term i is term i - 1 times t (e - i + 1)/i, so Horner's
// rule sums them. The twos of i are shifted out, which spoils high bits that term 1 later pushes away.
static DEVICE void multiplyBySeries(Ring& ring, Words& z, Words& denominator, Words t, Words e, int s) {
  Words te = ring.make(0), term = ring.make(0), sum = ring.make(1);
  ring.set(te, Word{0}, PLUS, t, e);
#pragma unroll 1
  for (uint32_t i = (ring.n - 1) / s; i > 0; i--) {
    int twos = __popc((i & -i) - 1);
    ring.set(term, te, MINUS, t, Word{i - 1});
    ring.shiftDown(term, twos);
    ring.multiply(denominator, Word{i >> twos});
    ring.set(sum, denominator, PLUS, term, sum);
  }
  ring.multiply(z, sum);
}

// Multiplies z by x^y, and by the `denominator` that it may set. Only the low s words of y take a
// squaring for each bit. Those leave x^(2^32s), which is 0 for an even x, and otherwise near enough to 1 for the series.
static DEVICE void multiplyByPower(Ring& ring, Words& z, Words& denominator, Words x, Words y) {
  int s = 1 + ring.n / 256;
  Words high = y.above(s), square = ring.make(1);
  ring.multiply(square, x);
#pragma unroll 1
  for (int bit = 0; bit < 32 * s; bit++) {
    if (y[bit / 32] >> bit % 32 & 1) ring.multiply(z, square);
    ring.multiply(square, square);
  }
  if (high.isZero()) return;
  if (x[0] % 2 == 0) return ring.multiply(z, Word{0});
  ring.set(square, square, MINUS, denominator, Word{1});  // the denominator is still 1
  multiplyBySeries(ring, z, denominator, square, high, s);
}

// Takes results modulo each m to those modulo 2^k m, for the items from `first` up to `end`.
// With r the result modulo 2^k, that is z + m h, where h = (r - z)/m mod 2^k.
//
// y is an exponent if `power`, and otherwise a factor. It has yWords words, and the others `words`. x, y, and
// m with its k, each have a flag that says that one serves every item. A slot of scratch has room for any k.
extern "C" __global__ void __launch_bounds__(THREADS)
    join(uint32_t* zs, const uint32_t* xs, const uint32_t* ys, const uint32_t* ms, const uint32_t* ks, uint32_t* scratch,
         int first, int end, int words, int yWords, int slotWords, int oneX, int oneY, int oneM, int power) {
  size_t item = first + (blockIdx.x * THREADS + threadIdx.x) / 32;
  if (item >= size_t(end)) return;
  uint32_t* result = zs + item * words;
  // No number below m has the top bit, so this is an item that the multiplier has declined.
  if (result[words - 1] >> 31) return;

  Words z = {result, words}, x = {xs + (oneX ? 0 : item) * words, words};
  Words y = {ys + (oneY ? 0 : item) * yWords, yWords}, m = {ms + (oneM ? 0 : item) * words, words};
  int k = ks[oneM ? 0 : item];
  static_assert(SLOTS == 9, "the spare, and one for each call of make");
  Ring ring(scratch + item * SLOTS * slotWords, (k + 31) / 32);

  // r is h over the denominator, which saves a division.
  Words h = ring.make(1), denominator = ring.make(1);
  if (power) multiplyByPower(ring, h, denominator, x, y);
  else ring.set(h, Word{0}, PLUS, x, y);
  ring.set(h, h, MINUS, z, denominator);
  ring.multiply(denominator, m);
  ring.divide(h, denominator);

  if (lane() == 0) const_cast<uint32_t*>(h.at)[ring.n - 1] &= ~0u >> (32 * ring.n - k);
  __syncwarp();
  multiplyAdd(result, words, z, PLUS, m, h);
}
