// The C++ names that release 0.2 adds. It only has to compile.
#include <ck_jit/attention.hpp>
#include <ck_jit/conv.hpp>
#include <ck_jit/moe.hpp>
#include <ck_jit/rows.hpp>

#include <tuple>

namespace pinned {

using namespace ck_jit;

auto members(RmsNormProblem& x) {
  return std::tie(x.m, x.n, x.dtype, x.y_dtype, x.weight, x.bias, x.residual, x.backward, x.log,
                  x.quantize, x.epilogue, x.operand_types, x.m_range, x.n_range, x.channels,
                  x.groups, x.channels_last, x.scale_dtype);
}

auto members(RowArgs& x) {
  return std::tie(x.x, x.y, x.weight, x.bias, x.residual, x.sum, x.mean, x.rstd, x.scale, x.eps,
                  x.dy, x.dx, x.dweight, x.dbias, x.m, x.n, x.ldx, x.ldy, x.ld_residual, x.ld_sum,
                  x.ld_dy, x.ld_dx, x.operands, x.workspace, x.workspace_size);
}

auto members(AttentionProblem& x) {
  return std::tie(x.dtype, x.batch, x.heads, x.kv_heads, x.q_len, x.kv_len, x.head_dim,
                  x.v_head_dim, x.causal, x.top_left, x.window_left, x.window_right, x.score,
                  x.mask, x.operand_types, x.gradient_of, x.packed, x.page_size, x.split_cache,
                  x.kv_dtype, x.dropout, x.batch_invariant, x.flush_denormals, x.batch_range,
                  x.q_len_range, x.kv_len_range);
}

auto members(AttentionArgs& x) {
  return std::tie(x.q, x.k, x.v, x.out, x.lse, x.scale, x.sinks, x.kv_lens, x.q_offsets,
                  x.kv_offsets, x.page_table, x.page_table_stride, x.pages, x.k_chunk_stride,
                  x.k_scale, x.v_scale, x.seed, x.device_seed, x.dout, x.dlse, x.dq, x.dk, x.dv,
                  x.delta, x.gradient, x.dsinks, x.first, x.first_lse, x.second, x.second_lse,
                  x.batch, x.q_len, x.kv_len, x.operands, x.workspace, x.workspace_size);
}

auto members(ConvProblem& x) {
  return std::tie(x.dtype, x.batch, x.in_channels, x.out_channels, x.size, x.kernel, x.stride,
                  x.padding, x.dilation, x.padding_after, x.groups, x.transposed, x.output_padding,
                  x.channels_last, x.w_layout, x.w_dtype, x.out_dtype, x.math, x.epilogue,
                  x.operand_types, x.batch_range);
}

auto members(ConvArgs& x) {
  return std::tie(x.x, x.w, x.y, x.dy, x.dx, x.dw, x.batch, x.size, x.operands, x.workspace,
                  x.workspace_size);
}

auto members(MoeProblem& x) {
  return std::tie(x.dtype, x.m, x.hidden, x.inter, x.experts, x.topk, x.activation, x.interleaved,
                  x.global_experts, x.bias, x.w_dtype, x.w_layout, x.w_scale, x.has_factors, x.math,
                  x.m_range);
}

auto members(MoeRouteProblem& x) {
  return std::tie(x.dtype, x.m, x.experts, x.topk, x.sigmoid, x.renormalize, x.has_choice_bias,
                  x.groups, x.topk_groups, x.m_range);
}

template <class Problem, class Plan, class Args, class Function>
void use(const Function& function, void* stream) {
  function(Problem(), Args(), stream);
  const Plan planned = plan(Problem());
  planned.run(Args(), stream);
}

void operations(void* stream) {
  use<RmsNormProblem, RowPlan, RowArgs>(rms_norm, stream);
  use<LayerNormProblem, RowPlan, RowArgs>(layer_norm, stream);
  use<GroupNormProblem, RowPlan, RowArgs>(group_norm, stream);
  use<SoftmaxProblem, RowPlan, RowArgs>(softmax, stream);
  use<QuantizeProblem, RowPlan, RowArgs>(quantize, stream);
  use<AttentionProblem, AttentionPlan, AttentionArgs>(attention, stream);
  use<AttentionBackwardProblem, AttentionPlan, AttentionArgs>(attention_backward, stream);
  use<AttentionMergeProblem, AttentionPlan, AttentionArgs>(attention_merge, stream);
  use<ConvProblem, ConvPlan, ConvArgs>(conv, stream);
  use<ConvInputGradProblem, ConvPlan, ConvArgs>(conv_input_grad, stream);
  use<ConvWeightGradProblem, ConvPlan, ConvArgs>(conv_weight_grad, stream);
  use<MoeProblem, MoePlan, MoeArgs>(moe, stream);
  use<MoeRouteProblem, MoePlan, MoeArgs>(moe_route, stream);
}

auto values(const void* address) {
  return std::tuple(whole_row, no_limit, ConvWeightLayout::as_x, ConvWeightLayout::channels_first,
                    ConvWeightLayout::channels_last, AttentionTensor(address, 8, 4, 2, 1),
                    ConvTensor(address, {4, 2, 1}), Extents{3, 3});
}

}  // namespace pinned
