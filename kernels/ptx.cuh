// Every line of inline PTX in the project. The emulator has a twin of this
// header, and defines the guard so that this one is left out.
#ifndef MONTGPU_PTX_CUH
#define MONTGPU_PTX_CUH

#include <stdint.h>

#define DEVICE __device__ __forceinline__

namespace ptx {

// The block's dynamic shared memory.
DEVICE uint8_t* sharedMemory() {
  extern __shared__ __align__(128) uint8_t memory[];
  return memory;
}

// The same, for a whole warp to call. On Hopper ptxas would rather work the address out again
// at each use, from a slow special register, than keep it: the shuffle hides where it came from.
DEVICE uint8_t* sharedMemoryInRegister() {
  return static_cast<uint8_t*>(__cvta_shared_to_generic(__shfl_sync(~0u, uint32_t(__cvta_generic_to_shared(sharedMemory())), 0)));
}

// A run of additions, each of which takes the carry of the one before.
// The carry lives in the thread's one flag, so a chain must be finished with
// before another Chain or Borrow begins. `begun` is always known when compiling.
class Chain {
 public:
  // Returns the low word of a + b + carry.
  DEVICE uint32_t add(uint32_t a, uint32_t b) {
    if (begun) asm volatile("addc.cc.u32 %0,%0,%1;" : "+r"(a) : "r"(b));
    else asm volatile("add.cc.u32 %0,%0,%1;" : "+r"(a) : "r"(b));
    begun = true;
    return a;
  }

  // high:low += a*b + carry. The pair becomes one IMAD.WIDE.X, provided that low
  // and high are always used as a pair and so can share an aligned register.
  DEVICE void multiplyAdd(uint32_t& low, uint32_t& high, uint32_t a, uint32_t b) {
    if (begun) asm volatile("madc.lo.cc.u32 %0,%2,%3,%0;madc.hi.cc.u32 %1,%2,%3,%1;" : "+r"(low), "+r"(high) : "r"(a), "r"(b));
    else asm volatile("mad.lo.cc.u32 %0,%2,%3,%0;madc.hi.cc.u32 %1,%2,%3,%1;" : "+r"(low), "+r"(high) : "r"(a), "r"(b));
    begun = true;
  }

  // Ends the chain, and returns a + carry.
  DEVICE uint32_t end(uint32_t a = 0) {
    asm volatile("addc.u32 %0,%0,0;" : "+r"(a));
    return a;
  }

 private:
  bool begun = false;
};

// A run of subtractions, under the same rule as Chain.
class Borrow {
 public:
  // Returns the low word of a - b - borrow.
  DEVICE uint32_t subtract(uint32_t a, uint32_t b) {
    if (begun) asm volatile("subc.cc.u32 %0,%0,%1;" : "+r"(a) : "r"(b));
    else asm volatile("sub.cc.u32 %0,%0,%1;" : "+r"(a) : "r"(b));
    begun = true;
    return a;
  }

  // Ends the chain, and returns the borrow: 0 or 1.
  DEVICE uint32_t end() {
    uint32_t all;
    asm volatile("subc.u32 %0,0,0;" : "=r"(all));
    return all & 1;
  }

 private:
  bool begun = false;
};

// Returns x, and hides its value from the optimiser, which could otherwise turn
// arithmetic on a secret mask back into a branch.
DEVICE uint32_t opaque(uint32_t x) {
  asm volatile("" : "+r"(x));
  return x;
}

// ptxas moves no instruction across this. It only signals an event to a profiler, if there is one.
DEVICE void schedulingBarrier() { asm volatile("pmevent 0;" ::: "memory"); }

DEVICE void prefetch(const void* global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }

// Waits at a named barrier for `threads` threads in all.
DEVICE void meet(int barrier, int threads) { asm volatile("bar.sync %0,%1;" ::"r"(barrier), "r"(threads) : "memory"); }

#if __CUDA_ARCH__ >= 800

DEVICE uint32_t sharedAddress(const void* shared) { return __cvta_generic_to_shared(shared); }

// Loads four matrices of 8 rows by 16 bytes. Lane 8i+r names row r of matrix i,
// and lane 4r+t receives word t of row r of each.
DEVICE void loadMatrices(uint32_t (&to)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3},[%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(sharedAddress(row)) : "memory");
}

// C (16 by 8) += A (16 by 32) * B (32 by 8), on unsigned bytes, across a warp.
// Lane 4g+t holds, in this order:
//   of A, bytes 4t.. of rows g and g+8, then bytes 16+4t.. of the same rows;
//   of B, bytes 4t.. and 16+4t.. of column g;
//   of C, columns 2t and 2t+1 of row g, then of row g+8.
DEVICE void mma(uint32_t* c, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Starts a copy of 16 bytes, which has landed after this thread's next awaitCopies.
DEVICE void copyAsync(void* shared, const void* global) {
  asm volatile("cp.async.cg.shared.global [%0],[%1],16;" ::"r"(sharedAddress(shared)), "l"(global) : "memory");
}

// Waits for this thread's copies. A barrier then shows them to the block, and to wgmma.
DEVICE void awaitCopies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// Describes a B operand of wgmma. It is made of blocks of 8 columns by 16 bytes,
// each column contiguous; a block is followed by the one with the same columns'
// next 16 bytes, and lies `tileBytes` before that of the next 8 columns.
// Adding n to the result moves the operand by 16n bytes.
DEVICE uint64_t describeMatrix(const void* shared, int tileBytes) {
  return sharedAddress(shared) >> 4 | uint64_t(128 >> 4) << 16 | uint64_t(tileBytes >> 4) << 32;
}

DEVICE void wgmmaBegin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
DEVICE void wgmmaCommit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for the warpgroup's products. Until then c and their A operands must be left alone.
template <int N>
DEVICE void wgmmaAwait(uint32_t (&c)[N]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (int i = 0; i < N; i++) asm volatile("" : "+r"(c[i])::"memory");
}

// Starts C = A*B, or with Keep C += A*B, across four warps, each with 16 rows of A and C.
// They are laid out as for mma, with C's tiles of 8 columns one after another.
// An asm statement cannot take an array, so there is an overload for each width.
// Keep must be an immediate: from a register, ptxas may miss that C need not be set.
#define DEFINE_WGMMA(TILE_PAIRS, COLUMNS, A, B, KEEP)                                                         \
  template <bool Keep>                                                                                        \
  DEVICE void wgmma(uint32_t (&c)[8 * TILE_PAIRS], const uint32_t (&a)[4], uint64_t b) {                      \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #COLUMNS "k32.s32.u8.u8 "                                \
                 "{" NAMES_##TILE_PAIRS "},{" A "}," B "," KEEP ";"                                           \
                 : REGISTERS_##TILE_PAIRS : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(int(Keep))); \
  }
#define EIGHT(i) "+r"(c[i]), "+r"(c[i + 1]), "+r"(c[i + 2]), "+r"(c[i + 3]), "+r"(c[i + 4]), "+r"(c[i + 5]), "+r"(c[i + 6]), "+r"(c[i + 7])
#define REGISTERS_1 EIGHT(0)
#define REGISTERS_2 REGISTERS_1, EIGHT(8)
#define REGISTERS_3 REGISTERS_2, EIGHT(16)
#define REGISTERS_4 REGISTERS_3, EIGHT(24)
#define REGISTERS_5 REGISTERS_4, EIGHT(32)
#define REGISTERS_6 REGISTERS_5, EIGHT(40)
#define REGISTERS_7 REGISTERS_6, EIGHT(48)
#define REGISTERS_8 REGISTERS_7, EIGHT(56)
#define REGISTERS_9 REGISTERS_8, EIGHT(64)
#define REGISTERS_10 REGISTERS_9, EIGHT(72)
#define NAMES_1 "%0,%1,%2,%3,%4,%5,%6,%7"
#define NAMES_2 NAMES_1 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define NAMES_3 NAMES_2 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define NAMES_4 NAMES_3 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define NAMES_5 NAMES_4 ",%32,%33,%34,%35,%36,%37,%38,%39"
#define NAMES_6 NAMES_5 ",%40,%41,%42,%43,%44,%45,%46,%47"
#define NAMES_7 NAMES_6 ",%48,%49,%50,%51,%52,%53,%54,%55"
#define NAMES_8 NAMES_7 ",%56,%57,%58,%59,%60,%61,%62,%63"
#define NAMES_9 NAMES_8 ",%64,%65,%66,%67,%68,%69,%70,%71"
#define NAMES_10 NAMES_9 ",%72,%73,%74,%75,%76,%77,%78,%79"
DEFINE_WGMMA(1, 16, "%8,%9,%10,%11", "%12", "%13")
DEFINE_WGMMA(2, 32, "%16,%17,%18,%19", "%20", "%21")
DEFINE_WGMMA(3, 48, "%24,%25,%26,%27", "%28", "%29")
DEFINE_WGMMA(4, 64, "%32,%33,%34,%35", "%36", "%37")
DEFINE_WGMMA(5, 80, "%40,%41,%42,%43", "%44", "%45")
DEFINE_WGMMA(6, 96, "%48,%49,%50,%51", "%52", "%53")
DEFINE_WGMMA(7, 112, "%56,%57,%58,%59", "%60", "%61")
DEFINE_WGMMA(8, 128, "%64,%65,%66,%67", "%68", "%69")
DEFINE_WGMMA(9, 144, "%72,%73,%74,%75", "%76", "%77")
DEFINE_WGMMA(10, 160, "%80,%81,%82,%83", "%84", "%85")

#endif

}  // namespace ptx

#endif
