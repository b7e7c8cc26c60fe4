// A layer of experts as two grouped products, whose rows are its tokens' choices, sorted by expert.
#pragma once

#include <array>

#include "codegen/gemm/kernel.hpp"
#include "codegen/moe/problem.hpp"

namespace ck_jit::codegen::moe {

// The operands of a product's epilogue. A gated one has a bias for each half.
inline constexpr const char *kFactor = "factor", *kBias = "bias", *kUpBias = "up_bias";

struct Layer {
  /// Throws an Error that names the field which is wrong.
  explicit Layer(const Description& p);

  /// Of the products, if the ids are spread evenly over all ranks.
  std::int64_t expected_rows(std::int64_t tokens) const;
  /// Differs whenever anything below does.
  std::string name() const;

  std::int64_t topk, global_experts;
  Expression activation;
  std::array<GemmProblem, 2> products;  // with no epilogue but what makes the first gated
  std::array<Signature, 2> signatures;
};

}  // namespace ck_jit::codegen::moe
