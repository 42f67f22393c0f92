// The inline PTX by which warps, and the blocks of a cluster, wait for each other. The emulator has a twin of it, as of ptx.cuh.
#ifndef MONTGPU_PTX_SYNC_CUH
#define MONTGPU_PTX_SYNC_CUH

#include "ptx.cuh"

namespace ptx {

// Barriers 1 to 15 let some warps hand work to others. One opens when so many threads have signalled it or await it.
// Those that await it then see what the others wrote before. A whole warp calls each.
DEVICE void signal(int barrier, int threads) { asm volatile("bar.arrive %0,%1;" ::"r"(barrier), "r"(threads) : "memory"); }
DEVICE void awaitSignal(int barrier, int threads) { asm volatile("bar.sync %0,%1;" ::"r"(barrier), "r"(threads) : "memory"); }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// A barrier for every thread of the cluster, after which each sees what the others wrote.
DEVICE void syncCluster() { asm volatile("barrier.cluster.arrive;barrier.cluster.wait;" ::: "memory"); }

// Returns the address by which the cluster knows the same place in the shared memory of one of its blocks.
DEVICE uint32_t addressInBlock(const void* shared, int rank) {
  uint32_t address;
  asm("mapa.shared::cluster.u32 %0,%1,%2;" : "=r"(address) : "r"(sharedAddress(shared)), "r"(rank));
  return address;
}

// A mailbox is an mbarrier that counts the bytes sent to its block. A syncCluster must come between this and its first use.
DEVICE void openMailbox(uint64_t* mailbox) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0],1;fence.mbarrier_init.release.cluster;" ::"r"(sharedAddress(mailbox)) : "memory");
}

// Sends four words to a block, and counts them in one of its mailboxes. Both addresses are from addressInBlock.
DEVICE void sendIf(bool sends, uint32_t to, const uint32_t (&words)[4], uint32_t mailbox) {
  asm volatile("{.reg .pred p;setp.ne.u32 p,%6,0;"
               "@p st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0],{%1,%2,%3,%4},[%5];}"
               ::"r"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "r"(mailbox), "r"(uint32_t(sends)) : "memory");
}

// One thread says how many bytes make the next delivery. They may come before it does.
DEVICE void expectMailIf(bool expects, uint64_t* mailbox, int bytes) {
  asm volatile("{.reg .pred p;setp.ne.u32 p,%2,0;@p mbarrier.arrive.expect_tx.shared::cta.b64 _,[%0],%1;}"
               ::"r"(sharedAddress(mailbox)), "r"(bytes), "r"(uint32_t(expects)) : "memory");
}

// Waits for a whole delivery, given whether an odd number came before it.
DEVICE void awaitMail(uint64_t* mailbox, uint32_t parity) { awaitLanding(mailbox, parity); }

#endif

}  // namespace ptx

#endif
