// Hopper's own instructions. Shared memory is named by 32-bit addresses throughout.
#pragma once

#include "templates/arch/primitives.hpp"
#include "templates/arch/tensor_map.hpp"

namespace ck_jit::device::hopper {

// Warps and clusters.

CK_DEVICE u32 warp_id() { return broadcast_word(threadIdx.x / 32, 0); }

CK_DEVICE bool elect_one() {
  u32 elected;
  asm volatile("{.reg .pred p; elect.sync _|p, ~0; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
  return elected != 0;
}

/// Not volatile, so the compiler can merge equal shuffles.
CK_DEVICE u32 word_of_lane(u32 lane, u32 word) {
  asm("shfl.sync.idx.b32 %0, %0, %1, 31, ~0;" : "+r"(word) : "r"(lane));
  return word;
}

CK_DEVICE void cluster_arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
CK_DEVICE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

CK_DEVICE u32 in_block(u32 rank, u32 address) {
  u32 remote;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(rank));
  return remote;
}

CK_DEVICE void named_arrive(u32 name, u32 threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(name), "r"(threads) : "memory");
}
CK_DEVICE void named_sync(u32 name, u32 threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(name), "r"(threads) : "memory");
}

template <int kCount>
CK_DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
}
template <int kCount>
CK_DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
}

// Barriers that count arrivals and bytes.

CK_DEVICE void init_barrier(u32 barrier, u32 arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}
CK_DEVICE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}
CK_DEVICE void arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
CK_DEVICE void arrive_remotely(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(barrier) : "memory");
}
CK_DEVICE void arrive_expecting(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}
CK_DEVICE void expect_bytes(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}
CK_DEVICE void await(u32 barrier, u32 parity) {
  asm volatile(
      "{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;"
      "@!p bra again;}" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

// The copy engine.

struct Coordinates {
  u32 inner, line, member, outer_member;
};

CK_DEVICE void prefetch_map(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

constexpr u64 kEvictNormally = 0x1000000000000000;
constexpr u64 kEvictFirst = 0x12F0000000000000;

CK_DEVICE void load_box(u32 to, const TensorMap& map, Coordinates at, u32 barrier, u64 policy) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
      " [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(to),
      "l"(&map), "r"(at.inner), "r"(at.line), "r"(at.member), "r"(at.outer_member), "r"(barrier),
      "l"(policy)
      : "memory");
}

/// To L2, which sees every write, so the box may still be written afterwards.
CK_DEVICE void prefetch_box(const TensorMap& map, Coordinates at) {
  asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(&map),
               "r"(at.inner), "r"(at.line), "r"(at.member), "r"(at.outer_member));
}

CK_DEVICE void multicast_box(u32 to, const TensorMap& map, Coordinates at, u32 barrier, u64 policy,
                             u16 ranks) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7, %8;" ::"r"(to),
      "l"(&map), "r"(at.inner), "r"(at.line), "r"(at.member), "r"(at.outer_member), "r"(barrier),
      "h"(ranks), "l"(policy)
      : "memory");
}

/// A box of pixels, which starts at `at`, innermost axis first, and goes on through the rows and
/// images. Each pixel is read `shifts` further on. `ranks` of 0 is this block alone.
template <int kAxes>
CK_DEVICE void load_pixels(u32 to, const TensorMap& map, u32 channel, const i32 (&at)[3], u32 image,
                           const u16 (&shifts)[3], u32 barrier, u16 ranks) {
  // NOLINTBEGIN(bugprone-macro-parentheses, bugprone-branch-clone): they are parts of one asm.
#define CK_LOAD_PIXELS(rank, places, offsets, multicast, mask)                              \
  asm volatile("cp.async.bulk.tensor." rank                                                 \
               ".shared::cluster.global.im2col.mbarrier::complete_tx::bytes" multicast      \
               " [%0], [%1, {%2, " places ", %6}], [%7], {" offsets "}" mask ";" ::"r"(to), \
               "l"(&map), "r"(channel), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(image),     \
               "r"(barrier), "h"(shifts[0]), "h"(shifts[1]), "h"(shifts[2]), "h"(ranks)     \
               : "memory")
#define CK_LOAD_OR_MULTICAST(...)                      \
  if (ranks == 0) CK_LOAD_PIXELS(__VA_ARGS__, "", ""); \
  if (ranks != 0) CK_LOAD_PIXELS(__VA_ARGS__, ".multicast::cluster", ", %11")
  if constexpr (kAxes == 1) {
    CK_LOAD_OR_MULTICAST("3d", "%3", "%8");
  } else if constexpr (kAxes == 2) {
    CK_LOAD_OR_MULTICAST("4d", "%3, %4", "%8, %9");
  } else {
    CK_LOAD_OR_MULTICAST("5d", "%3, %4, %5", "%8, %9, %10");
  }
  // NOLINTEND(bugprone-macro-parentheses, bugprone-branch-clone)
}
CK_DEVICE void store_box(const TensorMap& map, Coordinates at, u32 from) {
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4}], [%5];" ::"l"(
          &map),
      "r"(at.inner), "r"(at.line), "r"(at.member), "r"(at.outer_member), "r"(from)
      : "memory");
}

CK_DEVICE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Waits until all but this thread's last `kPending` groups of stores have read their shared
/// memory.
template <int kPending>
CK_DEVICE void await_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(kPending) : "memory");
}
CK_DEVICE void publish_to_copy_engine() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

CK_DEVICE void load_word(u32 to, const void* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from) : "memory");
}
CK_DEVICE void arrive_after_words(u32 barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

/// Copies 4, 8 or 16 bytes, or fills their place with zeros.
template <u32 kBytes>
CK_DEVICE void copy_or_clear(u32 to, const void* from, bool copies) {
  const u32 bytes = copies ? kBytes : 0;
  if constexpr (kBytes == 16) {  // NOLINT(bugprone-branch-clone): the check does not read asm
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(bytes)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(to), "l"(from), "r"(bytes),
                 "n"(kBytes)
                 : "memory");
  }
}

/// Keeps the barrier's phase open until this thread's copies have landed.
CK_DEVICE void expect_copies(u32 barrier) {
  asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

/// Loads memory that is not read again, without pushing other lines out of the caches.
CK_DEVICE uint4 load_once(const void* address) {
  uint4 x;
  asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v4.b32 {%0, %1, %2, %3}, [%4], %5;"
               : "=r"(x.x), "=r"(x.y), "=r"(x.z), "=r"(x.w)
               : "l"(address), "l"(kEvictFirst)
               : "memory");
  return x;
}

/// What the writer stored before its fence is seen after this.
CK_DEVICE u64 load_acquiring(const void* address) {
  u64 x;
  asm volatile("ld.acquire.gpu.global.b64 %0, [%1];" : "=l"(x) : "l"(address) : "memory");
  return x;
}

template <bool kToL1>
CK_DEVICE void prefetch_line(const void* address) {
  if (kToL1) asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
  if (!kToL1) asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

CK_DEVICE void send_words(u32 to, uint4 words, u32 barrier) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
      " [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to),
      "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w), "r"(barrier)
      : "memory");
}

// Shared memory.

template <class T>
CK_DEVICE T& shared_at(u32 address) {
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

/// Where the copy engine puts byte `byte` of line `line`, in a box whose lines have `kBytes`.
template <int kBytes>
CK_DEVICE u32 swizzled(u32 line, u32 byte) {
  return line * kBytes + (byte ^ (line * kBytes / 128 % (kBytes / 16) * 16));
}

/// The reverse of load_blocks().
CK_DEVICE void store_blocks(u32 line, const u32 (&blocks)[4]) {
  asm volatile("stmatrix.sync.aligned.x4.m8n8.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(line),
               "r"(blocks[0]), "r"(blocks[1]), "r"(blocks[2]), "r"(blocks[3])
               : "memory");
}

/// The same, but each block's rows become its columns.
CK_DEVICE void store_blocks_transposed(u32 line, const u32 (&blocks)[4]) {
  asm volatile("stmatrix.sync.aligned.x4.trans.m8n8.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(line),
               "r"(blocks[0]), "r"(blocks[1]), "r"(blocks[2]), "r"(blocks[3])
               : "memory");
}

// The matrix instruction, which codegen/common/wgmma.hpp writes.

CK_DEVICE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
CK_DEVICE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int kPending>
CK_DEVICE void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving a use of a sum across the wait for it.
CK_DEVICE void pin(float& sum) { asm volatile("" : "+f"(sum)::"memory"); }
CK_DEVICE void pin(i32& sum) { asm volatile("" : "+r"(sum)::"memory"); }
CK_DEVICE void pin(Global& address) { asm volatile("" : "+l"(address)); }
CK_DEVICE void pin(u32& word) { asm volatile("" : "+r"(word)::"memory"); }
template <class T, int kCount>
CK_DEVICE void pin(T (&sums)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) pin(sums[i]);
}

/// Describes lines of 128 swizzled bytes: 8 lines take 1024 bytes, and a box has `kBoxLines`.
template <u32 kBoxLines = 64>
CK_DEVICE u64 matrix_descriptor(u32 address_over_16) {
  constexpr u64 kSwizzle128 = u64{1} << 62;
  return kSwizzle128 | u64{1024 / 16} << 32 | (address_over_16 + (kBoxLines * 128 / 16 << 16));
}

}  // namespace ck_jit::device::hopper
