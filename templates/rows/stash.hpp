// A chunk that waits in LDS between passes. Each thread reads only what it put there, so there is
// no barrier. Unlike registers, LDS lets a short loop take as many packets as there are.
#pragma once

#include "templates/rows/chunk.hpp"

namespace ck_jit::device::rows {

// A thread's packets in one tensor.
struct Packets {
  Global first;
  i64 stride;  // in bytes
  u32 count;
};

template <class C, Type T, u32 Start>
class Stash {
 public:
  using Packet = Packed<T, C::kWidth>;
  static constexpr u32 kEnd = Start + C::kPackets * C::kThreads * sizeof(Packet);

  CK_DEVICE explicit Stash(u8* lds)
      : own_(reinterpret_cast<Packet*>(lds + Start) + thread_index()) {}

  // await_stashes() must follow.
  CK_DEVICE void fill(Packets from, [[maybe_unused]] bool is_last_use) const {
#if __CUDA_ARCH__ >= 800
    if constexpr (Packet::kBytes == 16) {
#pragma unroll 4
      for (u32 k = 0; k < from.count; ++k) {
        copy_hinted(own_ + k * C::kThreads, from.first + k * from.stride, is_last_use);
      }
      return;
    }
#endif
    constexpr u32 kAtOnce = smaller(C::kPackets, Packet::kBytes < 16 ? 16U : 8U);
#pragma unroll 1
    for (u32 first = 0; first < from.count; first += kAtOnce) {
      // One past the end repeats the last, so that no load needs a branch.
      const auto index = [&](u32 i) CK_INLINE { return smaller(first + i, from.count - 1); };
      Packet packets[kAtOnce];
      unroll<kAtOnce>([&](u32 i) CK_INLINE {
        CK_TRACE(operand_read, from.first + index(i) * from.stride, Packet::kBytes);
        packets[i] = Packet::load_whole(from.first + index(i) * from.stride);
      });
      unroll<kAtOnce>([&](u32 i) CK_INLINE { own_[index(i) * C::kThreads] = packets[i]; });
    }
  }

  CK_DEVICE void read(u32 k, typename C::Real (&values)[C::kWidth]) const {
    const Packet packet = own_[k * C::kThreads];
    unroll<C::kWidth>([&](u32 i)
                          CK_INLINE { values[i] = packet.template get<typename C::Real>(i); });
  }

 private:
  Packet* own_;
};

CK_DEVICE void await_stashes() {
#if __CUDA_ARCH__ >= 800
  commit_copies();
  wait_for_copies<0, 0>();
#endif
}

// Stores packet k, which is not read again soon.
template <Type T, class Real, u32 Width>
CK_DEVICE void store_packet(Packets to, u32 k, const Real (&values)[Width]) {
  const auto packet = Packed<T, Width>::of(values);
  if constexpr (Packed<T, Width>::kBytes == 16) {
    store_streaming(to.first + k * to.stride, packet.words);
  } else {
    packet.store_whole(to.first + k * to.stride);
  }
}

}  // namespace ck_jit::device::rows
