// The warpgroup that finds the blocks and their tiles, and brings them to shared memory.
//
// The copy engine takes a tile that is readable to its end or to the tensor's, in one piece or page
// by page. The threads copy any other, each token from its own address.
#pragma once

#include "templates/attention/hopper/shared.hpp"

namespace ck_jit::device::attention {

template <class C>
class Producer {
  using S = Shared<C>;
  static constexpr u32 kTicketBarrier = 1, kDrawer = kWaveSize;
  static constexpr u32 kBoxTokens = box_tokens(C::kPageSize, C::kTokens);

 public:
  CK_DEVICE explicit Producer(const HopperArguments& arguments)
      : arguments_(arguments), p_(arguments.params) {}

  CK_DEVICE void run() {
    if (warp_ == 0 && hopper::elect_one()) {
      if (arguments_.has_maps != 0)
        hopper::prefetch_map(arguments_.maps[kHeads]),
            hopper::prefetch_map(arguments_.maps[kValues]);
      if (has_queries()) hopper::prefetch_map(arguments_.queries);
    }
    for (u32 index = block_index(); index < p_.tiles * p_.units; index = next_index()) {
      const Block<C> block(p_, index);
      block.rows != 0 ? bring(block) : draw_ticket();
    }
    await_own_stage();
    if (thread() == 0) S::notice(blocks_).block.rows = 0;
    S::arrive_as_warp(S::own_full(blocks_));
    asm volatile("cp.async.wait_all;" ::: "memory");
  }

 private:
  static CK_DEVICE u32 thread() { return thread_index() % kWarpgroupThreads; }
  CK_DEVICE bool has_queries() const { return !C::kBackward && arguments_.has_queries != 0; }
  CK_DEVICE Global counter() const { return reinterpret_cast<Global>(arguments_.counter); }

  // The workspace may hold anything. So the first to come marks the counter as begun, and the last
  // wipes the mark.
  CK_DEVICE void draw_ticket() {
    constexpr u64 kMark = 0xfffa5c3e9b;
    if (arguments_.counter == 0 || thread() != kDrawer) return;
    if (draws_ == 0) {
      const u64 found = atomic_load<u64>(counter());
      if (found >> kTicketBits != kMark)
        atomicCAS(reinterpret_cast<u64*>(counter()), found, kMark << kTicketBits);
    }
    ticket_ = static_cast<u32>(atomic_add(counter(), u64{1}));
  }

  CK_DEVICE u32 next_index() {
    if (arguments_.counter == 0) return ~0U;
    u32& shared = S::control().tickets[draws_++ % 2];
    if (thread() == kDrawer) {
      shared = ticket_ % (1 << kTicketBits);
      if (shared + 1 == p_.tiles * p_.units) atomic_store(counter(), u64{0});
    }
    hopper::named_sync(kTicketBarrier, kWarpgroupThreads);
    return arguments_.workgroups + broadcast(shared);
  }

  // The first tile's heads need not wait for the consumers to be done with the last block.
  CK_DEVICE void bring(const Block<C>& block) {
    Walk<C> walk(p_, block);
    Tile<C> next = {};
    if (!walk.is_empty()) next = walk.next();
    if (next.exists) terms_.load(p_, block.sequence, next);
#pragma unroll 1
    for (bool is_first = true; is_first || next.exists; is_first = false) {
      const Tile<C> tile = next;
      if (tile.exists) {
        next = walk.next();
        bring_part<kHeads>(block, tile, !next.exists);
        terms_.load(p_, block.sequence, next);
      }
      if (is_first) bring_own(block, tile.exists);
      if (!next.exists) draw_ticket();
      if (tile.exists && !(S::kHasOneRing && p_.v_is_k != 0))
        bring_part<kValues>(block, tile, false);
    }
  }

  CK_DEVICE void await_own_stage() const {
    hopper::await(S::own_empty(blocks_), S::own_parity(blocks_) ^ 1);
  }

  CK_DEVICE void bring_own(const Block<C>& block, bool has_tiles) {
    for_each_index<0, C::kOwnStages == 1 ? kDottedParts<C> : 0>([&](auto part) CK_INLINE {
      constexpr int kPart = decltype(part)::value;
      prefetch<kPart>(block, tensor_of(p_, C::kOwnsKeys, kPart));
    });
    if (C::kBackward && !C::kOwnsKeys) prefetch<kValues>(block, p_.out);
    await_own_stage();
    if (thread() == 0) S::notice(blocks_) = {block, has_tiles};
    for_each_index<0, kDottedParts<C>>([&](auto part) CK_INLINE {
      constexpr int kPart = decltype(part)::value;
      if (!has_tiles) return;
      if (has_queries()) {
        return load_boxes<OwnTile<C, kPart>>(
            arguments_.queries, {0, block.token(0).index, block.kv_head, block.sequence.index},
            S::own(kPart, blocks_), S::own_full(blocks_));
      }
      copy<OwnTile<C, kPart>, kPart>(OwnTokens<C>{tensor_of(p_, C::kOwnsKeys, kPart), block},
                                     S::own(kPart, blocks_));
    });
    hopper::expect_copies(S::own_full(blocks_));
    S::arrive_as_warp(S::own_full(blocks_++));
  }

  // To L2, while the consumers are busy with the block before.
  template <int Which>
  CK_DEVICE void prefetch(const Block<C>& block, const TensorRef& tensor) const {
    if (blocks_ == 0) return;
#pragma unroll 1
    for (u32 row = thread(); row < block.rows; row += kWarpgroupThreads) {
      const Global token = block.address(tensor, block.token(row));
#pragma unroll
      for (u32 byte = 0; byte < 2 * width_of<C>(Which); byte += 64) {
        hopper::prefetch_line<false>(token + byte);
      }
    }
  }

  template <int Which>
  CK_DEVICE void bring_part(const Block<C>& block, const Tile<C>& tile, bool is_last) {
    using Lds = OtherTile<C, Which>;
    Cursor& at = rings_[S::ring_of(Which)];
    const u32 to = S::tile(Which, at.stage), full = S::full(Which, at.stage);
    hopper::await(S::empty(Which, at.stage), at.parity ^ 1);
    const hopper::Coordinates box = box_of(block.sequence, tile);
    const bool ends_tensor =
        C::kPageSize == 0 && box.line + tile.high + 1 == (C::kOwnsKeys ? p_.q_len : p_.kv_len);
    const bool by_engine = kBoxTokens >= kLeastBoxTokens && arguments_.has_maps != 0 &&
                           tile.low == 0 && (tile.high == C::kTokens - 1 || ends_tensor);
    if (Which == kHeads) {
      terms_.store(S::terms(at.stage));
      if (thread() == 0) {
        S::control().tiles[at.stage] = {tile.first,
                                        tile.head,
                                        static_cast<u16>(tile.low),
                                        static_cast<u16>(tile.high),
                                        tile.is_whole,
                                        is_last,
                                        !by_engine};
      }
    }
    if (by_engine && !Tile<C>::kIsOnePage) {
      load_pages<Lds>(arguments_.maps[Which], tile, to, full);
    } else if (by_engine) {
      load_boxes<Lds>(arguments_.maps[Which], box, to, full);
    } else {
      OtherTokens<C> tokens(p_, tensor_of(p_, !C::kOwnsKeys, Which), block.sequence);
      tokens.tile = tile;
      copy<Lds, Which>(tokens, to);
      hopper::expect_copies(full);
    }
    S::arrive_as_warp(full);
    at.advance(S::stages_of(Which));
  }

  template <class Lds>
  CK_DEVICE void load_boxes(const hopper::TensorMap& map, hopper::Coordinates box, u32 to,
                            u32 full) const {
    if (warp_ != 0 || !hopper::elect_one()) return;
    hopper::expect_bytes(full, Lds::kBytes);
#pragma unroll
    for (u32 i = 0; i < Lds::kBlocks; ++i, box.inner += Lds::kBlockWidth)
      hopper::load_box(to + i * Lds::kBlockBytes, map, box, full, hopper::kEvictNormally);
  }

  // The four warps take turns.
  template <class Lds>
  CK_DEVICE void load_pages(const hopper::TensorMap& map, const Tile<C>& tile, u32 to,
                            u32 full) const {
    constexpr u32 kPage = larger(C::kPageSize, 1U);
#pragma unroll 1
    for (u32 token = warp_ * kBoxTokens; token < C::kTokens; token += 4 * kBoxTokens) {
      const u32 place = tile.first % kPage + token;
      const u32 page = smaller(shuffle(tile.page, place / kPage), p_.pages - 1);
      if (!hopper::elect_one()) continue;
      hopper::expect_bytes(full, Lds::kBytes / C::kTokens * kBoxTokens);
#pragma unroll
      for (u32 i = 0; i < Lds::kBlocks; ++i) {
        hopper::load_box(to + i * Lds::kBlockBytes + token * Lds::kLineBytes, map,
                         {i * Lds::kBlockWidth, place % kPage, tile.head, page}, full,
                         hopper::kEvictNormally);
      }
    }
  }

  CK_DEVICE hopper::Coordinates box_of(const Sequence<C>& sequence, const Tile<C>& tile) const {
    if constexpr (C::kPageSize != 0) {
      return {0, tile.first % C::kPageSize, tile.head, smaller(tile.page, p_.pages - 1)};
    }
    const bool is_packed = (C::kOwnsKeys ? p_.q_offsets : p_.kv_offsets) != 0;
    return {0, (C::kOwnsKeys ? sequence.q_first : sequence.kv_first) + tile.first, tile.head,
            is_packed ? 0 : sequence.index};
  }

  // With zeros from the head's end to that of the instruction's step.
  template <class Lds, int Which, class Tokens>
  static CK_DEVICE void copy(const Tokens& tokens, u32 tile) {
    constexpr u32 kWidth = width_of<C>(Which), kRun = run_length<C>(kWidth, 8);
    const u32 own = tile + thread() * kChunk;
    Lds::template for_each_chunk<kWarpgroupThreads, 1>(
        tokens, [&](u32 place, Global from, i32 left) CK_INLINE {
          constexpr i32 kPadding = ceil_div(kWidth, 16) * 16 - kWidth;
          if (left <= -kPadding) return;
#pragma unroll
          for (i32 i = 0; i < 8; i += kRun) {
            hopper::copy_or_clear<2 * kRun>(own + place + 2 * i,
                                            from + 2 * smaller<i32>(i, left - kRun), i < left);
          }
        });
  }

  const HopperArguments& arguments_;
  const Params& p_;
  u32 warp_ = hopper::warp_id() % 4;
  Cursor rings_[2];
  TermsStager<C, kWarpgroupThreads> terms_;
  u32 blocks_ = 0, draws_ = 0, ticket_ = 0;
};

}  // namespace ck_jit::device::attention
