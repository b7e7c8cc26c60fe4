// A sample of what codegen/gemm/emit.cpp writes into each kernel, so that the templates can be
// read, compiled and linted on their own. No kernel contains this file.
#pragma once

#include "templates/tile/activations.hpp"

namespace ck_jit::device {

constexpr u32 kM = kDynamic, kN = 6144, kK = 4096;
constexpr MatrixKind kA = {Type::f16, true};
constexpr MatrixKind kB = {Type::f16, false};
constexpr MatrixKind kC = {Type::f16, true};
constexpr MatrixKind kD = {Type::f16, true};
constexpr ScaleKind kAScale = {Scaling::none, Type::f32, 128, false};
constexpr ScaleKind kBScale = {Scaling::none, Type::f32, 128, false};
constexpr bool kHasWeightFactors = false, kScalesAlongK = false;
constexpr bool kGated = false;
constexpr u32 kGroups = 0;

constexpr Type kSumType = Type::f32;
using Sum = float;
using Real = float;  // the epilogue computes in this

// gelu(acc + bias[n]). The list ends with a spare row, as an array cannot be empty.
constexpr int kOperandCount = 1;
constexpr OperandKind kOperands[] = {{{Type::f16, true}, Indexing::by_column, false}, {}};

CK_DEVICE Real expression(Real acc, [[maybe_unused]] Real up, Real (&x)[kOperandCount + 1]) {
  const auto v0 = acc;
  const auto v1 = x[0];
  const auto v2 = v0 + v1;
  const auto v3 = math::gelu(v2);
  return v3;
}

}  // namespace ck_jit::device
