// A kernel for each instruction that the emulator has a twin of, for the test that
// holds the two against each other. One block of 128 threads runs it. A thread has
// 8 words of input and 16 of output, and a block 4096 bytes of shared memory.
#include "../common/ptx.cuh"

constexpr uint32_t ALL = ~0u;

#define PROBE(name)                                                                                \
  static DEVICE void name##Body(const uint32_t* in, uint32_t* out);                                \
  extern "C" __global__ void name(const uint32_t* in, uint32_t* out) {                             \
    name##Body(in + 8 * threadIdx.x, out + 16 * threadIdx.x);                                      \
  }                                                                                                \
  static DEVICE void name##Body(const uint32_t* in, uint32_t* out)

static DEVICE uint32_t* sharedWords() { return reinterpret_cast<uint32_t*>(ptx::sharedMemory()); }

// Copies the block's input to shared memory.
static DEVICE void share(const uint32_t* in) {
  for (int half = 0; half < 2; half++) ptx::copyAsync(sharedWords() + 8 * threadIdx.x + 4 * half, in + 4 * half);
  ptx::awaitCopies();
  __syncthreads();
}

PROBE(add) {
  uint32_t a[4] = {in[0], in[1], in[2], in[3]}, b[3] = {in[4], in[5], in[6]};
  ptx::Chain chain;
  for (int i = 0; i < 3; i++) a[i] = chain.add(a[i], b[i]);
  a[3] = chain.end(a[3]);
  for (int i = 0; i < 4; i++) out[i] = a[i];
}

PROBE(subtract) {
  uint32_t a[4] = {in[0], in[1], in[2]}, b[3] = {in[4], in[5], in[6]};
  ptx::Borrow borrow;
  for (int i = 0; i < 3; i++) a[i] = borrow.subtract(a[i], b[i]);
  a[3] = borrow.end();
  for (int i = 0; i < 4; i++) out[i] = a[i];
}

PROBE(multiplyAdd) {
  uint32_t a[5] = {in[0], in[1], in[2], in[3]}, b[4] = {in[4], in[5], in[6], in[7]};
  ptx::Chain chain;
  chain.multiplyAdd(a[0], a[1], b[0], b[1]), chain.multiplyAdd(a[2], a[3], b[2], b[3]);
  a[4] = chain.end();
  for (int i = 0; i < 5; i++) out[i] = a[i];
}

PROBE(scalars) {
  out[0] = __clz(in[0]), out[1] = __popc(in[0]), out[2] = __umulhi(in[0], in[1]);
  out[3] = __funnelshift_r(in[0], in[1], in[2]), out[4] = __funnelshift_l(in[0], in[1], in[2]);
  out[5] = __byte_perm(in[0], in[1], in[2] & 0x7777), out[6] = __dp4a(in[0], in[1], in[2]);
  out[7] = min(in[0], in[1]), out[8] = max(in[0], in[1]), out[9] = min(int(in[0]), int(in[1])), out[10] = max(int(in[0]), int(in[1]));
  ptx::prefetch(in), ptx::schedulingBarrier();
  out[11] = ptx::opaque(ptx::global(in)[0]), out[12] = __clzll(uint64_t(in[0]) << 32 | in[1]);
}

PROBE(loadOnce) {
  uint32_t words[4];
  ptx::loadOnce(words, in + 4);
  for (int i = 0; i < 4; i++) out[i] = words[i];
}

PROBE(shuffles) {
  for (int i = 0; i < 4; i++) out[i] = __shfl_sync(ALL, in[0], in[1], 4 << i);
  out[4] = __shfl_xor_sync(ALL, in[0], in[1] % 32);
}

PROBE(votes) {
  out[0] = __ballot_sync(ALL, in[0] & 1), out[1] = __any_sync(ALL, in[0] % 37 == 1);
  out[2] = __syncthreads_or(in[0] % 149 == 1) != 0;
}

PROBE(barriers) {
  uint32_t* shared = reinterpret_cast<uint32_t*>(ptx::sharedMemoryInRegister());
  shared[threadIdx.x] = in[0], shared[128 + threadIdx.x] = in[1];
  __syncwarp();
  out[0] = shared[threadIdx.x ^ 31];
  __syncthreads();
  out[1] = shared[128 + (threadIdx.x ^ 127)];
}

PROBE(atomics) {
  uint32_t* first = out - 16 * threadIdx.x;
  atomicAdd(first, in[0]), atomicXor(first + 1, in[0]), atomicOr(first + 2, 1u << in[0] % 29), atomicInc(first + 3, 10u);
}

// Three quarters of the block's input pass through one buffer in turn.
PROBE(copyBulk) {
  uint64_t* landings = reinterpret_cast<uint64_t*>(sharedWords() + 256);
  if (threadIdx.x == 0) ptx::initLandings(landings);
  for (int turn = 0; turn < 3; turn++) {
    __syncthreads();
    if (threadIdx.x == 37 * turn) ptx::copyBulk(sharedWords(), in - 8 * threadIdx.x + 256 * turn, 1024, landings);
    ptx::awaitLanding(landings, turn % 2);
    out[turn] = sharedWords()[in[turn] % 256];
  }
}

PROBE(loadMatrices) {
  share(in);
  uint32_t rows[4];
  ptx::loadMatrices(rows, sharedWords() + in[0] % 256 * 4);
  for (int i = 0; i < 4; i++) out[i] = rows[i];
}

PROBE(mma) {
  uint32_t a[4] = {in[0], in[1], in[2], in[3]}, c[4] = {in[6] >> 2, in[7] >> 2, 0, 1};
  ptx::mma(c, a, in[4], in[5]);
  for (int i = 0; i < 4; i++) out[i] = c[i];
  uint32_t half[2] = {in[1], in[2]};
  ptx::mma(c, half, ptx::inRegister(in[3]));
  for (int i = 0; i < 4; i++) out[4 + i] = c[i];
}

PROBE(wgmma) {
  share(in);
  uint32_t a[4] = {in[0], in[1], in[2], in[3]}, b[4] = {in[4], in[5], in[6], in[7]}, c[16] = {1, 2, 3};
  uint64_t descriptor = ptx::describeMatrix(sharedWords(), 512);
  ptx::wgmmaBegin();
  ptx::wgmma<false>(c, a, descriptor), ptx::wgmma<true>(c, b, descriptor + 16);
  ptx::wgmmaCommit(), ptx::wgmmaAwaitEarlier(), ptx::wgmmaAwait(c);
  for (int i = 0; i < 16; i++) out[i] = c[i];
}
