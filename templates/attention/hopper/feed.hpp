// Hopper's feed, as feed.hpp describes one. Workgroups are persistent. One warpgroup produces, and
// up to three consume, each with 64 rows.
//
// The consumers take turns at the tensor cores, so that one's softmax runs beside another's
// products. With C::kOverlaps, a tile's sums also start only after the next one's dot products, and
// run beside the consumer's own softmax.
//
// The own tokens are never held in registers: CUDA 13.0's assembler may give the registers of an
// operand that a loop uses again to the weights.
#pragma once

#include "templates/attention/hopper/producer.hpp"
#include "templates/attention/sums.hpp"

namespace ck_jit::device::attention {

template <class C>
class HopperFeed {
  using S = Shared<C>;
  using Own = typename Scores<C>::Tile::A;
  static constexpr u32 kConsumers = C::kThreads / kWarpgroupThreads, kFirstTurn = 2;
  // Consumers that share their rows do better side by side.
  static constexpr bool kTakesTurns = kConsumers > 1 && C::kWavesN == 1;
  static constexpr u32 kDepth = 16;  // of one instruction

 public:
  const Params& p;

  template <void (*Pass)(HopperFeed&)>
  static CK_DEVICE void run(const HopperArguments& arguments) {
    S::set_up();
    const u32 warpgroup = hopper::warp_id() / 4;
    if (warpgroup == kConsumers) {
      if constexpr (kConsumers > 1) hopper::shrink_registers<C::kProducerRegisters>();
      Producer<C>(arguments).run();
    } else {
      if constexpr (kConsumers > 1) hopper::grow_registers<C::kConsumerRegisters>();
      HopperFeed feed(arguments.params, warpgroup);
      if (warpgroup == kConsumers - 1) feed.pass_turn();
      for (; feed.await_block(); ++feed.blocks_) Pass(feed);
    }
  }

  CK_DEVICE const Block<C>& block() const { return notice().block; }

  template <class Body>
  CK_DEVICE void for_each_tile(Sums<C>& sums, Body&& body) {
    if (broadcast(notice().has_tiles) == 0) return S::arrive_as_warp(S::own_empty(blocks_));
    State state = {sums, {}};
    const auto step = [&](auto products) CK_INLINE { body(await_tile(), products); };
    if constexpr (C::kOverlaps) {
      step(Products<false>{*this, state});
      while (!is_last_) step(Products<true>{*this, state});
      take_turn(), start_sums(state), pass_turn();
      finish_sums(state);
    } else {
      take_turn();
      do step(Products<false>{*this, state});
      while (!is_last_);
      pass_turn();
    }
  }

 private:
  struct State {
    Sums<C>& sums;
    Weights<C> weights[2];
  };

  // `Follows` is true if the sums of the tile before are still to start.
  template <bool Follows>
  struct Products {
    HopperFeed& feed;
    State& state;

    CK_DEVICE const u8* terms() const { return S::terms(feed.newest_[kHeads]); }

    CK_DEVICE void dots(bool /*active*/, Scores<C>& of_heads, Scores<C>& of_values) {
      if (C::kBackward) feed.template await_part<kValues>();
      if (C::kOverlaps) feed.take_turn();
      hopper::begin_products();
      feed.template start_dots<kHeads>(of_heads);
      if constexpr (C::kBackward) feed.template start_dots<kValues>(of_values);
      hopper::commit_products();
      if (Follows) feed.start_sums(state);
      feed.pass_turn();
      hopper::await_products<Follows ? 1 : 0>();
      pin(of_heads);
      if (C::kBackward) pin(of_values);
      feed.finish_dots();
    }

    CK_DEVICE void await_sums() {
      if (!Follows) return;
      feed.end_basic_block();
      feed.finish_sums(state);
    }

    CK_DEVICE void sum(bool /*active*/, const Weights<C>& of_heads, const Weights<C>& of_values) {
      state.weights[kHeads] = of_heads, state.weights[kValues] = of_values;
      if (C::kOverlaps) return;
      feed.take_turn(), feed.start_sums(state);
      feed.finish_sums(state);
    }
  };

  CK_DEVICE HopperFeed(const Params& params, u32 warpgroup) : p(params), warpgroup_(warpgroup) {}

  CK_DEVICE void take_turn() const {
    if (kTakesTurns) hopper::named_sync(kFirstTurn + warpgroup_, 2 * kWarpgroupThreads);
  }
  CK_DEVICE void pass_turn() const {
    const u32 next = warpgroup_ + 1 == kConsumers ? 0 : warpgroup_ + 1;
    if (kTakesTurns) hopper::named_arrive(kFirstTurn + next, 2 * kWarpgroupThreads);
  }

  CK_DEVICE const BlockNotice<C>& notice() const { return S::notice(blocks_); }
  CK_DEVICE bool v_is_k() const { return S::kHasOneRing && p.v_is_k != 0; }

  CK_DEVICE bool await_block() const {
    hopper::await(S::own_full(blocks_), S::own_parity(blocks_));
    hopper::publish_to_copy_engine();
    return broadcast(block().rows) != 0;
  }

  // To the tensor cores, the threads' copies are ordinary stores. Bit n is for the nth last tile.
  CK_DEVICE void order_copies(u32 tiles) const {
    if ((by_threads_ & tiles) != 0) hopper::publish_to_copy_engine();
  }

  template <int Which>
  CK_DEVICE void await_part() {
    Cursor& at = rings_[S::ring_of(Which)];
    hopper::await(S::full(Which, at.stage), at.parity);
    if (Which == kValues) order_copies(C::kOverlaps && !C::kBackward ? 3 : 1);
    newest_[Which] = at.stage;
    at.advance(S::stages_of(Which));
  }

  template <int Which>
  CK_DEVICE void release_part() {
    Cursor& at = oldest_[S::ring_of(Which)];
    S::arrive_as_warp(S::empty(Which, at.stage));
    at.advance(S::stages_of(Which));
  }

  CK_DEVICE Tile<C> await_tile() {
    await_part<kHeads>();
    const TileNotice x = S::control().tiles[newest_[kHeads]];
    is_last_ = wave_any(x.is_last);
    by_threads_ = 2 * by_threads_ + (wave_any(x.is_by_threads) ? 1 : 0);
    order_copies(1);
    return {true, wave_any(x.is_whole), x.first, x.head, x.low, x.high, 0};
  }

  // The instruction takes half of what mma.sync's layout calls a step.
  static CK_DEVICE Words<4> operand(const Own& own, u32 half) {
    const auto &upper = own.fragments[0].slices[half], &lower = own.fragments[1].slices[half];
    return {upper[0], lower[0], upper[1], lower[1]};
  }

  template <class Lds>
  static CK_DEVICE u64 along(u32 tile, u32 step) {
    const u32 column = step * kDepth;
    return hopper::matrix_descriptor(
        tile / 16 +
        (column / Lds::kBlockWidth * Lds::kBlockBytes + column % Lds::kBlockWidth * 2) / 16);
  }

  template <int Which>
  CK_DEVICE void start_dots(Scores<C>& scores) const {
    using OwnLds = OwnTile<C, Which>;
    const u32 other = S::tile(Which, newest_[Which]);
    const u32 own = anew(S::own(Which, blocks_) + warpgroup_ * 64 % C::kRows * OwnLds::kLineBytes);
#pragma unroll
    for (u32 step = 0; step < ceil_div(width_of<C>(Which), kDepth); ++step) {
      C::dots(scores, along<OwnLds>(own, step), along<OtherTile<C, Which>>(other, step), step > 0);
    }
  }

  CK_DEVICE void finish_dots() {
    if (!is_summed<C>(kHeads) && !v_is_k()) release_part<kHeads>();
    if (C::kBackward && !is_summed<C>(kValues)) release_part<kValues>();
    if (is_last_) S::arrive_as_warp(S::own_empty(blocks_));
  }

  template <class Body>
  static CK_DEVICE void for_each_summed(Body&& body) {
    if constexpr (is_summed<C>(kValues)) body(Index<kValues>());
    if constexpr (is_summed<C>(kHeads)) body(Index<kHeads>());
  }

  CK_DEVICE void start_sums(State& state) {
    if (!C::kBackward && !v_is_k()) await_part<kValues>();
    for_each_summed([&](auto part) CK_INLINE {
      pin(state.sums.template part<decltype(part)::value>().panels[0]);
    });
    hopper::begin_products();
    for_each_summed([&](auto part) CK_INLINE {
      constexpr int kPart = decltype(part)::value;
      using Lds = OtherTile<C, kPart>;
      auto& sums = state.sums.template part<kPart>();
      const u32 first_block = C::kWavesN == 1 ? 0 : warpgroup_ * sums.kWaveWidth / Lds::kBlockWidth;
      const u32 tile =
          S::tile(kPart, oldest_[S::ring_of(kPart)].stage) + first_block * Lds::kBlockBytes;
#pragma unroll
      for (u32 step = 0; step < C::kTokens / kDepth; ++step) {
        const Words<4> weights = operand(state.weights[kPart][step / 2], step % 2);
        const u64 tokens =
            hopper::matrix_descriptor<C::kTokens>(tile / 16 + step * kDepth * Lds::kLineBytes / 16);
        if constexpr (kPart == kHeads) {
          C::sum_heads(sums.panels[0], weights, tokens, true);
        } else {
          C::sum_values(sums.panels[0], weights, tokens, true);
        }
      }
    });
    hopper::commit_products();
  }

  // By a wait that is long over. The assembler would else put the wait for the sums ahead of the
  // softmax that should run beside them.
  CK_DEVICE void end_basic_block() const {
    constexpr int kPart = is_summed<C>(kValues) ? kValues : kHeads;
    hopper::await(S::full(kPart, oldest_[kPart].stage), oldest_[kPart].parity);
  }

  CK_DEVICE void finish_sums(State& state) {
    hopper::await_products<0>();
    for_each_summed([&](auto part) CK_INLINE {
      pin(state.sums.template part<decltype(part)::value>().panels[0]);
      release_part<decltype(part)::value>();
    });
  }

  template <class Registers>
  static CK_DEVICE void pin(Registers& tile) {
#pragma unroll
    for (int n = 0; n < 2 * Registers::kFragmentsN; ++n)
      hopper::pin(tile.sums[n % 2][n / 2].elements);
  }

  u32 warpgroup_, blocks_ = 0, by_threads_ = 0;
  Cursor rings_[2], oldest_[2];  // the stages to wait for next, and to release next
  u32 newest_[2] = {};
  bool is_last_ = false;
};

}  // namespace ck_jit::device::attention
