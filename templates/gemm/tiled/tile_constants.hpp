// A sample of what codegen/gemm/tiled/tiled_source.cpp writes into each kernel, so that the
// templates can be read, compiled and linted on their own. No kernel contains this file.
#pragma once

#include "templates/gemm/split_k.hpp"

namespace ck_jit::device {

constexpr u32 kTileM = 224, kTileN = 256, kTileK = 64;
constexpr u32 kWavesM = 2, kWavesN = 2, kWaveSize = 64;
constexpr bool kPipelined = true, kSplits = false, kGeneric = false;
constexpr bool kSumsInAccumulators = true;
constexpr bool kGuardsSubnormals = false;
constexpr u32 kScaleDepth = 64;
constexpr bool kHasChiplets = true;
constexpr u32 kBankChunks = 8;  // 16-byte chunks that LDS serves at once
constexpr u32 kLdsBytes = 61440;

// The instruction, as codegen/gemm/tiled/instruction.hpp describes it.
constexpr Type kLdsTypeA = Type::f16, kLdsTypeB = Type::f16;
constexpr u32 kRows = 16, kColumns = 16, kLaneGroups = 4;
constexpr bool kLanesMultiplyAlone = false, kInterleavedSums = false, kPairsRows = false;
using Slice = Vector<_Float16, 4>;
using Partial = float;
using Sums = Vector<Partial, 4>;

CK_DEVICE void issue(Slice a, [[maybe_unused]] Slice a2, Slice b, Sums& sums,
                     [[maybe_unused]] Sums& sums2) {
  sums = __builtin_amdgcn_mfma_f32_16x16x16f16(b, a, sums, 0, 0, 0);
}

}  // namespace ck_jit::device
