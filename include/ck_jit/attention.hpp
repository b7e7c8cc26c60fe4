// Attention in C++17: inline code over <ck_jit/attention.h>, which describes the fields.
#pragma once

#include <ck_jit/attention.h>
#include <ck_jit/operation.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ck_jit {
inline namespace v0_2 {
namespace detail {
struct AttentionBinding;
}  // namespace detail

inline constexpr std::int64_t no_limit = CK_JIT_NO_LIMIT;

template <ck_jit_attention_op Op>
struct BasicAttentionProblem {
  using Binding = detail::AttentionBinding;

  DType dtype = DType::unspecified;
  std::int64_t batch = 1, heads = 0, kv_heads = 0, q_len = 0, kv_len = 0;
  std::int64_t head_dim = 0, v_head_dim = 0;
  bool causal = false, top_left = false;
  std::int64_t window_left = no_limit, window_right = no_limit;
  std::string score{}, mask{};
  std::vector<OperandType> operand_types{};
  std::string gradient_of{};
  bool packed = false;
  std::int64_t page_size = 0;
  bool split_cache = false;
  DType kv_dtype = DType::unspecified;
  double dropout = 0;
  bool batch_invariant = false, flush_denormals = false;
  SizeRange batch_range{}, q_len_range{}, kv_len_range{};
};

using AttentionProblem = BasicAttentionProblem<CK_JIT_ATTENTION>;
using AttentionBackwardProblem = BasicAttentionProblem<CK_JIT_ATTENTION_BACKWARD>;
using AttentionMergeProblem = BasicAttentionProblem<CK_JIT_ATTENTION_MERGE>;

/// A pointer alone is a packed tensor.
struct AttentionTensor : ck_jit_attention_tensor {
  // NOLINTNEXTLINE(google-explicit-constructor): so that a pointer serves.
  AttentionTensor(const void* address = nullptr, std::int64_t batch = 0, std::int64_t head = 0,
                  std::int64_t token = 0, std::int64_t column = 0)
      : ck_jit_attention_tensor{address, batch, head, token, column} {}
};

struct AttentionArgs {
  AttentionTensor q{}, k{}, v{}, out{}, lse{};
  double scale = 0;
  const float* sinks = nullptr;

  const std::int32_t* kv_lens = nullptr;
  const std::int32_t* q_offsets = nullptr;
  const std::int32_t* kv_offsets = nullptr;
  const std::int32_t* page_table = nullptr;
  std::int64_t page_table_stride = 0, pages = 0, k_chunk_stride = 0;
  ck_jit_kv_scale k_scale{}, v_scale{};

  std::int64_t seed = 0;
  const std::int32_t* device_seed = nullptr;

  AttentionTensor dout{}, dlse{}, dq{}, dk{}, dv{}, delta{}, gradient{};
  float* dsinks = nullptr;

  AttentionTensor first{}, first_lse{}, second{}, second_lse{};

  std::int64_t batch = unset, q_len = unset, kv_len = unset;

  std::vector<Operand> operands{};
  void* workspace = nullptr;
  std::size_t workspace_size = 0;
};

namespace detail {

struct AttentionBinding {
  using Args = AttentionArgs;
  using Description = ck_jit_attention_problem;
  static constexpr auto run = ck_jit_attention;
  static constexpr auto workspace_size = ck_jit_attention_get_workspace_size;
  static constexpr auto create = ck_jit_attention_problem_create;
  static constexpr auto run_plan = ck_jit_attention_plan_run;

  /// The result borrows `x.operands`.
  static ck_jit_attention_args to_c(const Args& x) {
    // clang-format off
    return {sizeof(ck_jit_attention_args), x.q, x.k, x.v, x.out, x.lse, x.scale, x.sinks,
            x.kv_lens, x.q_offsets, x.kv_offsets, x.page_table, x.page_table_stride, x.pages,
            x.k_chunk_stride, x.k_scale, x.v_scale, x.seed, x.device_seed,
            x.dout, x.dlse, x.dq, x.dk, x.dv, x.delta, x.gradient, x.dsinks,
            x.first, x.first_lse, x.second, x.second_lse, x.batch, x.q_len, x.kv_len,
            x.operands.data(), x.operands.size(), x.workspace, x.workspace_size};
    // clang-format on
  }

  template <ck_jit_attention_op Op>
  static Description describe(const BasicAttentionProblem<Op>& p) {
    Description c{};
    c.op = Op, c.dtype = detail::to_c(p.dtype), c.kv_dtype = detail::to_c(p.kv_dtype);
    c.batch = p.batch, c.batch_range = range_to_c(p.batch_range);
    c.q_len = p.q_len, c.q_len_range = range_to_c(p.q_len_range);
    c.kv_len = p.kv_len, c.kv_len_range = range_to_c(p.kv_len_range);
    c.heads = p.heads, c.kv_heads = p.kv_heads, c.head_dim = p.head_dim,
    c.v_head_dim = p.v_head_dim;
    c.causal = p.causal, c.top_left = p.top_left;
    c.windowed = p.window_left != no_limit || p.window_right != no_limit;
    if (c.windowed != 0) c.window_left = p.window_left, c.window_right = p.window_right;
    c.score = c_text(p.score, "the score"), c.mask = c_text(p.mask, "the mask");
    c.gradient_of = c_text(p.gradient_of, "gradient_of");
    c.packed = p.packed, c.page_size = p.page_size, c.split_cache = p.split_cache;
    c.dropout = p.dropout, c.batch_invariant = p.batch_invariant;
    c.flush_denormals = p.flush_denormals;
    return c;
  }
};

}  // namespace detail

/// Each is called as gemm() is: attention([context,] problem, args[, stream]).
inline constexpr detail::Function<AttentionProblem> attention{};
inline constexpr detail::Function<AttentionBackwardProblem> attention_backward{};
inline constexpr detail::Function<AttentionMergeProblem> attention_merge{};

using AttentionPlan = BasicPlan<detail::AttentionBinding>;

}  // namespace v0_2
}  // namespace ck_jit
