// A lane layout for the streaming GEMM on cards that have only FMA or dot instructions.
#pragma once

#include "templates/tile/mma.hpp"

namespace ck_jit::device {

// Four neighbouring lanes share a column of B, and each has its own part of k and of the sum. A
// fragment of A is one row, so no product is spent on rows that are not there.
template <class Fma>
struct Quads : Fma {
  static constexpr u32 kLaneGroups = 4, kStepDepth = kLaneGroups * Fma::kStepDepth;
  static constexpr u32 kRows = Fma::kWaveLanes / kLaneGroups, kColumns = 1;

  static CK_DEVICE u32 row(u32 lane) { return lane / kLaneGroups; }
  static CK_DEVICE u32 group(u32 lane) { return lane % kLaneGroups; }
  static CK_DEVICE u32 column_read(u32 /*lane*/) { return 0; }
  static CK_DEVICE u32 column_summed(u32 /*lane*/, int /*sum*/) { return 0; }
};

}  // namespace ck_jit::device
