// The twin of kernels/common/ptx*.cuh, which say what each of these does.
#define MONTGPU_PTX_CUH
#define MONTGPU_PTX_NARROW_CUH
#define MONTGPU_PTX_SYNC_CUH

#include "builtins.h"

#define DEVICE inline

namespace ptx {

inline uint8_t* sharedMemory() { return emulator::self().shared; }
inline uint8_t* sharedMemoryInRegister() { return sharedMemory(); }

// A thread has one carry flag, so using a chain after another has begun is an error.
class Flag {
 protected:
  uint32_t in() {
    const void*& owner = emulator::self().chain;
    if (!name) owner = name = this;
    if (owner != name) emulator::fail("two carry chains are interleaved");
    return carry;
  }
  uint32_t carry = 0;

 private:
  const void* name = nullptr;  // survives a copy
};

class Chain : Flag {
 public:
  uint32_t add(uint32_t a, uint32_t b) {
    uint64_t sum = uint64_t(a) + b + in();
    carry = sum >> 32;
    return sum;
  }
  void multiplyAdd(uint32_t& low, uint32_t& high, uint32_t a, uint32_t b) { low = add(low, a * b), high = add(high, __umulhi(a, b)); }
  uint32_t end(uint32_t a = 0) { return a + in(); }
};

class Borrow : Flag {
 public:
  uint32_t subtract(uint32_t a, uint32_t b) {
    uint64_t difference = uint64_t(a) - b - in();
    carry = difference >> 63;
    return difference;
  }
  uint32_t end() { return in(); }
};

inline uint32_t opaque(uint32_t x) {
  asm volatile("" : "+r"(x));
  return x;
}

inline uint32_t inRegister(uint32_t x) { return x; }
inline void schedulingBarrier() {}

inline const uint32_t* global(const uint32_t* words) { return words; }

inline void loadOnce(uint32_t (&to)[4], const uint32_t* global) {
  uint4 v = *reinterpret_cast<const uint4*>(global);
  memcpy(to, &v, sizeof v);
}

// It reads, so that a trace shows the address.
inline void prefetch(const void* global) { *static_cast<const volatile uint8_t*>(global); }

inline uint32_t sharedAddress(const void* shared) {
  size_t offset = static_cast<const uint8_t*>(shared) - sharedMemory();
  if (offset % 16 || offset >> 18) emulator::fail("a matrix row or a copy is misaligned, or outside shared memory");
  return offset;
}

inline void loadMatrices(uint32_t (&to)[4], const void* row) {
  emulator::Parcel own;
  sharedAddress(row), memcpy(own.word, row, 16);
  const emulator::Parcel* rows = emulator::exchange(own);
  unsigned lane = threadIdx.x % 32;
  for (int i = 0; i < 4; i++) to[i] = rows[8 * i + lane / 4].word[lane % 4];
}

inline void mma(uint32_t* c, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  const emulator::Parcel* lanes = emulator::exchange({{a[0], a[1], a[2], a[3], b0, b1}});
  uint32_t b[2][32];
  for (unsigned first = threadIdx.x % 4 * 8, i = first; i < first + 8; i++) b[0][i] = lanes[i].word[4], b[1][i] = lanes[i].word[5];
  emulator::multiplyTiles(c, lanes, reinterpret_cast<uint8_t*>(b), 1, sizeof b[0], 0);
}

inline void mma(uint32_t* c, const uint32_t (&a)[2], uint32_t b) { mma(c, {a[0], a[1], 0, 0}, b, 0); }

// It touches both ends, so that a trace shows their addresses.
inline void copyAsync(void* shared, const void* global) {
  sharedAddress(shared), prefetch(shared), prefetch(global);
  if (uintptr_t(global) % 16) emulator::fail("a copy is misaligned");
  emulator::copyLater(shared, global);
}

inline void awaitCopies() { emulator::copyNow(); }

inline void initLandings(uint64_t* landings) { *landings = 0; }

inline void copyBulk(void* shared, const void* global, int bytes, uint64_t* landings) {
  sharedAddress(shared);
  if ((uintptr_t(global) | bytes) % 16) emulator::fail("a bulk copy is misaligned");
  emulator::startBulkCopy(shared, global, bytes, landings);
}

inline void awaitLanding(uint64_t* landings, uint32_t parity) {
  while (*landings % 2 == parity) emulator::landBulkCopy(landings);
}

inline uint64_t describeMatrix(const void* shared, int tileBytes) {
  return sharedAddress(shared) >> 4 | uint64_t(128 >> 4) << 16 | uint64_t(tileBytes >> 4) << 32;
}

inline void wgmmaBegin() {}
inline void wgmmaCommit() {}
inline void wgmmaAwait(const uint32_t*) { __syncwarp(); }
inline void wgmmaAwaitEarlier() {}  // the lanes have met in the last product

template <bool Keep, int N>
void wgmma(uint32_t (&c)[N], const uint32_t (&a)[4], uint64_t b) {
  if (!Keep) memset(c, 0, sizeof c);
  auto field = [&](int at) { return int(b >> at & 0x3fff) << 4; };
  emulator::multiplyTiles(c, emulator::exchange({{a[0], a[1], a[2], a[3]}}), sharedMemory() + field(0), N / 4, field(16), field(32));
}

template <class To, class From>
To sameBits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// A double holds the product exactly. It is then cut down to a float's bits with no branch, whether that is subnormal or not.
inline uint32_t multiplyFloats(uint32_t x, uint32_t y) {
  double product = double(sameBits<float>(x)) * sameBits<float>(y);
  uint32_t normal = (sameBits<uint64_t>(product) >> 29) - (uint64_t(1023 - 127) << 23);
  uint32_t subnormal = int64_t(product * 0x1p149), isSubnormal = -uint32_t(product < 0x1p-126);
  return (subnormal & isSubnormal) | (normal & ~isSubnormal);
}

template <int First>
uint32_t threeBytes(uint32_t low, uint32_t high) { return int32_t(__funnelshift_r(low, high, 8 * First) << 8) >> 8; }

inline void signal(int barrier, int threads) { emulator::handOver(barrier, threads, false); }
inline void awaitSignal(int barrier, int threads) { emulator::handOver(barrier, threads, true); }

inline void syncCluster() { emulator::clusterBarrier(); }

// A block's rank lies above the offset.
constexpr int RANK_SHIFT = 24;
inline uint32_t addressInBlock(const void* shared, int rank) { return rank << RANK_SHIFT | (static_cast<const uint8_t*>(shared) - sharedMemory()); }
inline uint8_t* inCluster(uint32_t address) { return emulator::sharedMemoryOf(address >> RANK_SHIFT) + address % (1 << RANK_SHIFT); }

inline void openMailbox(uint64_t* mailbox) { emulator::openMailbox(mailbox); }

inline void sendIf(bool sends, uint32_t to, const uint32_t (&words)[4], uint32_t mailbox) {
  if (!sends) return;
  if (to >> RANK_SHIFT != mailbox >> RANK_SHIFT) emulator::fail("a mailbox is in another block than its mail");
  *reinterpret_cast<uint4*>(inCluster(to)) = {words[0], words[1], words[2], words[3]};
  emulator::countMail(inCluster(mailbox), sizeof words, false);
}

inline void expectMailIf(bool expects, uint64_t* mailbox, int bytes) {
  if (expects) emulator::countMail(mailbox, -bytes, true);
}

inline void awaitMail(uint64_t* mailbox, uint32_t parity) { emulator::awaitMail(mailbox, parity); }

}  // namespace ptx
