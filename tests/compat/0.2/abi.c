/* What release 0.2 adds to the binary interface on 64-bit Linux. It only has to compile. */
#include <ck_jit/attention.h>
#include <ck_jit/ck_jit.h>
#include <ck_jit/conv.h>
#include <ck_jit/external.h>
#include <ck_jit/moe.h>
#include <ck_jit/rows.h>

#define JOIN(x, y) x##y
#define NAME(line) JOIN(pinned_, line)
#define PIN(condition) typedef char NAME(__LINE__)[(condition) ? 1 : -1]
#define FIELD(type, field, offset, bytes) \
  PIN(offsetof(type, field) == (offset) && sizeof(((type*)0)->field) == (bytes))

/* NOLINTBEGIN(bugprone-sizeof-expression) */
PIN(CK_JIT_F4E2M1 == 212);
PIN(CK_JIT_F8E8M0 == 213);

PIN(CK_JIT_MATH_FLUSH_DENORMALS == 3);

PIN(CK_JIT_GROUPING_DEPTH == 2);

PIN(sizeof(ck_jit_rows_op) == 4);
PIN(CK_JIT_RMS_NORM == 1);
PIN(CK_JIT_LAYER_NORM == 2);
PIN(CK_JIT_SOFTMAX == 3);
PIN(CK_JIT_QUANTIZE == 4);
PIN(CK_JIT_GROUP_NORM == 5);

PIN(CK_JIT_WHOLE_ROW == -1);

PIN(sizeof(ck_jit_attention_op) == 4);
PIN(CK_JIT_ATTENTION == 1);
PIN(CK_JIT_ATTENTION_BACKWARD == 2);
PIN(CK_JIT_ATTENTION_MERGE == 3);

PIN(CK_JIT_NO_LIMIT == -1);
PIN(CK_JIT_BROADCAST == -1);

PIN(sizeof(ck_jit_conv_op) == 4);
PIN(CK_JIT_CONV == 1);
PIN(CK_JIT_CONV_INPUT_GRAD == 2);
PIN(CK_JIT_CONV_WEIGHT_GRAD == 3);

PIN(sizeof(ck_jit_conv_weight_layout) == 4);
PIN(CK_JIT_W_AS_X == 0);
PIN(CK_JIT_W_CHANNELS_FIRST == 1);
PIN(CK_JIT_W_CHANNELS_LAST == 2);

PIN(sizeof(ck_jit_moe_op) == 4);
PIN(CK_JIT_MOE == 1);
PIN(CK_JIT_MOE_ROUTE == 2);

FIELD(ck_jit_size_range, sizing, 0, 4);
FIELD(ck_jit_size_range, min, 8, 8);
FIELD(ck_jit_size_range, max, 16, 8);

FIELD(ck_jit_operand_type, name, 0, 8);
FIELD(ck_jit_operand_type, dtype, 8, 4);

FIELD(ck_jit_argument, name, 0, 8);
FIELD(ck_jit_argument, data, 8, 8);
FIELD(ck_jit_argument, value, 16, 8);

FIELD(ck_jit_args, struct_size, 0, 8);
FIELD(ck_jit_args, arguments, 8, 8);
FIELD(ck_jit_args, argument_count, 16, 8);
FIELD(ck_jit_args, operands, 24, 8);
FIELD(ck_jit_args, operand_count, 32, 8);
FIELD(ck_jit_args, workspace, 40, 8);
FIELD(ck_jit_args, workspace_size, 48, 8);
FIELD(ck_jit_args, allocate, 56, 8);
FIELD(ck_jit_args, user_data, 64, 8);

FIELD(ck_jit_rows_problem, struct_size, 0, 8);
FIELD(ck_jit_rows_problem, op, 8, 4);
FIELD(ck_jit_rows_problem, backward, 12, 4);
FIELD(ck_jit_rows_problem, m, 16, 8);
FIELD(ck_jit_rows_problem, n, 24, 8);
FIELD(ck_jit_rows_problem, m_range, 32, 24);
FIELD(ck_jit_rows_problem, n_range, 56, 24);
FIELD(ck_jit_rows_problem, dtype, 80, 4);
FIELD(ck_jit_rows_problem, y_dtype, 84, 4);
FIELD(ck_jit_rows_problem, weight, 88, 4);
FIELD(ck_jit_rows_problem, bias, 92, 4);
FIELD(ck_jit_rows_problem, residual, 96, 4);
FIELD(ck_jit_rows_problem, log, 100, 4);
FIELD(ck_jit_rows_problem, quantize, 104, 8);
FIELD(ck_jit_rows_problem, epilogue, 112, 8);
FIELD(ck_jit_rows_problem, operand_types, 120, 8);
FIELD(ck_jit_rows_problem, operand_type_count, 128, 8);
FIELD(ck_jit_rows_problem, channels, 136, 8);
FIELD(ck_jit_rows_problem, groups, 144, 8);
FIELD(ck_jit_rows_problem, channels_last, 152, 4);
FIELD(ck_jit_rows_problem, scale_dtype, 156, 4);

FIELD(ck_jit_rows_args, struct_size, 0, 8);
FIELD(ck_jit_rows_args, x, 8, 8);
FIELD(ck_jit_rows_args, y, 16, 8);
FIELD(ck_jit_rows_args, weight, 24, 8);
FIELD(ck_jit_rows_args, bias, 32, 8);
FIELD(ck_jit_rows_args, residual, 40, 8);
FIELD(ck_jit_rows_args, sum, 48, 8);
FIELD(ck_jit_rows_args, mean, 56, 8);
FIELD(ck_jit_rows_args, rstd, 64, 8);
FIELD(ck_jit_rows_args, scale, 72, 8);
FIELD(ck_jit_rows_args, eps, 80, 8);
FIELD(ck_jit_rows_args, dy, 88, 8);
FIELD(ck_jit_rows_args, dx, 96, 8);
FIELD(ck_jit_rows_args, dweight, 104, 8);
FIELD(ck_jit_rows_args, dbias, 112, 8);
FIELD(ck_jit_rows_args, m, 120, 8);
FIELD(ck_jit_rows_args, n, 128, 8);
FIELD(ck_jit_rows_args, ldx, 136, 8);
FIELD(ck_jit_rows_args, ldy, 144, 8);
FIELD(ck_jit_rows_args, ld_residual, 152, 8);
FIELD(ck_jit_rows_args, ld_sum, 160, 8);
FIELD(ck_jit_rows_args, ld_dy, 168, 8);
FIELD(ck_jit_rows_args, ld_dx, 176, 8);
FIELD(ck_jit_rows_args, operands, 184, 8);
FIELD(ck_jit_rows_args, operand_count, 192, 8);
FIELD(ck_jit_rows_args, workspace, 200, 8);
FIELD(ck_jit_rows_args, workspace_size, 208, 8);

FIELD(ck_jit_attention_problem, struct_size, 0, 8);
FIELD(ck_jit_attention_problem, op, 8, 4);
FIELD(ck_jit_attention_problem, dtype, 12, 4);
FIELD(ck_jit_attention_problem, kv_dtype, 16, 4);
FIELD(ck_jit_attention_problem, batch, 24, 8);
FIELD(ck_jit_attention_problem, q_len, 32, 8);
FIELD(ck_jit_attention_problem, kv_len, 40, 8);
FIELD(ck_jit_attention_problem, batch_range, 48, 24);
FIELD(ck_jit_attention_problem, q_len_range, 72, 24);
FIELD(ck_jit_attention_problem, kv_len_range, 96, 24);
FIELD(ck_jit_attention_problem, heads, 120, 8);
FIELD(ck_jit_attention_problem, kv_heads, 128, 8);
FIELD(ck_jit_attention_problem, head_dim, 136, 8);
FIELD(ck_jit_attention_problem, v_head_dim, 144, 8);
FIELD(ck_jit_attention_problem, causal, 152, 4);
FIELD(ck_jit_attention_problem, top_left, 156, 4);
FIELD(ck_jit_attention_problem, windowed, 160, 4);
FIELD(ck_jit_attention_problem, window_left, 168, 8);
FIELD(ck_jit_attention_problem, window_right, 176, 8);
FIELD(ck_jit_attention_problem, score, 184, 8);
FIELD(ck_jit_attention_problem, mask, 192, 8);
FIELD(ck_jit_attention_problem, operand_types, 200, 8);
FIELD(ck_jit_attention_problem, operand_type_count, 208, 8);
FIELD(ck_jit_attention_problem, gradient_of, 216, 8);
FIELD(ck_jit_attention_problem, packed, 224, 4);
FIELD(ck_jit_attention_problem, page_size, 232, 8);
FIELD(ck_jit_attention_problem, split_cache, 240, 4);
FIELD(ck_jit_attention_problem, dropout, 248, 8);
FIELD(ck_jit_attention_problem, batch_invariant, 256, 4);
FIELD(ck_jit_attention_problem, flush_denormals, 260, 4);

FIELD(ck_jit_attention_tensor, data, 0, 8);
FIELD(ck_jit_attention_tensor, batch_stride, 8, 8);
FIELD(ck_jit_attention_tensor, head_stride, 16, 8);
FIELD(ck_jit_attention_tensor, token_stride, 24, 8);
FIELD(ck_jit_attention_tensor, column_stride, 32, 8);

FIELD(ck_jit_kv_scale, data, 0, 8);
FIELD(ck_jit_kv_scale, stride, 8, 8);
FIELD(ck_jit_kv_scale, value, 16, 8);

FIELD(ck_jit_attention_args, struct_size, 0, 8);
FIELD(ck_jit_attention_args, q, 8, 40);
FIELD(ck_jit_attention_args, k, 48, 40);
FIELD(ck_jit_attention_args, v, 88, 40);
FIELD(ck_jit_attention_args, out, 128, 40);
FIELD(ck_jit_attention_args, lse, 168, 40);
FIELD(ck_jit_attention_args, scale, 208, 8);
FIELD(ck_jit_attention_args, sinks, 216, 8);
FIELD(ck_jit_attention_args, kv_lens, 224, 8);
FIELD(ck_jit_attention_args, q_offsets, 232, 8);
FIELD(ck_jit_attention_args, kv_offsets, 240, 8);
FIELD(ck_jit_attention_args, page_table, 248, 8);
FIELD(ck_jit_attention_args, page_table_stride, 256, 8);
FIELD(ck_jit_attention_args, pages, 264, 8);
FIELD(ck_jit_attention_args, k_chunk_stride, 272, 8);
FIELD(ck_jit_attention_args, k_scale, 280, 24);
FIELD(ck_jit_attention_args, v_scale, 304, 24);
FIELD(ck_jit_attention_args, seed, 328, 8);
FIELD(ck_jit_attention_args, device_seed, 336, 8);
FIELD(ck_jit_attention_args, dout, 344, 40);
FIELD(ck_jit_attention_args, dlse, 384, 40);
FIELD(ck_jit_attention_args, dq, 424, 40);
FIELD(ck_jit_attention_args, dk, 464, 40);
FIELD(ck_jit_attention_args, dv, 504, 40);
FIELD(ck_jit_attention_args, delta, 544, 40);
FIELD(ck_jit_attention_args, gradient, 584, 40);
FIELD(ck_jit_attention_args, dsinks, 624, 8);
FIELD(ck_jit_attention_args, first, 632, 40);
FIELD(ck_jit_attention_args, first_lse, 672, 40);
FIELD(ck_jit_attention_args, second, 712, 40);
FIELD(ck_jit_attention_args, second_lse, 752, 40);
FIELD(ck_jit_attention_args, batch, 792, 8);
FIELD(ck_jit_attention_args, q_len, 800, 8);
FIELD(ck_jit_attention_args, kv_len, 808, 8);
FIELD(ck_jit_attention_args, operands, 816, 8);
FIELD(ck_jit_attention_args, operand_count, 824, 8);
FIELD(ck_jit_attention_args, workspace, 832, 8);
FIELD(ck_jit_attention_args, workspace_size, 840, 8);

FIELD(ck_jit_conv_problem, struct_size, 0, 8);
FIELD(ck_jit_conv_problem, op, 8, 4);
FIELD(ck_jit_conv_problem, dtype, 12, 4);
FIELD(ck_jit_conv_problem, w_dtype, 16, 4);
FIELD(ck_jit_conv_problem, out_dtype, 20, 4);
FIELD(ck_jit_conv_problem, dims, 24, 4);
FIELD(ck_jit_conv_problem, batch, 32, 8);
FIELD(ck_jit_conv_problem, batch_range, 40, 24);
FIELD(ck_jit_conv_problem, in_channels, 64, 8);
FIELD(ck_jit_conv_problem, out_channels, 72, 8);
FIELD(ck_jit_conv_problem, groups, 80, 8);
FIELD(ck_jit_conv_problem, size, 88, 24);
FIELD(ck_jit_conv_problem, kernel, 112, 24);
FIELD(ck_jit_conv_problem, stride, 136, 24);
FIELD(ck_jit_conv_problem, dilation, 160, 24);
FIELD(ck_jit_conv_problem, padding_before, 184, 24);
FIELD(ck_jit_conv_problem, padding_after, 208, 24);
FIELD(ck_jit_conv_problem, transposed, 232, 4);
FIELD(ck_jit_conv_problem, output_padding, 240, 24);
FIELD(ck_jit_conv_problem, channels_last, 264, 4);
FIELD(ck_jit_conv_problem, w_layout, 268, 4);
FIELD(ck_jit_conv_problem, math, 272, 4);
FIELD(ck_jit_conv_problem, epilogue, 280, 8);
FIELD(ck_jit_conv_problem, operand_types, 288, 8);
FIELD(ck_jit_conv_problem, operand_type_count, 296, 8);

FIELD(ck_jit_conv_tensor, data, 0, 8);
FIELD(ck_jit_conv_tensor, strides, 8, 40);

FIELD(ck_jit_conv_args, struct_size, 0, 8);
FIELD(ck_jit_conv_args, x, 8, 48);
FIELD(ck_jit_conv_args, w, 56, 48);
FIELD(ck_jit_conv_args, y, 104, 48);
FIELD(ck_jit_conv_args, dy, 152, 48);
FIELD(ck_jit_conv_args, dx, 200, 48);
FIELD(ck_jit_conv_args, dw, 248, 48);
FIELD(ck_jit_conv_args, batch, 296, 8);
FIELD(ck_jit_conv_args, size, 304, 24);
FIELD(ck_jit_conv_args, operands, 328, 8);
FIELD(ck_jit_conv_args, operand_count, 336, 8);
FIELD(ck_jit_conv_args, workspace, 344, 8);
FIELD(ck_jit_conv_args, workspace_size, 352, 8);

FIELD(ck_jit_moe_problem, struct_size, 0, 8);
FIELD(ck_jit_moe_problem, op, 8, 4);
FIELD(ck_jit_moe_problem, dtype, 12, 4);
FIELD(ck_jit_moe_problem, m, 16, 8);
FIELD(ck_jit_moe_problem, m_range, 24, 24);
FIELD(ck_jit_moe_problem, experts, 48, 8);
FIELD(ck_jit_moe_problem, topk, 56, 8);
FIELD(ck_jit_moe_problem, hidden, 64, 8);
FIELD(ck_jit_moe_problem, inter, 72, 8);
FIELD(ck_jit_moe_problem, activation, 80, 8);
FIELD(ck_jit_moe_problem, interleaved, 88, 4);
FIELD(ck_jit_moe_problem, global_experts, 96, 8);
FIELD(ck_jit_moe_problem, bias, 104, 4);
FIELD(ck_jit_moe_problem, has_factors, 108, 4);
FIELD(ck_jit_moe_problem, math, 112, 4);
FIELD(ck_jit_moe_problem, w_dtype, 116, 4);
FIELD(ck_jit_moe_problem, w_layout, 120, 4);
FIELD(ck_jit_moe_problem, w_scaling, 124, 4);
FIELD(ck_jit_moe_problem, w_scale_size, 128, 8);
FIELD(ck_jit_moe_problem, w_scale_dtype, 136, 4);
FIELD(ck_jit_moe_problem, w_scale_layout, 140, 4);
FIELD(ck_jit_moe_problem, w_zero_points, 144, 4);
FIELD(ck_jit_moe_problem, sigmoid, 148, 4);
FIELD(ck_jit_moe_problem, renormalize, 152, 4);
FIELD(ck_jit_moe_problem, has_choice_bias, 156, 4);
FIELD(ck_jit_moe_problem, groups, 160, 8);
FIELD(ck_jit_moe_problem, topk_groups, 168, 8);

FIELD(ck_jit_moe_weights, data, 0, 8);
FIELD(ck_jit_moe_weights, scale, 8, 8);
FIELD(ck_jit_moe_weights, zero, 16, 8);
FIELD(ck_jit_moe_weights, bias, 24, 8);
FIELD(ck_jit_moe_weights, factor, 32, 8);

FIELD(ck_jit_moe_args, struct_size, 0, 8);
FIELD(ck_jit_moe_args, x, 8, 8);
FIELD(ck_jit_moe_args, topk_ids, 16, 8);
FIELD(ck_jit_moe_args, topk_weights, 24, 8);
FIELD(ck_jit_moe_args, out, 32, 8);
FIELD(ck_jit_moe_args, w1, 40, 40);
FIELD(ck_jit_moe_args, w2, 80, 40);
FIELD(ck_jit_moe_args, expert_map, 120, 8);
FIELD(ck_jit_moe_args, choice_bias, 128, 8);
FIELD(ck_jit_moe_args, scale, 136, 8);
FIELD(ck_jit_moe_args, m, 144, 8);
FIELD(ck_jit_moe_args, ldx, 152, 8);
FIELD(ck_jit_moe_args, ld_out, 160, 8);
FIELD(ck_jit_moe_args, operands, 168, 8);
FIELD(ck_jit_moe_args, operand_count, 176, 8);
FIELD(ck_jit_moe_args, workspace, 184, 8);
FIELD(ck_jit_moe_args, workspace_size, 192, 8);

FIELD(ck_jit_launch, struct_size, 0, 8);
FIELD(ck_jit_launch, code, 8, 8);
FIELD(ck_jit_launch, code_size, 16, 8);
FIELD(ck_jit_launch, entry, 24, 8);
FIELD(ck_jit_launch, workgroups, 32, 12);
FIELD(ck_jit_launch, workgroup_size, 44, 4);
FIELD(ck_jit_launch, argument, 48, 8);
FIELD(ck_jit_launch, argument_size, 56, 8);
/* NOLINTEND(bugprone-sizeof-expression) */

int32_t (*const pinned_borrow_scratch)(ck_jit_context*, size_t, void*,
                                       void**) = ck_jit_borrow_scratch;
int32_t (*const pinned_return_scratch)(ck_jit_context*, void*, void*) = ck_jit_return_scratch;
int32_t (*const pinned_problem_parse)(const char*, ck_jit_problem**) = ck_jit_problem_parse;
void (*const pinned_problem_destroy)(ck_jit_problem*) = ck_jit_problem_destroy;
const char* (*const pinned_problem_text)(const ck_jit_problem*) = ck_jit_problem_text;
int32_t (*const pinned_run)(ck_jit_context*, const ck_jit_problem*, const ck_jit_args*,
                            void*) = ck_jit_run;
int32_t (*const pinned_get_workspace_size)(ck_jit_context*, const ck_jit_problem*,
                                           const ck_jit_args*, size_t*) = ck_jit_get_workspace_size;
int32_t (*const pinned_plan_create)(ck_jit_context*, const ck_jit_problem*,
                                    ck_jit_plan**) = ck_jit_plan_create;
void (*const pinned_plan_destroy)(ck_jit_plan*) = ck_jit_plan_destroy;
size_t (*const pinned_plan_workspace_size)(const ck_jit_plan*) = ck_jit_plan_workspace_size;
int32_t (*const pinned_plan_run)(const ck_jit_plan*, const ck_jit_args*, void*) = ck_jit_plan_run;
int32_t (*const pinned_prefetch)(ck_jit_context*, const ck_jit_problem*) = ck_jit_prefetch;
int32_t (*const pinned_tune)(ck_jit_context*, const ck_jit_problem*, double,
                             ck_jit_tuning*) = ck_jit_tune;
int32_t (*const pinned_prefetch_launch)(ck_jit_context*, const ck_jit_problem*,
                                        const ck_jit_args*) = ck_jit_prefetch_launch;
int32_t (*const pinned_expression_scan)(const char*, const char*, ck_jit_operand_callback, void*,
                                        int*) = ck_jit_expression_scan;
int32_t (*const pinned_rows)(ck_jit_context*, const ck_jit_rows_problem*, const ck_jit_rows_args*,
                             void*) = ck_jit_rows;
int32_t (*const pinned_rows_get_workspace_size)(ck_jit_context*, const ck_jit_rows_problem*,
                                                const ck_jit_rows_args*,
                                                size_t*) = ck_jit_rows_get_workspace_size;
int32_t (*const pinned_rows_problem_create)(const ck_jit_rows_problem*,
                                            ck_jit_problem**) = ck_jit_rows_problem_create;
int32_t (*const pinned_rows_plan_run)(const ck_jit_plan*, const ck_jit_rows_args*,
                                      void*) = ck_jit_rows_plan_run;
void (*const pinned_attention_args_init)(ck_jit_attention_args*,
                                         size_t) = ck_jit_attention_args_init;
int32_t (*const pinned_attention)(ck_jit_context*, const ck_jit_attention_problem*,
                                  const ck_jit_attention_args*, void*) = ck_jit_attention;
int32_t (*const pinned_attention_get_workspace_size)(ck_jit_context*,
                                                     const ck_jit_attention_problem*,
                                                     const ck_jit_attention_args*,
                                                     size_t*) = ck_jit_attention_get_workspace_size;
int32_t (*const pinned_attention_problem_create)(
    const ck_jit_attention_problem*, ck_jit_problem**) = ck_jit_attention_problem_create;
int32_t (*const pinned_attention_plan_run)(const ck_jit_plan*, const ck_jit_attention_args*,
                                           void*) = ck_jit_attention_plan_run;
void (*const pinned_conv_args_init)(ck_jit_conv_args*, size_t) = ck_jit_conv_args_init;
int32_t (*const pinned_conv)(ck_jit_context*, const ck_jit_conv_problem*, const ck_jit_conv_args*,
                             void*) = ck_jit_conv;
int32_t (*const pinned_conv_get_workspace_size)(ck_jit_context*, const ck_jit_conv_problem*,
                                                const ck_jit_conv_args*,
                                                size_t*) = ck_jit_conv_get_workspace_size;
int32_t (*const pinned_conv_get_output_size)(const ck_jit_conv_problem*,
                                             int64_t*) = ck_jit_conv_get_output_size;
int32_t (*const pinned_conv_problem_create)(const ck_jit_conv_problem*,
                                            ck_jit_problem**) = ck_jit_conv_problem_create;
int32_t (*const pinned_conv_plan_run)(const ck_jit_plan*, const ck_jit_conv_args*,
                                      void*) = ck_jit_conv_plan_run;
int32_t (*const pinned_moe)(ck_jit_context*, const ck_jit_moe_problem*, const ck_jit_moe_args*,
                            void*) = ck_jit_moe;
int32_t (*const pinned_moe_get_workspace_size)(ck_jit_context*, const ck_jit_moe_problem*,
                                               const ck_jit_moe_args*,
                                               size_t*) = ck_jit_moe_get_workspace_size;
int32_t (*const pinned_moe_problem_create)(const ck_jit_moe_problem*,
                                           ck_jit_problem**) = ck_jit_moe_problem_create;
int32_t (*const pinned_moe_plan_run)(const ck_jit_plan*, const ck_jit_moe_args*,
                                     void*) = ck_jit_moe_plan_run;
int32_t (*const pinned_describe_launches)(ck_jit_context*, const ck_jit_problem*,
                                          const ck_jit_args*, ck_jit_launch_callback,
                                          void*) = ck_jit_describe_launches;
