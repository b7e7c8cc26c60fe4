// The names that a GEMM's epilogue knows.
#pragma once

#include <string_view>

#include "codegen/common/expression_source.hpp"
#include "templates/gemm/params.hpp"

namespace ck_jit::codegen {

static_assert(device::kMaxOperands == kMaxExpressionOperands);

/// `acc` is alpha * A * B + beta * C. `gate` and `up` are alpha * A * B, from the first and the
/// last n columns of a gated B.
inline const Vocabulary& epilogue_vocabulary() {
  static const auto* vocabulary =  // outlives threads at exit
      new Vocabulary{"epilogue", {"acc"}, {"m", "n"}, true, true, false, true};
  return *vocabulary;
}

inline Expression parse_epilogue(std::string_view text) {
  return parse_expression(text, epilogue_vocabulary());
}

}  // namespace ck_jit::codegen
