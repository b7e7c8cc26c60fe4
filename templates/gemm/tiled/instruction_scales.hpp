// The MX scales of a wave's fragments, for an instruction that applies them itself.
//
// For a step, lane group g gives it the scale of the step's group g, and a checkpoint keeps those
// four bytes of a line together. So each lane loads one line's word, and the four lane groups
// transpose their bytes. Byte i of a word then belongs to fragment i of four.
#pragma once

#include "templates/gemm/tiled/tiling.hpp"

namespace ck_jit::device {

template <class C>
class InstructionScales<C, true> {
  using Mma = typename C::Mma;
  using Tile = typename Tiling<C>::Tile;
  static constexpr u32 kGroup = 32;
  static constexpr int kSteps = Tiling<C>::kSteps;
  static constexpr int kLoadsA = ceil_div(Tile::kFragmentsM, 4);
  static constexpr int kLoads = kLoadsA + ceil_div(Tile::kFragmentsN, 4);

 public:
  static constexpr int kWords = kLoads * kSteps;

  // Loads those of the tile at k, which may cross the end. There the last scale is repeated, as a
  // NaN from beyond would spoil even zeros.
  CK_DEVICE void start(const GemmOperands<C>& gemm, RowSide<C> rows, ColumnSide<C> columns,
                       typename Tile::Lane lane, u32 k) {
    constexpr u32 kRows = C::kTileM / C::kWavesM, kColumns = C::kTileN / C::kWavesN;
    const u32 groups = smaller<u32>(ceil_div(gemm.k() - k, kGroup), 4 * kSteps);
#pragma unroll
    for (int n = 0; n < kLoads; ++n) {
      const u32 line = (n < kLoadsA ? n : n - kLoadsA) * kWaveSize + lane.index;
      const Global first =
          n < kLoadsA
              ? gemm.a_scale(rows.channel(lane.wave_m * kRows + smaller(line, kRows - 1)), 0)
              : gemm.b_scale(columns.channel(lane.first_column() + smaller(line, kColumns - 1)), 0);
      lines_[n] = hide_range(reinterpret_cast<u64>(first));
      fetched_[n] = Packed<Type::i8, 4 * kSteps>::gather(first + k / kGroup, 1, groups).words;
    }
    selectors_[0] = lane.index & 16 ? 0x03070105 : 0x06020400;
    selectors_[1] = lane.index & 32 ? 0x03020706 : 0x05040100;
  }

  // Starts loading those of a whole tile.
  CK_DEVICE void fetch(u32 k) {
#pragma unroll
    for (int n = 0; n < kLoads; ++n)
      fetched_[n] = load<Words<kSteps>>(reinterpret_cast<Global>(lines_[n]) + k / kGroup);
  }

  // What was fetched goes through arrive(), transpose() and next_tile(), and mma() then uses it.
  CK_DEVICE void arrive() {
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      next_[i] = fetched_[i / kSteps][i % kSteps];
      move_register(next_[i]);
    }
  }

  // Takes 2 * kWords turns, so that no exchange need be waited for.
  CK_DEVICE void transpose(int turn) {
    u32& word = next_[turn % kWords];
    u32& other = others_[turn % kWords];
    if (turn >= kWords) word = select_bytes(other, word, selectors_[0]);
    other = turn < kWords ? shuffle_xor<16>(word) : shuffle_xor<32>(word);
  }

  CK_DEVICE void next_tile() {
#pragma unroll
    for (int i = 0; i < kWords; ++i) words_[i] = select_bytes(others_[i], next_[i], selectors_[1]);
  }

  template <int I, int J>
  CK_DEVICE void mma(Tile& tile, const Step<C>& operands, int step) const {
    Mma::template mma<I % 4, J % 4>(operands.a.fragments[I].slices[0],
                                    words_[I / 4 * kSteps + step],
                                    operands.b.fragments[J].slices[0],
                                    words_[(kLoadsA + J / 4) * kSteps + step], tile.sums[I][J]);
  }

  CK_DEVICE void mma(Tile& tile, const Step<C>& operands, int step) const {
    for_each_index<0, Tile::kInstructions>([&](auto n) CK_INLINE {
      constexpr int kN = decltype(n)::value;
      mma<kN / Tile::kFragmentsN, kN % Tile::kFragmentsN>(tile, operands, step);
    });
  }

 private:
  u64 lines_[kLoads];  // the addresses at k = 0
  Words<kSteps> fetched_[kLoads];
  u32 next_[kWords], others_[kWords], words_[kWords];
  u32 selectors_[2];
};

}  // namespace ck_jit::device
