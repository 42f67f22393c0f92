// The Fine strategy for short moduli: one task to a block, in the residue number system of tensor.cu.
//
// Its three steps and their bounds are those of tensor.cu, with matrices that are not folded.
// Residues have no carries, so a multiplication takes two barriers where fine.cu's takes six.
// The matrices stay in registers, which is what bounds the size.
//
// A warp has TILES tiles of each matrix as A operands, and every column of B is the whole value.
// A tile makes four entries: rows g and g+8 are the low two bytes of entry g for g < 4, and the
// high two of entry g-4 otherwise. Lane 4g+t ends with entry g of tile t. The warp's first
// entry counts the wraps, and the others are its residues.
//
// Build flags: PRIMES and SHARED.
#include "tables.cuh"

// Fewer tiles take more warps, which wait for each other longer than they save.
constexpr int TILES = 3, PER_WARP = 4 * TILES - 1, WARPS = (K + PER_WARP - 1) / PER_WARP, THREADS = 32 * WARPS;
// Lane t of a row reads residues t, t+4, ..., which lie side by side for it.
constexpr int RUN = (2 * PAIRS + 3) / 4 * 4;
static_assert(K <= 73 && THREADS >= 4 * RUN && SHARED == 2 * 4 * RUN * sizeof(uint32_t));

class Fine {
 public:
  using Seed = ConvertedSeed;
  static constexpr bool SHORT = true;

  static DEVICE bool idle(const Batch&) { return false; }

  DEVICE explicit Fine(const Batch& batch)
      : task{batch, int(blockIdx.x)}, shared(reinterpret_cast<uint32_t*>(ptx::sharedMemoryInRegister())),
        own(min(entry(lane() % 4), K - 1)), owner(lane() < 16 && lane() % 4 < TILES && entry(lane() % 4) < K) {
#pragma unroll
    for (int base = 0; base < 2; base++) {
      prime[base] = reinterpret_cast<const Prime*>(batch.constants)[base * K + own];
      modulus[base] = batch.m[constantWord(task.index, base, own, PAIRS)];
      // The words past K meet rows of zeros, but are read.
      if (threadIdx.x < 4 * RUN) shared[4 * RUN * base + threadIdx.x] = 0;
#pragma unroll
      for (int tile = 0; tile < TILES; tile++) hold(base, tile);
    }
    __syncthreads();
  }

  DEVICE void set(Factor factor) { acc = fetch(factor); }
  DEVICE void save(int entry) { if (owner) task.entry(entry)[word(0)] = acc.a, task.entry(entry)[word(1)] = acc.b; }
  DEVICE void finish() { save(task.batch.parked()); }
  DEVICE void leave() {}

  DEVICE void step(int squarings, Factor factor) {
    Value y = fetch(factor);  // on its way during the squarings
#pragma unroll 1
    for (int i = 0; i < squarings; i++) multiply(acc);
    multiply(y);
  }

 private:
  // A residue in each base. Only an owner's means anything.
  struct Value { uint32_t a, b; };

  Task<SLOT> task;
  uint32_t* const shared;
  const int own;
  const bool owner;
  Prime prime[2];
  uint32_t modulus[2], matrices[2][TILES][PAIRS][4];
  Value acc = {};

  static DEVICE int lane() { return threadIdx.x % 32; }

  // Returns the column of the matrices for this lane's rows of a tile: a residue's, or K for the wraps.
  static DEVICE int entry(int tile) {
    int place = 4 * tile + lane() / 4 % 4;
    return place ? min(int(threadIdx.x / 32) * PER_WARP + place - 1, K) : K;
  }
  DEVICE int word(int base) const { return residueWord(base, own); }

  // The first matrix has no entry K. What lies in its place is loaded, and never used.
  DEVICE void hold(int base, int tile) {
    int start = PRIME_BYTES + (base * G + entry(tile) / 4) * GROUP_BYTES + lane() / 16 * TILE_BYTES + entry(tile) % 4 * 32;
    const uint32_t* rows = task.batch.constants + start / 4 + lane() % 4;
#pragma unroll
    for (int i = 0; i < 4 * PAIRS; i++) matrices[base][tile][i / 4][i % 4] = rows[32 * (i / 2) + 4 * (i % 2)];
  }

  DEVICE Value fetch(Factor factor) const {
    const uint32_t* value = findConverted(task, factor);
    return owner ? Value{value[word(0)], value[word(1)]} : Value{};
  }

  // Shows the block this lane's residue of a base, and returns its two rows of the product, as one sum.
  // Each base has its own buffer, so the other's barrier keeps this one's readers from its next writers.
  DEVICE uint32_t extend(int base, uint32_t residue) const {
    uint32_t *buffer = shared + 4 * RUN * base, all[RUN], sums[TILES][4] = {}, sum = 0;
    residue = ptx::opaque(residue);  // or the compiler branches around its computation
    if (owner) buffer[own % 4 * RUN + own / 4] = residue;
    __syncthreads();
    loadWords(all, buffer + lane() % 4 * RUN);
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
#pragma unroll
      for (int tile = 0; tile < TILES; tile++) ptx::mma(sums[tile], matrices[base][tile][pair], all[2 * pair], all[2 * pair + 1]);
    }
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) sum = tile == 0 || lane() % 4 == tile ? sums[tile][0] + (sums[tile][2] << 8) : sum;
    return sum;
  }

  static DEVICE uint64_t join(uint32_t low) { return low + (uint64_t(__shfl_sync(ALL_LANES, low, lane() + 16)) << 16); }

  DEVICE void multiply(Value y) {
    const Prime &a = prime[0], &b = prime[1];
    uint32_t sum = extend(0, a.multiply(a.multiply(acc.a, y.a), modulus[0]));
    acc.b = b.trim(b.reduce(uint64_t(acc.b) * y.b + uint64_t(b.reduce(join(sum))) * modulus[1]));
    sum = extend(1, acc.b);
    // The fractions' low 16 bits are dropped, which loses far less than half a wrap.
    uint32_t fractions = (__shfl_sync(ALL_LANES, sum, 0) >> 16) + __shfl_sync(ALL_LANES, sum, 16);
    // Each fold of the bits above 30 takes ten off the length.
    uint64_t total = join(sum) + ((fractions + (1 << 13)) >> 14);
    total = (total & 0x3fffffff) + uint64_t(uint32_t(total >> 30)) * ((1 << 30) - a.p);
    acc.a = uint32_t(total) - uint32_t(total >> 30) * a.p;
  }
};

SCHEDULE_KERNEL(Fine, THREADS, 1)
