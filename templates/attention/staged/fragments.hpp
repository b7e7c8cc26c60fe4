// Reads a wave's fragments from a panel in LDS.
//
// A swizzle is linear in the bits of line and byte. So each address is the lane's first, xored with
// a constant. Left to find that out, the compiler keeps dozens of addresses in registers.
#pragma once

#include "templates/tile/register_tile.hpp"

namespace ck_jit::device::attention {

// Tile is the RegisterTile whose A or B they are. Where waves differ in their lines, each has a
// power of two of them.
template <class Tile, class Lds, bool IsB, class Order = typename Tile::Mma::Order>
class FragmentReader {
  using Mma = typename Tile::Mma;
  static constexpr int kCount = IsB ? Tile::kFragmentsN : Tile::kFragmentsM;
  static constexpr u32 kLineStep = IsB ? Mma::kColumns : Mma::kRows;
  static constexpr u32 kPartBytes = smaller(Order::kRunBytes, kChunk);

 public:
  CK_DEVICE explicit FragmentReader(u8* buffer) : buffer_(buffer) {
    const typename Tile::Lane lane;
    const u32 line = IsB ? lane.first_column() + Mma::column_read(lane.index) : lane.first_row();
    first_ =
        Lds::offset(line, 0, Mma::byte_in_line(lane.index, 0, 0, Order())) - Lds::offset(0, 0, 0);
    CK_USED_FROM_HERE(first_);
  }

  CK_DEVICE Fragments<Mma, kCount> operator()(u32 step) const {
    if constexpr (Mma::kPairsRows && IsB) {
      return Tile::read_b(Lds{buffer_}, step, Order());
    } else if constexpr (Mma::kPairsRows) {
      return Tile::read_a(Lds{buffer_}, step);
    } else {
      constexpr u32 kParts = Mma::kFragmentBytes / kPartBytes;
      struct {
        Words<kPartBytes / 4> parts[kCount * kParts];
      } all;
#pragma unroll
      for (u32 i = 0; i < kCount * kParts; ++i) {
        const u32 constant =
            Lds::offset(0, i / kParts * kLineStep,
                        Mma::byte_in_line(0, step, i % kParts * kPartBytes, Order()));
        const u32 in_line = constant % larger(Lds::kLineBytes, 128U);
        all.parts[i] =
            read_lds<Words<kPartBytes / 4>>(lds_at(buffer_, first_ ^ in_line, constant - in_line));
      }
      return bit_cast<Fragments<Mma, kCount>>(all);
    }
  }

 private:
  u8* buffer_;
  u32 first_;
};

// Ends a step. Only CDNA has the registers for the compiler to read several steps ahead. Elsewhere
// it would even put off the multiplications until their sums are used.
template <class Tile>
CK_DEVICE void finish_step([[maybe_unused]] Tile& tile) {
  if constexpr (Tile::Mma::kLanes == Lanes::alone || kWaveSize == 32) {
#pragma unroll
    for (int i = 0; i < Tile::kFragmentsM * Tile::kFragmentsN; ++i) {
      [[maybe_unused]] auto& sums = tile.sums[i / Tile::kFragmentsN][i % Tile::kFragmentsN];
      if constexpr (Tile::Mma::kLaneSums == 1) {
        float sum = sums[0];
        CK_USED_FROM_HERE(sum);
        sums[0] = sum;
      } else {
        CK_USED_FROM_HERE(sums);
      }
    }
    keep_order();
  }
}

}  // namespace ck_jit::device::attention
