// All that an attention kernel's source takes from its problem, checked and with the defaults
// filled in. Lengths, heads, windows and sinks are left to the launch, so a model needs few
// kernels.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/attention/operations.hpp"
#include "codegen/common/description.hpp"
#include "codegen/common/sizes.hpp"

namespace ck_jit::codegen::attention {

using Description = ck_jit_attention_problem;

inline constexpr std::int64_t kMaxHeadDim = 576;

struct Signature {
  ck_jit_attention_op op = CK_JIT_ATTENTION;
  DType dtype{}, kv_dtype{};
  int head_dim = 0, v_head_dim = 0;
  std::int64_t page_size = 0;
  bool split_cache = false, dropout = false, batch_invariant = false, flush_denormals = false;

  /// Their nodes index `operands`, of which the mask's come first.
  Expression score, mask;
  std::vector<ExpressionOperand> operands;
  int gradient_of = -1;

  bool is_backward() const { return op == CK_JIT_ATTENTION_BACKWARD; }
  bool is_merge() const { return op == CK_JIT_ATTENTION_MERGE; }
  bool has_expression() const { return !score.nodes.empty() || !mask.nodes.empty(); }
  /// Whether a launch whose v is the first columns of k, as MLA's is, reads them once.
  bool may_share_kv() const {
    return op == CK_JIT_ATTENTION && head_dim > 256 && v_head_dim <= head_dim;
  }
  /// Differs whenever anything above does.
  std::string name() const;
};

/// Throws an Error that names the field which is wrong.
Signature signature_of(const Description& problem);

/// What no kernel depends on, and so each launch checks. It allocates nothing unless it fails.
void check_launch_fields(const Description& problem);

inline std::int64_t kv_heads_of(const Description& p) {
  return p.kv_heads == 0 ? p.heads : p.kv_heads;
}

/// A query sees the keys from `left` before its own place to `right` after it.
struct Window {
  static constexpr std::int64_t kOpen = std::int64_t{1} << 32;
  std::int64_t left, right;
};

Window window_of(const Description& problem);

}  // namespace ck_jit::codegen::attention
