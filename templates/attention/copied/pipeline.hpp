// The pipeline for gfx950 and NVIDIA, which copy straight to LDS and transpose as they read it. The
// own tokens stay there, and whole tiles take turns in two stages, with one barrier each.
#pragma once

#include "templates/attention/feed.hpp"
#include "templates/attention/head_tile.hpp"
#include "templates/attention/terms.hpp"

namespace ck_jit::device::attention {

template <class C>
class CopiedPipeline {
  using Mma = typename C::Mma;
  using ScoreTile = typename Scores<C>::Tile;
  using Own = typename ScoreTile::A;

  static constexpr u32 kOwnValues = OwnTile<C, kHeads>::kBytes;
  static constexpr u32 kOwnBytes = kOwnValues + (C::kBackward ? OwnTile<C, kValues>::kBytes : 0);
  static constexpr u32 kOtherValues = OtherTile<C, kHeads>::kBytes;
  static constexpr u32 kTerms = kOtherValues + OtherTile<C, kValues>::kBytes;
  static constexpr u32 kStageBytes = kTerms + TermsStager<C>::kTableBytes;
  // Tokens that are held in registers leave their place to the second stage.
  static constexpr u32 kOwn = C::kHolds ? kStageBytes : 2 * kStageBytes;
  static_assert(larger(kOwn + kOwnBytes, 2 * kStageBytes) == C::kLdsBytes);

  // A tile's page numbers are loaded a whole turn before its copies.
  static constexpr bool kLooksAhead = C::kPageSize != 0;

  static constexpr u32 steps_of(int part) { return ceil_div(width_of<C>(part), Mma::kStepDepth); }

 public:
  CK_DEVICE CopiedPipeline(const Params& p, const Block<C>& block, u8* lds, Walk<C>& walk,
                           Sums<C>& sums)
      : p_(p), block_(block), lds_(lds), walk_(walk), sums_(sums), now_(walk.next()) {
    if (!now_.exists) return;
    if (kLooksAhead) later_ = walk.next();
    for_each_index<0, kDottedParts<C>>([&](auto part) CK_INLINE {
      constexpr int kPart = decltype(part)::value;
      copy<OwnTile<C, kPart>, 1>(OwnTokens<C>{tensor_of(p, C::kOwnsKeys, kPart), block},
                                 lds + kOwn + kPart * kOwnValues);
    });
    fetch(now_, stage());
    if constexpr (C::kHolds) hold_own();
  }

  CK_DEVICE const Tile<C>& tile() const { return now_; }
  CK_DEVICE const u8* terms() const { return stage() + kTerms; }

  CK_DEVICE void dots(bool active, Scores<C>& of_heads, [[maybe_unused]] Scores<C>& of_values) {
    next_ = kLooksAhead ? later_ : walk_.next();
    terms_.store(stage() + kTerms);
    wait_for_copies<0, 0>();
    sync_block();
    if (next_.exists) fetch(next_, stage(1));
    if (kLooksAhead) later_ = walk_.next();
    if (!active) return;
    multiply<kHeads>(of_heads);
    if constexpr (C::kBackward) multiply<kValues>(of_values);
  }

  CK_DEVICE void await_sums() {}

  CK_DEVICE void sum(bool active, [[maybe_unused]] const Weights<C>& of_heads,
                     [[maybe_unused]] const Weights<C>& of_values) {
    if (!active) return;
    if constexpr (is_summed<C>(kValues)) add(of_values, sums_.values);
    if constexpr (is_summed<C>(kHeads)) add(of_heads, sums_.heads);
  }

  CK_DEVICE void advance() { now_ = next_, parity_ ^= 1; }

 private:
  CK_DEVICE bool v_is_k() const { return C::kMayShareKv && p_.v_is_k != 0; }
  CK_DEVICE u8* stage(u32 ahead = 0) const { return lds_ + (parity_ ^ ahead) * kStageBytes; }
  CK_DEVICE const u8* other(int part) const {
    return stage() + (v_is_k() ? 0 : part * kOtherValues);
  }

  // Chunks past the head's end repeat its last.
  template <class Lds, int Unrolled, class Tokens>
  static CK_DEVICE void copy(const Tokens& tokens, u8* tile) {
    u8* const of_wave = tile + broadcast(wave_index()) * kWaveSize * kChunk;
    Lds::template for_each_chunk<C::kThreads, Unrolled>(
        tokens, [&](u32 place, Global from, i32 left)
                    CK_INLINE { copy_to_lds(of_wave + place, from + 2 * smaller(left - 8, 0)); });
  }

  CK_DEVICE void fetch(const Tile<C>& tile, u8* to) {
    for_each_index<0, 2>([&](auto part) CK_INLINE {
      constexpr int kPart = decltype(part)::value;
      if (kPart == kValues && v_is_k()) return;
      OtherTokens<C> tokens(p_, tensor_of(p_, !C::kOwnsKeys, kPart), block_.sequence);
      tokens.tile = tile;
      copy<OtherTile<C, kPart>, C::kTokens>(tokens, to + kPart * kOtherValues);
    });
    commit_copies();
    terms_.load(p_, block_.sequence, tile);
  }

  template <int Which>
  CK_DEVICE auto own_reader() const {
    return OwnTile<C, Which>::Reader::of_a(lds_ + kOwn + Which * kOwnValues,
                                           Scores<C>::lane().wave_m * C::kWaveRows);
  }

  // With zeros past the head's end.
  template <int Which, class Reader>
  static CK_DEVICE Own read_own(const Reader& reader, u32 step) {
    Own own = reader.template a<ScoreTile::kFragmentsM>(step);
    if ((step + 1) * Mma::kStepDepth <= width_of<C>(Which)) return own;
#pragma unroll
    for (auto& fragment : own.fragments) {
      auto words = bit_cast<Words<4>>(fragment);
#pragma unroll
      for (u32 i = 0; i < 4; ++i) {
        const u32 byte = Mma::byte_in_line(lane_index(), step, 4 * i, typename Mma::Order());
        words[i] = byte < 2 * width_of<C>(Which) ? words[i] : 0;
      }
      fragment = bit_cast<typename Mma::Fragment>(words);
    }
    return own;
  }

  CK_DEVICE void hold_own() {
    wait_for_copies<0, 0>();
    sync_block();
    for_each_index<0, kDottedParts<C>>([&](auto part) CK_INLINE {
      constexpr int kPart = decltype(part)::value;
      const auto reader = own_reader<kPart>();
#pragma unroll
      for (u32 step = 0; step < steps_of(kPart); ++step)
        held_[kPart][step] = read_own<kPart>(reader, step);
    });
  }

  template <int Which>
  CK_DEVICE void multiply(Scores<C>& scores) const {
    const auto reader = own_reader<Which>();
    const auto tokens = OtherTile<C, Which>::Reader::of_b(other(Which));
#pragma unroll
    for (u32 step = 0; step < steps_of(Which); ++step) {
      const Own own = C::kHolds ? held_[Which][step] : read_own<Which>(reader, step);
#pragma unroll
      for (int j = 0; j < ScoreTile::kFragmentsN; ++j) {
        if (j % 4 == 0) limit_lookahead();
        scores.mma_column(own, tokens.b(j, step), j);
      }
    }
  }

  template <int Which>
  CK_DEVICE void add(const Weights<C>& weights, WeightedSums<C, Which>& sums) const {
    using Results = WeightedSums<C, Which>;
    const auto tokens = OtherTile<C, Which>::Reader::across(other(Which), Results::first_column());
    constexpr u32 kPerPanel = Results::Panel::kFragmentsN, kPerStep = Results::kPanels * kPerPanel;
#pragma unroll
    for (u32 n = 0; n < Weights<C>::kSteps * kPerStep; ++n) {
      const u32 step = n / kPerStep, panel = n % kPerStep / kPerPanel, j = n % kPerPanel;
      const u32 column = panel * Results::kPanelWidth + j * Mma::kColumns;
      if (column >= Results::kWidth) continue;
      if (n % 8 == 0) limit_lookahead();
      sums.panels[panel].mma_column(weights[step], tokens.columns(column, step), j);
    }
  }

  const Params& p_;
  const Block<C>& block_;
  u8* lds_;
  Walk<C>& walk_;
  Sums<C>& sums_;
  Tile<C> now_, next_, later_;
  TermsStager<C> terms_;
  Own held_[2][larger(steps_of(kHeads), steps_of(kValues))];
  u32 parity_ = 0;
};

}  // namespace ck_jit::device::attention
