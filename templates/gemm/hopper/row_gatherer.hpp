// Loads A where a list names its rows. The copy engine would take an instruction for each, so the
// producers' threads copy them, eight to a line.
#pragma once

#include "templates/gemm/hopper/schedule.hpp"

namespace ck_jit::device::hopper {

class RowGatherer {
 public:
  CK_DEVICE RowGatherer(const Arguments& arguments, const Work& work, u32 warp)
      : line_(warp * 4 + lane_index() / 8),
        lines_(min(work.row_end - min(work.row, work.row_end), A::kLines)),
        start_(reinterpret_cast<Global>(arguments.gemm.a.address) + own_byte()) {
    const auto pitch = static_cast<u32>(arguments.gemm.a.ld * A::kElementBits / 8);
#pragma unroll
    for (u32 i = 0; i < kTurns; ++i) {
      const u32 row = min(work.row + line_ + i * kLinesAtOnce, work.row_end - 1);
      offsets_[i] = work.operands(arguments.gemm).source_row(row) * pitch;
    }
  }

  /// Lines past the group's end are left as they are.
  CK_DEVICE void load(const Ring& ring, u32 step) const {
    constexpr u32 kPanels = C::kTileK / A::kPanelK, kRowBytes = C::kK * A::kElementBits / 8;
    constexpr bool kIsWhole = C::kK % (C::kTileK * C::kClusterK) == 0;
    const u32 first = step * kPanels * 128;
#pragma unroll
    for (u32 i = 0; i < kTurns; ++i) {
      const u32 line = line_ + i * kLinesAtOnce;
      if (line >= lines_) continue;
#pragma unroll
      for (u32 panel = 0; panel < kPanels; ++panel) {
        copy_or_clear<16>(ring.operands() + A::kOffset + panel * A::kLines * 128 +
                              swizzled<128>(line, own_byte()),
                          start_ + first + offsets_[i] + panel * 128,
                          kIsWhole || first + panel * 128 + own_byte() < kRowBytes);
      }
    }
  }

 private:
  static constexpr u32 kLinesAtOnce = C::kProducerWarps * 4;
  static constexpr u32 kTurns = ceil_div(A::kLines, kLinesAtOnce);

  static CK_DEVICE u32 own_byte() { return lane_index() % 8 * 16; }

  u32 line_, lines_;  // the thread's first, and the tile's count
  Global start_;
  u32 offsets_[kTurns];
};

}  // namespace ck_jit::device::hopper
