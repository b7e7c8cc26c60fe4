// What the producer and the consumers share: the own tokens, a ring of stages for each of the other
// side's parts, and the barriers and notices that go with them.
#pragma once

#include "templates/arch/hopper.hpp"
#include "templates/attention/head_tile.hpp"
#include "templates/attention/hopper/arguments.hpp"
#include "templates/attention/terms.hpp"

namespace ck_jit::device::attention {

// A place in a ring.
struct Cursor {
  u32 stage = 0, parity = 0;

  CK_DEVICE void advance(u32 stages) {
    if (++stage == stages) stage = 0, parity ^= 1;
  }
};

template <class C>
struct BlockNotice {
  Block<C> block;  // with no rows after the last
  u32 has_tiles;
};

struct alignas(16) TileNotice {
  u32 first, head;
  u16 low, high;
  bool is_whole, is_last, is_by_threads;
};

template <class C>
struct Shared {
  // So large a head leaves room for only two stages. Keys that are the values too get both.
  static constexpr bool kHasOneRing = C::kMayShareKv;
  static constexpr int ring_of(int part) { return kHasOneRing ? kHeads : part; }
  static constexpr u32 stages_of(int part) {
    return ring_of(part) == kHeads ? C::kHeadStages : C::kValueStages;
  }

  static constexpr u32 kOwnValues = OwnTile<C, kHeads>::kBytes;
  static constexpr u32 kOwnBytes = kOwnValues + (C::kBackward ? OwnTile<C, kValues>::kBytes : 0);
  static constexpr u32 kHeadRing = C::kOwnStages * kOwnBytes;
  static constexpr u32 kValueRing = kHeadRing + C::kHeadStages * OtherTile<C, kHeads>::kBytes;
  static constexpr u32 kTerms = kValueRing + C::kValueStages * OtherTile<C, kValues>::kBytes;
  static constexpr u32 kControl = kTerms + C::kHeadStages * TermsStager<C>::kTableBytes;
  static_assert(kControl + kControlBytes == C::kLdsBytes);

  struct Control {
    TileNotice tiles[kMostStages];
    u64 full[2][kMostStages], empty[2][kMostStages];
    u64 own_full[2], own_empty[2];
    BlockNotice<C> blocks[4];  // one is read for a while after its stage is released
    u32 tickets[2];
  };
  static_assert(sizeof(Control) <= kControlBytes);

  static CK_DEVICE u8* start() {
    extern __shared__ __align__(1024) u8 shared_memory[];
    return shared_memory;
  }
  static CK_DEVICE Control& control() { return *reinterpret_cast<Control*>(start() + kControl); }
  static CK_DEVICE u8* terms(u32 stage) {
    return start() + kTerms + stage * TermsStager<C>::kTableBytes;
  }

  static CK_DEVICE u32 tile(int part, u32 stage) {
    return lds_address(start()) + (ring_of(part) == kHeads
                                       ? kHeadRing + stage * OtherTile<C, kHeads>::kBytes
                                       : kValueRing + stage * OtherTile<C, kValues>::kBytes);
  }
  static CK_DEVICE u32 full(int part, u32 stage) {
    return lds_address(control().full[ring_of(part)]) + 8 * stage;
  }
  static CK_DEVICE u32 empty(int part, u32 stage) {
    return lds_address(control().empty[ring_of(part)]) + 8 * stage;
  }

  // Those of a workgroup's nth block.
  static CK_DEVICE u32 own(int part, u32 n) {
    return lds_address(start()) + n % C::kOwnStages * kOwnBytes + part * kOwnValues;
  }
  static CK_DEVICE u32 own_full(u32 n) {
    return lds_address(control().own_full) + n % C::kOwnStages * 8;
  }
  static CK_DEVICE u32 own_empty(u32 n) {
    return lds_address(control().own_empty) + n % C::kOwnStages * 8;
  }
  static CK_DEVICE u32 own_parity(u32 n) { return n / C::kOwnStages % 2; }
  static CK_DEVICE BlockNotice<C>& notice(u32 n) { return control().blocks[n % 4]; }

  // One lane of each warp arrives.
  static CK_DEVICE void set_up() {
    constexpr u32 kProducers = kWarpgroupThreads / kWaveSize, kConsumers = C::kThreads / kWaveSize;
    const u32 warp = hopper::warp_id();
    if (warp < 3 && hopper::elect_one()) {
      if (warp == 2) {
#pragma unroll
        for (u32 n = 0; n < C::kOwnStages; ++n) {
          hopper::init_barrier(own_full(n), kProducers),
              hopper::init_barrier(own_empty(n), kConsumers);
        }
      } else {
#pragma unroll
        for (u32 stage = 0; stage < larger(C::kHeadStages, C::kValueStages); ++stage) {
          hopper::init_barrier(lds_address(control().full[warp]) + 8 * stage, kProducers);
          hopper::init_barrier(lds_address(control().empty[warp]) + 8 * stage, kConsumers);
        }
      }
      hopper::publish_barriers();
    }
    sync_block();
  }

  static CK_DEVICE void arrive_as_warp(u32 barrier) {
    __syncwarp();
    if (lane_index() == 0) hopper::arrive(barrier);
  }
};

}  // namespace ck_jit::device::attention
